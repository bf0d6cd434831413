"""The estimator checks of scikit-learn and imbalanced-learn."""

from imblearn.utils import estimator_checks as imblearn_checks
from sklearn.linear_model import LogisticRegression
from sklearn.utils import estimator_checks as sklearn_checks

from isel_mlflow import InstanceSelector, SelectedClassifier

MINIMAL_PARAMS = {"effort": 0.02, "max_iterations": 1, "candidates": 1, "cv": 2}
WEIGHT_EQUIVALENCE_REASON = (
    "A selection includes or excludes whole rows. It can include one of three duplicates, but not "
    "a third of a row with weight 3."
)


def get_expected_failed_checks(estimator):
    if isinstance(estimator, InstanceSelector):
        return {}
    return {
        "check_sample_weight_equivalence_on_dense_data": WEIGHT_EQUIVALENCE_REASON,
        "check_sample_weight_equivalence_on_sparse_data": WEIGHT_EQUIVALENCE_REASON,
    }


@sklearn_checks.parametrize_with_checks(
    [
        InstanceSelector("decision_tree", **MINIMAL_PARAMS),
        SelectedClassifier("naive_bayes", **MINIMAL_PARAMS),
        SelectedClassifier(LogisticRegression(), **MINIMAL_PARAMS),
    ],
    expected_failed_checks=get_expected_failed_checks,
)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@imblearn_checks.parametrize_with_checks([InstanceSelector("naive_bayes", **MINIMAL_PARAMS)])
def test_imbalanced_learn_conformance(estimator, check):
    check(estimator)
