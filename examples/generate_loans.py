"""Write the tables of docs/tutorials/bad_labels.md to the current directory.

Two of six branches record most loan defaults as repaid.
"""

import numpy as np
import pandas as pd

BRANCHES = ["airport", "centre", "harbour", "market", "station", "university"]
FAULTY_BRANCHES = ["harbour", "station"]
FAULT_RATE = 0.85
LOAN_COUNT = 1500
VALIDATION_ROW_COUNT = 150
TEST_ROW_COUNT = 1000


def generate_loans(row_count: int, id_prefix: str, rng: np.random.Generator) -> pd.DataFrame:
    """Return loans with their true `outcome`."""
    loans = pd.DataFrame(
        {
            "id": [f"{id_prefix}{number:04}" for number in range(row_count)],
            "branch": rng.choice(BRANCHES, row_count),
            "income": rng.lognormal(10.5, 0.4, row_count).round(-1),
            "debt_ratio": rng.beta(2, 4, row_count).round(3),
            "late_payments": rng.poisson(1, row_count),
        }
    )
    risk = 6 * loans["debt_ratio"] + 0.7 * loans["late_payments"] - 2 * np.log(loans["income"])
    is_default = risk + rng.normal(0, 0.4, row_count) > -18
    return loans.assign(outcome=np.where(is_default, "default", "repaid"))


rng = np.random.default_rng(0)
loans = generate_loans(LOAN_COUNT, "L", rng)
true_outcomes = loans["outcome"].copy()
loans[["id", "outcome"]].to_csv("true_outcomes.csv", index=False)
is_miscoded = loans["branch"].isin(FAULTY_BRANCHES) & (rng.random(LOAN_COUNT) < FAULT_RATE)
loans.loc[is_miscoded, "outcome"] = "repaid"
loans.to_csv("loans.csv", index=False)
generate_loans(VALIDATION_ROW_COUNT, "V", rng).to_csv("checked.csv", index=False)
generate_loans(TEST_ROW_COUNT, "T", rng).to_csv("test.csv", index=False)
print(f"Wrong labels in loans.csv: {(loans['outcome'] != true_outcomes).mean():.1%}")
