"""Conversion between `TrialResult` and Optuna's trials and studies."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import optuna
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from isel_mlflow.tuning.search_space import SearchSpace
from isel_mlflow.tuning.trial import TrialResult

# The key in `user_attrs` of each field of `TrialResult`. Stored studies contain these keys.
USER_ATTR_KEYS = {
    "number": "number",
    "params": "params",
    "start_time": "started",
    "elapsed_seconds": "seconds",
    "score": "score",
    "selected_row_count": "rows_kept",
    "rejected_subset_score": "refused_score",
    "rejected_subset_row_count": "refused_rows",
    "error": "error",
}


@contextmanager
def suppress_optuna_output() -> Iterator[None]:
    """Suppress Optuna's log messages and warnings, and then restore the user's verbosity."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def to_optuna_trial(trial: TrialResult, search_space: SearchSpace) -> FrozenTrial:
    """Return an Optuna trial that has every field of `trial` in its `user_attrs`."""
    return optuna.create_trial(
        state=TrialState.FAIL if trial.error else TrialState.COMPLETE,
        value=trial.score,
        params={name: trial.params[name] for name in search_space.distributions},
        distributions=search_space.distributions,
        user_attrs={key: getattr(trial, field) for field, key in USER_ATTR_KEYS.items()},
    )


def load_trials(study: optuna.Study) -> list[TrialResult]:
    """Return the stored trials by number, each once: two machines may have stored the same one."""
    trials: dict[int, TrialResult] = {}
    for stored_trial in study.trials:
        attributes = stored_trial.user_attrs
        if "number" in attributes:  # absent from a trial that the user added
            fields = {field: attributes[key] for field, key in USER_ATTR_KEYS.items()}
            trials.setdefault(attributes["number"], TrialResult(**fields))
    return [trials[number] for number in sorted(trials)]


def build_in_memory_study(
    search_space: SearchSpace, trials: Sequence[TrialResult], sampler: BaseSampler | None = None
) -> optuna.Study:
    """Return a study that contains `trials` and has no persistent storage."""
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(to_optuna_trial(trial, search_space) for trial in trials)
    return study
