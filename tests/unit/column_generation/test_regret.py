import numpy as np
import pytest

from isel_mlflow.column_generation.regret import build_regret_attribution


@pytest.mark.parametrize(
    ("selected_indices", "expected"), [([0], [0, 0.8, 0, 0, 0.2]), ([0, 1], [0, 0, 0.8, 0, 0.2])]
)
def test_regret_goes_to_the_nearest_unselected_row_of_the_best_class(selected_indices, expected):
    attribution = build_regret_attribution(
        utilities=np.array([[0.1, 0.9], [0.7, 0.3], [0.4, 0.6]]),
        sample_embeddings=np.array([[0.9], [2.9], [9]]),
        row_embeddings=np.array([[0.0], [1], [2], [3], [10]]),
        y=np.array([0, 1, 1, 0, 1]),
    )
    predictions = np.zeros(3, int)
    selected_mask = np.isin(np.arange(5), selected_indices)
    assert attribution.attribute_regret(predictions, selected_mask) == pytest.approx(expected)
