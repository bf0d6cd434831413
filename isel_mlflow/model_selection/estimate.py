"""Scores of the baseline and the selection, estimated without test rows."""

import pandas as pd

from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.parallel import isolate_fit
from isel_mlflow.problem import FittedClassifier
from isel_mlflow.selection import SelectionContext, calibrate_classifier, resample_objective

RESAMPLING_SEED_OFFSET = 1009  # gives samples that neither the search nor tuning has used


@isolate_fit()
def estimate_selection_scores(
    context: SelectionContext,
    result: SelectionResult,
    selected: FittedClassifier,
    untuned_context: SelectionContext | None = None,
) -> pd.DataFrame:
    """Return the score and size of the baseline and of `selected`, and what the score rests on.

    After tuning, `untuned_context` provides the baseline.
    """
    baseline_context = untuned_context or context
    problem = context.problem
    baseline = baseline_context.problem.baseline
    if context.config.calibrate:
        baseline = calibrate_classifier(baseline_context, baseline)
    objective = resample_objective(context, context.config.seed + RESAMPLING_SEED_OFFSET)
    models = (baseline, selected)
    table = pd.DataFrame(
        {
            problem.metric.name: [objective.compute_metric_score(problem, fit) for fit in models],
            "rows": [problem.n_rows, len(result.row_indices)],
        },
        index=pd.Index(["baseline", "selection"], name="model"),
    )
    if selected.leaf_count is not None:
        table["leaves"] = [fitted.leaf_count for fitted in models]
    if problem.metric.positive_class is not None:
        table["positive_class"] = problem.metric.positive_class
    return table.assign(estimated_on=f"{describe_validation_samples(context)}; no test rows")


def describe_validation_samples(context: SelectionContext) -> str:
    """Name the samples of `resample_objective`."""
    if not context.source.can_resample:
        kind = "validation" if context.problem.has_validation_rows else "training"
        return f"the {kind} rows, which the search has fitted"
    if context.source.trusts_training_labels:
        return "new synthetic samples labelled by the teacher"
    return "new synthetic samples labelled by the teacher that the validation rows corrected"
