"""The worker processes that a command starts before its imports."""

import pytest

from isel_mlflow import parallel
from isel_mlflow.cli import startup


@pytest.fixture
def pool_sizes(monkeypatch):
    """The size of each pool that is created. No process starts, and nothing is imported."""
    sizes = []
    monkeypatch.setattr(startup, "import_permanently", lambda *_: None)
    monkeypatch.setattr(parallel, "_create_pool", lambda size: sizes.append(size) or list)
    return sizes


@pytest.mark.parametrize(("n_jobs", "expected_size"), [("2", 2), ("64", 4)])
def test_default_tuning_starts_at_most_one_worker_per_concurrent_trial(
    pool_sizes, n_jobs, expected_size
):
    startup.prepare_process("main", {"n_jobs": n_jobs})
    assert pool_sizes == [expected_size]


@pytest.mark.parametrize(
    ("command", "raw_options"),
    [
        ("select", {}),
        ("main", {"trials": "0"}),
        ("main", {"effort": "0.1"}),
        ("main", {"n_jobs": "1"}),
        ("main", {"n_jobs": "0"}),
        ("main", {"trials": "many"}),
        ("main", {"scheduler": "tcp://127.0.0.1:8786"}),
        ("main", {"classifier": "my_module:make_pipeline"}),
    ],
)
def test_no_worker_starts_early_unless_a_preset_is_tuned_locally(pool_sizes, command, raw_options):
    startup.prepare_process(command, {"n_jobs": "2"} | raw_options)
    assert pool_sizes == []
