"""The `XGBClassifier` family, which uses refit evaluation."""

lazy from xgboost import XGBClassifier

from isel_mlflow.classifiers.regularisation import MAX_DEPTH, MIN_CHILD_WEIGHT
from isel_mlflow.classifiers.spec import ClassifierSpec

XGBOOST_SPEC = ClassifierSpec(
    estimator_class="xgboost.sklearn.XGBClassifier",
    preset_name="xgboost",
    preset_factory=lambda: XGBClassifier(n_estimators=100, max_bin=64, n_jobs=1, random_state=0),
    regularisation=(MIN_CHILD_WEIGHT, MAX_DEPTH),
)
