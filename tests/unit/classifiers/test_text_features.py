"""Free-text features in the preset pipelines."""

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.classifiers.preset_pipeline import (
    get_encoded_features,
    get_text_features,
    make_preset_pipeline,
)
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.config import PRESET_NAMES
from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.parsing import apply_schema
from tests.support.table_files import TABLE, save_and_load

SENTIMENTS = TABLE["answer"].map({"yes": "great", "no": "awful"})
REVIEWS = pd.DataFrame(
    {"review": [f"{word} visit {index}" for index, word in enumerate(SENTIMENTS)], "y": SENTIMENTS}
)


def test_table_of_only_free_text_suggests_the_text_option(tmp_path):
    with pytest.raises(InputError, match="--text review"):
        save_and_load(tmp_path, REVIEWS)


@pytest.mark.parametrize("preset_name", PRESET_NAMES)
def test_preset_learns_from_a_text_feature(tmp_path, preset_name):
    dataset = save_and_load(tmp_path, REVIEWS, text=("review",))
    X, y = dataset.get_split("train")
    pipeline = make_preset_pipeline(make_classifier(preset_name), X).fit(X, y == "great")
    new_rows = pd.DataFrame({"review": ["A GREAT visit", "awful visit", None]})
    X_new = apply_schema(new_rows, dataset.features)
    assert pipeline.predict(X_new)[:2].tolist() == [True, False]

    preprocessor = pipeline[0]
    encoded_features = get_encoded_features(preprocessor)
    nonzero_indices = np.flatnonzero(preprocessor.transform(X_new)[0])
    nonzero_features = [encoded_features[index] for index in nonzero_indices]
    assert nonzero_features == [("review", "great"), ("review", "visit")]
    assert get_text_features(preprocessor) == ["review"]
