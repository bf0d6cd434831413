"""Compiled scoring of one linear or quadratic discriminant function per class.

The inner loops index whole arrays over a constant range, which is faster than slicing them.
Throughout, `k` is a class code, `j` a feature index and `i` a sample index.
"""

from typing import NamedTuple

import numpy as np

from isel_mlflow.classifiers.incremental.probability_scoring import (
    ProbabilityTargets,
    compute_mean_curve_area,
    is_ranking_metric,
)
from isel_mlflow.classifiers.incremental.state import (
    CONFUSION_ROW_COUNT,
    CURRENT,
    PREDICTED_WEIGHT,
    PROPOSED,
    TRUE_POSITIVE_WEIGHT,
)
from isel_mlflow.classifiers.incremental.utility_matrix import UtilityMatrix
from isel_mlflow.metrics.formulas import compute_confusion_score, compute_probability_score
from isel_mlflow.utils.jit import kernel

BLOCK_SIZE = 256  # samples whose partial sums fit in the L1 cache
# Early termination is tested after this many blocks, and then at each doubling.
FIRST_CHECK_BLOCK_COUNT = 2
REJECTION_STANDARD_ERRORS = 0.6
SORTED_STANDARD_ERRORS = 1.1  # higher, since a scan in order of margin is not extrapolated
# A scan in order of margin covers at least this fraction of the blocks, and ends at this multiple
# of the depth of the last changed prediction.
MIN_SCAN_FRACTION = 0.25
SCAN_DEPTH_RATIO = 2.0
# Outside these log-odds, a float64 probability is exactly 0 or 1.
MIN_MARGIN = np.float32(-745)
MAX_MARGIN = np.float32(36.7)
MARGIN_SCALE = np.float32(4)
ONE = np.float32(1)
# With all fastmath flags, rounding could differ between compilations and break reproducibility.
FASTMATH_FLAGS = {"contract"}


class SampleBlocks(NamedTuple):
    """Validation samples in a layout that suits SIMD instructions."""

    values: np.ndarray  # (block, non-binary feature, sample)
    binary_flags: np.ndarray  # (block, binary feature, sample): True for the higher value
    is_binary: np.ndarray  # (feature,)
    storage_indices: np.ndarray  # (feature,): the index into `values` or `binary_flags`
    value_range: np.ndarray  # (minimum or maximum, feature)


class Discriminants(NamedTuple):
    """A class's logit is intercept + coef·x, or intercept + coef·(x - mean)² if `is_quadratic`."""

    intercept: np.ndarray  # (class,)
    coef: np.ndarray  # (class, feature)
    mean: np.ndarray  # (class, feature)
    changed_classes: np.ndarray  # (class,): True if the move changes the class's discriminant
    is_quadratic: bool


class PredictionState(NamedTuple):
    """The predictions of the current and the proposed model."""

    logits: np.ndarray  # (state, block, class, sample)
    is_cached: np.ndarray  # (block, class): whether the current logits are up to date
    current_discriminants: Discriminants
    scanned_block_count: np.ndarray  # (1,): the leading blocks that have proposed predictions
    predictions: np.ndarray  # (state, block, sample)
    confusion_counts: np.ndarray  # (state, confusion row, class)
    metric_scale: float


@kernel(inline="always")
def _add_term(logit: float, x: float, coef: float, mean: float, is_quadratic: bool) -> float:
    """Return `logit` plus the term of one feature."""
    if is_quadratic:
        return logit + coef * (x - mean) * (x - mean)
    return logit + coef * x


@kernel(inline="always")
def _compute_logits(
    blocks: SampleBlocks,
    discriminants: Discriminants,
    logits: np.ndarray,
    state: int,
    block: int,
    k: int,
) -> None:
    """Write the logits of class `k` for one block and state."""
    values, binary_flags = blocks.values, blocks.binary_flags
    is_quadratic, intercept = discriminants.is_quadratic, discriminants.intercept[k]
    for i in range(BLOCK_SIZE):
        logits[state, block, k, i] = intercept
    for j in range(len(blocks.storage_indices)):
        coef, mean = discriminants.coef[k, j], discriminants.mean[k, j]
        storage_index = blocks.storage_indices[j]
        if coef == 0 and not is_quadratic:  # in a binary problem, class 0 has no coefficients
            continue
        if blocks.is_binary[j]:
            low, high = blocks.value_range[0, j], blocks.value_range[1, j]
            for i in range(BLOCK_SIZE):
                x = high if binary_flags[block, storage_index, i] else low
                logit = logits[state, block, k, i]
                logits[state, block, k, i] = _add_term(logit, x, coef, mean, is_quadratic)
        else:
            for i in range(BLOCK_SIZE):
                x = values[block, storage_index, i]
                logit = logits[state, block, k, i]
                logits[state, block, k, i] = _add_term(logit, x, coef, mean, is_quadratic)


@kernel(fastmath=FASTMATH_FLAGS)
def score_decisions(
    blocks: SampleBlocks,
    discriminants: Discriminants,
    utilities: UtilityMatrix,
    prediction_state: PredictionState,
    min_score: float,
    is_sorted_by_margin: bool,
) -> float:
    """Score the proposed predictions, or return -inf once a partial score is below `min_score`.

    If `is_sorted_by_margin`, the scan ends where predictions stop changing, and those of the
    remaining blocks count as unchanged. Otherwise the samples must be in random order.
    """
    logits, predictions = prediction_state.logits, prediction_state.predictions
    counts, is_cached = prediction_state.confusion_counts, prediction_state.is_cached
    current_discriminants = prediction_state.current_discriminants
    block_count, n_classes = len(blocks.values), len(discriminants.intercept)
    max_logits = np.empty(BLOCK_SIZE, blocks.values.dtype)
    count_deltas = np.zeros((CONFUSION_ROW_COUNT, n_classes))
    changed_count, next_check = 0, FIRST_CHECK_BLOCK_COUNT
    scan_depth, rejection_errors = float(block_count), REJECTION_STANDARD_ERRORS
    if is_sorted_by_margin:
        scan_depth, rejection_errors = MIN_SCAN_FRACTION * block_count, SORTED_STANDARD_ERRORS
    for block in range(block_count):
        scored_blocks = block + 1
        prediction_state.scanned_block_count[0] = scored_blocks
        for i in range(BLOCK_SIZE):
            max_logits[i], predictions[PROPOSED, block, i] = -np.inf, 0
        for k in range(n_classes):
            state = CURRENT
            if discriminants.changed_classes[k]:
                state = PROPOSED
                _compute_logits(blocks, discriminants, logits, PROPOSED, block, k)
            elif not is_cached[block, k]:
                is_cached[block, k] = True
                _compute_logits(blocks, current_discriminants, logits, CURRENT, block, k)
            class_code = np.int32(k)
            # The argmax uses `max`, since a conditional assignment compiles to a slow masked store.
            for i in range(BLOCK_SIZE):
                logit, max_logit = logits[state, block, k, i], max_logits[i]
                candidate = class_code if logit > max_logit else np.int32(0)
                predictions[PROPOSED, block, i] = max(predictions[PROPOSED, block, i], candidate)
                max_logits[i] = max(max_logit, logit)
        for i in range(BLOCK_SIZE):
            old_class, new_class = predictions[CURRENT, block, i], predictions[PROPOSED, block, i]
            if new_class != old_class:
                sample = block * BLOCK_SIZE + i
                changed_count += 1
                scan_depth = max(scan_depth, SCAN_DEPTH_RATIO * scored_blocks)
                count_deltas[TRUE_POSITIVE_WEIGHT, old_class] -= utilities.values[old_class, sample]
                count_deltas[TRUE_POSITIVE_WEIGHT, new_class] += utilities.values[new_class, sample]
                count_deltas[PREDICTED_WEIGHT, old_class] -= utilities.sample_weight[sample]
                count_deltas[PREDICTED_WEIGHT, new_class] += utilities.sample_weight[sample]
        is_complete = scored_blocks >= min(scan_depth, block_count)
        if scored_blocks < next_check and not is_complete:
            continue
        next_check *= 2
        extrapolation = 1.0 if is_sorted_by_margin else block_count / scored_blocks
        for row in range(CONFUSION_ROW_COUNT):
            for k in range(n_classes):
                delta = extrapolation * count_deltas[row, k]
                counts[PROPOSED, row, k] = counts[CURRENT, row, k] + delta
        score = compute_confusion_score(
            utilities.metric_kind,
            counts[PROPOSED, TRUE_POSITIVE_WEIGHT],
            counts[PROPOSED, PREDICTED_WEIGHT],
            utilities.class_proportions,
        )
        if is_complete:
            break
        count_error = prediction_state.metric_scale * np.sqrt(changed_count + 1.0)
        standard_error = extrapolation * count_error / (block_count * BLOCK_SIZE)
        if score + rejection_errors * standard_error < min_score:
            return -np.inf
    return score


@kernel()
def compute_decision_margins(logits: np.ndarray) -> np.ndarray:
    """Return each sample's largest logit minus its second largest, from (block, class, sample)."""
    block_count, n_classes, _ = logits.shape
    margins = np.empty((block_count, BLOCK_SIZE), np.float32)
    largest, second_largest = np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE)
    for block in range(block_count):
        for i in range(BLOCK_SIZE):
            largest[i] = second_largest[i] = -np.inf
        for k in range(n_classes):
            for i in range(BLOCK_SIZE):
                second_largest[i] = max(second_largest[i], min(largest[i], logits[block, k, i]))
                largest[i] = max(largest[i], logits[block, k, i])
        for i in range(BLOCK_SIZE):
            margins[block, i] = largest[i] - second_largest[i]
    return margins


@kernel()
def gather_samples(source: np.ndarray, sample_indices: np.ndarray, out: np.ndarray) -> None:
    """Write the given samples of `source` to `out`. Both have the axes (block, feature, sample)."""
    block_size = np.uint64(BLOCK_SIZE)  # unsigned, so that the division is a shift
    for j in range(source.shape[1]):
        for block in range(len(out)):
            for i in range(BLOCK_SIZE):
                sample = np.uint64(sample_indices[block * BLOCK_SIZE + i])
                out[block, j, i] = source[sample // block_size, j, sample % block_size]


@kernel(error_model="numpy")
def _convert_to_margins(logits: np.ndarray, ranked_classes: np.ndarray, is_exact: bool) -> None:
    """Convert logits (class, sample) in place to one-vs-rest log-odds; see `score_logits`."""
    n_classes, sample_count = logits.shape
    largest = np.full(sample_count, -np.inf, np.float32)
    second_largest = np.full(sample_count, -np.inf, np.float32)
    for k in range(n_classes):
        for i in range(sample_count):
            second_largest[i] = max(second_largest[i], min(largest[i], logits[k, i]))
            largest[i] = max(largest[i], logits[k, i])
    if not is_exact or n_classes == 2:
        for k in ranked_classes:
            for i in range(sample_count):
                logit = logits[k, i]
                logits[k, i] = logit - (second_largest[i] if logit == largest[i] else largest[i])
        return
    for i in range(sample_count):
        # The sum of exponentials without the largest logit, relative to the second largest.
        remainder = np.float32(largest[i] == second_largest[i])
        for k in range(n_classes):
            if logits[k, i] < largest[i]:
                remainder += np.exp(logits[k, i] - second_largest[i])
        normaliser = ONE + remainder * np.exp(second_largest[i] - largest[i])
        for k in range(n_classes):
            shifted_logit = logits[k, i] - largest[i]
            if shifted_logit < 0:
                logits[k, i] = shifted_logit - np.log(max(normaliser - np.exp(shifted_logit), ONE))
            else:
                logits[k, i] = largest[i] - second_largest[i] - np.log(remainder)


@kernel(error_model="numpy")
def _apply_softmax(logits: np.ndarray) -> None:
    """Convert logits (class, sample) in place to probabilities."""
    for i in range(logits.shape[1]):
        max_logit, normaliser = logits[0, i], np.float32(0)
        for k in range(len(logits)):
            max_logit = max(max_logit, logits[k, i])
        for k in range(len(logits)):
            logits[k, i] = np.exp(logits[k, i] - max_logit)
            normaliser += logits[k, i]
        for k in range(len(logits)):
            logits[k, i] /= normaliser


@kernel(fastmath=FASTMATH_FLAGS, error_model="numpy")
def score_logits(
    blocks: SampleBlocks,
    discriminants: Discriminants,
    targets: ProbabilityTargets,
    logits: np.ndarray,
    is_exact: bool,
) -> float:
    """Score the proposed model's probabilities.

    Parameters
    ----------
    blocks, discriminants, targets
        The probability samples, the proposed model and the samples' soft labels.
    logits : ndarray
        The cached logits of `blocks`, with the axes of `PredictionState.logits`.
    is_exact : bool
        If False, a ranking metric uses the margin over the largest other logit in place of the
        log-odds, which avoids exponentials.
    """
    block_count, n_classes = len(blocks.values), len(discriminants.intercept)
    scores = np.empty((n_classes, block_count * BLOCK_SIZE), np.float32)
    for block in range(block_count):
        for k in range(n_classes):
            state = CURRENT
            if discriminants.changed_classes[k]:
                state = PROPOSED
                _compute_logits(blocks, discriminants, logits, PROPOSED, block, k)
            block_scores = scores[k, block * BLOCK_SIZE : (block + 1) * BLOCK_SIZE]
            for i in range(BLOCK_SIZE):
                block_scores[i] = logits[state, block, k, i]
    if not is_ranking_metric(targets):
        _apply_softmax(scores)
        return compute_probability_score(
            targets.metric_kind, scores, targets.weighted_labels, targets.sample_weight
        )
    _convert_to_margins(scores, targets.ranked_classes, is_exact)
    for k in targets.ranked_classes:
        class_scores = scores[k]
        for i in range(len(class_scores)):
            # A monotonic map to positive values that is cheaper than the exponential.
            margin = MARGIN_SCALE * min(max(class_scores[i], MIN_MARGIN), MAX_MARGIN)
            class_scores[i] = max(ONE, ONE + margin) / max(ONE, ONE - margin)
    return compute_mean_curve_area(targets, scores)


@kernel()
def _commit_logits(logits: np.ndarray, changed_classes: np.ndarray, block_count: int) -> None:
    """Copy the changed classes' proposed logits in the leading blocks to the current state."""
    for block in range(block_count):
        for k in range(len(changed_classes)):
            if changed_classes[k]:
                current, proposed = logits[CURRENT, block, k], logits[PROPOSED, block, k]
                for i in range(BLOCK_SIZE):
                    current[i] = proposed[i]


@kernel()
def commit_predictions(
    prediction_state: PredictionState, probability_logits: np.ndarray, discriminants: Discriminants
) -> None:
    """Copy the proposed model, logits, predictions and confusion counts to the current state."""
    predictions, counts = prediction_state.predictions, prediction_state.confusion_counts
    changed_classes, current = discriminants.changed_classes, prediction_state.current_discriminants
    scanned_block_count = prediction_state.scanned_block_count[0]
    _commit_logits(prediction_state.logits, changed_classes, scanned_block_count)
    _commit_logits(probability_logits, changed_classes, probability_logits.shape[1])
    for block in range(scanned_block_count):
        for i in range(BLOCK_SIZE):
            predictions[CURRENT, block, i] = predictions[PROPOSED, block, i]
    for k in range(len(changed_classes)):
        for row in range(CONFUSION_ROW_COUNT):
            counts[CURRENT, row, k] = counts[PROPOSED, row, k]
        if not changed_classes[k]:
            continue
        for block in range(predictions.shape[1]):
            prediction_state.is_cached[block, k] = block < scanned_block_count
        current.intercept[k] = discriminants.intercept[k]
        for j in range(current.coef.shape[1]):
            current.coef[k, j] = discriminants.coef[k, j]
            current.mean[k, j] = discriminants.mean[k, j]
