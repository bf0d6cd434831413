"""The plots of a tuning study."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from isel_mlflow.reporting.plotting import (
    BASELINE_COLOUR,
    LOSS_COLOUR,
    SELECTION_COLOUR,
    create_narrow_figure,
    render_png,
)

IMPORTANCE_PLOT_HEIGHT = 2.0
BEST_MARKER_AREA = 160


def plot_tuning_results(trials: pd.DataFrame, importances: Mapping[str, float]) -> dict[str, bytes]:
    """Return the plots of a study, as PNG by name; none if no trial has a score."""
    scored_trials = trials.dropna(subset="score")
    if scored_trials.empty:
        return {}
    return {
        "history": _plot_history(scored_trials),
        "importance": _plot_importances(importances),
        "score_against_rows": _plot_score_against_rows(scored_trials),
    }


def _plot_trial_scores(trials: pd.DataFrame, x_column: str) -> tuple[Figure, Axes]:
    figure, axis = create_narrow_figure()
    default, best = trials[trials["default"]], trials[trials["chosen"]]
    axis.scatter(trials[x_column], trials["score"], color=BASELINE_COLOUR, label="trials")
    axis.scatter(default[x_column], default["score"], color=LOSS_COLOUR, label="defaults")
    axis.scatter(
        best[x_column],
        best["score"],
        s=BEST_MARKER_AREA,
        facecolors="none",
        edgecolors=SELECTION_COLOUR,
        label="chosen",
    )
    axis.set_ylabel("validation score")
    axis.margins(y=0.1)
    return figure, axis


@render_png
def _plot_history(trials: pd.DataFrame) -> Figure:
    figure, axis = _plot_trial_scores(trials, "trial")
    axis.set_xlabel("trial")
    axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside lower center", ncols=2)
    return figure


@render_png
def _plot_score_against_rows(trials: pd.DataFrame) -> Figure:
    figure, axis = _plot_trial_scores(trials, "rows_kept")
    rejected = trials.dropna(subset="refused_score")
    if not rejected.empty:
        axis.scatter(
            rejected["refused_rows"],
            rejected["refused_score"],
            facecolors="none",
            edgecolors=BASELINE_COLOUR,
            label="rejected subsets",
        )
    figure.legend(loc="outside lower center", ncols=2)
    axis.set(xlabel="rows kept", xscale="log")
    axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axis.xaxis.set_minor_formatter(NullFormatter())
    return figure


@render_png
def _plot_importances(importances: Mapping[str, float]) -> Figure:
    figure, axis = create_narrow_figure(IMPORTANCE_PLOT_HEIGHT)
    if importances:
        axis.barh(list(importances), list(importances.values()), color=SELECTION_COLOUR)
        axis.invert_yaxis()
        axis.set_xlabel("importance for the score")
    else:
        axis.text(0.5, 0.5, "All trials score the same.", ha="center")
        axis.set_axis_off()
    return figure
