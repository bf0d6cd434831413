"""The progress of a search, from its stored tables of columns and duals."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class SearchProgress:
    """The stored tables, with statistics derived from them.

    Attributes
    ----------
    best_scores, master_values : Series
        By iteration: the best objective value so far, and the master problem's value.
    complexity_column : {"leaves", "size"}
        The field of `columns` that measures a model's complexity.
    pareto_front : DataFrame
        The columns that no less complex column outscores.
    """

    columns: pd.DataFrame
    duals: pd.DataFrame
    best_scores: pd.Series
    master_values: pd.Series
    complexity_column: str
    pareto_front: pd.DataFrame


def compute_search_progress(
    columns: pd.DataFrame, duals: pd.DataFrame, has_row_limit: bool
) -> SearchProgress:
    """Derive the progress from `selection/columns.csv` and `selection/duals.csv`."""
    complexity_column = "leaves" if columns["leaves"].notna().any() else "size"
    feasible = columns.iloc[1:] if has_row_limit else columns  # the first column has all rows
    scored = feasible.dropna(subset="merit")
    scored = scored.sort_values([complexity_column, "merit"], ascending=[True, False])
    return SearchProgress(
        columns=columns,
        duals=duals,
        best_scores=feasible.groupby("iteration")["score"].max().cummax().ffill(),
        master_values=duals.groupby("iteration")["dual"].sum(),
        complexity_column=complexity_column,
        pareto_front=scored[scored["merit"] >= scored["merit"].cummax()],
    )
