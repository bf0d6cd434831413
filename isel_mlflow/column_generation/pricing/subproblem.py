"""The approximate pricing subproblem: maximise Σ (d_i - π_i) a_i within the column budget."""

import heapq
from itertools import compress

import numpy as np


def find_best_subsets(profits: np.ndarray, max_size: int, subset_count: int) -> list[np.ndarray]:
    """Return the `subset_count` most profitable index sets, best first, by Lawler's procedure."""
    order = np.argsort(-profits, kind="stable")
    optimal_size = min(max_size, int((profits > 0).sum()))
    # The best subsets differ from the optimum only in a window around its least profitable row.
    start = max(0, optimal_size - subset_count)
    stop = min(len(profits), optimal_size + subset_count)
    window_indices = order[start:stop]
    window_profits = profits[window_indices].tolist()
    capacity = max_size - start

    def solve_with_prefix(prefix: tuple[bool, ...]) -> tuple[float, int, tuple[bool, ...]]:
        """Return the heap entry of the best solution whose first decisions are `prefix`."""
        decisions = list(prefix)
        for profit in window_profits[len(prefix) :]:
            decisions.append(profit > 0 and sum(decisions) < capacity)
        return -sum(compress(window_profits, decisions)), len(prefix), tuple(decisions)

    heap = [solve_with_prefix(())]
    subsets: list[np.ndarray] = []
    while heap and len(subsets) < subset_count:
        _, prefix_length, decisions = heapq.heappop(heap)
        subsets.append(np.sort(np.append(order[:start], window_indices[list(decisions)])))
        for index in range(prefix_length, len(window_profits)):
            prefix = (*decisions[:index], not decisions[index])
            if sum(prefix) <= capacity:
                heapq.heappush(heap, solve_with_prefix(prefix))
    return subsets
