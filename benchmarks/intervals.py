"""The false positive rate of the 95% interval for two equally good models, by row dependency.

    python benchmarks/intervals.py [--trials 2000]

Each model misclassifies the rows where its latent noise is high. Both models' noise has the same
distribution, and is correlated within a group, a record or a time period. The column "rows alone"
is the rate when the interval treats all rows as independent.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from isel_mlflow.datasets.splitting import UNCONSTRAINED, SplitConstraints
from isel_mlflow.metrics.confidence_intervals import estimate_score_difference
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.metrics.predictions import Predictions

ROW_COUNT = 600
MEAN_MARGIN = 1.2  # a model's margin for the true class, in standard deviations of its noise
POSITIVE_FRACTION = 0.3
ROWS_PER_RECORD = 4
MONTH_COUNT = 6
AUTOCORRELATION = 0.9
UNCONSTRAINED_TRIAL_DIVISOR = 10  # that rate is high, so fewer trials estimate it
METRICS = {"accuracy": "accuracy", "macro F1": "f1_macro", "cost": [[0, 1], [5, 0]]}

type NoiseSampler = Callable[[], np.ndarray]
type Scenario = tuple[SplitConstraints, NoiseSampler]


def make_cluster_noise_sampler(rng: np.random.Generator, cluster_ids: np.ndarray) -> NoiseSampler:
    def sample_noise() -> np.ndarray:
        cluster_noise = rng.normal(size=cluster_ids.max() + 1)[cluster_ids]
        return (cluster_noise + rng.normal(size=len(cluster_ids))) / np.sqrt(2)

    return sample_noise


def simulate_independent_rows(rng: np.random.Generator, row_count: int = ROW_COUNT) -> Scenario:
    return UNCONSTRAINED, lambda: rng.normal(size=row_count)


def simulate_groups(rng: np.random.Generator, group_count: int, size_sigma: float = 0) -> Scenario:
    group_sizes = rng.lognormal(0, size_sigma, group_count)
    groups = rng.choice(group_count, ROW_COUNT, p=group_sizes / group_sizes.sum())
    return SplitConstraints(groups=groups), make_cluster_noise_sampler(rng, groups)


def simulate_duplicates(rng: np.random.Generator) -> Scenario:
    record_ids = np.arange(ROW_COUNT) // ROWS_PER_RECORD
    constraints = SplitConstraints(duplicate_ids=record_ids)
    return constraints, lambda: rng.normal(size=ROW_COUNT // ROWS_PER_RECORD)[record_ids]


def simulate_months(rng: np.random.Generator) -> Scenario:
    months = np.arange(ROW_COUNT) * MONTH_COUNT // ROW_COUNT
    return SplitConstraints(times=months), make_cluster_noise_sampler(rng, months)


def simulate_drift(rng: np.random.Generator) -> Scenario:
    def sample_noise() -> np.ndarray:
        """Sample an AR(1) process of unit variance, discarding the first half as burn-in."""
        innovations = rng.normal(size=2 * ROW_COUNT)
        process = lfilter([np.sqrt(1 - AUTOCORRELATION**2)], [1, -AUTOCORRELATION], innovations)
        return process[ROW_COUNT:]

    return SplitConstraints(times=np.arange(ROW_COUNT)), sample_noise


SCENARIOS: dict[str, Callable[[np.random.Generator], Scenario]] = {
    "600 independent rows": simulate_independent_rows,
    "40 independent rows": partial(simulate_independent_rows, row_count=40),
    "60 groups": partial(simulate_groups, group_count=60),
    "8 groups": partial(simulate_groups, group_count=8),
    "30 groups of unequal size": partial(simulate_groups, group_count=30, size_sigma=1),
    "150 records, 4 copies each": simulate_duplicates,
    "6 months": simulate_months,
    "drift in time": simulate_drift,
}


def simulate_predictions(y: np.ndarray, noise: np.ndarray) -> Predictions:
    positive_proba = expit((2 * y - 1) * (MEAN_MARGIN - noise))
    proba = np.column_stack([1 - positive_proba, positive_proba])
    return Predictions(y, proba.argmax(axis=1), proba)


def estimate_false_positive_rate(
    scenario_name: str, scoring: object, trial_count: int, use_constraints: bool = True
) -> float:
    """Return the fraction of trials in which the interval excludes zero."""
    rng, metric = np.random.default_rng(0), make_metric(scoring, np.arange(2))
    false_positive_count = 0
    for _ in range(trial_count):
        constraints, sample_noise = SCENARIOS[scenario_name](rng)
        reference_noise, challenger_noise = sample_noise(), sample_noise()
        y = (rng.random(len(reference_noise)) < POSITIVE_FRACTION).astype(int)
        if constraints.duplicate_ids is not None:
            y = y[constraints.duplicate_ids]
        interval = estimate_score_difference(
            metric,
            simulate_predictions(y, reference_noise),
            simulate_predictions(y, challenger_noise),
            constraints if use_constraints else UNCONSTRAINED,
        )
        if interval.is_significantly_positive or interval.is_significantly_negative:
            false_positive_count += 1
    return false_positive_count / trial_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--metric", action="append", help="a scorer to use instead; repeatable")
    arguments = parser.parse_args()
    metrics = {name: name for name in arguments.metric or ()} or METRICS
    unconstrained_trial_count = arguments.trials // UNCONSTRAINED_TRIAL_DIVISOR
    rates = {}
    for scenario_name in SCENARIOS:
        rates[scenario_name] = {
            title: estimate_false_positive_rate(scenario_name, scoring, arguments.trials)
            for title, scoring in metrics.items()
        }
        rates[scenario_name]["rows alone"] = estimate_false_positive_rate(
            scenario_name, "accuracy", unconstrained_trial_count, use_constraints=False
        )
    print((100 * pd.DataFrame(rates).T).to_markdown(floatfmt=".1f"))


if __name__ == "__main__":
    main()
