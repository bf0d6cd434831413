"""Every option, declared once as a field of a pydantic model.

The argument parser, MLproject, docs/options.md and the estimators' docstrings are derived from
these fields. No numerical library is imported, so that ``--help`` stays fast.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo

from isel_mlflow.exceptions import InputError
from isel_mlflow.option_types import (
    Boolean,
    Fraction,
    JsonObject,
    LeafCount,
    NonNegativeInteger,
    NonNegativeNumber,
    PathString,
    PositiveInteger,
    PositiveNumber,
    ReplicationCount,
    Scoring,
    SecretUrl,
    Seed,
    StringList,
    ValueType,
    WorkerCount,
    find_value_type,
)

Formulation = Literal["packing", "single"]
Approximation = Literal["frequency", "information", "disagreement", "target_tree"]

FORMULATIONS: tuple[str, ...] = get_args(Formulation)
APPROXIMATIONS: tuple[str, ...] = get_args(Approximation)
PRESET_NAMES = (
    "naive_bayes",
    "logistic_regression",
    "decision_tree",
    "xgboost",
    "nearest_neighbours",
)
AUTO_METRIC = "auto"
# Tuning searches these only if the user did not set them, so MLproject must not supply defaults.
TUNABLE_OPTIONS = ("column_budget", "approximation", "formulation")


@dataclass(frozen=True)
class Option:
    """The user-facing metadata of a field. `default_description` explains a default of None."""

    name: str
    default: Any
    value_type: ValueType
    description: str
    default_description: str

    @classmethod
    def from_field(cls, field_name: str, field: FieldInfo) -> Self:
        """Read the metadata that `_declare_option` stored in `field`."""
        extra = cast("dict[str, str]", field.json_schema_extra)
        return cls(
            name=field.alias or field_name,
            default=field.default,
            value_type=find_value_type(field.rebuild_annotation()),
            description=field.description or "",
            default_description=extra["default_description"],
        )

    @property
    def flag(self) -> str:
        """The option's name on the command line."""
        return "--" + self.name.replace("_", "-")

    @property
    def choices(self) -> tuple[str, ...]:
        """The valid values of an enumerated option; otherwise empty."""
        return self.value_type.choices

    def format_value(self, value: Any) -> str:
        """Format `value` as command-line text. None becomes the empty string."""
        return "" if value is None else self.value_type.format(value)

    def parse_value(self, text: str) -> Any:
        """Convert command-line text to a value for the model to validate."""
        try:
            return self.value_type.parse(text)
        except ValueError, SyntaxError, TypeError:
            raise self.create_error(text) from None

    def create_error(self, value: Any) -> InputError:
        """Return the exception that rejects `value`."""
        return InputError(f"{self.name} must be {self.value_type.expected}; got {value!r}.")


def _declare_option(
    default: Any, description: str, default_description: str = "", alias: str | None = None
) -> Any:
    extra: dict[str, Any] = {"default_description": default_description}
    return Field(default, description=description, alias=alias, json_schema_extra=extra)


class BaseConfig(BaseModel):
    """An immutable group of options. An invalid value raises `InputError`."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", serialize_by_alias=True)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            for option in self.get_options():
                if option.name == name:
                    raise option.create_error(values[name]) from None
            raise TypeError(f"{type(self).__name__} has no option {name!r}.") from None

    def __replace__(self, **changes: Any) -> Self:
        """Support `copy.replace` with validation, which pydantic's implementation skips."""
        return type(self)(**self.model_dump() | changes)

    @field_validator("*", mode="before")
    @classmethod
    def _unwrap_numpy_scalar(cls, value: Any) -> Any:
        """Accept NumPy scalars, which parameter grids produce and strict mode rejects."""
        return value.item() if getattr(value, "shape", None) == () else value

    @classmethod
    def get_options(cls) -> list[Option]:
        """Return the options in declaration order."""
        return [Option.from_field(name, field) for name, field in cls.model_fields.items()]

    @classmethod
    def from_raw_options(cls, raw_options: Mapping[str, str]) -> Self:
        """Parse this group's entries of `raw_options`. An empty string selects the default."""
        values = {
            option.name: option.parse_value(text)
            for option in cls.get_options()
            if (text := raw_options.get(option.name))
        }
        return cls(**values)


class SearchConfig(BaseConfig):
    """The options of column generation. They are also parameters of the estimators."""

    formulation: Formulation = _declare_option("packing", "The master problem.")
    approximation: Approximation | None = _declare_option(
        None,
        "How pricing ranks rows.",
        "`disagreement` for naive Bayes, and for refit evaluation under a small budget; "
        "`target_tree` for a decision tree, unless `refine` is off or `judge` is `training`; "
        "otherwise `frequency`",
    )
    column_budget: PositiveNumber | None = _declare_option(
        None,
        "G, the maximum number of rows in a column: a count, or a fraction such as `0.3`. The "
        "union of several columns, or all rows, may be larger.",
        "all rows, up to 100,000",
    )
    max_rows: PositiveNumber | None = _declare_option(
        None, "A hard limit on the rows in the result: a count, or a fraction such as `0.05`."
    )
    judge: Literal["teacher", "training"] = _declare_option(
        "teacher",
        "The source of the validation set that scores a column. `training` uses the training "
        "labels, as published, with no acceptance test.",
    )
    refine: Boolean = _declare_option(
        True,
        "Improve each candidate by local search. False prices by the ranking alone, as published.",
    )
    ranking_columns: PositiveInteger = _declare_option(
        5, "R, the number of top columns that the ranking uses."
    )
    candidates: PositiveInteger | None = _declare_option(
        None,
        "K, the number of candidates per iteration.",
        "1 to 4, by classifier and size; 10 without `refine`",
    )
    restarts: NonNegativeInteger = _declare_option(
        3, "The number of iterations that may find no column before the search ends."
    )
    max_iterations: NonNegativeInteger | None = _declare_option(
        None,
        "The maximum number of pricing iterations.",
        "1 to 4, by classifier and size; 20 without `refine`",
    )
    effort: PositiveNumber = _declare_option(1.0, "Multiplies the number of moves.")
    time_limit: PositiveNumber | None = _declare_option(
        None,
        "Seconds for one selection, including the teacher and the final fit. The fit on all rows, "
        "a small teacher and first-time compilation cannot be interrupted.",
    )
    simplicity: NonNegativeNumber = _declare_option(
        0.0,
        "A complexity penalty: the score you would trade for all of a tree's leaves, or all of "
        "another classifier's rows. Try 0.03. It disables the acceptance test.",
    )


DEFAULT_SEARCH_CONFIG = SearchConfig()


class TableConfig(BaseConfig):
    """The input table, how it is parsed and how it is split."""

    data: PathString | None = _declare_option(
        None,
        "The table: a file, a Parquet directory or a `runs:/` URI. For `study`, also a directory "
        "of tables, or on the command line a comma-separated list.",
        "scikit-learn's digits",
    )
    target: str | None = _declare_option(None, "The label column.", "the last feature")
    test_data: PathString | None = _declare_option(
        None, "A table of test rows, used instead of a split."
    )
    validation_data: PathString | None = _declare_option(
        None,
        "A table of correctly labelled rows from the population that the model will serve.",
    )
    test_share: Fraction = _declare_option(
        0.33, "The fraction of rows held out for the test; with `validation_data`, of its rows."
    )
    id: str | None = _declare_option(
        None, "The feature that identifies each row.", "a feature called `id`"
    )
    group: str | None = _declare_option(
        None, "A feature whose values must each stay on one side of every split."
    )
    time: str | None = _declare_option(
        None, "A feature by which every split trains on the past and tests on the future."
    )
    sample_weight: str | None = _declare_option(
        None, "A column of row weights, for fitting, the objective and the test scores."
    )
    ignore: StringList = _declare_option((), "Features to exclude.")
    numeric: StringList = _declare_option((), "Features to treat as numbers.")
    categorical: StringList = _declare_option((), "Features to treat as categories.")
    text: StringList = _declare_option((), "Features to treat as free text.")
    skip_rows: NonNegativeInteger = _declare_option(0, "Lines to skip at the top of the file.")
    header: Literal["auto", "yes", "no"] = _declare_option(
        "auto", "Whether the table has a header row."
    )
    decimal: Literal["auto", "point", "comma"] = _declare_option(
        "auto", "The decimal mark, for ambiguous numbers such as `1.200`."
    )
    encoding: str = _declare_option(
        "utf-8-sig", "A text file's encoding, such as `cp1252` or `utf-16`."
    )


class TrainingConfig(BaseConfig):
    """The classifier, its metric and the compute resources."""

    classifier: str = _declare_option(
        "naive_bayes",
        f"A preset (`{'`, `'.join(PRESET_NAMES)}`), a class such as `sklearn.svm.SVC`, or your "
        "own estimator or Pipeline: `models:/NAME/1`, `runs:/ID/model` or "
        "`package.module:function`.",
    )
    classifier_params: JsonObject | None = _declare_option(
        None, "The classifier's parameters as JSON: `'{\"max_depth\": 4}'`."
    )
    max_leaves: LeafCount | None = _declare_option(
        None, "The maximum number of leaves in the decision tree that is logged."
    )
    metric: Scoring = _declare_option(
        AUTO_METRIC,
        "The metric to optimise: a name, or a cost matrix as JSON. `auto` is the champion's metric "
        "if there is one; else class balance accuracy if one class has over 85% of the rows; else "
        "accuracy.",
    )
    positive_label: str | None = _declare_option(
        None,
        "The class that a two-class metric scores.",
        "the champion's; else 1 or true for 0/1 and boolean labels; else the rarer class",
    )
    teacher: str | None = _declare_option(
        None, "The model to distil, in any form that `classifier` takes.", "an ensemble"
    )
    protect: StringList = _declare_option((), "Classes whose rows are all kept.")
    seed: Seed = _declare_option(
        0, "The random seed. It determines the result, unless `time_limit` stops the search."
    )
    n_jobs: WorkerCount = _declare_option(
        -1, "The number of cores; -1 is all. Processes start only for more than 5 s of work."
    )
    scheduler: str | None = _declare_option(None, "The address of a Dask scheduler.")


class TuningConfig(BaseConfig):
    """The size and the storage of the Optuna study."""

    trials: NonNegativeInteger = _declare_option(
        8,
        "The number of tuning trials, of which the first uses the defaults; 0 skips tuning. An "
        "option that you set is never tuned.",
    )
    storage: SecretUrl | None = _declare_option(
        None,
        "Optuna's database URL. `mlflow run` logs every parameter verbatim, so there only the "
        "environment variable sets it.",
        "`ISEL_STORAGE`, or a SQLite file",
    )


class RegistryConfig(BaseConfig):
    """A registered model or one of its versions."""

    model_name: str | None = _declare_option(
        None, "The name in the model registry.", "`isel-` and the table's name"
    )
    version: PositiveInteger | None = _declare_option(
        None, "A version of that model.", "the champion"
    )


class RefitConfig(BaseConfig):
    """Whether the final model is trained on the test rows too."""

    refit: Boolean = _declare_option(
        False, "After the test, select and fit again on all labelled rows; register that model."
    )


class OutputConfig(BaseConfig):
    """The file that a command writes."""

    output: str | None = _declare_option(
        None,
        "The file to write. For `select` and `main`, the selected rows, with every column and cell "
        "as in the input.",
    )
    output_directory: PathString = _declare_option(
        ".",
        "The base directory of a relative `output`, and the first in which a "
        "`package.module:function` is looked up. `mlflow run` sets it to the caller's.",
        alias="output_folder",
    )
    drop_flagged: Boolean = _declare_option(
        False, "Omit the rows flagged as mislabelled from the output."
    )


class RunConfig(BaseConfig):
    """An existing run."""

    run_id: str | None = _declare_option(None, "The id of an existing run.")


class StudyConfig(BaseConfig):
    """The classifiers and replications of a study."""

    classifiers: StringList = _declare_option(
        ("naive_bayes", "logistic_regression", "decision_tree"), "The classifiers to compare."
    )
    replications: ReplicationCount = _declare_option(
        20, "The number of splits of each table, with consecutive seeds starting at `seed`."
    )


def rejoin_split_name(names: tuple[str, ...], valid_names: Iterable[str]) -> tuple[str, ...]:
    """Return the one valid name that was split at its commas into `names`, or else `names`."""
    if len(names) > 1:
        pattern = re.compile(r"\s*,\s*".join(map(re.escape, names)))
        for name in valid_names:
            if pattern.fullmatch(name):
                return (name,)
    return names
