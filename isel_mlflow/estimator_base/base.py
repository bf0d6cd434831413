"""The base class of both estimators. Saved estimators store the state key `_tables`."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, Tags, check_scalar, estimator_html_repr, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.classifiers.registry import get_preset_spec
from isel_mlflow.column_generation.history import build_columns_table, build_duals_table
from isel_mlflow.config import DEFAULT_SEARCH_CONFIG, SearchConfig
from isel_mlflow.datasets import containers
from isel_mlflow.datasets.fit_arguments import FitArguments
from isel_mlflow.estimator_base.fit_record import FitRecord
from isel_mlflow.estimator_base.progress import FitProgress
from isel_mlflow.exceptions import InputError
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import get_final_estimator
from isel_mlflow.schema.parsing import FeatureSchema, apply_schema
from isel_mlflow.selection import (
    SelectionConfig,
    SelectionContext,
    TrainingData,
    build_selection_context,
    get_search_budget,
    run_selection,
)
lazy from isel_mlflow.reporting.notebook import render_fit_summary

MAX_DENSIFIED_CELLS = 20_000_000  # for presets that do not accept sparse input
CLASSIFIER_PARAMS_PREFIX = "classifier_params__"
CALLER_STACKLEVEL = 5  # from `_infer_schema` to the caller of `fit`
PRIVATE_FITTED_ATTRIBUTES = ("_fit_record", "_saved_summary", "_saved_rules")
MISSING_RESULTS_MESSAGE = (
    "This estimator was saved by a release that stored no summary or rules. Fit it again."
)


@dataclass(eq=False, repr=False)
class BaseSelectionEstimator(BaseEstimator):
    """The base class of both estimators. It declares every field of `SearchConfig`."""

    estimator: Any = "naive_bayes"
    scoring: Any = "auto"
    _: KW_ONLY
    classifier_params: dict[str, Any] | None = None
    text: str | Sequence[str] | None = None
    teacher: Any = None
    protect: Any = None
    pos_label: Any = None
    max_leaves: int | None = None
    # The tunable options default to None, so that tuning can detect user-supplied values.
    formulation: str | None = None
    approximation: str | None = None
    column_budget: float | None = None
    max_rows: float | None = DEFAULT_SEARCH_CONFIG.max_rows
    judge: str = DEFAULT_SEARCH_CONFIG.judge
    refine: bool = DEFAULT_SEARCH_CONFIG.refine
    ranking_columns: int = DEFAULT_SEARCH_CONFIG.ranking_columns
    candidates: int | None = DEFAULT_SEARCH_CONFIG.candidates
    restarts: int = DEFAULT_SEARCH_CONFIG.restarts
    max_iterations: int | None = DEFAULT_SEARCH_CONFIG.max_iterations
    effort: float = DEFAULT_SEARCH_CONFIG.effort
    time_limit: float | None = DEFAULT_SEARCH_CONFIG.time_limit
    simplicity: float = DEFAULT_SEARCH_CONFIG.simplicity
    cv: Any = None
    random_state: Any = 0
    n_jobs: int | None = 1
    scheduler: str | None = None
    verbose: int = 0

    def set_params(self, **params: Any) -> Self:
        """Set the parameters of this estimator.

        Parameters
        ----------
        **params : dict
            Parameter values by name. ``classifier_params__NAME`` sets one entry of
            ``classifier_params``.

        Returns
        -------
        self
            This estimator.
        """
        nested_names = [name for name in params if name.startswith(CLASSIFIER_PARAMS_PREFIX)]
        nested_params = {
            name.removeprefix(CLASSIFIER_PARAMS_PREFIX): params.pop(name) for name in nested_names
        }
        super().set_params(**params)
        if nested_params:
            self.classifier_params = {**(self.classifier_params or {}), **nested_params}
        return self

    def get_summary(self) -> pd.DataFrame:
        """Compare the baseline with the selection, without test rows.

        The scores are estimates from the teacher that guided the search, so they tend to favour
        the selection. Measure the gain itself on held-out rows.

        Returns
        -------
        DataFrame
            The rows "baseline" (the classifier on all rows) and "selection". The first column is
            the score, named after the metric. The others are ``rows``, ``leaves`` for a tree,
            ``positive_class`` if the metric has one, and ``estimated_on``, which names the samples.
        """
        check_is_fitted(self)
        summary, _ = self._get_result_tables()
        if summary is None:
            raise InputError(MISSING_RESULTS_MESSAGE)
        return summary.copy()

    def get_rules(self) -> pd.DataFrame:
        """Return the rules of the decision tree that is fitted on the selected rows.

        Returns
        -------
        DataFrame
            One row per leaf, with the columns of ``served_model/rules.csv``: ``rule``,
            ``prediction``, and statistics of all training rows that reach the leaf. A preset's
            thresholds are in the units of ``X``, and a Pipeline's in those of its last step.

        Raises
        ------
        ValueError
            If the classifier is not a decision tree.
        """
        check_is_fitted(self)
        summary, rules = self._get_result_tables()
        if summary is None:
            raise InputError(MISSING_RESULTS_MESSAGE)
        if rules is None:
            class_name = type(get_final_estimator(self._resolve_estimator())).__name__
            raise InputError(f"get_rules requires a decision tree; the classifier is {class_name}.")
        return rules.copy()

    def _get_result_tables(self) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
        """Return the summary and the rules; both None if unfitted or saved by release 0.4."""
        if "_fit_record" in vars(self):
            return self._fit_record.summary, self._fit_record.rules
        return vars(self).get("_saved_summary"), vars(self).get("_saved_rules")

    def _html_repr(self) -> str:
        """Put the results above the diagram that scikit-learn displays in a notebook."""
        summary, rules = self._get_result_tables()
        diagram = estimator_html_repr(self)
        if summary is None:
            return diagram
        return render_fit_summary(summary, rules, self.kept_all_reason_) + diagram

    @property
    def _is_preset(self) -> bool:
        return isinstance(self.estimator, str)

    def _resolve_estimator(self) -> Any:
        """Return the unfitted classifier or Pipeline, without a preset's preprocessing."""
        if self._is_preset:
            return make_classifier(self.estimator, self.classifier_params)
        return self.estimator

    def _get_search_options(self) -> dict[str, Any]:
        """Return the `SearchConfig` parameters that are not None."""
        options = {name: getattr(self, name) for name in SearchConfig.model_fields}
        return {name: value for name, value in options.items() if value is not None}

    def _check_preset_params(self) -> None:
        if not isinstance(self.classifier_params, Mapping | None):
            raise InputError(f"classifier_params must be a dict; got {self.classifier_params!r}.")
        for name in ("classifier_params", "text"):
            if not self._is_preset and getattr(self, name) is not None:
                raise InputError(
                    f"{name} requires estimator to be a preset name; got an instance of "
                    f"{type(self.estimator).__name__}. Configure that estimator directly."
                )

    def _validate_features(self, X: Any, reset: bool) -> Any:
        """Return `X` in an indexable container. Record its feature names if `reset`, else check."""
        if self._requires_conversion(X):
            X = containers.to_feature_matrix(X)
        if hasattr(X, "shape"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        return X

    def _requires_conversion(self, X: Any) -> bool:
        if not isinstance(self.estimator, Pipeline):
            return True
        # A Pipeline's steps may expect Polars or a list of strings, so they receive `X` unchanged.
        if self.teacher is None:
            return isinstance(X, pd.DataFrame)
        # Synthetic samples for a custom teacher are generated from `X`, which requires pandas.
        return containers.is_dataframe(X)

    def _infer_schema(self, X: Any) -> list[FeatureSchema] | None:
        """Return the schema that a preset applies, or None if `X` is passed on unparsed."""
        if not self._is_preset:
            return None
        if sparse.issparse(X):
            spec = get_preset_spec(self.estimator)
            if spec is None or spec.accepts_sparse:
                return None
            if X.shape[0] * X.shape[1] > MAX_DENSIFIED_CELLS:
                raise InputError(
                    f"estimator={self.estimator!r} requires dense input, and sparse X of shape "
                    f"{X.shape} exceeds the conversion limit of {MAX_DENSIFIED_CELLS:,} cells. "
                    "Pass a classifier that accepts sparse input, such as MultinomialNB()."
                )
        feature_names = getattr(self, "feature_names_in_", None)
        return containers.infer_schema_with_warning(
            X, feature_names, self.text, stacklevel=CALLER_STACKLEVEL
        )

    def _make_feature_parser(self) -> Callable[[Any], Any]:
        """Return a picklable function that applies `features_` to validated rows."""
        return partial(_parse_features, self.features_, getattr(self, "feature_names_in_", None))

    def _build_context(
        self, arguments: FitArguments, executor: Executor
    ) -> tuple[SelectionContext, list[str]]:
        """Return the context, and the features in which a preset imputes missing values."""
        search_config = SearchConfig(**self._get_search_options())
        seed = containers.resolve_seed(self.random_state)
        self.features_ = self._infer_schema(arguments.X)
        parse_features = self._make_feature_parser()
        X = parse_features(arguments.X)
        estimator = self._resolve_estimator()
        fit_params = arguments.resolve_fit_params(estimator)
        if self._is_preset:
            estimator = make_preset_pipeline(estimator, X, self.features_)
        folds = arguments.make_folds(self.cv, seed)
        data = TrainingData(
            X,
            arguments.y,
            folds,
            arguments.sample_weight,
            fit_params,
            validation_row_count=arguments.validation_row_count,
        )
        if self.teacher is not None and self.features_ is not None:
            data = replace(data, raw_X=arguments.X, parse_raw=parse_features)
        config = SelectionConfig(
            estimator=estimator,
            scoring=self.scoring,
            search_config=search_config,
            seed=seed,
            teacher=self.teacher,
            protected_labels=containers.to_tuple(self.protect),
            calibrate=isinstance(self, ClassifierMixin),
            pos_label=self.pos_label,
            max_leaves=self.max_leaves,
        )
        imputed_features = [] if self.features_ is None else X.columns[X.isna().any()].tolist()
        return build_selection_context(config, data, executor), imputed_features

    def _tune_context(
        self, context: SelectionContext, executor: Executor, progress: FitProgress
    ) -> SelectionContext:
        """Return the context to select with. Subclasses that tune override this hook."""
        return context

    def _fit_selection(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        X_val: Any,
        y_val: Any,
        fit_params: Mapping[str, Any],
    ) -> FitRecord:
        self._check_preset_params()
        check_scalar(self.verbose, "verbose", (int, np.integer), min_val=0)
        if y is None:
            class_name = type(self).__name__
            raise InputError(f"{class_name} requires y to be passed, but the target y is None.")
        X = self._validate_features(X, reset=True)
        arguments = FitArguments.from_user_input(X, y, sample_weight, groups, fit_params)
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val must be passed together.")
        input_row_count = X.shape[0] if hasattr(X, "shape") else len(X)
        if X_val is not None:
            if self._requires_conversion(X_val):
                X_val = containers.to_feature_matrix(X_val)
            arguments = arguments.with_validation_rows(X_val, y_val, input_row_count)
        with (
            FitProgress(self.verbose > 0) as progress,
            Executor(self.n_jobs, self.scheduler) as executor,
        ):
            untuned_context, imputed_features = self._build_context(arguments, executor)
            context = self._tune_context(untuned_context, executor, progress)
            progress.start_stage("Column generation", get_search_budget(context).max_iterations + 1)
            result = run_selection(context, executor, [progress.record_step])
            progress.report_result(
                f"kept {len(result.row_indices):,} of {context.problem.n_rows:,} rows"
            )
        has_index = isinstance(X, pd.DataFrame | pd.Series)
        self._fit_record = FitRecord(
            untuned_context=untuned_context,
            context=context,
            result=result,
            original_indices=arguments.original_indices,
            row_index=X.index if has_index else pd.RangeIndex(input_row_count),
            is_preset=self._is_preset,
            schema=self.features_,
            features_with_missing_values=imputed_features,
        )
        self._set_fitted_attributes(self._fit_record)
        return self._fit_record

    @contextmanager
    def _replace_fitted_state(self) -> Iterator[None]:
        """Clear the results of the previous fit, and restore them if the new fit raises."""
        previous_state = dict(vars(self))
        for name in previous_state:
            if name.endswith("_") or name in PRIVATE_FITTED_ATTRIBUTES:
                delattr(self, name)
        try:
            yield
        except BaseException:
            self.__dict__ = previous_state
            raise

    def _set_fitted_attributes(self, record: FitRecord) -> None:
        context, result = record.context, record.result
        original_indices, row_index = record.original_indices, record.row_index
        self.classes_ = context.problem.metric.classes
        selected_indices = original_indices[result.row_indices]
        is_validation = selected_indices >= len(row_index)
        self.sample_indices_ = selected_indices[~is_validation]
        self.validation_indices_ = selected_indices[is_validation] - len(row_index)
        self.sample_weight_ = context.problem.get_sample_weight(result.row_indices)
        self.columns_ = build_columns_table(result.history, result.chosen_columns, original_indices)
        self.duals_ = build_duals_table(result.history, original_indices)
        self.kept_all_reason_ = result.full_dataset_reason
        self.cap_cost_ = result.row_limit_cost
        self.failures_ = result.fit_failures

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "sample_indices_")

    def __getattr__(self, name: str) -> Any:
        # `rows_` is expensive. As a property, `dir` and the HTML repr would both evaluate it.
        if name != "rows_":
            return object.__getattribute__(self, name)
        check_is_fitted(self)
        if "_fit_record" not in vars(self):
            raise AttributeError(
                "rows_ is computed from the training rows, which a copied or saved estimator does "
                "not contain. Access rows_ before copying or saving the estimator."
            )
        self.rows_ = self._fit_record.compute_rows()
        return self.rows_

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if record := state.pop("_fit_record", None):  # it contains the training rows
            state |= {"_saved_summary": record.summary, "_saved_rules": record.rules}
        # MLflow saves models with skops, which cannot serialize a DataFrame.
        table_names = [name for name, value in state.items() if isinstance(value, pd.DataFrame)]
        state["_tables"] = {name: state.pop(name).to_parquet() for name in table_names}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        for name, parquet_bytes in state.pop("_tables", {}).items():
            state[name] = pd.read_parquet(io.BytesIO(parquet_bytes))
        # An earlier release stored neither the later parameters nor any validation rows.
        defaults = {field.name: field.default for field in fields(self)}
        if "sample_indices_" in state:
            defaults["validation_indices_"] = np.empty(0, np.intp)
        super().__setstate__(defaults | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self._is_preset:
            tags.input_tags = InputTags(allow_nan=True, sparse=True, string=True)
        elif hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _parse_features(
    schema: list[FeatureSchema] | None, feature_names: Sequence[str] | None, X: Any
) -> Any:
    if schema is None:
        return X
    return apply_schema(containers.to_named_frame(X, feature_names), schema)
