"""The choice of pricer."""

from isel_mlflow.column_generation.budget import SearchBudget
from isel_mlflow.column_generation.candidate_pool import CandidatePool
from isel_mlflow.column_generation.deadline import Deadline
from isel_mlflow.column_generation.local_search.runner import LocalSearchRunner
from isel_mlflow.column_generation.pricing.base import Pricer
from isel_mlflow.column_generation.pricing.disagreement import DisagreementPricer
from isel_mlflow.column_generation.pricing.k_best import KBestPricer
from isel_mlflow.column_generation.pricing.local_search import LocalSearchPricer
from isel_mlflow.column_generation.pricing.target_tree import TargetTreePricer
from isel_mlflow.config import SearchConfig


def create_pricer(
    pool: CandidatePool,
    budget: SearchBudget,
    search_config: SearchConfig,
    runner: LocalSearchRunner,
    deadline: Deadline,
) -> Pricer:
    """Return the pricer for the `approximation` and `refine` options."""
    if budget.approximation == "disagreement":
        return DisagreementPricer(pool, budget, search_config, runner, deadline)
    if budget.approximation == "target_tree":
        return TargetTreePricer(pool, budget, search_config, runner, deadline)
    if search_config.refine:
        return LocalSearchPricer(pool, budget, search_config, runner, deadline)
    return KBestPricer(pool, budget, search_config)
