"""Seeds for work that cannot share the caller's random generator."""

import numpy as np

SEED_RANGE = 2**32


def draw_seed(rng: np.random.Generator) -> int:
    """Return a seed that both NumPy and scikit-learn accept."""
    return int(rng.integers(SEED_RANGE))
