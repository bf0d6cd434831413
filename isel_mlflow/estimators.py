"""The scikit-learn estimators `InstanceSelector` and `SelectedClassifier`.

Saved estimators store this module's path.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, OneToOneFeatureMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils._metadata_requests import RequestMethod
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.config import SearchConfig, TuningConfig
from isel_mlflow.datasets import containers
from isel_mlflow.datasets.validation_rows import concatenate_containers
from isel_mlflow.estimator_base.base import CLASSIFIER_PARAMS_PREFIX, BaseSelectionEstimator
from isel_mlflow.estimator_base.fit_record import FitRecord
from isel_mlflow.estimator_base.progress import FitProgress
from isel_mlflow.estimator_base.sampler_tags import add_sampler_tags
from isel_mlflow.estimator_docs import fill_docstrings
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import SelectionContext
lazy from isel_mlflow.tuning.search_space import build_search_space
lazy from isel_mlflow.tuning.tuner import tune_selection

ROUTED_PARAMETERS = ("sample_weight", "groups", "X_val", "y_val")

# Receives the estimator, the context, the result, and the index in `X` of each training row.
type SelectionObserver = Callable[[Any, SelectionContext, SelectionResult, np.ndarray], None]

# Called after every selection. Autologging registers here, so this module never imports MLflow.
observers: dict[str, SelectionObserver] = {}


def _notify_observers(estimator: BaseSelectionEstimator, record: FitRecord) -> None:
    for observer in observers.values():
        observer(estimator, record.context, record.result, record.original_indices)


@fill_docstrings
class InstanceSelector(OneToOneFeatureMixin, BaseSelectionEstimator):
    """Select the training rows on which a classifier generalises best.

    This is an imbalanced-learn sampler, and can be a step of that library's Pipeline.

    The search is column generation. A column is a candidate subset of the rows. A linear program,
    the master problem, chooses among the columns, and pricing proposes new ones from its duals.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}
    sampling_strategy_ : dict
        The number of selected rows of each class.

    See Also
    --------
    SelectedClassifier : Selects rows, and fits the classifier on them.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from isel_mlflow import InstanceSelector
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> selector = InstanceSelector("decision_tree", max_rows=40, effort=0.2)
    >>> X_selected, y_selected = selector.fit_resample(X, y)
    >>> len(X_selected) <= 40
    True
    >>> X_selected.equals(X.iloc[selector.sample_indices_])
    True
    """

    __metadata_request__fit_resample = dict.fromkeys(ROUTED_PARAMETERS)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Select rows.

        Parameters
        ----------
        {fit_parameters}

        Returns
        -------
        self
            The fitted selector.
        """
        labels = containers.decode_one_hot(y)
        validation_labels = None if y_val is None else containers.decode_one_hot(y_val)
        with self._replace_fitted_state():
            record = self._fit_selection(
                X, labels, sample_weight, groups, X_val, validation_labels, fit_params
            )
        selected_labels = self.classes_[record.context.problem.y[record.result.row_indices]]
        self.sampling_strategy_ = dict(sorted(Counter(selected_labels.tolist()).items()))
        _notify_observers(self, record)
        return self

    def fit_resample(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        **fit_params: Any,
    ) -> tuple[Any, Any]:
        """Select rows, and return them.

        Parameters
        ----------
        {fit_parameters}

        Returns
        -------
        X_selected : data frame, array or sparse matrix
            The selected rows, with the order, container type, index and dtypes of ``X``,
            followed by the selected rows of ``X_val``.
        y_selected : array-like
            Their labels, in the container type of ``y``.
        """
        self.fit(X, y, sample_weight, groups, X_val=X_val, y_val=y_val, **fit_params)
        return self._take_selected_rows(X, X_val), self._take_selected_rows(y, y_val)

    def set_fit_resample_request(self, **requests: bool | str | None) -> Self:
        """Configure which metadata an imbalanced-learn Pipeline routes to ``fit_resample``.

        Parameters
        ----------
        **requests : bool, str or None
            For ``sample_weight``, ``groups``, ``X_val`` and ``y_val``, as in scikit-learn's
            ``set_fit_request``.

        Returns
        -------
        self
            This selector.
        """
        # scikit-learn generates such methods only for names that imbalanced-learn has registered.
        import imblearn.base  # noqa: F401

        descriptor = RequestMethod("fit_resample", ROUTED_PARAMETERS)
        return descriptor.__get__(self, type(self))(**requests)

    def _take_selected_rows(self, training_rows: Any, validation_rows: Any) -> Any:
        selected = containers.take_rows(training_rows, self.sample_indices_)
        if not len(self.validation_indices_):
            return selected
        selected_validation = containers.take_rows(validation_rows, self.validation_indices_)
        return concatenate_containers(selected, selected_validation, "X_val and y_val")

    def __sklearn_tags__(self) -> Tags:
        return add_sampler_tags(super().__sklearn_tags__())


def _make_method_check(method_name: str) -> Callable[[SelectedClassifier], bool]:
    """Return an `available_if` predicate that tests the wrapped estimator for `method_name`."""

    def has_method(model: SelectedClassifier) -> bool:
        if hasattr(model, "estimator_"):
            return hasattr(model.estimator_, method_name)
        return hasattr(model._resolve_estimator(), method_name)

    return has_method


@fill_docstrings
@dataclass(eq=False, repr=False, kw_only=True)
class SelectedClassifier(ClassifierMixin, BaseSelectionEstimator):
    """Select training rows, and fit a classifier on them.

    Parameters
    ----------
    {parameters}
    trials : int, default=0
        The number of tuning trials; the first evaluates the defaults, and 0 disables tuning.
        Tuning searches those of ``column_budget``, ``approximation`` and ``formulation`` that
        are None, and a preset's regularisation unless ``classifier_params`` sets it.

    Attributes
    ----------
    estimator_ : classifier or Pipeline
        The estimator fitted on the selected rows; used by ``predict`` and ``decision_function``.
    calibrated_estimator_ : classifier, Pipeline or None
        Its copy calibrated on all training rows; used by ``predict_proba`` unless None.
    best_params_ : dict
        After tuning, the best value of each searched parameter, named as for ``set_params``.
    trials_ : DataFrame
        After tuning, each trial's parameters, score, selected row count and duration.
    {attributes}

    See Also
    --------
    InstanceSelector : Returns the selected rows, for use in a custom Pipeline.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.model_selection import train_test_split
    >>> from isel_mlflow import SelectedClassifier
    >>> X, X_test, y, y_test = train_test_split(*load_wine(return_X_y=True), random_state=0)
    >>> model = SelectedClassifier("decision_tree", classifier_params={"max_depth": 3}, effort=0.2)
    >>> model.fit(X, y).score(X_test, y_test) > 0.8
    True
    >>> model.estimator_[-1].get_depth() <= 3
    True
    """

    trials: int = 0

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Tune if ``trials`` is positive, select rows, and fit the classifier on them.

        Parameters
        ----------
        {fit_parameters}

        Returns
        -------
        self
            The fitted classifier.
        """
        TuningConfig(trials=self.trials)  # validates `trials`
        with self._replace_fitted_state():
            record = self._fit_selection(X, y, sample_weight, groups, X_val, y_val, fit_params)
            classifier = record.classifier
        build_pipeline = record.context.preprocessing.build_pipeline
        self.estimator_ = build_pipeline(classifier.model)
        self.calibrated_estimator_ = None
        if classifier.calibrated_model is not None:
            self.calibrated_estimator_ = build_pipeline(classifier.calibrated_model)
        _notify_observers(self, record)
        # `mlflow.sklearn.autolog` patches only scikit-learn's classes, and is disabled during the
        # inner fits. This no-op fit lets it log the final model, which accepts raw rows.
        FrozenEstimator(self).fit(X, y, sample_weight=sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict class labels with the classifier fitted on the selected rows.

        With a cost matrix or a balanced metric, these can differ from the most probable classes.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            Rows with the features seen in ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (n_rows,)
            A label of ``classes_`` for each row.
        """
        X = self._parse_prediction_input(X)
        # XGBoost predicts class codes; `estimator_.classes_` maps codes and labels alike.
        class_codes = np.searchsorted(self.estimator_.classes_, self.estimator_.predict(X))
        return self.classes_[class_codes]

    @available_if(_make_method_check("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities, calibrated to all training rows.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            Rows with the features seen in ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, with columns in the order of ``classes_``.
        """
        X = self._parse_prediction_input(X)
        if self.calibrated_estimator_ is None:
            return self.estimator_.predict_proba(X)
        return self.calibrated_estimator_.predict_proba(X)

    @available_if(_make_method_check("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the decision function of the classifier fitted on the selected rows.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            Rows with the features seen in ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            The scores from which ``predict`` derives its labels.
        """
        X = self._parse_prediction_input(X)
        return self.estimator_.decision_function(X)

    def _tune_context(
        self, context: SelectionContext, executor: Executor, progress: FitProgress
    ) -> SelectionContext:
        if not self.trials:
            return context
        preset_name = self.estimator if self._is_preset else None
        fixed_parameters = {*self._get_search_options(), *(self.classifier_params or {})}
        search_space = build_search_space(context, preset_name, fixed_parameters)
        progress.start_stage("Tuning", self.trials)
        tuning_result = tune_selection(
            context, search_space, self.trials, executor, callback=progress.record_step
        )
        self.trials_ = tuning_result.build_trials_table()
        self.best_params_ = {}
        for name in tuning_result.search_space.distributions:
            prefix = "" if name in SearchConfig.model_fields else CLASSIFIER_PARAMS_PREFIX
            self.best_params_[prefix + name] = tuning_result.best_trial.params[name]
        return tuning_result.tuned_context

    def _parse_prediction_input(self, X: Any) -> Any:
        check_is_fitted(self)
        parse_features = self._make_feature_parser()
        return parse_features(self._validate_features(X, reset=False))
