"""The values of the `approximation` option that apply to a problem, and its default."""

from scipy import sparse

from isel_mlflow.classifiers.registry import get_classifier_spec
from isel_mlflow.config import APPROXIMATIONS, SearchConfig
from isel_mlflow.exceptions import InputError
from isel_mlflow.objective.leaves import is_decision_tree
from isel_mlflow.objective.sources.base import ValidationSource
from isel_mlflow.problem import Problem

TARGET_TREE = "target_tree"


def get_applicable_approximations(problem: Problem) -> tuple[str, ...]:
    """Return all approximations, less `target_tree` unless a tree splits dense numbers."""
    estimator = problem.estimator
    has_numeric_splits = getattr(estimator, "categorical_features", None) is None
    if is_decision_tree(estimator) and has_numeric_splits and not sparse.issparse(problem.X):
        return APPROXIMATIONS
    return tuple(name for name in APPROXIMATIONS if name != TARGET_TREE)


def resolve_approximation(
    problem: Problem,
    search_config: SearchConfig,
    validation_source: ValidationSource,
    uses_guided_swaps: bool,
) -> str:
    """Return the requested approximation or the default; raise InputError if it does not apply."""
    approximations = get_applicable_approximations(problem)
    if (requested := search_config.approximation) is not None:
        if requested not in approximations:
            raise InputError(
                f"approximation={requested!r} requires a DecisionTreeClassifier on dense, numeric "
                f"features. For this {type(problem.estimator).__name__}, use one of "
                f"{', '.join(approximations)}."
            )
        return requested
    if uses_guided_swaps:
        return "disagreement"
    follows_published_method = not (
        search_config.refine and validation_source.estimates_generalization
    )
    if TARGET_TREE in approximations and not follows_published_method:
        return TARGET_TREE
    return get_classifier_spec(problem.estimator).search_defaults.approximation
