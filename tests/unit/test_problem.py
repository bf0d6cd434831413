"""`FittedClassifier` returns the predictions of its model."""

import numpy as np
from sklearn.naive_bayes import GaussianNB

from isel_mlflow.problem import MAX_BATCH_CELLS, FittedClassifier


def test_batched_naive_bayes_predictions_equal_unbatched():
    feature_count, class_codes = 50, np.array([0, 2, 3])
    row_count = 2 * MAX_BATCH_CELLS // feature_count + 7  # two full batches and a partial one
    X = np.random.default_rng(0).normal(size=(row_count, feature_count))
    model = GaussianNB().fit(X[:90], np.tile(class_codes, 30))
    fitted = FittedClassifier(model, class_codes, n_classes=4)
    np.testing.assert_array_equal(fitted.predict(X), model.predict(X))
    np.testing.assert_allclose(fitted.predict_proba(X)[:, class_codes], model.predict_proba(X))
