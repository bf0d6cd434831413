"""Short rules that describe where label errors concentrate, found by sequential covering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isel_mlflow.label_audit.rule_conditions import Condition, RuleFeature, make_rule_features
from isel_mlflow.schema.parsing import FeatureSchema

MAX_RULE_COUNT = 4
MAX_FEATURE_CONDITIONS = 3
MAX_SEARCH_ROWS = 20_000
MAX_LABEL_STARTS = 3
MIN_SCORE_GAIN = 1.07  # the factor by which a further condition must raise the score
MIN_RULE_ROWS = 15
MIN_RULE_ERRORS = 8
MIN_ERROR_COVERAGE = 0.05  # of all errors
# Under random errors, a label's wrong rows still lie among the other classes. So the features
# alone, without the label, must have an error rate above that of all rows.
MIN_FEATURE_LIFT = 1.3
MIN_FEATURE_Z_SCORE = 4.5


@dataclass(frozen=True)
class ErrorRule:
    """The rows that satisfy the conditions in `text`, and their estimated error rate."""

    text: str
    row_indices: np.ndarray
    error_rate: float


@dataclass(frozen=True)
class _Conjunction:
    """Conditions on the features, and on the class code `label` unless that is None."""

    conditions: tuple[Condition, ...]
    label: int | None
    score: float = 0.0

    def match_features(self, row_count: int) -> np.ndarray:
        masks = [condition.match() for condition in self.conditions]
        return np.logical_and.reduce([np.ones(row_count, bool), *masks])

    def match(self, y: np.ndarray) -> np.ndarray:
        is_match = self.match_features(len(y))
        return is_match if self.label is None else is_match & (y == self.label)

    def format_text(self, classes: np.ndarray) -> str:
        conditions = sorted(self.conditions, key=lambda condition: condition.feature.name)
        text = " and ".join(condition.text for condition in conditions)
        return text if self.label is None else f"{text}, labelled {classes[self.label]}"


def find_error_rules(
    X: pd.DataFrame,
    schema: Sequence[FeatureSchema],
    classes: np.ndarray,
    y: np.ndarray,
    error_probability: np.ndarray,
    seed: int,
) -> list[ErrorRule]:
    """Return rules on the parsed features `X` and the class codes `y`, the strongest first."""
    if error_probability.sum() < MIN_RULE_ERRORS:
        return []
    features = make_rule_features(X, schema)
    is_uncovered = np.zeros(len(y), bool)
    is_uncovered[np.random.default_rng(seed).permutation(len(y))[:MAX_SEARCH_ROWS]] = True
    search = _RuleSearch(features, y, error_probability, is_uncovered.copy())
    rules: list[ErrorRule] = []
    while len(rules) < MAX_RULE_COUNT and (conjunction := search.find_conjunction(is_uncovered)):
        is_match = conjunction.match(y)
        error_rate = float(error_probability[is_match].mean())
        text = conjunction.format_text(classes)
        rules.append(ErrorRule(text, np.flatnonzero(is_match), error_rate))
        is_uncovered &= ~is_match
    return rules


@dataclass(frozen=True)
class _RuleSearch:
    """A greedy search over the rows in the mask `is_sampled`."""

    features: list[RuleFeature]
    y: np.ndarray
    error_probability: np.ndarray
    is_sampled: np.ndarray

    def find_conjunction(self, is_uncovered: np.ndarray) -> _Conjunction | None:
        """Return the best reportable conjunction for the rows in `is_uncovered`, if any."""
        error_counts = np.bincount(self.y[is_uncovered], self.error_probability[is_uncovered])
        labels = [None, *np.argsort(-error_counts, kind="stable")[:MAX_LABEL_STARTS].tolist()]
        candidates = [self._grow_conjunction(label, is_uncovered) for label in labels]
        reportable = [item for item in candidates if self._is_reportable(item, is_uncovered)]
        return max(reportable, key=_compute_penalized_score, default=None)

    def _grow_conjunction(self, label: int | None, is_uncovered: np.ndarray) -> _Conjunction:
        excess = self.error_probability - self.error_probability[self.is_sampled].mean()
        conjunction = _Conjunction((), label)
        for _ in range(MAX_FEATURE_CONDITIONS):
            row_indices = np.flatnonzero(conjunction.match(self.y) & is_uncovered)
            # A second condition on a number gives an interval; one on a category adds nothing.
            used_features = [condition.feature for condition in conjunction.conditions]
            candidates = [
                feature.find_best_condition(row_indices, excess[row_indices], MIN_RULE_ROWS)
                for feature in self.features
                if feature.is_ordered or feature not in used_features
            ]
            best = max(filter(None, candidates), key=lambda item: item.score, default=None)
            if best is None or best.score <= MIN_SCORE_GAIN * conjunction.score:
                break
            conjunction = _Conjunction((*conjunction.conditions, best), label, best.score)
        return conjunction

    def _is_reportable(self, conjunction: _Conjunction, is_uncovered: np.ndarray) -> bool:
        errors = self.error_probability[self.is_sampled]
        covered_error_count = self.error_probability[conjunction.match(self.y) & is_uncovered].sum()
        if covered_error_count < max(MIN_RULE_ERRORS, MIN_ERROR_COVERAGE * errors.sum()):
            return False
        region_errors = errors[conjunction.match_features(len(self.y))[self.is_sampled]]
        margin = MIN_FEATURE_Z_SCORE * errors.std() / np.sqrt(len(region_errors))
        return region_errors.mean() > max(MIN_FEATURE_LIFT * errors.mean(), errors.mean() + margin)


def _compute_penalized_score(conjunction: _Conjunction) -> float:
    condition_count = len(conjunction.conditions) + (conjunction.label is not None)
    return conjunction.score / MIN_SCORE_GAIN**condition_count
