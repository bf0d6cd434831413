"""Resolves the column names in the options against the columns of a table."""

from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from isel_mlflow.config import TableConfig, rejoin_split_name
from isel_mlflow.datasets.output_columns import find_output_columns
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.table import Table
from isel_mlflow.schema.features import NON_KEY_REASON, OVERRIDE_REASON
from isel_mlflow.schema.identifiers import is_key
from isel_mlflow.schema.parsing import normalize_name

OPTION_BY_ROLE = {"id": "id", "group": "group", "time": "time", "weight": "sample_weight"}
KIND_BY_OPTION = {
    "ignore": "ignored",
    "numeric": "numeric",
    "categorical": "categorical",
    "text": "text",
}
MAX_LISTED_COLUMNS = 20


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that the options refer to.

    Attributes
    ----------
    target : str
        The name of the label column.
    roles : dict of str to str
        The column name for each role of `OPTION_BY_ROLE` that is assigned.
    type_overrides : dict of str to (str, str)
        The feature kind and the reason for it, by column name.
    key_column : str or None
        The column that matches rows between tables. It is stored only if it has the id role.
    """

    target: str
    roles: dict[str, str]
    type_overrides: dict[str, tuple[str, str]]
    key_column: str | None

    def get_columns_of_kind(self, *kinds: str) -> list[str]:
        """Return the columns whose type is overridden with one of `kinds`."""
        return [name for name, (kind, _) in self.type_overrides.items() if kind in kinds]


def resolve_column_roles(table: Table, options: TableConfig) -> ColumnRoles:
    """Match the target, role and type options to the columns of `table`."""
    cells = table.cells
    target = _resolve_target(table, options)
    roles = {
        role: _resolve_column(cells.columns, requested_name, option)
        for role, option in OPTION_BY_ROLE.items()
        if (requested_name := getattr(options, option))
    }
    user_overrides = _resolve_type_overrides(cells.columns, options)
    if target in user_overrides or target in roles.values():
        raise InputError(
            f"Column {target!r} is the target, so it cannot also be a feature, id, group, time or "
            "sample_weight."
        )
    ignored_columns = {name for name, (kind, _) in user_overrides.items() if kind == "ignored"}
    if roles.get("weight") in user_overrides.keys() - ignored_columns:
        raise InputError(f"sample_weight={roles['weight']!r} cannot also be a feature.")

    reasons = find_output_columns(cells, target)
    reasons.pop(target, None)
    id_columns = [name for name in cells if name.casefold() == "id" and name != target]
    key_column = roles.get("id") or next(iter(id_columns), None)
    if key_column in ignored_columns:
        roles.pop("id", None)
    elif key_column is not None and "id" not in roles:
        if is_key(key_column, cells[key_column]):
            roles["id"] = key_column
        else:
            reasons[key_column] = NON_KEY_REASON
    reasons |= {name: f"the {role} feature" for role, name in roles.items()}
    default_overrides = {name: ("ignored", reason) for name, reason in reasons.items()}
    return ColumnRoles(target, roles, default_overrides | user_overrides, key_column)


def _resolve_target(table: Table, options: TableConfig) -> str:
    """Return the requested or declared target, or else the last column that may be one."""
    columns = table.cells.columns
    if requested_name := options.target or table.target:
        return _resolve_column(columns, requested_name, "target")
    excluded_columns = set(find_output_columns(table.cells))
    if options.sample_weight:
        excluded_columns.add(_resolve_column(columns, options.sample_weight, "sample_weight"))
    candidates = [name for name in columns if name not in excluded_columns]
    if not candidates:
        raise InputError(
            f"The table has no label column: {format_column_names(list(columns))} are weights or "
            "the output of a command. Pass --target."
        )
    return candidates[-1]


def format_column_names(names: list[str]) -> str:
    """Return the first `MAX_LISTED_COLUMNS` of `names`, quoted, for an error message."""
    return ", ".join(map(repr, names[:MAX_LISTED_COLUMNS]))


def _resolve_type_overrides(columns: pd.Index, options: TableConfig) -> dict[str, tuple[str, str]]:
    overrides: dict[str, tuple[str, str]] = {}
    for option, kind in KIND_BY_OPTION.items():
        for requested_name in rejoin_split_name(getattr(options, option), columns):
            name = _resolve_column(columns, requested_name, option)
            first_kind, _ = overrides.setdefault(name, (kind, OVERRIDE_REASON))
            if first_kind != kind:
                raise InputError(f"Column {name!r} cannot be both {first_kind} and {kind}.")
    return overrides


def _resolve_column(columns: pd.Index, requested_name: str, option: str) -> str:
    """Return the column that matches `requested_name` exactly, or uniquely ignoring case."""
    normalized_name = normalize_name(requested_name)
    if normalized_name in columns:
        return normalized_name
    matches = [name for name in columns if name.casefold() == normalized_name.casefold()]
    if len(matches) == 1:
        return matches[0]
    suggestions = get_close_matches(normalized_name, list(columns)) or list(columns)
    raise InputError(
        f"{option}={requested_name!r} is not a column of the table. "
        f"Its columns include {format_column_names(suggestions)}."
    )
