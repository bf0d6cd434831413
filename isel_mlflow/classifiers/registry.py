"""Registration and lookup of classifier specs."""

from typing import Any

from isel_mlflow.classifiers.decision_tree.spec import DECISION_TREE_SPEC
from isel_mlflow.classifiers.logistic_regression.spec import LOGISTIC_REGRESSION_SPEC
from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.classifiers.naive_bayes import NAIVE_BAYES_SPEC
from isel_mlflow.classifiers.nearest_neighbours.spec import NEAREST_NEIGHBOURS_SPEC
from isel_mlflow.classifiers.refit import RefitEvaluator
from isel_mlflow.classifiers.regularisation import GENERIC_REGULARISATION
from isel_mlflow.classifiers.spec import ClassifierSpec
from isel_mlflow.classifiers.xgboost import XGBOOST_SPEC
from isel_mlflow.problem import Problem

GENERIC_SPEC = ClassifierSpec(
    estimator_class=object, regularisation=GENERIC_REGULARISATION, min_rows_parameter="n_neighbors"
)
BUILTIN_SPECS = (
    NAIVE_BAYES_SPEC,
    LOGISTIC_REGRESSION_SPEC,
    DECISION_TREE_SPEC,
    XGBOOST_SPEC,
    NEAREST_NEIGHBOURS_SPEC,
)

_specs_by_class = {spec.estimator_class: spec for spec in BUILTIN_SPECS}


def register_classifier_spec(spec: ClassifierSpec) -> None:
    """Add a classifier family to the current process.

    Parameters
    ----------
    spec : ClassifierSpec
        For estimators of its class, it takes precedence over the spec of any base class.

    Raises
    ------
    ValueError
        If its `estimator_class` or `preset_name` is already registered.
    """
    if spec.estimator_class in _specs_by_class:
        raise ValueError(f"estimator_class={spec.estimator_class!r} is already registered.")
    if spec.preset_name in get_preset_names():
        raise ValueError(f"preset_name={spec.preset_name!r} is already registered.")
    _specs_by_class[spec.estimator_class] = spec


def unregister_classifier_spec(spec: ClassifierSpec) -> None:
    """Remove a spec that `register_classifier_spec` added."""
    del _specs_by_class[spec.estimator_class]


def get_classifier_spec(estimator: Any) -> ClassifierSpec:
    """Return the spec of the most derived registered class of `estimator`, or `GENERIC_SPEC`."""
    for base_class in type(estimator).__mro__:
        for key in (base_class, f"{base_class.__module__}.{base_class.__qualname__}"):
            if key in _specs_by_class:
                return _specs_by_class[key]
    return GENERIC_SPEC


def get_preset_names() -> tuple[str, ...]:
    """Return the preset names in order of registration."""
    return tuple(spec.preset_name for spec in _specs_by_class.values() if spec.preset_name)


def get_preset_spec(name: str | None) -> ClassifierSpec | None:
    """Return the spec of the preset `name`, or None if there is no such preset."""
    if name is None:
        return None
    return next((spec for spec in _specs_by_class.values() if spec.preset_name == name), None)


def get_move_evaluator_class(problem: Problem) -> type[MoveEvaluator]:
    """Return the family's move evaluator if it supports `problem`, otherwise `RefitEvaluator`."""
    evaluator_class = get_classifier_spec(problem.estimator).move_evaluator
    return evaluator_class if evaluator_class.supports_problem(problem) else RefitEvaluator
