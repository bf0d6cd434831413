"""One checkpoint file per column generation iteration, from which an interrupted run resumes."""

import json

import numpy as np

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.serialization import RecordSerializer
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.history import Iteration
from isel_mlflow.column_generation.master import MasterSolution
from isel_mlflow.version import VERSION

METADATA_KEY = "about"
COLUMN_ROWS_KEY = "arr_{index}"
COLUMN_SERIALIZER = RecordSerializer(
    {
        "origin": "origin",
        "iteration": "iteration",
        "accuracy": "accuracy",
        "unpenalized_score": "merit",
        "objective_value": "score",
        "information_score": "information",
        "leaf_count": "leaves",
        "reduced_cost": "reduced_cost",
        "accepted": "accepted",
        "error": "error",
        "elapsed_seconds": "seconds",
    }
)


def save_checkpoint(directory: ArtifactDirectory, iteration: Iteration) -> None:
    """Write the checkpoint of a completed iteration."""
    solution = iteration.master_solution
    metadata = {
        "version": VERSION,
        "columns": [COLUMN_SERIALIZER.serialize(column) for column in iteration.columns],
        "value": solution.objective_value,
        "convexity": solution.convexity_dual,
        "failures": iteration.fit_failures,
    }
    column_rows = {
        COLUMN_ROWS_KEY.format(index=index): column.row_indices
        for index, column in enumerate(iteration.columns)
    }
    arrays = {
        **column_rows,
        "rows": solution.row_indices,
        "prices": solution.dual_values,
        METADATA_KEY: json.dumps(metadata, default=np.generic.item),
    }
    directory.write_arrays(paths.CHECKPOINT.format(name=iteration.number), arrays)


def load_checkpoints(directory: ArtifactDirectory) -> list[Iteration]:
    """Return the consecutive iterations that this release saved.

    Another release's checkpoints are ignored, because its objective values are not comparable.
    """
    history: list[Iteration] = []
    while directory.exists(path := paths.CHECKPOINT.format(name=len(history))):
        arrays = directory.read_arrays(path)
        metadata = json.loads(str(arrays[METADATA_KEY]))
        if metadata["version"] != VERSION:
            break
        columns = [
            Column(
                arrays[COLUMN_ROWS_KEY.format(index=index)],
                **COLUMN_SERIALIZER.deserialize(content),
            )
            for index, content in enumerate(metadata["columns"])
        ]
        solution = MasterSolution(
            metadata["value"], arrays["rows"], arrays["prices"], metadata["convexity"]
        )
        history.append(Iteration(len(history), columns, solution, metadata["failures"]))
    return history
