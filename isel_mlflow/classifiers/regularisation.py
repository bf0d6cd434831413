"""Regularisation parameters, with their grids for alternatives and their ranges for tuning."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TuningRange:
    """The values of one parameter that a tuning study may sample.

    Attributes
    ----------
    low, high : float
        Inclusive bounds.
    initial_values : tuple of float
        Values that are enqueued first, with all other parameters at their defaults.
    log : bool
        Whether to sample on a logarithmic scale.
    is_integer : bool
        Whether the parameter takes integers only.
    implicit_default : float or None
        The effective value when the estimator's parameter is None.
    """

    low: float
    high: float
    initial_values: tuple[float, ...]
    log: bool = True
    is_integer: bool = False
    implicit_default: float | None = None


@dataclass(frozen=True)
class RegularisationParameter:
    """An estimator parameter that controls regularisation.

    Attributes
    ----------
    name : str
        The key in the estimator's `get_params`.
    grid : tuple of float
        Values that are cross-validated on all rows, as an alternative to instance selection.
    tuning_range : TuningRange or None
        Values that are tuned jointly with the selection, for presets only.
    """

    name: str
    grid: tuple[float, ...] = ()
    tuning_range: TuningRange | None = None


VAR_SMOOTHING = RegularisationParameter(
    "var_smoothing",
    grid=(1e-9, 1e-4, 1e-3, 1e-2, 0.1, 1),
    tuning_range=TuningRange(1e-4, 1, initial_values=(1e-3, 0.05, 0.25)),
)
N_NEIGHBORS = RegularisationParameter(
    "n_neighbors",
    grid=(1, 3, 5, 9, 15, 31),
    tuning_range=TuningRange(1, 15, initial_values=(1, 3, 9), is_integer=True),
)
MIN_SAMPLES_LEAF = RegularisationParameter(
    "min_samples_leaf",
    grid=(1, 2, 5, 10, 20, 50),
    tuning_range=TuningRange(1, 20, initial_values=(1, 4, 10), is_integer=True),
)
MIN_CHILD_WEIGHT = RegularisationParameter("min_child_weight", grid=(5, 20))
MAX_DEPTH = RegularisationParameter(
    "max_depth",
    tuning_range=TuningRange(
        2, 8, initial_values=(2, 4, 8), log=False, is_integer=True, implicit_default=6
    ),
)
REG_PARAM = RegularisationParameter("reg_param", grid=(0.001, 0.01, 0.1, 0.5))
C = RegularisationParameter(
    "C",
    grid=(0.01, 0.1, 1, 10, 100),
    tuning_range=TuningRange(0.01, 100, initial_values=(5.0, 0.2, 50.0)),
)
ALPHA = RegularisationParameter(
    "alpha",
    grid=(0.01, 0.1, 1, 10, 100),
    tuning_range=TuningRange(0.01, 100, initial_values=(0.2, 5.0, 0.02)),
)

# For estimators of no registered family, in order of preference.
GENERIC_REGULARISATION = (
    VAR_SMOOTHING,
    N_NEIGHBORS,
    MIN_SAMPLES_LEAF,
    MIN_CHILD_WEIGHT,
    REG_PARAM,
    C,
    ALPHA,
)
