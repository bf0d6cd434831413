"""Thinning of a subset until a greedy tree learner chooses the splits of a target tree."""

import time
from dataclasses import dataclass, replace

import numpy as np

from isel_mlflow.classifiers.decision_tree.evaluator import DecisionTreeEvaluator
from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.column_generation.local_search.keep_fractions import KeepFractionSearch
from isel_mlflow.column_generation.target_tree.teaching import TargetSplits, update_log_weights

MAX_STEPS = 40
STEPS_PER_MOVE = 2  # a step scores no validation samples


@dataclass(frozen=True, kw_only=True)
class SplitMatchingSearch(KeepFractionSearch):
    """Drops the rows that favour other splits than those of `target`, then searches fractions.

    Matching cannot break a tie between splits, or teach one that only separates probabilities. The
    search on the true objective therefore follows, from the better of the two subsets.
    """

    target: TargetSplits

    def optimize_subset(self, evaluator: MoveEvaluator, rng: np.random.Generator) -> np.ndarray:
        assert isinstance(evaluator, DecisionTreeEvaluator)
        matched_mask, step_count = self._match_splits(evaluator, rng)
        search = replace(
            self,
            initial_mask=max(self.initial_mask, matched_mask, key=evaluator.reset),
            move_count=self.move_count - step_count // STEPS_PER_MOVE,
        )
        return KeepFractionSearch.optimize_subset(search, evaluator, rng)

    def _match_splits(
        self, evaluator: DecisionTreeEvaluator, rng: np.random.Generator
    ) -> tuple[np.ndarray, int]:
        """Return a subset of the initial rows, and the number of steps that found it."""
        candidate_rows = np.flatnonzero(self.initial_mask)
        log_weights = np.zeros(len(self.initial_mask))
        # A row is selected while its weight exceeds its own uniform draw.
        log_draws = -rng.standard_exponential(len(log_weights))
        log_draws[self._find_required_rows(evaluator.y)] = -np.inf
        mask, step_count = self.initial_mask, 0
        max_steps = min(MAX_STEPS, STEPS_PER_MOVE * self.move_count)
        while step_count < max_steps and time.time() < self.deadline:
            step_count += 1
            if not update_log_weights(
                evaluator.splitter, self.target, candidate_rows, mask, log_weights
            ):
                break
            mask = self.initial_mask & (log_draws < log_weights)
        return mask, step_count
