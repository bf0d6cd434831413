"""Datasets and models in the form that a run stores, built without a search."""

from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.io.table import Table
from isel_mlflow.schema.parsing import PyfuncModel


def make_dataset(table, **options):
    return build_dataset("t", Table(table), None, TableConfig(**options), 0)


def fit_model(dataset, classifier, row_step=1, **parameters):
    """Fit the preprocessing on all training rows, and the classifier on every `row_step`-th."""
    X, labels = dataset.get_split("train")
    pipeline = make_preset_pipeline(make_classifier(classifier, parameters), X)
    encoded = pipeline[0].fit_transform(X)
    targets = dataset.classes.searchsorted(labels) if classifier == "xgboost" else labels
    pipeline[-1].fit(encoded[::row_step], targets[::row_step])
    return PyfuncModel(pipeline, dataset.features, dataset.classes)
