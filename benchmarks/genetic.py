"""The wrapper method of the literature: a genetic algorithm over row masks, built with DEAP."""

import random
import time

import numpy as np
from deap import algorithms, base, creator, tools
from protocol import Split

POPULATION_SIZE = 40
TOURNAMENT_SIZE = 2
CROSSOVER_PROBABILITY = 0.8

if not hasattr(creator, "Mask"):
    creator.create("Score", base.Fitness, weights=(1.0,))
    creator.create("Mask", bytearray, fitness=creator.Score)


def _clone_mask(mask: bytearray) -> bytearray:
    cloned = creator.Mask(mask)
    cloned.fitness.values = mask.fitness.values  # type: ignore[attr-defined]
    return cloned


def _decode_mask(mask: bytearray, y: np.ndarray) -> np.ndarray:
    """Return the selected row indices, plus all rows of any class that `mask` omits."""
    is_selected = np.frombuffer(mask, bool)
    is_missing_class = np.bincount(y[is_selected], minlength=y.max() + 1) == 0
    return np.flatnonzero(is_selected | is_missing_class[y])


def run_genetic_search(
    split: Split,
    max_fits: float = np.inf,
    timeout: float = np.inf,
    initial_density: float = 0.15,
    flips_per_mutation: float = 8,
) -> np.ndarray:
    """Return the row indices with the best training score. `timeout` is CPU time."""
    random.seed(split.seed)
    row_count = len(split.y)
    deadline = time.process_time() + timeout

    toolbox = base.Toolbox()
    toolbox.register("clone", _clone_mask)
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutFlipBit, indpb=flips_per_mutation / row_count)
    population: list = []
    offspring = [
        creator.Mask(random.random() < initial_density for _ in range(row_count))
        for _ in range(POPULATION_SIZE)
    ]
    fit_count = 0
    while True:
        for mask in offspring:
            model = split.fit(_decode_mask(mask, split.y))
            mask.fitness.values = (split.score_predictions(split.y, model.predict(split.X)),)
        fit_count += len(offspring)
        population = tools.selBest(offspring + population, POPULATION_SIZE)
        if fit_count >= max_fits or time.process_time() > deadline:
            return _decode_mask(population[0], split.y)
        parents = tools.selTournament(population, POPULATION_SIZE, TOURNAMENT_SIZE)
        offspring = algorithms.varAnd(parents, toolbox, cxpb=CROSSOVER_PROBABILITY, mutpb=1.0)
