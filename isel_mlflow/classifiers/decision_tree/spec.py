"""The spec of `DecisionTreeClassifier`."""

from functools import partial

from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.classifiers.decision_tree.calibration import calibrate_decision_tree
from isel_mlflow.classifiers.decision_tree.evaluator import DecisionTreeEvaluator
from isel_mlflow.classifiers.regularisation import MIN_SAMPLES_LEAF
from isel_mlflow.classifiers.spec import ClassifierSpec, SearchDefaults

DECISION_TREE_SPEC = ClassifierSpec(
    estimator_class=DecisionTreeClassifier,
    preset_name="decision_tree",
    preset_factory=partial(
        DecisionTreeClassifier, criterion="entropy", min_samples_leaf=2, random_state=0
    ),
    search_defaults=SearchDefaults(
        moves_per_row=200,
        # Most removals have no immediate effect, but leave splits with too little support.
        row_reward=0.05,
        # A swap shifts one threshold slightly and leaves the rest of the tree unchanged.
        use_neighbour_swaps=True,
        # A small subset gives few leaves to evaluate, yet each move routes every sample again.
        reduce_effort_under_row_limit=True,
        # The baseline is unstable: other training rows would change as many of its predictions.
        change_risk=0.3,
    ),
    regularisation=(MIN_SAMPLES_LEAF,),
    move_evaluator=DecisionTreeEvaluator,
    calibrator=calibrate_decision_tree,
    export_format="rules",
)
