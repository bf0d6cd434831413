"""Three monthly retrainings of a churn model, then batch scoring and a rollback.

Missing a customer who leaves costs five times as much as a needless offer. Each month's snapshot
keeps half of last month's customers. In March a competitor's discount changes why people leave. The
files are written to the current directory.
"""

import shlex
import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from isel_mlflow.cli.main import main

CUSTOMER_COUNT = 2400
COSTS = "[[0,1],[5,0]]"  # rows are true classes and columns are predictions, in the order no, yes


def make_snapshot(month: int, has_competitor_discount: bool) -> pd.DataFrame:
    rng = np.random.default_rng(month)
    first_id = month * CUSTOMER_COUNT // 2
    table = pd.DataFrame(
        {
            "customer": [f"C{number:05}" for number in range(first_id, first_id + CUSTOMER_COUNT)],
            "tenure": rng.gamma(2, 12, CUSTOMER_COUNT).round(1),
            "monthly_fee": rng.lognormal(4, 0.4, CUSTOMER_COUNT).round(2),
            "complaints": rng.poisson(0.7, CUSTOMER_COUNT),
            "contract": rng.choice(["monthly", "yearly"], CUSTOMER_COUNT),
        }
    )
    log_odds = -1.5 - 0.06 * table["tenure"] + 1.2 * (table["contract"] == "monthly")
    if has_competitor_discount:
        log_odds += 4 * (np.log(table["monthly_fee"]) - 4)
    else:
        log_odds += 1.2 * table["complaints"] - 0.5
    return table.assign(churn=np.where(rng.random(CUSTOMER_COUNT) < expit(log_odds), "yes", "no"))


def run_isel(command: str) -> None:
    print(f"\n$ isel {command}")
    if status := main(shlex.split(command)):
        sys.exit(status)


for month, name in enumerate(["january", "february", "march"]):
    make_snapshot(month, has_competitor_discount=name == "march").to_csv(f"{name}.csv", index=False)
    run_isel(
        f"main --data {name}.csv --target churn --id customer --metric {COSTS} "
        "--model-name churn --refit true --trials 0 --effort 0.25"
    )

make_snapshot(3, has_competitor_discount=True).drop(columns="churn").to_csv(
    "april.csv", index=False
)
run_isel("predict --model-name churn --data april.csv --output scores.csv")
run_isel("rollback --model-name churn")
run_isel("predict --model-name churn --data april.csv --output scores_after_rollback.csv")
