"""The verdict of a selection, shared by the terminal, the report and the model registry."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from isel_mlflow.datasets.leakage import LabelLeak
from isel_mlflow.model_selection.formatting import format_metric, format_names
from isel_mlflow.model_selection.summary import CandidateKind, SelectionSummary
from isel_mlflow.reporting.scores import ScoreFormatter

MAX_LISTED_LEAKS = 10
COST_METRIC = "neg_cost"


class Outcome(StrEnum):
    """The selection's effect on the test score. The values are CSS classes."""

    IMPROVED = "improved"
    NEUTRAL = "neutral"
    WORSE = "worse"


@dataclass(frozen=True)
class Verdict:
    """The sentences of the verdict. The headline is `conclusion`, a colon and `evidence`."""

    outcome: Outcome
    conclusion: str
    evidence: str
    rows_kept: str
    final_model: str
    notes: list[str]
    warnings: list[str]


def build_verdict(summary: SelectionSummary) -> Verdict:
    """Describe the test scores, the rows kept and the final model."""
    formatter = ScoreFormatter.from_summary(summary)
    outcome = _get_outcome(summary)
    return Verdict(
        outcome=outcome,
        conclusion=_format_conclusion(summary, outcome),
        evidence=_format_evidence(summary, formatter),
        rows_kept=_format_rows_kept(summary, formatter),
        final_model=_format_final_model(summary, formatter),
        notes=[
            *_define_teacher(summary),
            *_format_rare_class(summary),
            *_format_tuning(summary),
            *summary.disclosures,
        ],
        warnings=_format_warnings(summary),
    )


def format_verdict(summary: SelectionSummary) -> list[str]:
    """Return the verdict as lines of text, with the alternatives' scores in place of the chart."""
    verdict = build_verdict(summary)
    return [
        f"{verdict.conclusion}: {verdict.evidence}",
        f"Rows kept: {verdict.rows_kept}",
        f"Final model: {verdict.final_model}",
        *_format_alternatives(summary),
        *verdict.notes,
        *(f"Warning: {warning}" for warning in verdict.warnings),
    ]


def format_metric_name(summary: SelectionSummary) -> str:
    """Name the metric with the class that it scores, such as "recall of 'fraud'"."""
    name = f"weighted {summary.metric}" if summary.is_weighted else summary.metric
    return format_metric(name, summary.positive_class)


def get_dummy_name(summary: SelectionSummary) -> str:
    """Name the best constant prediction, which a cost matrix or a positive class can change."""
    if summary.metric == COST_METRIC or summary.positive_class is not None:
        return "best constant prediction"
    return "majority-class baseline"


def get_selection_name(summary: SelectionSummary) -> str | None:
    """Name the model that is compared with the baseline; None if it is the baseline."""
    if summary.full_dataset_reason is None:
        return "selection"
    return "tuned classifier" if summary.tuned_params else None


def _get_outcome(summary: SelectionSummary) -> Outcome:
    if summary.metrics.gain_interval.is_significantly_negative:
        return Outcome.WORSE
    return Outcome.IMPROVED if summary.is_improvement else Outcome.NEUTRAL


def _format_conclusion(summary: SelectionSummary, outcome: Outcome) -> str:
    metrics = summary.metrics
    if summary.full_dataset_reason:
        if outcome is Outcome.WORSE:
            return "Kept all rows, and tuning made the model worse"
        return "Kept all rows"
    if outcome is Outcome.WORSE:
        return "Selection made the model worse"
    if any(not leak.is_declared for leak in summary.leaks):
        return "No gain is claimed, because a feature leaks the label"
    if outcome is Outcome.IMPROVED:
        return "Selection and tuning helped" if summary.tuned_params else "Selection helped"
    if metrics.gain_interval.is_significantly_positive or metrics.test_after <= summary.dummy_score:
        return f"The selection does not significantly beat the {get_dummy_name(summary)}"
    return "Selection made no significant difference"


def _format_evidence(summary: SelectionSummary, formatter: ScoreFormatter) -> str:
    metrics, selection_name = summary.metrics, get_selection_name(summary)
    baseline_score = formatter.format_score(metrics.test_before)
    text = f"test {format_metric_name(summary)} {baseline_score} for the baseline"
    if selection_name is not None:
        selection_score = formatter.format_score(metrics.test_after)
        difference = formatter.format_difference(metrics.gain_interval)
        return f"{text}, {selection_score} for the {selection_name} ({difference})."
    interval = summary.score_intervals.get("baseline")
    if interval is None or interval.lower is None:
        return f"{text}."
    return f"{text} ({formatter.format_bounds(interval)})."


def _format_rows_kept(summary: SelectionSummary, formatter: ScoreFormatter) -> str:
    counts, metrics = summary.row_counts, summary.metrics
    total = f"{counts.train:,}"
    if counts.validation:
        total += " training and validation rows"
    if summary.full_dataset_reason:
        return f"all {total}, because {summary.full_dataset_reason}."
    clauses = [f"{counts.selected:,} of {total} ({counts.selected / counts.train:.1%})"]
    if metrics.leaves_after is not None:
        clauses.append(f"leaf count {metrics.leaves_after:,} (baseline {metrics.leaves_before:,})")
    if summary.has_row_limit:
        cost = formatter.format_score(-metrics.test_gain) if metrics.test_gain < 0 else "nothing"
        clauses.append(f"max_rows cost {cost} on the test rows")
    return f"{'; '.join(clauses)}."


def _format_final_model(summary: SelectionSummary, formatter: ScoreFormatter) -> str:
    choice, score = summary.final_model, summary.metrics.test_shipped
    text = choice.description
    if score is not None:
        text += f", with a test score of {formatter.format_score(score)}"
    if choice.refit_row_count is not None:
        text += (
            f" before its refit on {choice.refit_selected_count:,} "
            f"of all {choice.refit_row_count:,} labelled rows"
        )
    return f"{text}."


def _format_alternatives(summary: SelectionSummary) -> list[str]:
    formatter = ScoreFormatter.from_summary(summary)
    scores = [
        f"{result.name} ({result.settings}) {formatter.format_score(result.test_score)}"
        for result in summary.alternatives
    ]
    return [f"Test scores of the alternatives: {'; '.join(scores)}."] if scores else []


def _define_teacher(summary: SelectionSummary) -> list[str]:
    if "teacher" not in (summary.full_dataset_reason or ""):
        return []
    return ["The teacher is the black-box model whose predictions would guide the selection."]


def _format_rare_class(summary: SelectionSummary) -> list[str]:
    scores = summary.rare_class
    if scores is None:
        return []
    scores_by_model = {"baseline": (scores.precision_before, scores.recall_before)}
    if selection_name := get_selection_name(summary):
        scores_by_model[selection_name] = (scores.precision_after, scores.recall_after)
    if summary.final_model.kind is CandidateKind.ALTERNATIVE:
        scores_by_model["final model"] = (scores.precision_final, scores.recall_final)
    clauses = []
    for name, (precision, recall) in scores_by_model.items():
        precision_text = "undefined" if precision is None else f"{precision:.2f}"
        clauses.append(f"{name} precision {precision_text}, recall {recall:.2f}")
    return [f"Rare class {scores.label!r}: {'; '.join(clauses)}."]


def _format_tuning(summary: SelectionSummary) -> list[str]:
    if not summary.tuned_params:
        return []
    params = ", ".join(f"{name}={value:.3g}" for name, value in summary.tuned_params.items())
    return [f"Tuning set {params}. The baseline is the classifier without tuning."]


def _format_warnings(summary: SelectionSummary) -> list[str]:
    warnings = [_format_leak(leak) for leak in summary.leaks[:MAX_LISTED_LEAKS]]
    if summary.never_predicted_classes:
        warning = f"The baseline never predicts {format_names(summary.never_predicted_classes)}."
        if summary.metric == "accuracy":
            warning += " To make every class count, use the metric class_balance_accuracy."
        warnings.append(warning)

    baseline_correct = np.diagonal(summary.confusion_matrices.before)
    selection_correct = np.diagonal(summary.confusion_matrices.after)
    missed_codes = np.flatnonzero((baseline_correct > 0) & (selection_correct == 0))
    if missed_classes := [summary.classes[code] for code in missed_codes]:
        warnings.append(
            f"Unlike the baseline, the {get_selection_name(summary)} has a test recall of 0 "
            f"for {format_names(missed_classes)}."
        )
    if failures := summary.fit_failures:
        warnings.append(
            f"{len(failures)} fits on subsets failed and were not scored. First: {failures[0]}"
        )
    return warnings


def _format_leak(leak: LabelLeak) -> str:
    finding = f"The feature {leak.feature!r} leaks the label"
    if leak.is_row_counter:
        finding += ", since it numbers the rows of a file that is sorted by label"
    if leak.is_declared:
        return f"{finding}. You declared its type, so it is trusted."
    return (
        f"{finding}, so these scores may not hold on new rows and the model cannot be promoted. "
        "Exclude it with --ignore; if it is known at prediction time, declare it with --numeric "
        "or --categorical."
    )
