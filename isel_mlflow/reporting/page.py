"""The rendering of templates, and the run's metadata that all pages show."""

import base64
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

MAX_PRINTED_ROWS = 1000
# Magnitudes in this range are formatted without an exponent or decimals.
MIN_INTEGER_MAGNITUDE = 1e3
MAX_INTEGER_MAGNITUDE = 1e12


@dataclass(frozen=True)
class RunMetadata:
    """An MLflow run, and the command that started it.

    Attributes
    ----------
    start_time : datetime
        In UTC.
    options : dict of str to str
        The options that the user passed, with secrets redacted.
    """

    id: str
    start_time: datetime
    command: str
    options: dict[str, str]
    seed: int


def render_page(template_name: str, **variables: Any) -> bytes:
    """Render a template as self-contained HTML in UTF-8, escaping every variable."""
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {
        "format_cell": _format_cell,
        "format_count": "{:,}".format,
        "format_percent": "{:.0%}".format,
        "encode_base64": lambda content: base64.b64encode(content).decode(),
    }
    environment.globals |= {
        "read_vendored_file": _read_vendored_file,
        "max_printed_rows": MAX_PRINTED_ROWS,
    }
    return environment.get_template(template_name).render(variables).encode()


def _format_cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if MIN_INTEGER_MAGNITUDE <= abs(value) < MAX_INTEGER_MAGNITUDE:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def _read_vendored_file(name: str) -> Markup:
    return Markup((files(__package__) / "vendor" / name).read_text(encoding="utf-8"))
