"""The declaration of each command, and the configuration that its handler receives."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self, get_type_hints

from isel_mlflow.config import (
    BaseConfig,
    Option,
    OutputConfig,
    RefitConfig,
    RegistryConfig,
    RunConfig,
    SearchConfig,
    StudyConfig,
    TableConfig,
    TrainingConfig,
    TuningConfig,
)


@dataclass(frozen=True)
class CommandConfig:
    """All option groups. An option that the command does not accept has its default."""

    table: TableConfig
    training: TrainingConfig
    search: SearchConfig
    tuning: TuningConfig
    registry: RegistryConfig
    refit: RefitConfig
    output: OutputConfig
    run: RunConfig
    study: StudyConfig

    @classmethod
    def from_raw_options(cls, raw_options: Mapping[str, str]) -> Self:
        """Parse and validate the options as the user typed them."""
        groups: dict[str, Any] = {
            name: config_class.from_raw_options(raw_options)
            for name, config_class in CONFIG_GROUPS.items()
        }
        return cls(**groups)

    def to_raw_options(self, command: str) -> dict[str, str]:
        """Format every option of `command` as command-line text, defaults included."""
        values: dict[str, Any] = {}
        for name in CONFIG_GROUPS:
            values |= getattr(self, name).model_dump()
        return {
            option.name: option.format_value(values[option.name])
            for option in COMMAND_SPECS[command].options
        }


CONFIG_GROUPS: dict[str, type[BaseConfig]] = get_type_hints(CommandConfig)
OPTIONS = {
    option.name: option
    for config_class in CONFIG_GROUPS.values()
    for option in config_class.get_options()
}


class RunMode(Enum):
    """The MLflow run that is opened for a command's handler."""

    NEW = auto()  # the handler takes (context, executor)
    FINISHED = auto()  # likewise, for the run that `run_id` names
    NONE = auto()  # the handler takes (config)


@dataclass(frozen=True)
class CommandSpec:
    """A command's help text, options and run mode."""

    summary: str
    option_names: tuple[str, ...]
    required_options: tuple[str, ...] = ()
    run_mode: RunMode = RunMode.NEW

    @property
    def options(self) -> list[Option]:
        """The options that the command accepts."""
        return [OPTIONS[name] for name in self.option_names]


def _get_option_names(*groups: type[BaseConfig], exclude: Collection[str] = ()) -> tuple[str, ...]:
    names = [option.name for group in groups for option in group.get_options()]
    return tuple(name for name in names if name not in exclude)


_SELECTION_GROUPS = (TableConfig, TrainingConfig, SearchConfig)
_OUTPUT_OPTIONS = ("output", "output_folder")

COMMAND_SPECS = {
    "main": CommandSpec(
        "Tune, select, explain, register and promote, in one run.",
        (
            *_get_option_names(*_SELECTION_GROUPS, TuningConfig),
            *("model_name", "refit"),
            *_OUTPUT_OPTIONS,
        ),
    ),
    "select": CommandSpec(
        "Select rows, and log the search and the model.",
        (*_get_option_names(*_SELECTION_GROUPS), *_OUTPUT_OPTIONS),
    ),
    "tune": CommandSpec(
        "Tune only, and log the best settings.",
        (*_get_option_names(*_SELECTION_GROUPS, TuningConfig), "output_folder"),
    ),
    "explain": CommandSpec(
        "Add the SHAP comparison and the report to a run.",
        ("run_id",),
        required_options=("run_id",),
        run_mode=RunMode.FINISHED,
    ),
    "promote": CommandSpec(
        "Register a run's model, and make it champion if it passes the promotion checks.",
        ("run_id", "model_name"),
        required_options=("run_id",),
        run_mode=RunMode.FINISHED,
    ),
    "rollback": CommandSpec(
        "Move the champion alias back to the previous champion.",
        ("model_name",),
        required_options=("model_name",),
        run_mode=RunMode.NONE,
    ),
    "resume": CommandSpec(
        "Finish a run that was interrupted.",
        ("run_id",),
        required_options=("run_id",),
        run_mode=RunMode.NONE,
    ),
    "predict": CommandSpec(
        "Score a file with a registered model, or with a run's.",
        (
            *("model_name", "version", "run_id"),
            *("data", "id", "skip_rows", "header", "encoding"),
            *_OUTPUT_OPTIONS,
        ),
        required_options=("data", "output"),
        run_mode=RunMode.NONE,
    ),
    "audit": CommandSpec(
        "Find the labels that are probably wrong, and write the file with its findings.",
        (
            *_get_option_names(
                TableConfig, exclude=("test_data", "test_share", "time", "sample_weight")
            ),
            *_get_option_names(OutputConfig),
            *("seed", "n_jobs", "scheduler"),
        ),
    ),
    "study": CommandSpec(
        "Measure the gain over tables, classifiers and replications.",
        _get_option_names(
            *_SELECTION_GROUPS,
            StudyConfig,
            OutputConfig,
            exclude=(
                *("classifier", "classifier_params", "protect"),
                *("test_data", "validation_data", "output", "drop_flagged"),
            ),
        ),
    ),
}
