"""The description of one classifier family."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.classifiers.refit import RefitEvaluator
from isel_mlflow.classifiers.regularisation import RegularisationParameter
from isel_mlflow.objective.calibration import Calibrator
from isel_mlflow.objective.penalties import MarginReward

type ExportFormat = Literal["rules", "naive_bayes", "coefficients"]


@dataclass(frozen=True, kw_only=True)
class SearchDefaults:
    """A family's search hyperparameters. They apply to incremental and refit evaluation alike.

    Attributes
    ----------
    moves_per_row : int
        Maximum number of moves per training row. More moves overfit the validation set.
    max_initial_rows : int
        Maximum size of the first local search's initial subset. In a larger subset, one row has
        too little influence on the classifier.
    row_reward : float
        Reward for selecting all rows rather than none, applied during local search only.
    baseline_weight : float
        Weight of the baseline's predictions in the soft labels, during local search only.
        Changing a prediction on which the teacher is uncertain only adds variance.
    use_neighbour_swaps : bool
        Whether moves also replace a row with a neighbour. Under a small budget they always do.
    approximation : str
        Default `approximation`, unless the budget is small.
    candidate_count : int
        Maximum number of local searches per pricing iteration.
    iteration_count : int
        Maximum number of pricing iterations. All local searches share one move budget.
    effort_scale : float
        Factor of `effort` in a refined search with incremental evaluation and no small budget.
    min_iteration_gain : float or None
        The search has stalled, and stops, once a quarter of its iterations in succession raise the
        best objective value by less than this. None, or a small budget, disables the rule.
    reduce_effort_under_row_limit : bool
        Whether a small `max_rows` reduces the search budget and subsamples the validation set.
    far_sample_fraction : float
        Fraction of the synthetic samples that are generated far from the training rows.
    margin_reward : MarginReward
        Reward for a secondary metric above its lower bound.
    change_risk : float
        Factor of the gain that the acceptance test requires for changed predictions.
    """

    moves_per_row: int = 60
    max_initial_rows: int = 100_000
    row_reward: float = 0.0
    baseline_weight: float = 0.0
    use_neighbour_swaps: bool = False
    approximation: str = "frequency"
    candidate_count: int = 4
    iteration_count: int = 4
    effort_scale: float = 1.0
    min_iteration_gain: float | None = None
    reduce_effort_under_row_limit: bool = False
    far_sample_fraction: float = 0.0
    margin_reward: MarginReward = MarginReward()
    change_risk: float = 1.0


@dataclass(frozen=True, kw_only=True)
class ClassifierSpec:
    """Everything that is specific to one classifier family. See `register_classifier_spec`.

    Attributes
    ----------
    estimator_class : type or str
        The spec applies to this class and its subclasses. A qualified class name avoids
        importing the class's library.
    preset_name : str or None
        The name by which users select `preset_factory`.
    preset_factory : callable or None
        Returns an unfitted estimator with the preset's parameters.
    search_defaults : SearchDefaults
        Search hyperparameters.
    regularisation : tuple of RegularisationParameter
        In order of preference. Only the first applicable parameter is searched.
    move_evaluator : type of MoveEvaluator
        Used for the problems that it supports. All others use `RefitEvaluator`.
    calibrator : callable or None
        Maps a fitted estimator and a `CalibrationSet` to a calibrated copy. If it is None or
        returns None, `CalibratedClassifierCV` is used.
    export_format : {"rules", "naive_bayes", "coefficients"} or None
        The table that describes a fitted model. "coefficients" requires a `coef_` attribute.
    min_rows_parameter : str or None
        The estimator parameter whose value is the minimum number of training rows.
    max_accuracy_rows : int or None
        The maximum number of training rows on which a column's logged `accuracy` is measured.
    accepts_sparse : bool
        Whether the preset can be fitted on a sparse matrix.
    """

    estimator_class: type | str
    preset_name: str | None = None
    preset_factory: Callable[[], Any] | None = None
    search_defaults: SearchDefaults = SearchDefaults()
    regularisation: tuple[RegularisationParameter, ...] = ()
    move_evaluator: type[MoveEvaluator] = RefitEvaluator
    calibrator: Calibrator | None = None
    export_format: ExportFormat | None = "coefficients"
    min_rows_parameter: str | None = None
    max_accuracy_rows: int | None = None
    accepts_sparse: bool = True

    def __post_init__(self) -> None:
        if (self.preset_name is None) != (self.preset_factory is None):
            raise ValueError(
                "preset_name and preset_factory must be set together; got "
                f"preset_name={self.preset_name!r} and preset_factory={self.preset_factory!r}."
            )

    def get_min_row_count(self, estimator: Any) -> int:
        """Return the minimum number of training rows that `estimator` needs."""
        if self.min_rows_parameter is None:
            return 1
        return getattr(estimator, self.min_rows_parameter, 1)

    def get_regularisation_grid(
        self, estimator: Any, fixed_params: Collection[str]
    ) -> list[dict[str, float]]:
        """Return the grid of the first parameter not in `fixed_params`, less its current value."""
        params = estimator.get_params()
        for parameter in self._get_active_parameters(params):
            name = parameter.name
            if parameter.grid and name not in fixed_params:
                return [{name: value} for value in parameter.grid if value != params[name]]
        return []

    def get_tunable_parameter(
        self, estimator: Any, fixed_params: Collection[str]
    ) -> RegularisationParameter | None:
        """Return the parameter to tune, or None if any tunable parameter is in `fixed_params`."""
        tunable = [parameter for parameter in self.regularisation if parameter.tuning_range]
        if any(parameter.name in fixed_params for parameter in tunable):
            return None
        active = self._get_active_parameters(estimator.get_params())
        return next((parameter for parameter in active if parameter in tunable), None)

    def _get_active_parameters(self, params: dict[str, Any]) -> list[RegularisationParameter]:
        """Return the regularisation parameters that are in `params` and not deprecated."""
        # XGBoost's defaults are None; scikit-learn sets a deprecated parameter to a string.
        return [
            parameter
            for parameter in self.regularisation
            if parameter.name in params and isinstance(params[parameter.name], Real | None)
        ]
