"""A user's project directory, with Pipelines for `--classifier` and a table for them."""

import numpy as np

from tests.support.datasets import make_mixed_table

TRANSFORMERS_SOURCE = """
from sklearn.base import BaseEstimator, TransformerMixin

class AddBalance(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        from shop.constants import DEBT_FACTOR

        assert X["visits"].dtype == "int64"
        return X.assign(balance=X["income"] - DEBT_FACTOR * X["debt"].fillna(0))
"""
MODELS_SOURCE = """
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from .transformers import AddBalance

def make_columns(*numeric_names):
    return make_column_transformer(
        (SimpleImputer(), list(numeric_names)),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["town"]),
    )

def make_custom():
    return make_pipeline(AddBalance(), make_columns("balance", "visits"), DecisionTreeClassifier())

def make_named():
    return make_pipeline(make_columns("income", "debt"), GaussianNB())

def make_lambda():
    add_length = FunctionTransformer(lambda X: X.assign(length=X["code"].str.len()))
    return make_pipeline(add_length, make_columns("income", "length"), GaussianNB())

def make_text():
    return make_pipeline(TfidfVectorizer(), MultinomialNB())

def make_scaler():
    return SimpleImputer()
"""


def write_user_project(directory, row_count=200):
    """Write the package `shop` and `table.csv` to `directory`, and return the table."""
    sources = {
        "__init__": "",
        "constants": "DEBT_FACTOR = 1\n",
        "credentials": "TOKEN = 'not imported by any Pipeline'\n",
        "transformers": TRANSFORMERS_SOURCE,
        "models": MODELS_SOURCE,
    }
    (directory / "shop").mkdir()
    for name, source in sources.items():
        (directory / "shop" / f"{name}.py").write_text(source)
    table = make_mixed_table(row_count)
    words = np.where(table["income"] > 1, "great", "awful")
    table.insert(0, "review", [f"a {word} visit number{row}" for row, word in enumerate(words)])
    table.insert(0, "code", [f"C{row:04}" for row in range(row_count)])
    table.to_csv(directory / "table.csv", index=False)
    return table
