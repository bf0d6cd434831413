"""The plots of a study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from isel_mlflow.model_selection.study_statistics import SIGNIFICANCE_LEVEL
from isel_mlflow.reporting.plotting import (
    BASELINE_COLOUR,
    LOSS_COLOUR,
    SELECTION_COLOUR,
    create_wide_figure,
    render_png,
    truncate_name,
)

MAX_NAME_LENGTH = 16
MAX_PANELS_PER_ROW = 3


def plot_study_results(replications: pd.DataFrame, cell_summary: pd.DataFrame) -> dict[str, bytes]:
    """Return the plots of a study, as PNG by name."""
    return {
        "gains": _plot_gains(replications, cell_summary),
        "training_against_test": _plot_training_against_test(replications),
    }


@render_png
def _plot_gains(replications: pd.DataFrame, cell_summary: pd.DataFrame) -> Figure:
    cells_by_classifier = cell_summary.groupby("classifier", sort=False)
    figure, axes = create_wide_figure(len(cells_by_classifier), 3, 1)
    gains = replications.groupby(["data", "classifier"])["gain"].agg(list)
    for axis, (classifier, cells) in zip(axes, cells_by_classifier, strict=True):
        is_significant = cells["p_corrected"] < SIGNIFICANCE_LEVEL
        colours = np.select(
            [~is_significant, cells["gain"] > 0], ["white", SELECTION_COLOUR], LOSS_COLOUR
        )
        markers = np.where(is_significant, " *", "")
        labels = [
            truncate_name(name, MAX_NAME_LENGTH) + marker
            for name, marker in zip(cells["data"], markers, strict=True)
        ]
        artists = axis.boxplot(
            [gains[name, classifier] for name in cells["data"]],
            patch_artist=True,
            medianprops={"color": "black"},
        )
        for box, colour in zip(artists["boxes"], colours, strict=True):
            box.set_facecolor(colour)
        axis.set_xticks(range(1, len(labels) + 1), labels, rotation=30, ha="right")
        axis.axhline(0, color=BASELINE_COLOUR, lw=1)
        axis.set(title=classifier, ylabel="gain on test rows")
    figure.supxlabel(f"* p < {SIGNIFICANCE_LEVEL} in the corrected resampled t-test", fontsize=9)
    return figure


@render_png
def _plot_training_against_test(replications: pd.DataFrame) -> Figure:
    scores_by_classifier = replications.groupby("classifier", sort=False)
    panel_count = len(scores_by_classifier)
    figure, axes = create_wide_figure(panel_count, 3.2, min(panel_count, MAX_PANELS_PER_ROW))
    for axis, (classifier, scores) in zip(axes, scores_by_classifier, strict=True):
        for suffix, label, colour in (
            ("before", "baseline", BASELINE_COLOUR),
            ("after", "selection", SELECTION_COLOUR),
        ):
            training_scores, test_scores = scores[f"train_{suffix}"], scores[f"test_{suffix}"]
            axis.scatter(
                training_scores, test_scores, s=10, alpha=0.7, lw=0, color=colour, label=label
            )
        mean_score = scores["test_after"].mean()
        diagonal_point = (mean_score, mean_score)
        axis.axline(
            diagonal_point, slope=1, color=LOSS_COLOUR, ls="--", lw=1, label="no overfitting"
        )
        axis.set(title=classifier, xlabel="training score", ylabel="test score")
    axes[0].legend()
    return figure
