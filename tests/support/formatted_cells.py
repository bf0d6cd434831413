"""Random typed values, and the same values formatted in the ways that users write them."""

import numpy as np
import pandas as pd

SWAP_DECIMAL_MARKS = str.maketrans(",.", ".,")
NUMBER_FORMATS = {
    "salary": ["{:.0f}", "{:,.0f}", "${:,.0f}", "{:,.2f} €", "EUR {:,.0f}"],
    "height": ["{:.1f}", "{:.1f} cm", "{:.4e}"],
    "rate": ["{:.2f}", "{:.2f}%", "{:.2f} %"],
}
DATE_FORMATS = ["%Y-%m-%d", "%d-%b-%Y", "%d.%m.%Y", "%m/%d/%y", "%B %d, %Y"]
BOOLEAN_FORMATS = [("0", "1"), ("FALSE", "TRUE"), ("false", "true")]
MISSING_TOKENS = ["", " ", "NA", "?"]
NUMERIC_FEATURES = [*NUMBER_FORMATS, "wait_time", "member"]
EXPECTED_KINDS = dict.fromkeys(NUMERIC_FEATURES, "numeric") | {
    "joined": "date",
    "cover": "categorical",
    "note": "text",
    "ticket": "ignored",
}


def generate_values(seed, row_count=150):
    """Return parsed feature values, each correlated with the label, and the labels."""
    rng = np.random.default_rng(seed)
    y = rng.random(row_count) < 0.5
    note_words = ["late", "fine", "glad"]
    values = pd.DataFrame(
        {
            "salary": np.exp(rng.normal(7.5 + y, 1)).round(-1).clip(100),
            "height": rng.normal(170 + 6 * y, 8).round(1),
            "rate": rng.uniform(2, 9 + 3 * y).round(2),
            "wait_time": rng.integers(0, 50_000 + 50_000 * y).astype(float),
            "member": (rng.random(row_count) < 0.3 + 0.4 * y).astype(float),
            "joined": (
                rng.integers(18_000, 18_300 + 200 * y) + rng.choice([0, 0.25, 0.75], row_count)
            ),
            "cover": np.where(
                rng.random(row_count) < 0.2 + 0.5 * y, "None", rng.choice(["A", "B"], row_count)
            ),
            "note": [f"{rng.choice(note_words[code : code + 2])} call" for code in y.astype(int)],
        }
    )
    values.loc[rng.random(row_count) < 0.05, "height"] = np.nan
    return values, pd.Series(np.where(y, "yes", "no"), name="answer")


def _format_duration(seconds):
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def format_values(values, seed, decimal_mark, **fixed_formats):
    """Return `values` as strings, in random formats except for those in `fixed_formats`."""
    rng, cells = np.random.default_rng(seed), {}
    for name, formats in NUMBER_FORMATS.items():
        number_format = fixed_formats.get(name, rng.choice(formats))
        missing_token = rng.choice(MISSING_TOKENS)
        formatted = values[name].map(number_format.format, na_action="ignore")
        cells[name] = formatted.fillna(missing_token)
        if decimal_mark == ",":
            cells[name] = cells[name].str.translate(SWAP_DECIMAL_MARKS)
    cells["wait_time"] = values["wait_time"].astype(int).map(_format_duration)
    random_boolean_format = BOOLEAN_FORMATS[rng.integers(len(BOOLEAN_FORMATS))]
    boolean_format = fixed_formats.get("member", random_boolean_format)
    cells["member"] = np.take(boolean_format, values["member"] == 1)
    timestamps = pd.to_datetime(values["joined"], unit="D")
    datetime_format = f"{rng.choice(DATE_FORMATS)} %H:%M"
    cells["joined"] = timestamps.dt.strftime(datetime_format).str.removesuffix(" 00:00")
    cells["ticket"] = [f"T{index}" for index in range(len(values))]
    return values.assign(**cells).astype("str")


def get_feature_kinds(schema):
    """Return the `kind` of each feature, by name."""
    return {feature["name"]: feature["kind"] for feature in schema}
