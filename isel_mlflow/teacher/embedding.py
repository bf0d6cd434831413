"""Dense, imputed and scaled embeddings of rows, for the teacher and for distance computations."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import OneHotEncoder

MAX_EMBEDDING_DIMENSION = 150
SVD_COMPONENT_COUNT = 50
MAX_CATEGORIES = 50
DECILE_QUANTILES = (0.1, 0.9)
MAX_ABSOLUTE_VALUE = 1e6
NUMERIC_DTYPE_KINDS = "fiub"


class FeatureEmbedder:
    """A transformer from any feature matrix to float32 embeddings, fitted on construction.

    Data with more than `MAX_EMBEDDING_DIMENSION` features is reduced to those with the highest
    ANOVA F-score against the class codes `y`, plus the leading SVD components of all features.
    """

    def __init__(self, X: Any, y: np.ndarray, seed: int) -> None:
        self._one_hot_encoder: Any = None
        self._svd: TruncatedSVD | None = None
        if isinstance(X, pd.DataFrame) or X.dtype.kind not in NUMERIC_DTYPE_KINDS:
            self._fit_one_hot_encoder(X)
        X_numeric = self._encode_categories(X)
        if X_numeric.shape[1] > MAX_EMBEDDING_DIMENSION:
            self._fit_dimension_reduction(X_numeric, y, seed)
        self._fit_scaling(self._reduce_dimension(X_numeric))

    def transform(self, X: Any) -> np.ndarray:
        """Return the embeddings of `X`, with missing values imputed by the median."""
        X_dense = self._reduce_dimension(self._encode_categories(X))
        X_scaled = self._compress_outliers(X_dense - self._median) / self._scale
        embeddings = np.nan_to_num(X_scaled).clip(-MAX_ABSOLUTE_VALUE, MAX_ABSOLUTE_VALUE)
        return embeddings.astype(np.float32)

    def _fit_one_hot_encoder(self, X: Any) -> None:
        dtypes = pd.DataFrame(X).infer_objects().dtypes
        self._categorical_indices = [
            index for index, dtype in enumerate(dtypes) if dtype.kind not in NUMERIC_DTYPE_KINDS
        ]
        encoder = OneHotEncoder(
            handle_unknown="ignore", max_categories=MAX_CATEGORIES, sparse_output=False
        )
        self._one_hot_encoder = make_column_transformer(
            (encoder, self._categorical_indices), remainder="passthrough"
        )
        self._one_hot_encoder.fit(self._cast_features(X))

    def _fit_dimension_reduction(self, X_numeric: Any, y: np.ndarray, seed: int) -> None:
        f_scores = np.nan_to_num(f_classif(X_numeric, y)[0])
        top_feature_count = MAX_EMBEDDING_DIMENSION - SVD_COMPONENT_COUNT
        self._top_feature_indices = np.sort(np.argsort(-f_scores)[:top_feature_count])
        component_count = min(SVD_COMPONENT_COUNT, len(y))
        self._svd = TruncatedSVD(component_count, random_state=seed).fit(X_numeric)

    def _fit_scaling(self, X_dense: np.ndarray) -> None:
        self._median = np.nan_to_num(np.nanmedian(X_dense, axis=0))
        X_imputed = np.where(np.isnan(X_dense), self._median, X_dense)
        lower_decile, upper_decile = np.quantile(X_imputed, DECILE_QUANTILES, axis=0)
        interdecile_range = upper_decile - lower_decile
        # Outliers inflate the standard deviation, which would scale all other values to about 0.
        self._is_heavy_tailed = (interdecile_range > 0) & (X_imputed.std(0) > interdecile_range)
        self._interdecile_range = interdecile_range[self._is_heavy_tailed]

        X_compressed = self._compress_outliers(X_imputed - self._median)
        minimum, maximum = X_compressed.min(0), X_compressed.max(0)
        # A standardised rare indicator would dominate every distance, so it is scaled by its range.
        is_binary = ((X_compressed == minimum) | (X_compressed == maximum)).all(0)
        scale = np.where(is_binary, maximum - minimum, X_compressed.std(0))
        self._scale = np.where(scale > 0, scale, 1)

    def _compress_outliers(self, X_centred: np.ndarray) -> np.ndarray:
        """Apply arcsinh, in place, to the heavy-tailed features."""
        heavy_tailed_values = X_centred[:, self._is_heavy_tailed]
        normalised_values = 2 * heavy_tailed_values / self._interdecile_range
        X_centred[:, self._is_heavy_tailed] = np.arcsinh(normalised_values)
        return X_centred

    def _cast_features(self, X: Any) -> pd.DataFrame:
        """Return `X` as a frame with str categorical features and float numeric features."""
        frame = pd.DataFrame(X).set_axis(range(X.shape[1]), axis=1)
        dtypes = dict.fromkeys(frame, float) | dict.fromkeys(self._categorical_indices, str)
        return frame.astype(dtypes)

    def _encode_categories(self, X: Any) -> Any:
        if sparse.issparse(X):
            return X
        if self._one_hot_encoder is not None:
            X = self._one_hot_encoder.transform(self._cast_features(X))
        X_numeric = np.asarray(X, dtype=float)
        if X_numeric.shape[1] > MAX_EMBEDDING_DIMENSION:
            return np.nan_to_num(X_numeric)  # TruncatedSVD rejects NaN
        return X_numeric

    def _reduce_dimension(self, X_numeric: Any) -> np.ndarray:
        if self._svd is None:
            return _to_dense_array(X_numeric)
        top_features = _to_dense_array(X_numeric[:, self._top_feature_indices])
        return np.hstack([top_features, self._svd.transform(X_numeric)])


def _to_dense_array(X: Any) -> np.ndarray:
    return X.toarray().astype(float) if sparse.issparse(X) else X
