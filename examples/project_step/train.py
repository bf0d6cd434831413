"""Step 3: fit the Pipeline on the selected rows, and compare it with the fit on all rows."""

import sys

import mlflow
import pandas as pd
from sklearn.base import clone

data_path, model_uri, test_path = sys.argv[1:]
selected, test = pd.read_csv(data_path), pd.read_csv(test_path)

baseline = mlflow.sklearn.load_model(model_uri)
features = list(baseline.feature_names_in_)
pipeline = clone(baseline)
pipeline.fit(selected[features], selected["churned"], tree__sample_weight=selected["revenue"])

with mlflow.start_run():
    mlflow.log_metric("row_count", len(selected))
    for name, model in {"baseline": baseline, "selection": pipeline}.items():
        accuracy = model.score(test[features], test["churned"], sample_weight=test["revenue"])
        mlflow.log_metric(f"{name}_accuracy", accuracy)
        print(f"{name}: weighted accuracy {accuracy:.3f}, {model[-1].get_n_leaves()} leaves")
