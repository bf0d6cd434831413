"""Information that a file reader passes to schema inference in addition to the cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

ROW_LABELS_COLUMN = "(row labels)"  # the name of a first column that has no header cell
PANDAS_INDEX_COLUMN = "Unnamed: 0"  # the name that `pandas.read_csv` gives to such a column


@dataclass(frozen=True)
class FormatHints:
    """Number and date formats that the file or the options specify.

    Attributes
    ----------
    decimal_mark : {".", ","} or None
        The decimal mark from the `decimal` option.
    is_semicolon_separated : bool
        Whether the separator is a semicolon, in which case a dot may be a thousands separator.
    datetime_formats : mapping of str to str
        The ``strptime`` format of each feature that the file declares as a date.
    numeric_features : collection of str
        The features that the file declares as numeric. Their decimal mark is a point.
    percent_columns : collection of str, or None
        The columns in which a workbook displays fractions as percentages. None for a workbook
        whose number formats cannot be read.
    """

    decimal_mark: str | None = None
    is_semicolon_separated: bool = False
    datetime_formats: Mapping[str, str] = field(default_factory=dict)
    numeric_features: Collection[str] = ()
    percent_columns: Collection[str] | None = ()


NO_HINTS = FormatHints()
