"""The sentence that explains why each training row was kept or dropped."""

import numpy as np
import pandas as pd

NEGLIGIBLE_EFFECT = 0.001  # as a fraction of the metric's scale

FINDING_DESCRIPTIONS = {
    "mislabelled": "Its label may be wrong",
    "outlier": "It lies far from the other rows of its class",
    "overlap": "It lies among rows of other classes",
    "typical": "Nothing is wrong with it",
}


def format_row_reasons(
    rows: pd.DataFrame,
    metric_scale: float = 1.0,
    is_protected: pd.Series | bool = False,
    has_row_limit: bool = False,
) -> pd.Series:
    """Return one sentence per row, from its `finding`, `kept`, `effect` and `suggested_label`."""
    is_kept, effect = rows["kept"], rows["effect"] / metric_scale
    is_only_kept_row = is_kept.groupby(rows["label"]).transform("sum") == 1
    lowers_score, raises_score = effect < -NEGLIGIBLE_EFFECT, effect > NEGLIGIBLE_EFFECT
    dropped = "it was dropped under the max_rows limit" if has_row_limit else "it was dropped"
    default_clause = f"{dropped}, and was not needed" if has_row_limit else "it was not needed"
    # The first condition that holds applies.
    conditions = {
        "it was kept because its class is protected": is_kept & is_protected,
        "it is the only row of its class that was kept": is_kept & is_only_kept_row,
        "it was kept, and its effect was not measured": is_kept & effect.isna(),
        "the model would be worse without it": is_kept & lowers_score,
        "it was kept, though the model would be a little better without it": is_kept & raises_score,
        "it was kept, though the model hardly depends on it": is_kept,
        f"{dropped}, and its effect was not measured": effect.isna(),
        "adding it would make the model worse": lowers_score,
        f"{dropped}, though adding it would help": raises_score,
    }
    effect_clauses = pd.Series([*conditions, default_clause], dtype="str")
    clause_indices = np.select(list(conditions.values()), range(len(conditions)), len(conditions))
    effect_clause = effect_clauses.take(clause_indices).set_axis(rows.index)
    finding_clause = rows["finding"].map(FINDING_DESCRIPTIONS).astype("str")
    suggestion = ", as it looks like “" + rows["suggested_label"].astype("str") + "”"
    suggestion = suggestion.where(rows["finding"] == "mislabelled", "")
    return finding_clause + suggestion + "; " + effect_clause + "."
