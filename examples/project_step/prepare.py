"""Step 1: log the tables, and the Pipeline as it is fitted on all rows."""

import mlflow
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

ROW_COUNTS = {"train": 1000, "validation": 300, "test": 2000}
LABEL_ERROR_RATE = 0.15  # in the training table; the other two are labelled correctly


def simulate_customers(row_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return synthetic customers. `revenue` is the row weight, and `churned` the label."""
    months = rng.integers(1, 60, row_count)
    calls = rng.poisson(2, row_count)
    plan = rng.choice(["basic", "plus", "premium"], row_count, p=[0.5, 0.3, 0.2])
    usage = rng.gamma(4, 5, row_count).round(1)
    risk = 0.9 * calls - 0.08 * months + 1.5 * (plan == "basic") - 0.03 * usage
    return pd.DataFrame(
        {
            "months": months,
            "calls": calls,
            "plan": plan,
            "usage": np.where(rng.random(row_count) < 0.05, np.nan, usage),
            "revenue": rng.integers(1, 4, row_count),
            "churned": np.where(risk + 0.4 * rng.logistic(size=row_count) > 0, "yes", "no"),
        }
    )


rng = np.random.default_rng(0)
tables = {name: simulate_customers(row_count, rng) for name, row_count in ROW_COUNTS.items()}
train = tables["train"]
is_mislabelled = rng.random(len(train)) < LABEL_ERROR_RATE
train.loc[is_mislabelled, "churned"] = train["churned"].map({"yes": "no", "no": "yes"})

columns = ColumnTransformer(
    [
        ("numbers", SimpleImputer(strategy="median"), ["months", "calls", "usage"]),
        ("plan", OneHotEncoder(handle_unknown="ignore"), ["plan"]),
    ],
    verbose_feature_names_out=False,
)
pipeline = Pipeline([("columns", columns), ("tree", DecisionTreeClassifier(random_state=0))])
features = train.drop(columns=["revenue", "churned"])
pipeline.fit(features, train["churned"], tree__sample_weight=train["revenue"])

with mlflow.start_run():
    for name, table in tables.items():
        mlflow.log_text(table.to_csv(index=False), f"{name}.csv")
    model = mlflow.sklearn.log_model(
        pipeline,
        name="model",
        skops_trusted_types=["numpy.dtype", "sklearn.tree._tree.Tree"],
        pip_requirements=["scikit-learn", "skops"],
    )
    mlflow.set_tag("model_uri", model.model_uri)
