import numpy as np
import pytest

from isel_mlflow.artifacts import checkpoints
from isel_mlflow.artifacts.checkpoints import load_checkpoints, save_checkpoint
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.history import Iteration
from isel_mlflow.column_generation.master import MasterSolution


@pytest.fixture
def directory(tmp_path):
    return ArtifactDirectory(tmp_path)


def save_objective_value(directory, number, value):
    column = Column(np.array([1, 4]), "priced", objective_value=value)
    save_checkpoint(directory, Iteration(number, [column], MasterSolution(value), []))


def load_objective_values(directory):
    return [iteration.columns[0].objective_value for iteration in load_checkpoints(directory)]


def test_round_trip_preserves_every_field(directory):
    column = Column(np.array([1, 4]), "priced", 3, 0.1, 0.2, 0.3, 0.4, 5, 0.6, True, "error", 0.7)
    solution = MasterSolution(0.8, np.array([4]), np.array([0.25]), 0.9)
    save_checkpoint(directory, Iteration(0, [column], solution, ["failure"]))
    (loaded,) = load_checkpoints(directory)
    np.testing.assert_equal(vars(loaded.columns[0]), vars(column))
    np.testing.assert_equal(vars(loaded.master_solution), vars(solution))
    assert loaded.fit_failures == ["failure"]


def test_only_checkpoints_of_the_same_release_are_loaded(directory, monkeypatch):
    save_objective_value(directory, 0, 0.25)
    save_objective_value(directory, 1, 0.5)
    assert load_objective_values(directory) == [0.25, 0.5]
    monkeypatch.setattr(checkpoints, "VERSION", "next")
    assert load_objective_values(directory) == []
    save_objective_value(directory, 0, 0.75)
    assert load_objective_values(directory) == [0.75]
