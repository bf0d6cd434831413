"""The parameters that tuning searches, and the trials that it starts with."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from sklearn.base import clone

from isel_mlflow.classifiers.registry import get_classifier_spec, get_preset_spec
from isel_mlflow.classifiers.regularisation import RegularisationParameter, TuningRange
from isel_mlflow.config import FORMULATIONS, TUNABLE_OPTIONS
from isel_mlflow.problem import Problem
from isel_mlflow.selection import (
    SelectionContext,
    get_search_budget,
    replace_classifier_params,
    replace_search_config,
)

BUDGET_GRID_SIZE = 3  # the number of budgets below the default that are always tried
# The lowest budget is the smaller of the first two, but at least the third for each class.
MIN_BUDGET_FRACTION = 0.05
LARGE_DATASET_MIN_BUDGET = 200
MIN_BUDGET_PER_CLASS = 5


@dataclass(frozen=True)
class SearchSpace:
    """The search space of a study.

    Attributes
    ----------
    distributions : dict
        The distribution of each searched parameter.
    default_params : dict
        The untuned value of each parameter, searched or not. They are trial 0.
    enqueued_trials : list of dict
        The fixed parameters of each of the first trials.
    regularisation_parameter : str or None
        The name of the classifier parameter in `distributions`.
    """

    distributions: dict[str, BaseDistribution]
    default_params: dict[str, Any]
    enqueued_trials: list[dict[str, Any]]
    regularisation_parameter: str | None

    def apply_params(
        self, context: SelectionContext, params: Mapping[str, Any]
    ) -> SelectionContext:
        """Return the untuned `context` with a trial's search options and classifier parameter."""
        changes = {
            name: value for name, value in params.items() if value != self.default_params[name]
        }
        search_options = {name: changes.pop(name) for name in TUNABLE_OPTIONS if name in changes}
        # The default approximation depends on the budget, so it could differ from the recorded one.
        search_options["approximation"] = params["approximation"]
        if changes:
            context = replace_classifier_params(context, changes)
        return replace_search_config(context, **search_options)


def build_search_space(
    context: SelectionContext, preset_name: str | None, fixed_parameters: Collection[str]
) -> SearchSpace:
    """Return the space of the search options and, for a preset, its regularisation parameter.

    `fixed_parameters` names the options and classifier parameters that the user set, which are
    never searched.
    """
    budget = get_search_budget(context)
    max_budget = budget.column_budget
    parameter = _find_regularisation_parameter(context, preset_name, fixed_parameters)
    min_budget = min(max_budget, _compute_min_budget(context.problem, parameter))
    default_params: dict[str, Any] = {
        "column_budget": max_budget,
        "approximation": budget.approximation,
        "formulation": context.config.search_config.formulation,
    }
    option_distributions: dict[str, BaseDistribution] = {
        "column_budget": IntDistribution(min_budget, max_budget, log=True),
        "approximation": CategoricalDistribution(budget.approximations),
        "formulation": CategoricalDistribution(FORMULATIONS),
    }
    distributions = {
        name: distribution
        for name, distribution in option_distributions.items()
        if name not in fixed_parameters
    }

    overrides: list[dict[str, Any]] = [{}]
    if parameter is not None:
        tuning_range = parameter.tuning_range
        assert tuning_range is not None
        current_value = context.problem.estimator.get_params()[parameter.name]
        distributions[parameter.name] = _to_distribution(tuning_range)
        default_params[parameter.name] = current_value or tuning_range.implicit_default
        overrides += [{parameter.name: value} for value in tuning_range.initial_values]
    enqueued_trials = [default_params | override for override in overrides]
    if "column_budget" in distributions:
        # With a geometric grid, even a short study shows the cost of selecting fewer rows.
        budget_grid = np.geomspace(max_budget, min_budget, BUDGET_GRID_SIZE + 1)[1:]
        enqueued_trials += [{"column_budget": round(value)} for value in budget_grid]
    parameter_name = None if parameter is None else parameter.name
    return SearchSpace(distributions, default_params, enqueued_trials, parameter_name)


def _compute_min_budget(problem: Problem, parameter: RegularisationParameter | None) -> int:
    """Return a budget that is feasible with the protected rows and every value of `parameter`."""
    min_budget = min(int(MIN_BUDGET_FRACTION * problem.n_rows), LARGE_DATASET_MIN_BUDGET)
    min_budget = max(min_budget, MIN_BUDGET_PER_CLASS * problem.n_classes)
    protected_count = int(np.isin(problem.y, problem.protected_classes).sum())
    classifier = problem.estimator
    if parameter is not None and parameter.tuning_range is not None:
        classifier = clone(classifier).set_params(**{parameter.name: parameter.tuning_range.high})
    min_fit_rows = get_classifier_spec(classifier).get_min_row_count(classifier)
    return max(protected_count + min_budget, min_fit_rows)


def _find_regularisation_parameter(
    context: SelectionContext, preset_name: str | None, fixed_parameters: Collection[str]
) -> RegularisationParameter | None:
    spec = get_preset_spec(preset_name)
    # The training labels always favour the weakest regularisation, and an unreliable teacher an
    # arbitrary one. The complexity penalty is relative to the size of the untuned classifier.
    if spec is None or not context.source.is_reliable or context.config.search_config.simplicity:
        return None
    return spec.get_tunable_parameter(context.problem.estimator, fixed_parameters)


def _to_distribution(tuning_range: TuningRange) -> BaseDistribution:
    low, high, log = tuning_range.low, tuning_range.high, tuning_range.log
    if tuning_range.is_integer:
        return IntDistribution(int(low), int(high), log=log)
    return FloatDistribution(low, high, log=log)
