"""The spec of `KNeighborsClassifier`."""

from functools import partial

from sklearn.neighbors import KNeighborsClassifier

from isel_mlflow.classifiers.nearest_neighbours.evaluator import NearestNeighboursEvaluator
from isel_mlflow.classifiers.regularisation import N_NEIGHBORS
from isel_mlflow.classifiers.spec import ClassifierSpec, SearchDefaults
from isel_mlflow.objective.penalties import MarginReward

NEAREST_NEIGHBOURS_SPEC = ClassifierSpec(
    estimator_class=KNeighborsClassifier,
    preset_name="nearest_neighbours",
    preset_factory=partial(KNeighborsClassifier, n_neighbors=5),
    search_defaults=SearchDefaults(
        use_neighbour_swaps=True,
        # Moves have local, additive effects, so one long local search outperforms several.
        candidate_count=1,
        iteration_count=2,
        # Unlike an unseen row, a near synthetic sample has its source rows among its neighbours.
        far_sample_fraction=2 / 3,
        # ROC AUC responds to votes that do not yet change a prediction.
        margin_reward=MarginReward(coefficient=0.4, max_margin=0.2),
    ),
    regularisation=(N_NEIGHBORS,),
    move_evaluator=NearestNeighboursEvaluator,
    export_format=None,
    min_rows_parameter="n_neighbors",
    max_accuracy_rows=4000,  # predicting all training rows takes quadratic time
)
