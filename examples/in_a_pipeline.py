"""The selector as one step of your own pipeline, tracked by autologging."""

import mlflow
from imblearn.pipeline import make_pipeline
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

import isel_mlflow

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
classifier = GaussianNB()
baseline_pipeline = make_pipeline(StandardScaler(), classifier)
# Inside the pipeline, selection is redone in each fold and never sees that fold's test rows.
selection_pipeline = make_pipeline(
    StandardScaler(), isel_mlflow.InstanceSelector(classifier), classifier
)

isel_mlflow.autolog()
with mlflow.start_run(run_name="my pipeline"):
    baseline_accuracy = cross_val_score(baseline_pipeline, X, y, cv=3).mean()
    selection_accuracy = cross_val_score(selection_pipeline, X, y, cv=3).mean()
print(f"accuracy on all rows:    {baseline_accuracy:.3f}")
print(f"accuracy with selection: {selection_accuracy:.3f}")
