"""The command line, `mlflow run` and the examples, as subprocesses."""

import subprocess
import sys

import pytest

from tests.support.artifacts import PROJECT_ROOT, read_artifact_table


def test_help_imports_neither_numpy_nor_mlflow():
    script = """
import sys
from isel_mlflow.cli.main import main
try:
    main(["select", "--help"])
finally:
    print(*sys.modules, file=sys.stderr)
"""
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    imported_modules = set(process.stderr.split())
    assert "--max-rows" in process.stdout
    assert imported_modules & {"argparse", "numpy", "mlflow"} == {"argparse"}


def test_mlflow_run_resolves_data_relative_to_the_caller(store, table_path):
    command = [sys.executable, "-m", "mlflow", "run", PROJECT_ROOT, "--env-manager=local"]
    parameters = ["-P", f"data={table_path.name}", "-P", "effort=0.10", "-P", "refine=False"]
    subprocess.run([*command, "-e", "select", *parameters], check=True)
    (run,) = store.search_runs([store.get_experiment_by_name("test").experiment_id])
    assert run.info.status == "FINISHED"
    assert run.info.run_name == "my table: naive_bayes"
    assert "priced" in set(read_artifact_table(run, "selection/columns.csv")["origin"])


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("in_a_pipeline.py", "with selection"),
        ("promote_and_serve.py", "predictions"),
        ("boundaries.py", "boundaries.png"),
        ("mortality.py", "odds ratio"),
    ],
)
def test_example_prints_its_result(store, example, expected):
    script_path = PROJECT_ROOT / "examples" / example
    assert expected in subprocess.check_output([sys.executable, script_path], text=True)
