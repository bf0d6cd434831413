"""`columns_` and `duals_` are an accurate record of the search."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import InstanceSelector
from isel_mlflow.column_generation import candidate_pool, row_limits
from isel_mlflow.config import APPROXIMATIONS, FORMULATIONS
from isel_mlflow.teacher import sampling
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification

COLUMN_BUDGET = 40
METHOD_OPTIONS = {"default": {}, "published": {"judge": "training", "refine": False}}
SMALL_TREE = DecisionTreeClassifier(max_leaf_nodes=6, random_state=0)
X_GAUSSIAN, Y = make_noisy_classification(150, 3)
X = np.sinh(X_GAUSSIAN)  # heavy tails, on which selection helps naive Bayes


def parse_row_indices(text):
    return np.array(text.split(), int)


@pytest.fixture(
    scope="module",
    params=[
        (formulation, approximation, method)
        for formulation in FORMULATIONS
        for approximation in APPROXIMATIONS
        for method in METHOD_OPTIONS
    ],
    ids="-".join,
)
def selector(request):
    formulation, approximation, method = request.param
    return InstanceSelector(
        SMALL_TREE if approximation == "target_tree" else GaussianNB(),
        formulation=formulation,
        approximation=approximation,
        column_budget=COLUMN_BUDGET,
        **METHOD_OPTIONS[method],
        **FAST_PARAMS,
    ).fit(X, Y)


@pytest.fixture(scope="module")
def default_selector():
    return InstanceSelector().fit(*make_mixed_dataset())


def test_subsets_respect_the_column_budget(selector):
    assert selector.columns_["size"].iloc[1:].max() <= COLUMN_BUDGET


def test_every_column_contains_every_class(selector):
    for rows in selector.columns_["rows"]:
        assert set(Y[parse_row_indices(rows)]) == {0, 1, 2}


def test_recorded_accuracy_equals_that_of_a_refit(selector):
    for column in selector.columns_.itertuples():
        row_indices = parse_row_indices(column.rows)
        refit = clone(selector.estimator).fit(X[row_indices], Y[row_indices])
        assert column.accuracy == refit.score(X, Y)


def test_reduced_cost_follows_from_the_previous_duals(selector):
    priced_columns = selector.columns_.query("iteration > 0")
    assert not priced_columns.empty
    for column in priced_columns.itertuples():
        duals = selector.duals_[selector.duals_["iteration"] == column.iteration - 1]
        is_charged = duals["row"].isna() | duals["row"].isin(parse_row_indices(column.rows))
        assert column.reduced_cost == pytest.approx(column.score - duals["dual"][is_charged].sum())
        assert column.accepted == (column.reduced_cost > 1e-9)


def test_only_the_packing_formulation_has_row_duals(selector):
    assert selector.duals_["row"].notna().any() == (selector.formulation == "packing")


def test_selection_is_the_union_of_the_chosen_columns(selector):
    chosen_rows = selector.columns_.query("chosen")["rows"]
    union = np.unique(np.concatenate([parse_row_indices(rows) for rows in chosen_rows]))
    assert selector.sample_indices_.tolist() == union.tolist()


def test_priced_columns_avoid_rows_with_large_duals(default_selector):
    large_duals = default_selector.duals_.query("dual > 0.3")
    assert not large_duals.empty
    for column in default_selector.columns_.query("iteration > 0").itertuples():
        expensive_rows = large_duals["row"][large_duals["iteration"] == column.iteration - 1]
        assert not expensive_rows.isin(parse_row_indices(column.rows)).any()


@pytest.mark.parametrize(
    "options", [{"approximation": "information"}, {"formulation": "single"}], ids=str
)
def test_option_changes_the_generated_columns(default_selector, options):
    other_selector = InstanceSelector(**options).fit(*make_mixed_dataset())
    assert set(other_selector.columns_["rows"]) != set(default_selector.columns_["rows"])


def test_random_state_determines_the_columns():
    X, y = make_mixed_dataset()
    first, same_seed, other_seed = (
        InstanceSelector(random_state=seed, **FAST_PARAMS).fit(X, y).columns_ for seed in (1, 1, 2)
    )
    assert first.equals(same_seed)
    assert not first.equals(other_seed)


def test_columns_with_negative_scores_enter_the_master():
    selector = InstanceSelector("naive_bayes", "neg_log_loss", **FAST_PARAMS)
    columns = selector.fit(*make_mixed_dataset()).columns_
    assert (columns["score"] < 0).all()
    assert columns.query("iteration > 0")["accepted"].any()


def test_subsampled_search_keeps_a_rare_class_in_every_column(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_TEACHER_ROWS", 600)
    monkeypatch.setattr(row_limits, "DEFAULT_COLUMN_BUDGET", 900)
    monkeypatch.setattr(candidate_pool, "DEFAULT_COLUMN_BUDGET", 900)
    X, y = make_mixed_dataset(5000)
    y.iloc[[17, 4000]] = "rare"

    selector = InstanceSelector(**FAST_PARAMS).fit(X, y)

    assert selector.columns_["size"].iloc[1:].max() <= 900
    assert len(selector.sample_indices_) < len(y)
    for rows in selector.columns_["rows"]:
        assert "rare" in set(y.iloc[parse_row_indices(rows)])


def test_expired_time_limit_keeps_all_rows():
    X, y = make_mixed_dataset()
    selector = InstanceSelector(time_limit=1e-6).fit(X, y)
    assert len(selector.sample_indices_) == len(y)
    assert "time limit" in selector.kept_all_reason_
