"""The policy that decides whether a challenger becomes champion."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.leakage import find_label_leaks
from isel_mlflow.exceptions import InputError, format_error
from isel_mlflow.metrics.metric import Metric, make_metric
from isel_mlflow.model_selection.comparison_rows import (
    MIN_COMPARISON_ROWS,
    ComparisonRows,
    find_comparison_rows,
)
from isel_mlflow.model_selection.formatting import format_interval, format_names
from isel_mlflow.model_selection.holdout import HoldoutEvaluator, ModelComparison
from isel_mlflow.model_selection.logged_model import LoggedModel, build_task_metadata
from isel_mlflow.schema.features import get_used_features
from isel_mlflow.schema.parsing import PyfuncModel


@dataclass(frozen=True)
class PromotionDecision:
    """Whether the challenger is promoted.

    Attributes
    ----------
    promoted : bool
    reason : str
        The evidence, in sentences that stay true when the champion changes.
    is_undecidable : bool
        Whether the challenger meets the requirements, but has no fair comparison with the champion.
    """

    promoted: bool
    reason: str
    is_undecidable: bool = False


@dataclass(frozen=True, kw_only=True)
class PromotionPolicy:
    """Evaluates a challenger on the test rows of its own run.

    Attributes
    ----------
    dataset, scoring, pos_label, simplicity
        Those of the challenger's run. The challenger may trail the baseline by `simplicity`.
    is_random_split : bool
        False if the test rows come from a separate file or a later time.
    reload_dataset : callable
        Reads the run's input again, including the features that the run did not store.
    """

    dataset: Dataset
    scoring: Any
    pos_label: Any
    simplicity: float
    is_random_split: bool
    reload_dataset: Callable[[], Dataset]

    def decide(
        self,
        challenger: PyfuncModel,
        *,
        baseline: PyfuncModel | None,
        champion_version: str | None,
        load_champion: Callable[[str], LoggedModel | None],
    ) -> PromotionDecision:
        """Promote `challenger` if it meets the minimum requirements and beats any champion.

        Parameters
        ----------
        challenger : PyfuncModel
            The final model, before any refit.
        baseline : PyfuncModel or None
            The classifier on all rows; None if `challenger` need not match its score.
        champion_version : str or None
        load_champion : callable
            Called only if needed. It returns None for a model that this package did not log.
        """
        decision = self._check_requirements(challenger, baseline)
        if not decision.promoted:
            return decision
        if champion_version is None:
            return _accept(f"{decision.reason} There was no champion.")

        champion_name = f"version {champion_version}"
        try:
            champion = load_champion(champion_version)
        except InputError as error:
            return _abstain(f"The champion, {champion_name}, could not be loaded: {error}")
        if champion is None:
            return _abstain(
                f"The champion, {champion_name}, was not logged by isel_mlflow, "
                "so the two models could not be compared."
            )
        if mismatch := self._describe_task_mismatch(challenger, champion):
            return _abstain(
                f"The champion, {champion_name}, predicted {mismatch}. "
                "A model for another task needs its own model_name."
            )
        return self._compare_with_champion(challenger, champion, champion_name)

    def _check_requirements(
        self, challenger: PyfuncModel, baseline: PyfuncModel | None
    ) -> PromotionDecision:
        """Reject a challenger that leaks the label, or fails against the dummy or the baseline."""
        leaks = find_label_leaks(self.dataset)
        if leaking_features := [leak.feature for leak in leaks if not leak.is_declared]:
            return _reject(f"The label leaks through {format_names(leaking_features)}.")

        evaluator = HoldoutEvaluator.from_split(self.dataset, "test", self.scoring, self.pos_label)
        metric = evaluator.metric
        predictions = evaluator.predict_with_pyfunc(challenger)
        dummy_comparison = evaluator.compare_with_dummy(predictions)
        dummy = f"{self._describe_dummy(metric)} ({_format_scores(metric, dummy_comparison)})"
        if not dummy_comparison.score_difference.is_significantly_positive:
            return _reject(f"The final model was not significantly better than {dummy}.")

        if baseline is not None:
            comparison = evaluator.compare(predictions, evaluator.predict_with_pyfunc(baseline))
            allowed_loss = self.simplicity * metric.scale
            upper_bound = comparison.score_difference.upper
            if upper_bound is not None and upper_bound < -allowed_loss:
                return _reject(
                    "The final model was significantly worse than the baseline, which is the same "
                    f"classifier on all rows ({_format_scores(metric, comparison)})."
                )
        return _accept(f"The final model beat {dummy}.")

    def _describe_dummy(self, metric: Metric) -> str:
        # Costs or a positive class can make another class the best constant prediction.
        if isinstance(self.scoring, str) and metric.positive_class is None:
            return "the majority-class baseline"
        return "the best constant prediction"

    def _describe_task_mismatch(self, challenger: PyfuncModel, champion: LoggedModel) -> str | None:
        """Describe the champion's target or classes, if they differ from the challenger's."""
        champion_task, target = champion.task_metadata, self.dataset.target
        if champion_task and champion_task.target.casefold() != target.casefold():
            return f"{champion_task.target!r}, not {target!r}"
        classes = challenger.classes.tolist()
        champion_classes = champion.model.classes.tolist()
        if classes != champion_classes:
            return f"the classes {format_names(champion_classes)}, not {format_names(classes)}"
        return None

    def _compare_with_champion(
        self, challenger: PyfuncModel, champion: LoggedModel, champion_name: str
    ) -> PromotionDecision:
        """Require a significant gain in one of the comparisons that the test rows allow."""
        dataset = self._load_champion_features(champion)
        try:
            decisions = [
                self._compare_on_rows(dataset, rows, challenger, champion, champion_name)
                for rows in find_comparison_rows(
                    dataset, challenger, champion, self.is_random_split
                )
            ]
        except (ValueError, TypeError, KeyError) as error:  # as a user's own pipeline may raise
            return _abstain(
                f"The champion, {champion_name}, could not score the test rows "
                f"({format_error(error).rstrip('.')})."
            )
        if not decisions:
            return _abstain(
                f"Fewer than {MIN_COMPARISON_ROWS} test rows were new to the final model, "
                f"too few to compare it with the champion, {champion_name}."
            )
        return next((decision for decision in decisions if decision.promoted), decisions[0])

    def _compare_on_rows(
        self,
        dataset: Dataset,
        rows: ComparisonRows,
        challenger: PyfuncModel,
        champion: LoggedModel,
        champion_name: str,
    ) -> PromotionDecision:
        task = build_task_metadata(dataset, self.scoring, challenger.classes, self.pos_label)
        metric = make_metric(task.scoring, challenger.classes, task.pos_label)
        evaluator = HoldoutEvaluator(dataset, rows.row_ids, metric)
        predictions = [
            evaluator.predict_with_pyfunc(model) for model in (challenger, rows.reference.model)
        ]
        comparison = evaluator.compare(*predictions)
        if rows.reference is not champion:
            champion_name += " before its refit"
        evidence = (
            f"the champion, {champion_name}, on {_describe_rows(rows)} "
            f"({_format_scores(metric, comparison)})."
        )
        if not comparison.score_difference.is_significantly_positive:
            reason = f"The final model was not significantly better than {evidence}"
            return _reject(reason) if rows.is_unseen else _abstain(reason)

        win = f"The final model beat {evidence}"
        champion_task = champion.task_metadata or task
        champion_metric = make_metric(
            champion_task.scoring, challenger.classes, champion_task.pos_label
        )
        if _is_same_metric(metric, champion_metric):
            return _accept(win)
        comparison = replace(evaluator, metric=champion_metric).compare(*predictions)
        scores = _format_scores(champion_metric, comparison)
        if comparison.score_difference.estimate >= 0:
            return _accept(f"{win} It was no worse by that version's own metric ({scores}).")
        return _reject(
            f"The final model was worse than the champion, {champion_name}, by that version's own "
            f"metric ({scores}). It was better only by the metric of this run."
        )

    def _load_champion_features(self, champion: LoggedModel) -> Dataset:
        """Return the dataset, reloaded if the champion needs features that the run dropped."""
        dataset = self.dataset
        if _has_columns(dataset, champion):
            return dataset
        try:
            reloaded = self.reload_dataset()
        except InputError:
            return dataset
        row_ids = dataset.row_metadata.index
        if reloaded.digest != dataset.digest or not row_ids.isin(reloaded.raw_features.index).all():
            return dataset
        return replace(
            dataset, raw_features=reloaded.raw_features.loc[row_ids], cells=reloaded.cells
        )


def _has_columns(dataset: Dataset, logged_model: LoggedModel) -> bool:
    """Return True if `dataset` has the columns that the model and its fingerprint read."""
    model, fingerprint = logged_model.model, logged_model.fingerprint
    features = {feature["name"] for feature in get_used_features(model.features)}
    role_columns = set(fingerprint.roles.values() if fingerprint else ())
    pipeline_columns = {column["name"] for column in model.input_columns or ()}
    return (
        features <= set(dataset.raw_features)
        and role_columns <= {*dataset.raw_features, *dataset.roles.values()}
        and pipeline_columns <= set(dataset.get_cells())
    )


def _is_same_metric(first: Metric, second: Metric) -> bool:
    return (
        first.name == second.name
        and first.positive_class == second.positive_class
        and np.array_equal(first.utility_matrix, second.utility_matrix)
    )


def _describe_rows(rows: ComparisonRows) -> str:
    if rows.is_unseen:
        return f"the {len(rows.row_ids):,} test rows that neither was trained on"
    return f"{len(rows.row_ids):,} test rows, which the champion may have been trained on"


def _format_scores(metric: Metric, comparison: ModelComparison) -> str:
    name = metric.name
    if metric.positive_class is not None:
        name += f" of {metric.positive_class!r}"
    scores = f"{comparison.challenger_score:.4f} against {comparison.reference_score:.4f}"
    return f"{name} {scores}; {format_interval(comparison.score_difference)}"


def _accept(reason: str) -> PromotionDecision:
    return PromotionDecision(promoted=True, reason=reason)


def _reject(reason: str) -> PromotionDecision:
    return PromotionDecision(promoted=False, reason=reason)


def _abstain(reason: str) -> PromotionDecision:
    return PromotionDecision(promoted=False, reason=reason, is_undecidable=True)
