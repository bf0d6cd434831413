"""Records that describe a finished selection."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from isel_mlflow.datasets.leakage import LabelLeak
from isel_mlflow.metrics.confidence_intervals import ConfidenceInterval


class CandidateKind(StrEnum):
    """The kinds of candidate for the final model."""

    SELECTION = "selection"
    ALL_ROWS = "all_rows"
    ALTERNATIVE = "alternative"


@dataclass(frozen=True)
class SummaryMetrics:
    """The metrics that a run logs, under their public names.

    "before" is the baseline, fitted on all training rows, and "after" is the selection.

    Attributes
    ----------
    test_before, test_after, train_before, train_after : float
        The score on the test rows and on all training rows. If there are validation rows, the
        training scores use only those, since the other labels are suspect.
    test_gain, test_gain_low, test_gain_high : float or None
        The test score difference and its confidence interval.
    test_teacher, test_alternative, test_shipped : float or None
        The test scores of the teacher, the best alternative and the final model.
    log_loss_before, log_loss_after, brier_before, brier_after : float or None
        Test losses; None if the classifier has no `predict_proba`.
    leaves_before, leaves_after : int or None
        Leaf counts; None unless the classifier is a tree.
    """

    test_before: float
    test_after: float
    test_gain: float
    train_before: float
    train_after: float
    test_gain_low: float | None = None
    test_gain_high: float | None = None
    test_teacher: float | None = None
    test_alternative: float | None = None
    test_shipped: float | None = None
    log_loss_before: float | None = None
    log_loss_after: float | None = None
    brier_before: float | None = None
    brier_after: float | None = None
    leaves_before: int | None = None
    leaves_after: int | None = None

    @property
    def gain_interval(self) -> ConfidenceInterval:
        """The selection's test score minus the baseline's."""
        return ConfidenceInterval(self.test_gain, self.test_gain_low, self.test_gain_high)

    def to_dict(self) -> dict[str, float]:
        """Return the metrics that are not None, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class ConfusionMatrices:
    """Test confusion matrices without and with selection, indexed by true, then predicted class."""

    before: list[list[int]]
    after: list[list[int]]


@dataclass(frozen=True)
class RowCounts:
    """Row counts of a selection.

    `train` includes the `validation` rows, and `duplicates` covers both sides of the split.
    """

    train: int
    test: int
    selected: int
    duplicates: int = 0
    validation: int = 0


@dataclass(frozen=True)
class RareClassScores:
    """A rare class's test precision and recall for the baseline, selection and final model.

    A precision is None if the model predicts the class for no test row.
    """

    label: Any
    precision_before: float | None
    precision_after: float | None
    precision_final: float | None
    recall_before: float
    recall_after: float
    recall_final: float


@dataclass(frozen=True)
class AlternativeResult:
    """The scores of an alternative to selection.

    Attributes
    ----------
    name : str
        "tuned regularisation", "class weights", "a tuned threshold", "upweighted validation rows"
        or "the validation rows alone".
    settings : str
        The values that cross-validation chose, such as "C=0.1".
    cv_score, test_score : float
    score_difference : ConfidenceInterval
        The selection's test score minus `test_score`.
    score_interval : ConfidenceInterval or None
        `test_score` with its own interval; None before format 3.
    """

    name: str
    settings: str
    cv_score: float
    test_score: float
    score_difference: ConfidenceInterval
    score_interval: ConfidenceInterval | None = None


@dataclass(frozen=True)
class FinalModelChoice:
    """The candidate that is logged, registered and served.

    Attributes
    ----------
    kind : CandidateKind
    description : str
        A noun phrase, such as "all rows with class weights (balanced)".
    reason : str
        A clause with the evidence from the training rows; empty if there was one candidate.
    refit_row_count, refit_selected_count : int or None
        After a refit, the number of labelled rows and the number that the model was fitted on.
    """

    kind: CandidateKind = CandidateKind.SELECTION
    description: str = "the selection"
    reason: str = ""
    refit_row_count: int | None = None
    refit_selected_count: int | None = None


@dataclass(frozen=True)
class SelectionSummary:
    """The result of a selection and of its evaluation on the test rows.

    Attributes
    ----------
    classifier, metric : str
        Their names.
    search_config : dict
        The search options in effect, after any tuning.
    classes : list
        The labels, in the order of the confusion matrices.
    is_improvement : bool
        Whether the selection significantly outscores both the baseline and the dummy baseline,
        with no undeclared label leak.
    dummy_score : float
        The test score of the best constant prediction.
    is_recalibrated, is_baseline_recalibrated : bool
        Whether the selection's, or the baseline's, probabilities come from a calibrated copy.
    never_predicted_classes : list
        The classes that the baseline predicts for no training row.
    fit_failures : list of str
        The error messages of failed fits on subsets.
    model_uri : str
        The URI of the logged final model.
    full_dataset_reason : str or None
        Why all rows were kept; None if a subset was selected.
    tuned_params : dict
        The classifier parameters that tuning changed for the selection.
    has_row_limit : bool
        Whether `max_rows` excludes the full dataset. The gain then measures the cost of the limit.
    alternatives : list of AlternativeResult
        In descending order of cross-validation score.
    positive_class : label or None
        The class that the metric scores; None if it treats all classes alike.
    has_searched : bool
        False if the acceptance test kept all rows before any subset was evaluated.
    is_weighted : bool
        Whether sample weights enter the scores. The confusion matrices always count rows.
    score_intervals : dict of str to ConfidenceInterval
        The test scores of "baseline", "selection" and "final_model"; empty before format 3.
    rare_class : RareClassScores or None
        None if no class of the test rows is rare.
    disclosures : list of str
        A sentence for each part of the logged model that stores training rows or their values.
    """

    classifier: str
    metric: str
    search_config: dict[str, Any]
    classes: list[Any]
    metrics: SummaryMetrics
    confusion_matrices: ConfusionMatrices
    row_counts: RowCounts
    is_improvement: bool
    dummy_score: float
    is_recalibrated: bool
    never_predicted_classes: list[Any]
    fit_failures: list[str]
    model_uri: str
    full_dataset_reason: str | None = None
    is_baseline_recalibrated: bool = False
    tuned_params: dict[str, Any] = field(default_factory=dict)
    has_row_limit: bool = False
    alternatives: list[AlternativeResult] = field(default_factory=list)
    final_model: FinalModelChoice = field(default_factory=FinalModelChoice)
    leaks: list[LabelLeak] = field(default_factory=list)
    positive_class: Any = None
    has_searched: bool = True
    is_weighted: bool = False
    score_intervals: dict[str, ConfidenceInterval] = field(default_factory=dict)
    rare_class: RareClassScores | None = None
    disclosures: list[str] = field(default_factory=list)
