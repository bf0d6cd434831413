"""The style and rendering of all plots, without pyplot and its global state."""

import io
import math
import warnings
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

BASELINE_COLOUR = "#9aa3ad"
SELECTION_COLOUR = "#1f6fb2"
LOSS_COLOUR = "#c8442f"
WIDE_FIGURE_INCHES = 9
NARROW_FIGURE_INCHES = 4  # gives 12 px text at the width of a phone
DPI = 140
DEFAULT_FONT = "DejaVu Sans"  # bundled with matplotlib
# These fonts draw a placeholder glyph for every character.
PLACEHOLDER_FONT_PREFIXES = ("Last Resort", "LastResort", ".LastResort")
STYLE: Any = {
    "text.parse_math": False,  # a `$` in a feature name is literal
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "font.family": DEFAULT_FONT,
    "legend.frameon": False,
}


def create_narrow_figure(height: float = 3.0) -> tuple[Figure, Axes]:
    """Return a figure of one panel that is legible on a phone."""
    figure = Figure(figsize=(NARROW_FIGURE_INCHES, height), layout="constrained")
    return figure, figure.subplots()


def create_wide_figure(
    panel_count: int, panel_height: float, column_count: int = 1
) -> tuple[Figure, np.ndarray]:
    """Return a figure and its panels in row-major order."""
    row_count = math.ceil(panel_count / column_count)
    figure = Figure(figsize=(WIDE_FIGURE_INCHES, panel_height * row_count), layout="constrained")
    axes = figure.subplots(row_count, column_count, squeeze=False).ravel()
    for unused_axis in axes[panel_count:]:
        unused_axis.remove()
    return figure, axes[:panel_count]


def render_png[**Params](create_figure: Callable[Params, Figure]) -> Callable[Params, bytes]:
    """Decorate a function that returns a figure, so that it returns PNG content in `STYLE`."""

    @wraps(create_figure)
    def render_figure(*args: Params.args, **kwargs: Params.kwargs) -> bytes:
        buffer = io.BytesIO()
        with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
            figure = create_figure(*args, **kwargs)
            _set_fonts(figure)
            figure.savefig(buffer, format="png", dpi=DPI)
        return buffer.getvalue()

    return render_figure


def has_glyphs(text: str) -> bool:
    """Return True if the installed fonts cover every character of `text`."""
    _, missing_characters = _find_fonts(text)
    return not missing_characters


def truncate_name(name: object, max_length: int) -> str:
    """Collapse whitespace and elide the middle, since names often differ only at their ends."""
    text = " ".join(str(name).split())
    if len(text) <= max_length:
        return text
    suffix_length = max_length // 3
    return f"{text[: max_length - suffix_length - 1]}…{text[-suffix_length:]}"


def _set_fonts(figure: Figure) -> None:
    artists = figure.findobj(Text)
    families, _ = _find_fonts("".join(artist.get_text() for artist in artists))
    for artist in artists:
        artist.set_fontfamily(families)


def _find_fonts(text: str) -> tuple[list[str], set[str]]:
    """Return `DEFAULT_FONT` with the fallbacks that `text` needs, and the uncovered characters."""
    families = [DEFAULT_FONT]
    default_characters = _read_font_characters(font_manager.findfont(DEFAULT_FONT))
    missing_characters = set("".join(text.split())) - default_characters
    for font in font_manager.fontManager.ttflist:
        if not missing_characters:
            break
        if font.name.startswith(PLACEHOLDER_FONT_PREFIXES):
            continue
        if covered_characters := missing_characters & _read_font_characters(font.fname):
            families.append(font.name)
            missing_characters -= covered_characters
    return families, missing_characters


@cache
def _read_font_characters(path: str) -> set[str]:
    return set(map(chr, font_manager.get_font(path).get_charmap()))
