"""Reads Weka's ARFF format and its KEEL dialect.

liac-arff parses the data rows, but is passed a simplified header: it truncates the values of an
``integer`` attribute, and rejects dates and KEEL's ranges.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import arff
import numpy as np
import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.header_detection import make_unique_names
from isel_mlflow.io.table import MAX_CHUNK_CELLS, NumberedLine, Table
from isel_mlflow.schema.hints import FormatHints
from isel_mlflow.schema.limits import check_size
from isel_mlflow.schema.parsing import ISO_FORMAT, normalize_name

SUFFIXES = (".arff",)
QUOTED_PATTERN = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE_PATTERN = re.compile(
    rf"@attribute\s+(?P<name>{QUOTED_PATTERN}|[^\s{{]+)\s*(?P<type>.*)", re.IGNORECASE
)
COMMENT_PATTERN = re.compile(rf"({QUOTED_PATTERN})|(?:^|\s)%.*")
VALUE_SEPARATOR_PATTERN = re.compile(rf"({QUOTED_PATTERN})|\s*,\s*|\s+")
ROW_WEIGHT_PATTERN = re.compile(r"\s*[,\s]\s*\{([\d.]+)\}$")
JAVA_DATE_TOKEN_PATTERN = re.compile(r"'[^']*'|([A-Za-z])\1*")  # a quoted literal or a field
JAVA_TO_STRPTIME = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M"},
    **{"ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "XXX": "%z", "z": "%Z", "EEE": "%a"},
}
STRING_TYPE = "string"


@dataclass
class _ArffHeader:
    names: list[str] = field(default_factory=list)
    simplified_types: list[str] = field(default_factory=list)  # nominal values or `STRING_TYPE`
    datetime_formats: dict[str, str] = field(default_factory=dict)
    numeric_features: set[str] = field(default_factory=set)
    target: str | None = None

    def add_attribute(self, name: str, declared_type: str) -> None:
        lowercase_type = declared_type.lower()
        if lowercase_type.startswith("relational"):
            raise InputError(f"the attribute {name!r} is relational, which is not supported.")
        if lowercase_type.startswith("date"):
            java_format = declared_type[len("date") :].strip()
            self.datetime_formats[name] = _convert_java_date_format(java_format)
        if lowercase_type.startswith(("numeric", "real", "integer")):
            self.numeric_features.add(name)
        self.names.append(name)
        if declared_type.startswith("{"):
            values = declared_type[1 : declared_type.rfind("}")].strip()
            self.simplified_types.append(f"{{{_separate_with_commas(values)}}}")
        else:
            self.simplified_types.append(STRING_TYPE)
        check_size(features=len(self.names))


def is_arff(content_lines: list[str]) -> bool:
    """Return True if the first of the stripped, non-comment lines is an ARFF declaration."""
    return bool(content_lines) and content_lines[0].lower().startswith(("@relation", "@attribute"))


def _strip_comment(line: str) -> str:
    return (COMMENT_PATTERN.sub(r"\1", line) if "%" in line else line).strip()


def _separate_with_commas(values: str) -> str:
    """Replace the tabs and spaces that Weka accepts between values."""
    if " " not in values and "\t" not in values:
        return values
    return VALUE_SEPARATOR_PATTERN.sub(lambda match: match[1] or ",", values)


def _unquote_name(name: str) -> str:
    is_quoted = name.startswith(("'", '"'))
    return normalize_name(re.sub(r"\\(\W)", r"\1", name[1:-1]) if is_quoted else name)


def _convert_java_date_format(java_format: str) -> str:
    """Return the ``strptime`` equivalent of a ``SimpleDateFormat`` pattern."""

    def convert_token(match: re.Match) -> str:
        return JAVA_TO_STRPTIME.get(match[0], match[0].strip("'"))

    if java_format.startswith(("'", '"')):
        java_format = java_format[1:-1].replace("\\'", "'")
    return JAVA_DATE_TOKEN_PATTERN.sub(convert_token, java_format) or ISO_FORMAT


def _parse_header(lines: Iterator[NumberedLine]) -> _ArffHeader:
    """Consume `lines` up to and including ``@data``."""
    header = _ArffHeader()
    for line_number, line in lines:
        keyword, *arguments = line.split(maxsplit=1)
        keyword = keyword.lower()
        if keyword == "@data" and header.names:
            return header
        if attribute := ATTRIBUTE_PATTERN.fullmatch(line):
            header.add_attribute(_unquote_name(attribute["name"]), attribute["type"])
        elif keyword in ("@output", "@outputs") and arguments:
            header.target = _unquote_name(arguments[0].split(",")[-1].strip())
        elif not keyword.startswith("@"):
            raise ValueError(f"line {line_number} is not an ARFF declaration")
    raise ValueError("the file has no @attribute lines followed by @data")


def _normalize_data_lines(lines: Iterator[NumberedLine], line_numbers: list[int]) -> Iterator[str]:
    """Yield lines that liac-arff accepts, and append their numbers to `line_numbers`."""
    for line_number, line in lines:
        line_numbers.append(line_number)
        if line.endswith("}") and (weight_match := ROW_WEIGHT_PATTERN.search(line)):
            if float(weight_match[1]) != 1:
                raise InputError(
                    f"line {line_number} has a row weight, which the commands do not support. "
                    "Delete the weights, or pass them as sample_weight in Python."
                )
            line = line[: weight_match.start()]
        if not line.startswith("{"):  # in a sparse row, a space follows each index
            line = _separate_with_commas(line)
        yield line.replace("<null>", "?")


def read_arff(lines: Iterator[NumberedLine]) -> Iterator[Table]:
    """Yield the rows of a dense or sparse file. Nominal attributes get the dtype category."""
    lines = ((line_number, _strip_comment(line)) for line_number, line in lines)
    lines = ((line_number, line) for line_number, line in lines if line)
    header = _parse_header(lines)
    names = make_unique_names(header.names)
    nominal_dtypes = {
        name: "category"
        for name, attribute_type in zip(names, header.simplified_types, strict=True)
        if attribute_type != STRING_TYPE
    }
    hints = FormatHints(
        datetime_formats=header.datetime_formats, numeric_features=header.numeric_features
    )
    attribute_lines = [
        f"@attribute a{index} {attribute_type}"
        for index, attribute_type in enumerate(header.simplified_types)
    ]
    line_numbers: list[int] = []
    simplified_lines = chain(
        ["@relation table", *attribute_lines, "@data"], _normalize_data_lines(lines, line_numbers)
    )
    chunk_row_count = 1 + MAX_CHUNK_CELLS // len(names)
    try:
        rows = arff.load(simplified_lines, return_type=arff.DENSE_GEN)["data"]
        while chunk_rows := list(islice(rows, chunk_row_count)):
            cells = pd.DataFrame(chunk_rows, columns=names, dtype="str").astype(nominal_dtypes)
            yield Table(cells, np.array(line_numbers), hints=hints, target=header.target)
            line_numbers.clear()
    except arff.ArffException:
        if not line_numbers:
            raise ValueError("the values of a nominal attribute are malformed") from None
        raise InputError(
            f"line {line_numbers[-1]} does not match the declared attributes: it has the wrong "
            "number of values, or an undeclared nominal value."
        ) from None
