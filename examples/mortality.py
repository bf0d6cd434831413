"""A rare outcome that logistic regression never predicts.

The patients are synthetic: this script generates them.
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split

from isel_mlflow import SelectedClassifier

PATIENT_COUNT = 2328

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age_in_decades": rng.uniform(4, 9, PATIENT_COUNT),
        "tumour_stage": rng.integers(1, 5, PATIENT_COUNT),
        "smoker": rng.integers(2, size=PATIENT_COUNT),
        "diabetic": rng.random(PATIENT_COUNT) < 0.2,
        "male": rng.integers(2, size=PATIENT_COUNT),
    }
).astype(float)
died = rng.random(PATIENT_COUNT) < expit(X @ np.array([0.3, 0.35, 0.5, 0.4, 0.1]) - 5.66)
X_train, X_test, y_train, y_test = train_test_split(
    X, died, test_size=1 / 3, stratify=died, random_state=0
)
print(f"{PATIENT_COUNT} synthetic patients, of whom {died.mean():.0%} died.")

selected = SelectedClassifier(LogisticRegression(), scoring="class_balance_accuracy").fit(
    X_train, y_train
)
models = {
    "all rows": LogisticRegression().fit(X_train, y_train),
    "selected rows": selected.estimator_,
}
for name, model in models.items():
    confusion = confusion_matrix(y_test, model.predict(X_test), labels=[True, False])
    score = np.mean(confusion.diagonal() / np.maximum(confusion.sum(0), confusion.sum(1)))
    print(f"\nFitted on {name}: class balance accuracy {score:.4f}")
    print(pd.DataFrame(confusion, ["died", "lived"], ["predicted to die", "predicted to live"]))

print("\nEach model's odds ratios. After selection they describe the classifier, not the patients.")
odds_ratios = {name: np.exp(model.coef_[0]) for name, model in models.items()}
print(pd.DataFrame(odds_ratios, X.columns).round(2))
