from itertools import combinations

import numpy as np
import pytest

from isel_mlflow.column_generation.pricing.subproblem import find_best_subsets

ROW_COUNT = 9


@pytest.mark.parametrize("seed", range(20))
def test_best_subsets_match_enumeration(seed):
    rng = np.random.default_rng(seed)
    profits = rng.normal(0.3, 1, ROW_COUNT)
    max_size = int(rng.integers(1, ROW_COUNT + 1))
    subset_count = int(rng.integers(1, 8))
    totals = [sum(subset) for size in range(max_size + 1) for subset in combinations(profits, size)]
    expected = sorted(totals, reverse=True)[:subset_count]

    subsets = find_best_subsets(profits, max_size, subset_count)

    assert [profits[subset].sum() for subset in subsets] == pytest.approx(expected)
    assert len({tuple(subset) for subset in subsets}) == subset_count
