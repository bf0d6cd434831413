"""Loads a pipeline that another scikit-learn version saved, preserving its predictions.

scikit-learn 1.10 changed the node layout of a tree, and the input scores of a calibrator.
"""

import inspect
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import sklearn
import skops.io
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, Tree

from isel_mlflow.artifacts.trusted_types import check_trusted_types
from isel_mlflow.exceptions import InputError

BREAKING_VERSION = (1, 10)
CHANGED_CLASSES = frozenset({"Tree", "CalibratedClassifierCV"})
SKOPS_SCHEMA_FILE = "schema.json"
LEGACY_LOSS_MODULE_PATTERN = r"^_loss\b"  # the module name in scikit-learn 1.8
LOSS_MODULE = "sklearn._loss._loss"
NOT_CATEGORICAL = -1  # the category count of a numeric feature
LEAF_SPLIT, NUMERIC_SPLIT = -1, 0


def load_migrated_pipeline(path: Path) -> Any:
    """Load a skops file of trusted types, and migrate it to the installed scikit-learn."""
    with ZipFile(path) as archive:
        schema = json.loads(archive.read(SKOPS_SCHEMA_FILE))
    saved_version = _get_saved_version(schema)
    is_file_legacy = _is_legacy_version(saved_version)
    is_runtime_legacy = _is_legacy_version(sklearn.__version__)
    if is_runtime_legacy and not is_file_legacy:
        _reject_changed_classes(schema, saved_version)
    needs_upgrade = is_file_legacy and not is_runtime_legacy

    if saved_version == sklearn.__version__:
        content = path.read_bytes()
    else:
        _rename_loss_modules(schema)
        if needs_upgrade:
            _unwrap_trees(schema)
        content = _replace_schema(path, schema)
    type_names = skops.io.get_untrusted_types(data=content)
    check_trusted_types(type_names)
    pipeline = skops.io.loads(content, trusted=type_names)

    for estimator in list(iterate_estimators(pipeline, visited_ids=set())):
        _add_missing_parameters(estimator)
        if needs_upgrade:
            _upgrade_estimator(estimator)
    return pipeline


def _is_legacy_version(version: str) -> bool:
    major, minor, *_ = version.split(".")
    return (int(major), int(minor)) < BREAKING_VERSION


def _get_saved_version(schema: dict) -> str:
    state = next(node for node in _iterate_nodes(schema) if "_sklearn_version" in node)
    return json.loads(state["_sklearn_version"]["content"])


def _iterate_nodes(node: Any) -> Iterator[dict]:
    """Yield every dictionary of a skops schema, in pre-order."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _iterate_nodes(child)


def _reject_changed_classes(schema: dict, saved_version: str) -> None:
    class_names = [node["__class__"] for node in _iterate_nodes(schema) if "__loader__" in node]
    if CHANGED_CLASSES.intersection(class_names):
        raise InputError(
            f"The model was saved by scikit-learn {saved_version}, and the installed version "
            f"{sklearn.__version__} cannot load it correctly. Upgrade scikit-learn."
        )


def _rename_loss_modules(schema: dict) -> None:
    for node in _iterate_nodes(schema):
        if "__loader__" in node:
            node["__module__"] = re.sub(LEGACY_LOSS_MODULE_PATTERN, LOSS_MODULE, node["__module__"])


def _unwrap_trees(schema: dict) -> None:
    """Replace each tree by its state dictionary, because its constructor has changed."""
    for node in list(_iterate_nodes(schema)):
        if node.get("__loader__") == "TreeNode":
            node.update(node["content"])


def _replace_schema(path: Path, schema: dict) -> bytes:
    """Return the content of the skops archive at `path`, with `schema` as its schema."""
    buffer = io.BytesIO()
    with ZipFile(path) as source, ZipFile(buffer, "w") as destination:
        for name in source.namelist():
            content = json.dumps(schema) if name == SKOPS_SCHEMA_FILE else source.read(name)
            destination.writestr(name, content)
    return buffer.getvalue()


def iterate_estimators(value: Any, visited_ids: set[int]) -> Iterator[BaseEstimator]:
    """Yield each estimator that is reachable from `value`, once."""
    if id(value) in visited_ids:
        return
    visited_ids.add(id(value))
    if isinstance(value, BaseEstimator):
        yield value
    for child in _get_children(value):
        yield from iterate_estimators(child, visited_ids)


def _get_children(value: Any) -> list:
    if isinstance(value, np.ndarray):
        return list(value.flat) if value.dtype == object else []
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    is_sklearn_object = type(value).__module__.startswith("sklearn.")
    if is_sklearn_object or isinstance(value, BaseEstimator):
        return list(getattr(value, "__dict__", {}).values())
    return []


def _add_missing_parameters(estimator: BaseEstimator) -> None:
    """Set each constructor parameter that was added after saving to its default."""
    # XGBoost declares most of its parameters in a base class.
    constructors = [vars(cls).get("__init__") for cls in type(estimator).__mro__]
    for constructor in filter(inspect.isfunction, constructors):
        for name, parameter in inspect.signature(constructor).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(estimator, name):
                setattr(estimator, name, parameter.default)


def _upgrade_estimator(estimator: BaseEstimator) -> None:
    if isinstance(estimator, BaseDecisionTree) and hasattr(estimator, "tree_"):
        _rebuild_tree(estimator)
    if isinstance(estimator, CalibratedClassifierCV):
        for calibrated in getattr(estimator, "calibrated_classifiers_", []):
            calibrated.estimator = _LegacyScoreAdapter(calibrated.estimator, calibrated.method)


def _rebuild_tree(estimator: BaseDecisionTree) -> None:
    state = estimator.tree_
    nodes = np.zeros(state["node_count"], NODE_DTYPE)
    for field in state["nodes"].dtype.names:
        nodes[field] = state["nodes"][field]
    nodes["split_kind"] = np.where(nodes["left_child"] == TREE_LEAF, LEAF_SPLIT, NUMERIC_SPLIT)

    n_features = estimator.n_features_in_
    _, n_outputs, n_classes = state["values"].shape
    category_counts = np.full(n_features, NOT_CATEGORICAL)
    estimator.tree_ = Tree(n_features, np.full(n_outputs, n_classes), n_outputs, category_counts)
    estimator.tree_.__setstate__(state | {"nodes": nodes})
    estimator.is_categorical_ = None


class _LegacyScoreAdapter(ClassifierMixin, BaseEstimator):
    """Exposes the scores that a legacy calibrator was fitted on as `decision_function`.

    scikit-learn 1.10 passes decision values to a calibrator unchanged, but not probabilities.
    """

    def __init__(self, classifier: Any, method: str) -> None:
        self.classifier = classifier
        self.method = method
        self.classes_ = classifier.classes_

    def decision_function(self, X: Any) -> np.ndarray:
        if hasattr(self.classifier, "decision_function"):
            return self.classifier.decision_function(X)
        proba = self.classifier.predict_proba(X)
        if len(self.classes_) == 2 and self.method != "temperature":
            return proba[:, 1]
        return proba
