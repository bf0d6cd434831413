"""The spec and calibrator of `LogisticRegression`."""

from copy import deepcopy
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

from isel_mlflow.classifiers.logistic_regression.evaluator import LogisticRegressionEvaluator
from isel_mlflow.classifiers.regularisation import ALPHA, C
from isel_mlflow.classifiers.spec import ClassifierSpec, SearchDefaults
from isel_mlflow.objective.calibration import CalibrationSet


def calibrate_logistic_regression(
    model: LogisticRegression, calibration_set: CalibrationSet
) -> LogisticRegression | None:
    """Return a copy of `model` with temperature scaling in its coefficients and intercepts."""
    if type(model) is not LogisticRegression:  # a subclass may compute probabilities differently
        return None
    scaling = calibration_set.fit_scaling(model.decision_function(calibration_set.X))
    offsets = np.asarray(scaling.offsets)
    if len(offsets) == 2:  # a binary model has one logit
        offsets = np.diff(offsets)
    calibrated = deepcopy(model)
    calibrated.coef_ = scaling.inverse_temperature * model.coef_
    calibrated.intercept_ = scaling.inverse_temperature * model.intercept_ + offsets
    return calibrated


LOGISTIC_REGRESSION_SPEC = ClassifierSpec(
    estimator_class=LogisticRegression,
    preset_name="logistic_regression",
    preset_factory=partial(LogisticRegression, max_iter=1000),
    search_defaults=SearchDefaults(
        moves_per_row=50,
        max_initial_rows=1000,
        # Of two subsets with equal scores, the larger overfits the teacher less.
        row_reward=0.01,
        baseline_weight=0.14,
        candidate_count=2,
        iteration_count=3,
        effort_scale=0.5,
        min_iteration_gain=5e-4,
    ),
    # scikit-learn 1.10 replaces C with its reciprocal, alpha.
    regularisation=(C, ALPHA),
    move_evaluator=LogisticRegressionEvaluator,
    calibrator=calibrate_logistic_regression,
)
