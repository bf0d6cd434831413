"""The table of `selection/rows.csv` and `rows_`: one line of diagnostics per training row."""

import numpy as np
import pandas as pd

from isel_mlflow.column_generation.history import flatten_history, rank_columns
from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.inspection.row_geometry import compute_row_geometry
from isel_mlflow.inspection.row_reasons import format_row_reasons
from isel_mlflow.label_audit.detection import find_label_issues
from isel_mlflow.label_audit.observed_labels import ObservedLabels
from isel_mlflow.label_audit.results import tabulate_verified_rows
from isel_mlflow.label_audit.systematic_noise import SystematicErrorEvidence, has_label_errors
from isel_mlflow.objective.sources.validation_rows import ValidationRowSource
from isel_mlflow.parallel import isolate_fit
from isel_mlflow.selection import SelectionContext, estimate_row_effects

TOP_COLUMN_COUNT = 10
MIN_OUTLIER_ISOLATION = 2.5
MIN_OVERLAP_FRACTION = 0.3
DECIMALS = 4
EFFECT_DECIMALS = 6
LABEL_COLUMNS = ["label_quality", "suggested_label", "label_probability", "teacher_label"]


@isolate_fit()
def compute_row_diagnostics(
    context: SelectionContext,
    result: SelectionResult,
    source_row_ids: np.ndarray,
    reviews: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return the diagnostics, with `source_row_ids` as `row`. Its findings are model-labelled.

    `reviews` has the review columns of the rows that are not validation rows.
    """
    problem = context.problem
    row_indices = np.arange(problem.n_rows)
    label_diagnostics = _diagnose_labels(context, reviews)
    geometry = compute_row_geometry(context)
    findings = {
        "mislabelled": label_diagnostics.pop("mislabelled"),
        "outlier": geometry["isolation"] > MIN_OUTLIER_ISOLATION,
        "overlap": geometry["overlap"] >= MIN_OVERLAP_FRACTION,
    }
    table = pd.DataFrame(
        {
            "row": source_row_ids,
            "label": problem.metric.classes[problem.y],
            "kept": np.isin(row_indices, result.row_indices),
            "finding": np.select(list(findings.values()), list(findings), "typical"),
            "effect": estimate_row_effects(context, result.row_indices).round(EFFECT_DECIMALS),
            "in_good_columns": _compute_top_column_frequency(result, problem.n_rows),
            "dual": result.history[-1].master_solution.get_dual_values(row_indices),
        }
    )
    table = pd.concat([table, label_diagnostics.round(DECIMALS), geometry.round(DECIMALS)], axis=1)
    is_protected = table["label"].isin(context.config.protected_labels)
    reasons = format_row_reasons(table, problem.metric.scale, is_protected, result.has_row_limit)
    table.insert(table.columns.get_loc("effect"), "reason", reasons)
    return table


def _diagnose_labels(context: SelectionContext, reviews: pd.DataFrame | None) -> pd.DataFrame:
    """Return the label audit's findings, from the validation source's probabilities."""
    y, classes = context.problem.y, context.problem.metric.classes
    row_indices = np.arange(len(y))
    proba = context.source.predict_training_proba(row_indices)
    if proba is None:
        return pd.DataFrame(np.nan, row_indices, LABEL_COLUMNS).assign(mislabelled=False)
    row_count, seed = len(y) - context.problem.validation_row_count, context.config.seed
    labels = ObservedLabels.from_reviews(classes[y[:row_count]], reviews, classes, seed)
    noisy_proba = proba
    if isinstance(context.source, ValidationRowSource):
        noisy_proba = context.source.predict_noisy_label_proba(row_indices)
    evidence = _get_systematic_error_evidence(context, proba, noisy_proba)
    issues = find_label_issues(noisy_proba[:row_count], labels, seed, evidence)
    validation_labels = classes[y[row_count:]]
    validation_table = tabulate_verified_rows(
        validation_labels, validation_labels, row_indices[row_count:]
    )
    table = pd.concat([issues.to_frame(classes), validation_table]).infer_objects()
    table["label_probability"] = proba[row_indices, y]
    table["teacher_label"] = classes[proba.argmax(1)]
    return table


def _get_systematic_error_evidence(
    context: SelectionContext, corrected_proba: np.ndarray, noisy_proba: np.ndarray
) -> SystematicErrorEvidence | None:
    source, problem = context.source, context.problem
    if not isinstance(source, ValidationRowSource):
        return None
    if not has_label_errors(source.analysis.correction):
        return None
    return SystematicErrorEvidence(
        embeddings=source.analysis.embedder.transform(problem.X),
        corrected_proba=corrected_proba,
        noisy_proba=noisy_proba,
        validation_teacher_proba=noisy_proba[problem.validation_row_indices],
        y_val=problem.y[problem.validation_row_indices],
    )


def _compute_top_column_frequency(result: SelectionResult, row_count: int) -> np.ndarray:
    top_columns = rank_columns(flatten_history(result.history))[:TOP_COLUMN_COUNT]
    row_indices = np.concatenate([column.row_indices for column in top_columns])
    return np.bincount(row_indices, minlength=row_count) / len(top_columns)
