"""The distribution of synthetic samples."""

import numpy as np
import pytest

from isel_mlflow.teacher.synthetic_samples import generate_synthetic_samples

SAMPLE_COUNT = 2000


def test_about_half_of_samples_preserve_linear_relation_between_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12))
    X[:, 0] = X[:, 1:].sum(1)
    samples = generate_synthetic_samples(X, X, rng.integers(len(X), size=SAMPLE_COUNT), rng)
    residuals = samples[:, 0] - samples[:, 1:].sum(1)
    assert 0.4 < np.mean(np.abs(residuals) < 0.2) < 0.65


@pytest.fixture(scope="module")
def X():
    """A count feature with missing values, and one-hot groups of three and two columns."""
    rng = np.random.default_rng(0)
    counts = np.where(rng.random(200) < 0.2, np.nan, rng.poisson(4, 200))
    one_hot_groups = [np.eye(size)[rng.integers(size, size=200)] for size in (3, 2)]
    return np.column_stack([counts, *one_hot_groups])


@pytest.fixture(scope="module")
def samples(X):
    rng = np.random.default_rng(1)
    base_indices = rng.integers(len(X), size=SAMPLE_COUNT)
    return generate_synthetic_samples(X, np.nan_to_num(X), base_indices, rng)


def test_samples_contain_only_observed_values(X, samples):
    counts = samples[:, 0]
    assert np.isin(counts[~np.isnan(counts)], X[:, 0]).all()


def test_samples_preserve_missing_value_rate(samples):
    assert 0.1 < np.isnan(samples[:, 0]).mean() < 0.3


@pytest.mark.parametrize("group", [slice(1, 4), slice(4, 6)], ids=["first", "second"])
def test_samples_set_one_indicator_per_one_hot_group(samples, group):
    assert (samples[:, group].sum(1) == 1).all()


def test_samples_include_new_rows(X, samples):
    complete_samples = samples[~np.isnan(samples[:, 0])]
    assert set(map(tuple, complete_samples)) - set(map(tuple, X))
