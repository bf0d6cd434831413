"""The plots in a run's `shap/` directory. The report renders the same tables as HTML."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from isel_mlflow.reporting.plotting import (
    BASELINE_COLOUR,
    SELECTION_COLOUR,
    create_wide_figure,
    has_glyphs,
    render_png,
    truncate_name,
)

MAX_LISTED_RANK = 10
MAX_DETAILED_RANK = 4
MAX_VALUES_PER_FEATURE = 8
MAX_NAME_LENGTH = 90
MAX_LINE_LENGTH = 32
BAR_HEIGHT = 0.4
INCHES_PER_LABEL = 0.36
MARGIN_INCHES = 1.2
FIRST_CSV_DATA_LINE = 2


def select_top_features(importance: pd.DataFrame, max_rank: int = MAX_LISTED_RANK) -> pd.DataFrame:
    """Return the features that rank within `max_rank` in either model, indexed by position."""
    importance = importance.reset_index(drop=True)
    importances = importance[["importance_before", "importance_after"]]
    ranks = importances.rank(ascending=False, method="first")
    return importance[ranks.min(axis=1) <= max_rank]


def get_most_frequent_values(by_value: pd.DataFrame, feature: str) -> pd.DataFrame:
    """Return the values of `feature` that have the most test rows, in their original order."""
    values = by_value[by_value["feature"] == feature]
    return values.nlargest(MAX_VALUES_PER_FEATURE, "rows").sort_index()


@render_png
def plot_shap_importance(importance: pd.DataFrame) -> Figure:
    """Plot the importance of the top features in both models."""
    top_features = select_top_features(importance)
    figure, axis = _plot_paired_bars(
        _format_feature_labels(top_features),
        top_features["importance_before"],
        top_features["importance_after"],
    )
    axis.set_xlabel("mean |SHAP value|, in probability")
    return figure


@render_png
def plot_shap_by_value(importance: pd.DataFrame, by_value: pd.DataFrame) -> Figure:
    """Plot the mean SHAP value of each value of the top features, in both models."""
    top_features = select_top_features(importance, MAX_DETAILED_RANK)
    feature_labels = _format_feature_labels(top_features)
    labels: list[str] = []
    headings_by_position, effects = {}, []
    for name, feature_label in zip(top_features["feature"], feature_labels, strict=True):
        values = get_most_frequent_values(by_value, name)
        class_label = _format_label(values["towards"].iloc[0], "the class in by_value.csv")
        heading = f"{feature_label}, towards {class_label}"
        headings_by_position[len(labels)] = " ".join(heading.split())
        labels.append("")
        for row in values.itertuples():
            fallback = f"line {row.Index + FIRST_CSV_DATA_LINE} of by_value.csv"
            labels.append(f"{_format_label(row.value, fallback)} ({row.rows})")
        effects += [(np.nan, np.nan), *zip(values["before"], values["after"], strict=True)]

    figure, axis = _plot_paired_bars(labels, *np.transpose(effects))
    axis.axvline(0, color=BASELINE_COLOUR, lw=1, zorder=0)
    axis.tick_params(axis="y", length=0)
    for position, heading in headings_by_position.items():
        axis.text(
            0.01,
            position,
            heading,
            transform=axis.get_yaxis_transform(),
            va="center",
            weight="bold",
            backgroundcolor="white",
        )
    axis.set(xlabel="mean SHAP value, in probability", ylabel="value (test rows)")
    return figure


def _format_label(name: object, fallback: str) -> str:
    """Return `name` wrapped, or `fallback` if no installed font has its characters."""
    text = truncate_name(name, MAX_NAME_LENGTH)
    return textwrap.fill(text, MAX_LINE_LENGTH) if has_glyphs(text) else fallback


def _format_feature_labels(top_features: pd.DataFrame) -> list[str]:
    return [
        _format_label(name, f"feature {index + 1} of importance.csv")
        for index, name in top_features["feature"].items()
    ]


def _plot_paired_bars(
    labels: list[str], baseline: pd.Series, selection: pd.Series
) -> tuple[Figure, Axes]:
    figure, (axis,) = create_wide_figure(1, MARGIN_INCHES + INCHES_PER_LABEL * len(labels))
    positions, offset = np.arange(len(labels)), BAR_HEIGHT / 2
    axis.barh(positions - offset, baseline, BAR_HEIGHT, color=BASELINE_COLOUR, label="baseline")
    axis.barh(positions + offset, selection, BAR_HEIGHT, color=SELECTION_COLOUR, label="selection")
    axis.set_yticks(positions, labels)
    axis.set_ylim(len(labels) - 0.5, -0.5)
    figure.legend(loc="outside upper right", ncols=2)
    return figure, axis
