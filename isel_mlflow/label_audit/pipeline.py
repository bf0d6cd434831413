"""The steps of an audit, from parsed features to a `LabelAudit`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.datasets.splitting import SplitConstraints, make_folds
from isel_mlflow.exceptions import InputError
from isel_mlflow.label_audit.detection import find_label_issues
from isel_mlflow.label_audit.error_rules import find_error_rules
from isel_mlflow.label_audit.observed_labels import ObservedLabels
from isel_mlflow.label_audit.out_of_fold import predict_out_of_fold_proba
from isel_mlflow.label_audit.results import LabelAudit
from isel_mlflow.label_audit.systematic_noise import SystematicErrorEvidence, has_label_errors
from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.schema.limits import check_size
from isel_mlflow.schema.parsing import FeatureSchema
from isel_mlflow.teacher.correction.label_correction import fit_label_correction
from isel_mlflow.teacher.embedding import FeatureEmbedder
from isel_mlflow.teacher.sampling import (
    MAX_TEACHER_ROWS,
    MIN_ROWS_PER_CLASS,
    restrict_folds,
)
from isel_mlflow.utils.indexing import draw_stratified_sample, take_rows


@dataclass(frozen=True, kw_only=True)
class AuditInputs:
    """The rows to audit, followed by `validation_row_count` correctly labelled rows.

    Attributes
    ----------
    X : DataFrame or sparse matrix
        A DataFrame is the result of `apply_schema` with `schema`.
    labels : ndarray
        The labels after any review.
    reviews : DataFrame or None
        The review columns of `Dataset.row_metadata`, for the audited rows only.
    """

    X: Any
    schema: Sequence[FeatureSchema]
    labels: np.ndarray
    constraints: SplitConstraints
    reviews: pd.DataFrame | None
    validation_row_count: int


def run_label_audit(inputs: AuditInputs, seed: int, executor: Executor) -> LabelAudit:
    """Estimate which labels are wrong, and where they concentrate."""
    classes, y = np.unique(inputs.labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"An audit requires at least two classes; got only one class, {classes.tolist()}."
        )
    check_size(rows=len(y), classes=len(classes))
    row_count = len(y) - inputs.validation_row_count
    labels = ObservedLabels.from_reviews(inputs.labels[:row_count], inputs.reviews, classes, seed)
    # Time-ordered folds would leave the earliest rows without a prediction.
    constraints = SplitConstraints(
        groups=inputs.constraints.groups, duplicate_ids=inputs.constraints.duplicate_ids
    )
    with isolate_fit():
        # The preprocessing is unsupervised, so fitting it on all rows leaks no label.
        X_encoded = make_preset_pipeline(None, inputs.X)[0].fit_transform(inputs.X)
        proba = predict_out_of_fold_proba(X_encoded, y, constraints, seed, executor)
        evidence = None
        if inputs.validation_row_count:
            original_y = np.append(labels.original, y[row_count:])
            evidence = _find_evidence(X_encoded, original_y, proba[row_count:], constraints, seed)
        issues = find_label_issues(proba[:row_count], labels, seed, evidence)
    error_probability = 1 - issues.label_quality
    rules = find_error_rules(
        inputs.X[:row_count], inputs.schema, classes, labels.current, error_probability, seed
    )
    return LabelAudit(classes, labels, issues, rules)


def _find_evidence(
    X: Any,
    y: np.ndarray,
    validation_teacher_proba: np.ndarray,
    constraints: SplitConstraints,
    seed: int,
) -> SystematicErrorEvidence | None:
    """Compare the validation rows, the last, with the others; None if their labels agree."""
    validation_count, n_classes = validation_teacher_proba.shape
    row_count = len(y) - validation_count
    rng = np.random.default_rng(seed)
    training_sample, validation_sample = (
        draw_stratified_sample(part, MAX_TEACHER_ROWS, rng, MIN_ROWS_PER_CLASS)
        for part in np.split(y, [row_count])
    )
    sample_indices = np.append(training_sample, row_count + validation_sample)
    embeddings = FeatureEmbedder(take_rows(X, sample_indices), y[sample_indices], seed).transform(X)
    correction = fit_label_correction(
        embeddings[sample_indices],
        y[sample_indices],
        sample_indices >= row_count,
        n_classes,
        restrict_folds(make_folds(y, seed, constraints=constraints), sample_indices),
        seed,
    )
    if not has_label_errors(correction):
        return None
    corrected_proba, noisy_proba = np.empty((2, len(y), n_classes))
    corrected_proba[sample_indices] = correction.proba
    noisy_proba[sample_indices] = correction.noisy_proba
    if len(other_indices := np.delete(np.arange(len(y)), sample_indices)):
        predictions = correction.model.predict_proba(embeddings[other_indices])
        corrected_proba[other_indices], noisy_proba[other_indices] = predictions
    return SystematicErrorEvidence(
        embeddings, corrected_proba, noisy_proba, validation_teacher_proba, y[row_count:]
    )
