"""Validation of the arguments of an estimator's `fit`."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length, column_or_1d

from isel_mlflow.datasets.containers import (
    is_row_aligned,
    take_rows,
    validate_labels,
    validate_sample_weight,
)
from isel_mlflow.datasets.splitting import Split, SplitConstraints, make_folds
from isel_mlflow.datasets.validation_rows import (
    add_validation_rows_to_folds,
    check_validation_labels,
    concatenate_containers,
    find_superseded_rows,
)
from isel_mlflow.exceptions import InputError


@dataclass(frozen=True)
class FitArguments:
    """The validated arguments of `fit`, restricted to rows of positive weight.

    `original_indices` holds the index of each of those rows in the user's `X`, followed by
    `X_val`. The last `validation_row_count` rows are the validation rows.
    """

    X: Any
    y: np.ndarray
    sample_weight: np.ndarray | None
    groups: np.ndarray | None
    fit_params: Mapping[str, Any]
    original_indices: np.ndarray
    validation_row_count: int = 0

    @classmethod
    def from_user_input(
        cls, X: Any, y: Any, sample_weight: Any, groups: Any, fit_params: Mapping[str, Any]
    ) -> FitArguments:
        """Validate the arguments and drop the rows of weight 0.

        Bagging gives its out-of-bag rows weight 0, and the teacher must not be fitted on them.
        """
        y = validate_labels(y)
        sample_weight = validate_sample_weight(sample_weight)
        if groups is not None:
            groups = column_or_1d(groups)
        check_consistent_length(X, y, sample_weight, groups)
        if sample_weight is None or sample_weight.all():
            return cls(X, y, sample_weight, groups, fit_params, np.arange(len(y)))
        indices = np.flatnonzero(sample_weight)

        def take_if_row_aligned(value: Any) -> Any:
            return take_rows(value, indices) if is_row_aligned(value, len(y)) else value

        return cls(
            X=take_rows(X, indices),
            y=y[indices],
            sample_weight=sample_weight[indices],
            groups=take_if_row_aligned(groups),
            fit_params={name: take_if_row_aligned(value) for name, value in fit_params.items()},
            original_indices=indices,
        )

    def with_validation_rows(self, X_val: Any, y_val: Any, input_row_count: int) -> FitArguments:
        """Append validation rows, which replace any training rows that duplicate them."""
        y_val = validate_labels(y_val)
        check_consistent_length(X_val, y_val)
        check_validation_labels(self.y, y_val)
        for name, value in self.fit_params.items():
            if is_row_aligned(value, len(self.y)):
                raise InputError(
                    f"The fit parameter {name} has one value per row of X, so it cannot be "
                    "combined with X_val, whose rows are candidates for selection too."
                )
        X = concatenate_containers(self.X, X_val, "X_val")
        indices = np.flatnonzero(~find_superseded_rows(X, len(y_val)))
        sample_weight = self.sample_weight
        if sample_weight is not None:
            validation_weight = np.full(len(y_val), sample_weight.mean())
            sample_weight = np.append(sample_weight, validation_weight)[indices]
        validation_indices = input_row_count + np.arange(len(y_val))
        return replace(
            self,
            X=take_rows(X, indices),
            y=np.append(self.y, y_val)[indices],
            sample_weight=sample_weight,
            groups=None if self.groups is None else self.groups[indices[: -len(y_val)]],
            original_indices=np.append(self.original_indices, validation_indices)[indices],
            validation_row_count=len(y_val),
        )

    def make_folds(self, cv: Any, seed: int) -> list[Split]:
        """Return the teacher's folds as indices into `self.X`.

        Parameters
        ----------
        cv : int, splitter, iterable of splits or None
            Explicit splits hold indices into the user's input.
        seed : int
            Used only if `cv` is an integer or None.
        """
        if self.validation_row_count:
            return self._make_folds_with_validation_rows(cv, seed)
        if len(self.y) < 2:
            return []  # `build_selection_context` reports the single class
        if hasattr(cv, "split"):
            return list(check_cv(cv).split(self.X, self.y, self.groups))
        if cv is not None and not isinstance(cv, Integral):
            return [
                (self._remap_indices(train), self._remap_indices(validation))
                for train, validation in check_cv(cv).split()
            ]
        fold_count = None if cv is None else int(cv)
        if fold_count is not None and fold_count < 2:
            raise InputError(f"cv must be at least 2; got {cv!r}.")
        group_codes = None
        if self.groups is not None:
            group_codes = pd.factorize(self.groups, use_na_sentinel=False)[0]
        _, class_codes = np.unique(self.y, return_inverse=True)
        return make_folds(class_codes, seed, fold_count, SplitConstraints(group_codes))

    def resolve_fit_params(self, estimator: Any) -> dict[str, Any]:
        """Return the final classifier's fit parameters, without step prefixes such as ``svc__``."""
        params = dict(self.fit_params)
        while isinstance(estimator, Pipeline):
            step_name, estimator = estimator.steps[-1]
            params = {name.removeprefix(f"{step_name}__"): value for name, value in params.items()}
        if "sample_weight" in params:
            raise InputError(
                "Pass sample_weight without a step prefix, because it also weights the objective."
            )
        if not hasattr(estimator, "fit"):
            return params  # `build_selection_context` reports the invalid estimator
        names = list(params)
        if self.sample_weight is not None:
            names.append("sample_weight")
        for name in names:
            if not _accepts_fit_param(estimator, name):
                raise InputError(
                    f"{type(estimator).__name__}.fit takes no {name} parameter. "
                    "Fit parameters are passed to the final classifier only."
                )
        return params

    def _make_folds_with_validation_rows(self, cv: Any, seed: int) -> list[Split]:
        training_count = len(self.y) - self.validation_row_count
        training_rows = replace(
            self,
            X=take_rows(self.X, np.arange(training_count)),
            y=self.y[:training_count],
            original_indices=self.original_indices[:training_count],
            validation_row_count=0,
        )
        folds = training_rows.make_folds(cv, seed)
        return add_validation_rows_to_folds(folds, training_count, self.y[training_count:])

    def _remap_indices(self, user_indices: Any) -> np.ndarray:
        return np.flatnonzero(np.isin(self.original_indices, user_indices))


def _accepts_fit_param(classifier: Any, name: str) -> bool:
    try:
        inspect.signature(classifier.fit).bind_partial(**{name: None})
    except TypeError:
        return False
    return True
