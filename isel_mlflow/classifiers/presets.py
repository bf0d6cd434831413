"""Construction of a classifier from a preset name or an import path."""

from importlib import import_module
from typing import Any

from sklearn.base import is_classifier

from isel_mlflow.classifiers.registry import get_preset_names, get_preset_spec
from isel_mlflow.exceptions import InputError, format_error
from isel_mlflow.problem import get_final_estimator


def make_classifier(name: str, parameters: dict[str, Any] | None = None) -> Any:
    """Create an unfitted classifier.

    Parameters
    ----------
    name : str
        A preset name, or the import path of a classifier class.
    parameters : dict, optional
        Estimator parameters, which override those of the preset.
    """
    spec = get_preset_spec(name)
    classifier = spec.preset_factory() if spec and spec.preset_factory else _import_classifier(name)
    return set_classifier_params(classifier, parameters)


def set_classifier_params(classifier: Any, parameters: dict[str, Any] | None) -> Any:
    """Set `parameters` in place. In a Pipeline, a name without a step refers to the last step."""
    own_names = classifier.get_params(deep=False)
    try:
        for name, value in (parameters or {}).items():
            is_own = name in own_names or "__" in name
            owner = classifier if is_own else get_final_estimator(classifier)
            owner.set_params(**{name: value})
        return classifier
    except ValueError as error:
        raise InputError(format_error(error)) from None


def _import_classifier(import_path: str) -> Any:
    """Import the classifier class at `import_path` and instantiate it with its defaults."""
    module_name, _, class_name = import_path.rpartition(".")
    try:
        estimator_class = getattr(import_module(module_name), class_name)
    except ImportError, AttributeError, ValueError, TypeError:
        estimator_class = None
    if isinstance(estimator_class, type) and hasattr(estimator_class, "__sklearn_tags__"):
        try:
            estimator = estimator_class()
        except TypeError as error:
            raise InputError(
                f"classifier={import_path!r} cannot be constructed without arguments: "
                f"{format_error(error)}"
            ) from None
        if is_classifier(estimator):
            return estimator
    raise InputError(
        f"classifier must be one of {', '.join(get_preset_names())} or the import path of a "
        f"classifier class, such as sklearn.svm.SVC; got {import_path!r}."
    )
