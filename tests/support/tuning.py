"""Datasets and test doubles for the tuning tests."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from isel_mlflow.objective.sources import distillation

# scikit-learn 1.10 replaces C by its reciprocal, alpha.
PENALTY_PARAMETER = "alpha" if "alpha" in LogisticRegression().get_params() else "C"
TRIAL_SCORING_FUNCTION = "isel_mlflow.tuning.trial._search_and_score"
STUB_OPTIMAL_BUDGET = 60


def make_collinear_dataset(row_count, seed):
    """The label depends on a small difference of two features, which the default penalty hides."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=row_count)
    difference = rng.normal(size=row_count)
    X = pd.DataFrame({"a": common, "b": common + 0.02 * difference})
    X = X.join(pd.DataFrame(rng.normal(size=(row_count, 3)), columns=["c", "d", "e"]))
    return X, (difference + 0.3 * X["c"] > 0).astype(int)


class StubTrialScorer:
    """Scores a trial from its options, without a search, and records each `column_budget`."""

    def __init__(self):
        self.budgets = []
        self.interrupt_at_call = None

    def __call__(self, context, scoring_objective):
        if len(self.budgets) == self.interrupt_at_call:
            self.interrupt_at_call = None
            raise KeyboardInterrupt
        search_config = context.config.search_config
        budget = search_config.column_budget or context.problem.n_rows
        self.budgets.append(budget)
        budget_penalty = abs(np.log(budget / STUB_OPTIMAL_BUDGET))
        formulation_penalty = 0.1 if search_config.formulation == "single" else 0
        return {"score": 1 - budget_penalty - formulation_penalty, "selected_row_count": budget}


def install_stub_scorer(monkeypatch):
    scorer = StubTrialScorer()
    monkeypatch.setattr(TRIAL_SCORING_FUNCTION, scorer)
    return scorer


def record_teacher_fits(monkeypatch):
    """Return a list to which each fitted teacher is appended."""
    teachers = []
    fit_teacher = distillation.fit_teacher

    def fit_and_record(*args, **kwargs):
        teachers.append(fit_teacher(*args, **kwargs))
        return teachers[-1]

    monkeypatch.setattr(distillation, "fit_teacher", fit_and_record)
    return teachers
