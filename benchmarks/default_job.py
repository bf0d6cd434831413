"""Compare the default `mlflow run . --env-manager local` with that of another checkout.

python benchmarks/default_job.py ../release --reps 3

The checkouts alternate. Each job has an empty store of its own, so none resumes a study.
"""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tabulate import tabulate
from timing import PROJECT_ROOT, build_mlflow_command, create_store, get_store_uri, measure_process
lazy from mlflow import MlflowClient


def measure_job(project: Path, is_store_timed: bool) -> dict[str, float]:
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        if not is_store_timed:
            create_store(directory)
        command = build_mlflow_command(project, "main", {})
        usage = measure_process(command, directory, PYTHONPATH=project, ISEL_HOME=directory)
        runs = MlflowClient(get_store_uri(directory)).search_runs(["0"])
    (job,) = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
    return usage | {"trials": len(runs) - 1, "test_score": job.data.metrics["test_shipped"]}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reference", type=Path, help="the root of the other checkout")
    parser.add_argument("--reps", type=int, default=3)
    parser.add_argument("--warm-ups", type=int, default=1, help="untimed runs that fill the caches")
    parser.add_argument("--new-store", action="store_true", help="time the store's creation too")
    arguments = parser.parse_args()

    projects = {"reference": arguments.reference.resolve(), "this checkout": PROJECT_ROOT}
    records: dict[str, list[dict[str, float]]] = {name: [] for name in projects}
    for repetition in range(-arguments.warm_ups, arguments.reps):
        for name, project in projects.items():
            record = measure_job(project, arguments.new_store)
            if repetition >= 0:
                records[name].append(record)
                print(name, record, flush=True)

    reference, current = (
        {key: median(record[key] for record in runs) for key in runs[0]}
        for runs in records.values()
    )
    rows = [(key, reference[key], current[key], current[key] / reference[key]) for key in current]
    print(f"\n{tabulate(rows, ['median', *projects, 'ratio'], 'pipe', floatfmt='.3g')}")


if __name__ == "__main__":
    main()
