"""Annotated types of the options: pydantic validates a value, and `ValueType` converts its text."""

import ast
import csv
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import Field

SEED_UPPER_BOUND = 2**32


@dataclass(frozen=True)
class ValueType:
    """The text form of an option's value. `expected` completes "NAME must be ..."."""

    metavar: str
    expected: str
    parse: Callable[[str], Any] = str
    format: Callable[[Any], str] = str
    choices: tuple[str, ...] = ()


def find_value_type(annotation: Any) -> ValueType:
    """Return the `ValueType` in a field's annotation, or derive it from a `Literal`."""
    arguments = get_args(annotation)
    if get_origin(annotation) is Literal:
        return ValueType("|".join(arguments), f"one of {', '.join(arguments)}", choices=arguments)
    if get_origin(annotation) is Annotated:
        return next(item for item in arguments if isinstance(item, ValueType))
    if arguments:  # an optional type: X | None
        return find_value_type(arguments[0])
    return STRING


def _parse_number(text: str) -> int | float:
    """Keep an integer an int: 1 is a row count, whereas 1.0 is a fraction."""
    try:
        return int(text)
    except ValueError:
        return float(text)


def _parse_string_list(text: str) -> tuple[str, ...]:
    """Split on commas. An item that contains a comma is enclosed in double quotes."""
    items = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))
    return tuple(item.strip() for item in items if item.strip())


def _format_string_list(items: tuple[str, ...]) -> str:
    return ",".join(f'"{item}"' if "," in item else item for item in items)


def _parse_json_object(text: str) -> Any:
    """Parse JSON or a Python literal, since `mlflow run` corrupts double quotes on Windows."""
    if "'" in text and '"' not in text:
        return ast.literal_eval(text)
    return json.loads(text)


def _format_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)


def _parse_scoring(text: str) -> Any:
    return json.loads(text) if text.lstrip().startswith("[") else text


def _create_integer_type(constraint: str) -> ValueType:
    return ValueType("N", f"an integer {constraint}", int)


def _create_number_type(constraint: str) -> ValueType:
    return ValueType("X", f"a number {constraint}", _parse_number)


STRING = ValueType("TEXT", "a string")
# `mlflow run` resolves a path parameter against the caller's working directory.
PATH = ValueType("PATH", "a path")
# `mlflow run` logs its parameters verbatim, so a URL with a password must not be one.
SECRET_URL = ValueType("URL", "a URL")
BOOLEAN = ValueType("true|false", "true or false", format=_format_json)
STRING_LIST = ValueType("A,B", "a comma-separated list", _parse_string_list, _format_string_list)
JSON_OBJECT = ValueType(
    "JSON", 'a JSON object such as {"max_depth": 4}', _parse_json_object, _format_json
)
SCORING = ValueType(
    "NAME|JSON", "a metric name, or a JSON cost matrix such as [[0, 1], [5, 0]]", _parse_scoring
)

PathString = Annotated[str, PATH]
SecretUrl = Annotated[str, SECRET_URL]
Boolean = Annotated[bool, Field(strict=False), BOOLEAN]
StringList = Annotated[tuple[str, ...], STRING_LIST]
JsonObject = Annotated[dict[str, Any], JSON_OBJECT]
Scoring = Annotated[str | list[Any], SCORING]

NonNegativeInteger = Annotated[int, Field(ge=0), _create_integer_type(">= 0")]
PositiveInteger = Annotated[int, Field(ge=1), _create_integer_type(">= 1")]
LeafCount = Annotated[int, Field(ge=2), _create_integer_type(">= 2")]
ReplicationCount = Annotated[int, Field(ge=2), _create_integer_type(">= 2")]
WorkerCount = Annotated[int, Field(ge=-1), _create_integer_type(">= -1")]
Seed = Annotated[
    int, Field(ge=0, lt=SEED_UPPER_BOUND), _create_integer_type(f">= 0 and < {SEED_UPPER_BOUND}")
]

NonNegativeNumber = Annotated[int | float, Field(ge=0, lt=math.inf), _create_number_type(">= 0")]
PositiveNumber = Annotated[int | float, Field(gt=0, lt=math.inf), _create_number_type("> 0")]
Fraction = Annotated[float, Field(gt=0, lt=1), _create_number_type("> 0 and < 1")]
