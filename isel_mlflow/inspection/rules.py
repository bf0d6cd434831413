"""Converts a fitted tree to rules in the user's features and units, with per-leaf statistics."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from isel_mlflow.inspection.conditions import (
    Condition,
    find_features_open_to_unseen_categories,
    make_split_conditions,
    merge_conditions,
)
from isel_mlflow.inspection.encoded_features import (
    EncodedFeature,
    FeatureKind,
    describe_encoded_features,
)
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.schema.parsing import PyfuncModel
from isel_mlflow.utils.indexing import take_rows

ROOT = 0
NO_CHILD = -1
DECIMALS = 6
CONJUNCTION = " and "
EMPTY_RULE = "always"

type Categories = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Branch:
    """The edge from a split to the child `node`. The root's edges have `depth` 0."""

    node: int
    depth: int
    condition: str


@dataclass(frozen=True)
class TreeRules:
    """A tree as rules.

    Attributes
    ----------
    branches : list of Branch
        In depth-first order.
    table : DataFrame
        The lines of `served_model/rules.csv`, indexed by leaf node.
    groups : DataFrame
        One rule for each largest subtree whose leaves all predict one class, indexed by `group`.
    """

    branches: list[Branch]
    table: pd.DataFrame
    groups: pd.DataFrame


@dataclass(frozen=True)
class _NodePath:
    """The nodes from the root to one node, and the conditions between them."""

    nodes: tuple[int, ...]
    conditions: tuple[Condition, ...]


def extract_tree_rules(
    model: PyfuncModel, X: Any, labels: np.ndarray, sample_weight: np.ndarray | None = None
) -> TreeRules:
    """Return the rules, with statistics of the pipeline's input `X`, which has the fitted rows."""
    is_missing = X.isna().any() if isinstance(X, pd.DataFrame) else pd.Series(dtype=bool)
    return tabulate_tree(
        model.pipeline[-1],
        (model.calibrated or model.pipeline)[-1],
        describe_encoded_features(model),
        model.pipeline[:-1].transform(X) if len(model.pipeline) > 1 else X,
        labels,
        model.classes,
        set(is_missing.index[is_missing]),
        sample_weight,
    )


def tabulate_tree(
    decision_model: Any,
    probability_model: Any,
    encoded_features: Sequence[EncodedFeature],
    X_encoded: Any,
    labels: np.ndarray,
    classes: np.ndarray,
    features_with_missing_values: Collection[str] = (),
    sample_weight: np.ndarray | None = None,
) -> TreeRules:
    """Return the rules of a tree, with statistics of `X_encoded`, which has the fitted rows.

    Parameters
    ----------
    decision_model, probability_model : classifier
        The tree, in any threshold wrapper, and its calibrated copy.
    classes : ndarray
        The user's labels, in the order of `decision_model.classes_`.
    features_with_missing_values : collection of str
        The features in which preprocessing imputed a value.
    """
    classifier = unwrap_classifier(decision_model)
    row_leaves = classifier.apply(X_encoded)
    leaves, first_indices = np.unique(row_leaves, return_index=True)
    # Predicting one row per leaf applies any threshold and calibration of the served model.
    leaf_representatives = take_rows(X_encoded, first_indices)
    predictions = decision_model.predict(leaf_representatives)
    class_codes = pd.Series(np.searchsorted(decision_model.classes_, predictions), leaves)
    proba = probability_model.predict_proba(leaf_representatives)

    categories = _get_categories(encoded_features)
    missing_sides = _find_missing_sides(
        classifier.tree_, encoded_features, X_encoded, features_with_missing_values
    )
    paths = list(_traverse_paths(classifier.tree_, encoded_features, missing_sides))
    leaf_paths = [path for path in paths if path.nodes[-1] in class_codes.index]
    texts = _format_leaf_rules(leaf_paths, class_codes.to_dict(), categories)

    class_weights = pd.DataFrame(
        {label: (labels == label) * 1.0 for label in classes.tolist()}, row_leaves
    )
    if sample_weight is not None:
        class_weights = class_weights.mul(sample_weight, axis=0)
    leaf_statistics = _compute_statistics(class_weights, class_codes, classes)
    probabilities = pd.DataFrame(proba, leaves, classes).add_prefix("probability_").round(DECIMALS)
    table = texts[["rule"]].join([leaf_statistics, probabilities, texts.drop(columns="rule")])

    by_group = table.assign(class_code=class_codes).groupby("group")
    row_groups = table["group"].loc[row_leaves].to_numpy()
    group_statistics = _compute_statistics(
        class_weights.set_axis(row_groups), by_group["class_code"].first(), classes
    )
    groups = by_group["group_rule"].first().to_frame("rule").join(group_statistics)
    branches = [_make_branch(path, categories) for path in paths[1:]]
    return TreeRules(branches, table, groups.assign(leaves=by_group.size()))


def _get_categories(encoded_features: Sequence[EncodedFeature]) -> Categories:
    categories: dict[str, list[str]] = {}
    for feature in encoded_features:
        if feature.kind is FeatureKind.CATEGORY:
            categories.setdefault(feature.feature, []).append(str(feature.level))
    return categories


def _find_missing_sides(
    tree: Any,
    encoded_features: Sequence[EncodedFeature],
    X_encoded: Any,
    imputed_features: Collection[str],
) -> dict[int, bool]:
    """Return whether missing values go left, for each split on a feature that has any."""
    has_nan = np.zeros(len(encoded_features), bool)
    if not sparse.issparse(X_encoded):
        has_nan = np.asarray(pd.isna(X_encoded)).any(axis=0)
    sides = {}
    for node in np.flatnonzero(tree.children_left != NO_CHILD).tolist():
        feature = encoded_features[tree.feature[node]]
        if has_nan[tree.feature[node]]:
            sides[node] = bool(tree.missing_go_to_left[node])
        elif feature.fill_value is not None and feature.feature in imputed_features:
            sides[node] = feature.is_routed_left(feature.fill_value, float(tree.threshold[node]))
    return sides


def _traverse_paths(
    tree: Any, encoded_features: Sequence[EncodedFeature], missing_sides: Mapping[int, bool]
) -> Iterator[_NodePath]:
    """Yield the path to every node, depth first."""
    stack = [_NodePath((ROOT,), ())]
    while stack:
        yield (path := stack.pop())
        node = path.nodes[-1]
        if tree.children_left[node] == NO_CHILD:
            continue
        left, right = make_split_conditions(
            encoded_features[tree.feature[node]],
            float(tree.threshold[node]),
            missing_sides.get(node),
        )
        for children, condition in ((tree.children_right, right), (tree.children_left, left)):
            child = int(children[node])
            stack.append(_NodePath((*path.nodes, child), (*path.conditions, condition)))


def _make_branch(path: _NodePath, categories: Categories) -> Branch:
    (text,) = merge_conditions(path.conditions[-1:], categories).values()
    return Branch(path.nodes[-1], len(path.conditions) - 1, text)


def _format_leaf_rules(
    leaf_paths: Sequence[_NodePath], class_codes: Mapping[Any, int], categories: Categories
) -> pd.DataFrame:
    """Return each leaf's rule, and that rule divided between the leaf and its group."""
    predictions_by_node: dict[int, set[int]] = {}
    for path in leaf_paths:
        for node in path.nodes:
            predictions_by_node.setdefault(node, set()).add(class_codes[path.nodes[-1]])
    group_numbers: dict[int, int] = {}
    records = {}
    for path in leaf_paths:
        group_depth = [len(predictions_by_node[node]) for node in path.nodes].index(1)
        texts = merge_conditions(path.conditions, categories)
        group_texts = merge_conditions(path.conditions[:group_depth], categories)
        part_texts = [text for subject, text in texts.items() if text != group_texts.get(subject)]
        records[path.nodes[-1]] = {
            "rule": CONJUNCTION.join(texts.values()) or EMPTY_RULE,
            "group": group_numbers.setdefault(path.nodes[group_depth], len(group_numbers) + 1),
            "group_rule": CONJUNCTION.join(group_texts.values()) or EMPTY_RULE,
            "part": CONJUNCTION.join(part_texts),
            "unseen_categories": ", ".join(
                find_features_open_to_unseen_categories(path.conditions)
            ),
        }
    return pd.DataFrame.from_dict(records, orient="index")


def _compute_statistics(
    class_weights: pd.DataFrame, class_codes: pd.Series, classes: np.ndarray
) -> pd.DataFrame:
    """Summarise the rows of each rule. Both tables are indexed by rule, one with a line a row."""
    by_rule = class_weights.groupby(level=0)
    totals = by_rule.sum()
    rates = totals.div(totals.sum(axis=1), axis=0).round(DECIMALS)
    codes = class_codes.loc[rates.index].to_numpy()
    statistics = {
        "prediction": classes[codes],
        "rows": by_rule.size(),
        "right": rates.to_numpy()[np.arange(len(codes)), codes],
    }
    return pd.DataFrame(statistics).join(rates.add_prefix("rate_"))
