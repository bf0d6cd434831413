"""Measure time and peak memory on generated tables, for each task and interface.

python benchmarks/scale.py small,tall,wide,classes,sparse
python benchmarks/scale.py small,million --tasks plain,audit --interfaces python,isel,mlflow

Each case is a new process, and its time includes the imports. `fit_s` is the Python call alone.
"""

import argparse
import csv
import json
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from tabulate import tabulate
from timing import PROJECT_ROOT, build_mlflow_command, create_store, measure_process

# A child process inherits its parent's peak memory, so only children use these.
lazy import numpy as np
lazy import pandas as pd
lazy from scipy import sparse
lazy from sklearn.datasets import make_classification

lazy from isel_mlflow import SelectedClassifier, audit_labels

SHAPES = {  # row count, feature count, class count
    "small": (1000, 20, 2),
    "medium": (10_000, 20, 2),
    "tall": (100_000, 20, 2),
    "million": (1_000_000, 20, 2),
    "broad": (1000, 200, 2),
    "wide": (1000, 2000, 2),
    "classes": (1000, 20, 20),
    "many_classes": (5000, 20, 50),
    "sparse": (5000, 3000, 2),
}
TASKS = ("plain", "validation", "max_leaves", "sample_weight", "audit")
INTERFACES = ("python", "isel", "mlflow")
TEST_ROW_COUNT = 10_000
VALIDATION_ROW_COUNT = 200  # taken from the test rows, and then not scored
MAX_LEAVES = 8
CORRUPTED_FRACTION = 0.15
INFORMATIVE_FEATURE_COUNT = 10
REDUNDANT_FEATURE_COUNT = 5
SPARSE_NOISE_DENSITY = 0.003
RESULT_FILE = "result.json"

type Record = dict[str, Any]


def generate_dataset(shape: str) -> tuple[Any, Any]:
    """Return X and y, of which the first `TEST_ROW_COUNT` rows are the test set."""
    row_count, feature_count, class_count = SHAPES[shape]
    signal_feature_count = INFORMATIVE_FEATURE_COUNT + REDUNDANT_FEATURE_COUNT
    X, y = make_classification(
        row_count + TEST_ROW_COUNT,
        signal_feature_count if shape == "sparse" else feature_count,
        n_classes=class_count,
        n_informative=INFORMATIVE_FEATURE_COUNT,
        n_redundant=REDUNDANT_FEATURE_COUNT,
        flip_y=0.05,
        class_sep=2 if class_count > 2 else 1,
        random_state=0,
    )
    if shape == "sparse":
        noise_shape = len(y), feature_count - signal_feature_count
        noise = sparse.random_array(noise_shape, density=SPARSE_NOISE_DENSITY, rng=0)
        X = sparse.hstack([sparse.csr_array(np.maximum(X, 0)), noise], format="csr")
    return X, y


def generate_task_data(shape: str, task: str) -> tuple[Record, tuple[Any, Any]]:
    """Return the arguments of `fit`, and the test rows with their labels."""
    X, y = generate_dataset(shape)
    data = {"X": X[TEST_ROW_COUNT:], "y": y[TEST_ROW_COUNT:]}
    if task == "validation":
        # One segment gets the wrong class, so that the validation rows have errors to correct.
        position = data["X"] @ np.ones(X.shape[1])
        is_corrupted = position < np.quantile(position, CORRUPTED_FRACTION)
        data["y"] = (data["y"] + is_corrupted) % (y.max() + 1)
        data |= {"X_val": X[:VALIDATION_ROW_COUNT], "y_val": y[:VALIDATION_ROW_COUNT]}
    if task == "sample_weight":
        data["sample_weight"] = np.random.default_rng(0).uniform(0.5, 2, len(data["y"]))
    test_rows = slice(VALIDATION_ROW_COUNT, TEST_ROW_COUNT)
    return data, (X[test_rows], y[test_rows])


def call_python_api(shape: str, task: str, options: Record) -> None:
    """Write the duration of the call, and any test accuracy, to `RESULT_FILE`."""
    data, test_data = generate_task_data(shape, task)
    classifier = options.pop("classifier", None)
    function = audit_labels if task == "audit" else SelectedClassifier(classifier, **options).fit
    start_time = time.perf_counter()
    output = function(**data, **options) if task == "audit" else function(**data)
    result: Record = {"fit_s": round(time.perf_counter() - start_time, 1)}
    if task != "audit":
        result["accuracy"] = round(output.score(*test_data), 4)
    Path(RESULT_FILE).write_text(json.dumps(result))


def write_tables(shape: str, task: str) -> None:
    """Write the input files of a command to the working directory."""
    data, _ = generate_task_data(shape, task)
    for name, suffix in (("data", ""), ("validation_data", "_val")):
        if (X := data.get(f"X{suffix}")) is None:
            continue
        table = pd.DataFrame(X.toarray() if sparse.issparse(X) else X).add_prefix("x")
        if "sample_weight" in data:
            table["weight"] = data["sample_weight"]
        table.round(4).assign(y=data[f"y{suffix}"]).to_csv(f"{name}.csv", index=False)


def build_function_call(function_name: str, *arguments: Any) -> list[str]:
    """Return the command that calls a function of this script in a new process."""
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).resolve().parent)!r}); import scale"
    return [sys.executable, "-c", f"{code}; scale.{function_name}(*{arguments!r})"]


def build_command(case: Record, options: Record, directory: Path) -> list[str]:
    """Return the command of `case`, and write the tables that it reads unless they exist."""
    shape, task = case["shape"], case["task"]
    if task != "audit":
        options = options | {"classifier": case["classifier"]}
    if task == "max_leaves":
        options = options | {"max_leaves": MAX_LEAVES}
    if case["interface"] == "python":
        return build_function_call("call_python_api", shape, task, {"n_jobs": -1} | options)

    table_task = task if task in ("validation", "sample_weight") else "plain"
    table_directory = directory / f"{shape}_{table_task}"
    if not table_directory.exists():
        table_directory.mkdir()
        write_command = build_function_call("write_tables", shape, table_task)
        subprocess.run(write_command, cwd=table_directory, check=True)
    options = options | {path.stem: path for path in table_directory.glob("*.csv")}
    if task == "sample_weight":
        options["sample_weight"] = "weight"
    if task == "audit":
        options["output"] = Path(mkdtemp(dir=directory), "audited.csv")
    if case["interface"] == "mlflow":
        return build_mlflow_command(PROJECT_ROOT, case["call"], options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return [sys.executable, "-m", "isel_mlflow", case["call"], *flags]


def list_cases(arguments: argparse.Namespace) -> list[Record]:
    """Return each combination once. `max_leaves` needs a tree, and the audit no classifier."""
    cases = []
    factors = (arguments.shapes, arguments.tasks, arguments.classifiers, arguments.interfaces)
    for shape, task, classifier, interface in product(*factors):
        call = "fit" if interface == "python" else arguments.command
        case = {
            "shape": shape,
            "task": task,
            "classifier": {"max_leaves": "decision_tree", "audit": ""}.get(task, classifier),
            "interface": interface,
            "call": "audit" if task == "audit" else call,
            "kernels": "cold" if arguments.cold else "cached",
        }
        if case not in cases:
            cases.append(case)
    return cases


def measure_case(case: Record, options: Record, directory: Path) -> Record:
    variables = {"ISEL_HOME": mkdtemp(dir=directory)}  # so that no study is resumed
    if case["kernels"] == "cold":
        variables["NUMBA_CACHE_DIR"] = mkdtemp(dir=directory)
    usage = measure_process(build_command(case, options, directory), directory, **variables)
    record = case | usage | {"fit_s": None, "accuracy": None}
    if case["interface"] == "python":
        record |= json.loads((directory / RESULT_FILE).read_text())
    return record


def append_record(path: Path, record: Record) -> None:
    with path.open("a", newline="") as file:
        writer = csv.DictWriter(file, list(record))
        if not file.tell():
            writer.writeheader()
        writer.writerow(record)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )

    def add_list(name: str, choices: Any, **settings: Any) -> None:
        def parse_list(text: str) -> list[str]:
            if unknown_names := set(text.split(",")) - set(choices):
                raise argparse.ArgumentTypeError(f"unknown names {sorted(unknown_names)}")
            return text.split(",")

        parser.add_argument(name, type=parse_list, help=",".join(choices), **settings)

    add_list("shapes", SHAPES)
    add_list("--tasks", TASKS, default="plain")
    add_list("--interfaces", INTERFACES, default="python")
    parser.add_argument("--classifiers", type=lambda text: text.split(","), default="naive_bayes")
    parser.add_argument("--command", default="select", choices=["select", "tune", "main"])
    parser.add_argument("--options", type=json.loads, default="{}", help="more options, as JSON")
    parser.add_argument("--cold", action="store_true", help="compile the kernels in every case")
    parser.add_argument("--output", type=Path, help="a CSV file to which each record is appended")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    records = []
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        if arguments.interfaces != ["python"]:
            create_store(directory)
        for case in list_cases(arguments):
            records.append(measure_case(case, arguments.options, directory))
            print(*filter(None, records[-1].values()), file=sys.stderr)
            if arguments.output:
                append_record(arguments.output, records[-1] | {"options": arguments.options})
    print(tabulate(records, "keys", "pipe"))


if __name__ == "__main__":
    main()
