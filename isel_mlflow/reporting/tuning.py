"""The text summary of a tuning study."""

from collections.abc import Mapping
from typing import Any

lazy from isel_mlflow.tuning.tuner import TuningResult


def format_trial_params(params: Mapping[str, Any]) -> str:
    """Format a trial's parameters, such as "G=120, frequency, packing, C=10"."""
    items = []
    for name, value in params.items():
        if name == "column_budget":
            items.append(f"G={value}")
        elif isinstance(value, str):
            items.append(value)
        else:
            items.append(f"{name}={value:.3g}")
    return ", ".join(items)


def format_tuning_summary(tuning: TuningResult) -> str:
    """Describe the best trial, and count the failed ones."""
    default_trial, best_trial = tuning.trials[0], tuning.best_trial
    if not tuning.search_space.distributions:
        return "Tuning has nothing to search: every parameter that it could change was given."
    if best_trial is default_trial:
        sentence = "Tuning keeps the defaults."
    else:
        default_result = "failed" if default_trial.error else f"scored {default_trial.score:.4f}"
        sentence = (
            f"Tuning chose {format_trial_params(best_trial.params)}. It scored "
            f"{best_trial.score:.4f} on the validation set, where the defaults {default_result}."
        )
    if errors := [trial.error for trial in tuning.trials if trial.error]:
        sentence += f" {len(errors)} of {len(tuning.trials)} trials failed. First: {errors[0]}"
    return sentence
