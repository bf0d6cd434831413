"""The base evaluator for classifiers with one linear or quadratic discriminant per class."""

from abc import abstractmethod
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from isel_mlflow.classifiers.incremental import discriminant_kernels as kernels
from isel_mlflow.classifiers.incremental.caching import cache_per_objective
from isel_mlflow.classifiers.incremental.discriminant_kernels import (
    BLOCK_SIZE,
    Discriminants,
    PredictionState,
    SampleBlocks,
)
from isel_mlflow.classifiers.incremental.evaluator import IncrementalEvaluator
from isel_mlflow.classifiers.incremental.probability_scoring import make_probability_targets
from isel_mlflow.classifiers.incremental.state import CURRENT, STATE_COUNT
from isel_mlflow.classifiers.incremental.utility_matrix import (
    UtilityMatrix,
    compute_utility_matrix,
    make_initial_confusion_counts,
)
from isel_mlflow.objective.objective import MAX_SECONDARY_GAIN_PER_MOVE, Objective
from isel_mlflow.problem import Problem

CACHE_LINE_BYTES = 64
# Above this size a move is memory-bound, so binary features are stored as booleans.
CPU_CACHE_BYTES = 4_000_000
BINARY_RANKING_COST_US = 40
PROBABILITY_COST_PER_CLASS_US = 90
# The samples are sorted again once moves have scanned this multiple of the validation set.
SCANS_PER_REFRESH = 60
MARGIN_KEY_SHIFT = 16  # the upper half of a float32 is a key for NumPy's radix sort
# A move is assumed to raise the secondary score by at most this multiple of its mean change.
SECONDARY_GAIN_MULTIPLIER = 2.5
SECONDARY_CHANGE_SMOOTHING = 0.02


class _ValidationLayout(NamedTuple):
    """The validation set in blocks."""

    centre: np.ndarray  # subtracted from every sample
    decision_blocks: SampleBlocks
    utilities: UtilityMatrix  # in the order of `decision_blocks`
    probability_blocks: SampleBlocks


class DiscriminantEvaluator(IncrementalEvaluator):
    """Caches every class's logit for every sample, and recomputes the classes that a move changes.

    A move rarely changes a prediction far from the decision boundary. `refresh` therefore sorts the
    samples by margin, and subsequent moves scan them only as far as predictions change.

    Parameters
    ----------
    problem, objective, pool_indices
        See `MoveEvaluator`.
    dtype : type
        The floating-point type of the samples and logits.
    is_quadratic : bool
        See `Discriminants`.
    is_centred : bool
        Whether to subtract the validation set's mean from the samples.

    Attributes
    ----------
    centre : ndarray
        The offset that a subclass must also subtract from the training rows.
    discriminants : Discriminants
        Set by `_fit_proposed_model`.
    """

    def __init__(
        self,
        problem: Problem,
        objective: Objective,
        pool_indices: np.ndarray,
        *,
        dtype: type,
        is_quadratic: bool,
        is_centred: bool = True,
    ) -> None:
        super().__init__(problem, objective, pool_indices)
        n_classes = problem.n_classes
        self._layout = _build_layout(objective, dtype, is_centred)
        self.centre, shared_blocks, self.utilities, self.probability_blocks = self._layout
        self.decision_blocks = shared_blocks._replace(
            values=_copy_aligned(shared_blocks.values),
            binary_flags=_copy_aligned(shared_blocks.binary_flags),
        )
        block_count = len(shared_blocks.values)
        self._sample_order = np.arange(block_count * BLOCK_SIZE)
        self._is_sorted_by_margin = False
        self._blocks_until_refresh = 0
        self._secondary_score = 0.0
        self._mean_secondary_change = self._max_secondary_gain
        self.discriminants = Discriminants(
            intercept=np.zeros(n_classes, dtype),
            coef=np.zeros((n_classes, len(self.centre)), dtype),
            mean=np.zeros((n_classes, len(self.centre)), dtype),
            changed_classes=np.ones(n_classes, bool),
            is_quadratic=is_quadratic,
        )
        prediction_shape = (STATE_COUNT, block_count, BLOCK_SIZE)
        self.prediction_state = PredictionState(
            logits=_allocate_logits(self.decision_blocks, n_classes),
            is_cached=np.zeros((block_count, n_classes), bool),
            current_discriminants=deepcopy(self.discriminants),
            scanned_block_count=np.zeros(1, np.int64),
            predictions=_copy_aligned(np.zeros(prediction_shape, np.int32)),
            confusion_counts=make_initial_confusion_counts(self.utilities),
            metric_scale=objective.decision_metric.scale,
        )
        self.probability_logits = _allocate_logits(self.probability_blocks, n_classes)
        if self._uses_probabilities:
            padding = -len(objective.probability_samples.indices) % BLOCK_SIZE
            self.probability_targets = make_probability_targets(objective, padding)

    def reset(self, selected_mask: np.ndarray) -> float:
        if self._is_sorted_by_margin:
            self._reorder_samples(np.argsort(self._sample_order))
            self._is_sorted_by_margin = False
        self.needs_refresh = True
        return super().reset(selected_mask)

    def refresh(self) -> float:
        self._is_sorted_by_margin = False
        value = super().refresh()
        margins = kernels.compute_decision_margins(self.prediction_state.logits[CURRENT])
        sort_keys = (margins.ravel().view(np.uint32) >> MARGIN_KEY_SHIFT).astype(np.uint16)
        self._reorder_samples(np.argsort(sort_keys, kind="stable"))
        self._is_sorted_by_margin = True
        self._blocks_until_refresh = SCANS_PER_REFRESH * len(margins)
        self.needs_refresh = False
        return value

    @abstractmethod
    def _fit_proposed_model(self, flipped_indices: np.ndarray) -> None:
        """Update `discriminants` for the classes that the move changes."""

    def _score_decisions(self, flipped_indices: np.ndarray, min_score: float) -> float:
        self._fit_proposed_model(flipped_indices)
        score = kernels.score_decisions(
            self.decision_blocks,
            self.discriminants,
            self.utilities,
            self.prediction_state,
            min_score,
            self._is_sorted_by_margin,
        )
        self._blocks_until_refresh -= self.prediction_state.scanned_block_count.item()
        return score

    def _score_probabilities(self) -> float:
        return kernels.score_logits(
            self.probability_blocks,
            self.discriminants,
            self.probability_targets,
            self.probability_logits,
            self._is_probability_metric,
        )

    def _commit_state(self) -> None:
        kernels.commit_predictions(
            self.prediction_state, self.probability_logits, self.discriminants
        )
        if self._is_sorted_by_margin:
            self.needs_refresh = self._blocks_until_refresh < 0
            self._update_max_secondary_gain()
        self._secondary_score = self._proposed_secondary_score

    def _update_max_secondary_gain(self) -> None:
        """Track the secondary score's change per move; a tight bound spares most moves its cost."""
        change = abs(self._proposed_secondary_score - self._secondary_score)
        deviation = change - self._mean_secondary_change
        self._mean_secondary_change += SECONDARY_CHANGE_SMOOTHING * deviation
        expected_gain = SECONDARY_GAIN_MULTIPLIER * self._mean_secondary_change
        self._max_secondary_gain = min(MAX_SECONDARY_GAIN_PER_MOVE, expected_gain)

    def _reorder_samples(self, permutation: np.ndarray) -> None:
        """Permute the samples of the decision score, and discard their cached logits."""
        order = self._sample_order = self._sample_order[permutation]
        _, shared_blocks, utilities, _ = self._layout
        kernels.gather_samples(shared_blocks.values, order, self.decision_blocks.values)
        kernels.gather_samples(shared_blocks.binary_flags, order, self.decision_blocks.binary_flags)
        self.utilities = utilities._replace(
            values=utilities.values.take(order, axis=1),
            sample_weight=utilities.sample_weight[order],
        )
        predictions = self.prediction_state.predictions[CURRENT].ravel()
        predictions[:] = predictions[permutation]
        self.prediction_state.is_cached[:] = False


def estimate_probability_cost_us(problem: Problem) -> float:
    """Estimate the microseconds per move that a probability metric adds."""
    metric = problem.metric
    if not metric.is_probability_metric:
        return 0.0
    if problem.n_classes == 2 and metric.name in ("roc_auc", "average_precision"):
        return BINARY_RANKING_COST_US
    return PROBABILITY_COST_PER_CLASS_US * problem.n_classes


@cache_per_objective
def _build_layout(objective: Objective, dtype: type, is_centred: bool) -> _ValidationLayout:
    """Centre, shuffle and pad the validation samples, and split them into blocks."""
    X = np.asarray(objective.validation_set.X, dtype=float)
    centre = X.mean(0) * is_centred
    X = (X - centre).astype(dtype)
    # Early termination requires the first blocks to be a random sample.
    order = np.random.default_rng(0).permutation(len(X))
    padding = -len(X) % BLOCK_SIZE
    utilities = compute_utility_matrix(objective)
    utilities = utilities._replace(
        values=np.ascontiguousarray(np.pad(utilities.values[:, order], ((0, 0), (0, padding)))),
        sample_weight=np.pad(utilities.sample_weight[order], (0, padding)),
    )
    probability_indices = order[:1]  # a placeholder, so that the kernels' argument types are fixed
    if objective.uses_probabilities:
        probability_indices = objective.probability_samples.indices
    return _ValidationLayout(
        centre, _build_blocks(X[order]), utilities, _build_blocks(X[probability_indices])
    )


def _build_blocks(X: np.ndarray) -> SampleBlocks:
    """Pad `X` to a multiple of `BLOCK_SIZE` rows, and store each block feature by feature."""
    X = np.pad(X, ((0, -len(X) % BLOCK_SIZE), (0, 0)), mode="wrap")
    min_values, max_values = X.min(0), X.max(0)
    is_max = max_values == X
    is_binary = (is_max | (min_values == X)).all(0) & (X.nbytes > CPU_CACHE_BYTES)
    return SampleBlocks(
        values=_split_into_blocks(X, ~is_binary),
        binary_flags=_split_into_blocks(is_max, is_binary),
        is_binary=is_binary,
        storage_indices=np.where(is_binary, is_binary.cumsum(), (~is_binary).cumsum()) - 1,
        value_range=np.stack([min_values, max_values]),
    )


def _split_into_blocks(X: np.ndarray, feature_mask: np.ndarray) -> np.ndarray:
    """Return the masked features of `X` with the axes (block, feature, sample)."""
    blocks = X.reshape(len(X) // BLOCK_SIZE, BLOCK_SIZE, -1).transpose(0, 2, 1)
    return _copy_aligned(blocks[:, feature_mask])


def _allocate_logits(blocks: SampleBlocks, n_classes: int) -> np.ndarray:
    """Return zeros with the axes (state, block, class, sample)."""
    shape = (STATE_COUNT, len(blocks.values), n_classes, BLOCK_SIZE)
    return _copy_aligned(np.zeros(shape, blocks.values.dtype))


def _copy_aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy aligned to a cache line, so that no vector load spans two lines."""
    buffer = np.empty(array.nbytes + CACHE_LINE_BYTES, np.uint8)
    aligned = np.ndarray(array.shape, array.dtype, buffer, -buffer.ctypes.data % CACHE_LINE_BYTES)
    aligned[:] = array
    return aligned
