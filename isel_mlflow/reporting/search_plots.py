"""The report's plots of the rows and of the search. They contain none of the user's text."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from isel_mlflow.inspection.search_progress import SearchProgress
from isel_mlflow.reporting.plotting import (
    BASELINE_COLOUR,
    LOSS_COLOUR,
    SELECTION_COLOUR,
    create_narrow_figure,
    render_png,
)

MAX_PLOTTED_ROWS = 3000
ROW_MAP_HEIGHT = 3.4
CLASS_COLORMAP = colormaps["tab10"]
DEFAULT_CLASS_COLOUR = "#d5d9de"
MARKER_AREA = 14
COMPLEXITY_LABELS = {"leaves": "leaves", "size": "rows kept"}
LEGEND_OPTIONS: dict[str, Any] = {
    "loc": "outside lower center",
    "ncols": 3,
    "columnspacing": 1,
    "handletextpad": 0.4,
    "handlelength": 1.2,
}


def assign_class_colours(labels: pd.Series) -> dict[str, str]:
    """Return a colour for each of the most frequent classes."""
    frequent_labels = labels.value_counts().index[: CLASS_COLORMAP.N].sort_values()
    return {label: to_hex(CLASS_COLORMAP(index)) for index, label in enumerate(frequent_labels)}


@render_png
def plot_row_map(rows: pd.DataFrame, is_kept: bool, class_colours: Mapping[str, str]) -> Figure:
    """Plot the kept or the dropped rows, with axis limits that cover both."""
    figure, axis = create_narrow_figure(ROW_MAP_HEIGHT)
    sample = rows[rows["kept"] == is_kept]
    sample = sample.sample(min(len(sample), MAX_PLOTTED_ROWS), random_state=0)
    colours = sample["label"].map(class_colours).fillna(DEFAULT_CLASS_COLOUR).tolist()
    axis.update_datalim(rows[["map_x", "map_y"]].agg(["min", "max"]).to_numpy())
    axis.scatter(sample["map_x"], sample["map_y"], s=MARKER_AREA, c=colours, alpha=0.75, lw=0)
    axis.set(xlabel="first principal component", ylabel="second principal component")
    return figure


@render_png
def plot_column_scores(progress: SearchProgress) -> Figure:
    """Plot each column's objective value, the running maximum, and the baseline's value."""
    figure, axis = _create_iteration_figure("objective")
    iterations, scores = progress.columns["iteration"], progress.columns["score"]
    axis.scatter(iterations, scores, s=MARKER_AREA, color=BASELINE_COLOUR, label="columns")
    axis.plot(progress.best_scores, color=SELECTION_COLOUR, label="best so far")
    axis.axhline(scores.iloc[0], color=LOSS_COLOUR, ls="--", lw=1, label="baseline")
    figure.legend(**LEGEND_OPTIONS)
    return figure


@render_png
def plot_pareto_front(progress: SearchProgress) -> Figure:
    """Plot each column's unpenalized score against its row count or leaf count."""
    figure, axis = create_narrow_figure()
    columns, complexity = progress.columns, progress.complexity_column

    def get_coordinates(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        return table[complexity], table["merit"]

    axis.scatter(*get_coordinates(columns), s=MARKER_AREA, color=BASELINE_COLOUR)
    front = get_coordinates(progress.pareto_front)
    axis.step(*front, where="post", color=SELECTION_COLOUR, label="Pareto front")
    axis.plot(*get_coordinates(columns.iloc[:1]), "x", color=LOSS_COLOUR, label="baseline")
    axis.plot(*get_coordinates(columns[columns["chosen"]]), "ko", ms=10, mfc="none", label="chosen")
    axis.set(xlabel=COMPLEXITY_LABELS[complexity], ylabel="objective without penalty")
    axis.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    figure.legend(**LEGEND_OPTIONS)
    return figure


@render_png
def plot_master_values(progress: SearchProgress) -> Figure:
    """Plot the master problem's value at each iteration."""
    figure, axis = _create_iteration_figure("value of the master problem")
    axis.plot(progress.master_values, marker="o", ms=4, color=BASELINE_COLOUR)
    return figure


@render_png
def plot_duals(progress: SearchProgress) -> Figure:
    """Plot the positive duals of each iteration."""
    figure, axis = _create_iteration_figure("dual")
    duals = progress.duals
    axis.scatter(duals["iteration"], duals["dual"], s=MARKER_AREA, color=BASELINE_COLOUR)
    return figure


def _create_iteration_figure(y_label: str) -> tuple[Figure, Axes]:
    figure, axis = create_narrow_figure()
    axis.set(xlabel="iteration", ylabel=y_label)
    axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axis.ticklabel_format(axis="y", useOffset=False)
    return figure, axis
