import optuna
from optuna.distributions import IntDistribution

from isel_mlflow.tuning.optuna_adapter import build_in_memory_study, load_trials, to_optuna_trial
from isel_mlflow.tuning.search_space import SearchSpace
from isel_mlflow.tuning.trial import TrialResult

SEARCH_SPACE = SearchSpace({"column_budget": IntDistribution(1, 9)}, {"column_budget": 9}, [], None)
COMPLETE_TRIAL = TrialResult(0, {"column_budget": 9}, 100.0, 2.0, 0.8, 9, 0.7, 4)
FAILED_TRIAL = TrialResult(1, {"column_budget": 3}, 102.0, 1.0, error="ValueError")


def test_user_attrs_have_the_stored_keys():
    assert to_optuna_trial(COMPLETE_TRIAL, SEARCH_SPACE).user_attrs == {
        "number": 0,
        "params": {"column_budget": 9},
        "started": 100.0,
        "seconds": 2.0,
        "score": 0.8,
        "rows_kept": 9,
        "refused_score": 0.7,
        "refused_rows": 4,
        "error": None,
    }


def test_loading_sorts_trials_and_skips_duplicates_and_user_trials():
    study = build_in_memory_study(SEARCH_SPACE, [FAILED_TRIAL, COMPLETE_TRIAL, FAILED_TRIAL])
    study.add_trial(optuna.create_trial(value=0.5))
    assert load_trials(study) == [COMPLETE_TRIAL, FAILED_TRIAL]
