"""Consistency of the generated files, the documentation and the package metadata."""

import inspect
import site

import pytest
from generate import render_files
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging.requirements import Requirement

from isel_mlflow import InstanceSelector
from isel_mlflow.cli.command_specs import OPTIONS
from isel_mlflow.config import DEFAULT_SEARCH_CONFIG, TUNABLE_OPTIONS
from tests.support.artifacts import PROJECT_ROOT


def test_generated_files_are_current():
    for path, expected in render_files().items():
        assert path.read_text("utf-8") == expected, "Run: python scripts/generate.py"


def test_estimator_has_every_search_option_with_its_default():
    parameters = inspect.signature(InstanceSelector).parameters
    expected = DEFAULT_SEARCH_CONFIG.model_dump() | dict.fromkeys(TUNABLE_OPTIONS)
    assert {name: parameters[name].default for name in expected} == expected


def test_every_option_is_documented():
    documentation = (PROJECT_ROOT / "docs/options.md").read_text("utf-8")
    assert [name for name in OPTIONS if f"| `{name}` |" not in documentation] == []


@pytest.mark.parametrize(
    ("installed", "expected"),
    [("numpy", "xgboost"), ("xgboost", "xgboost"), ("xgboost_cpu", "xgboost-cpu")],
)
def test_build_requires_the_installed_xgboost_distribution(
    tmp_path, monkeypatch, installed, expected
):
    (tmp_path / f"{installed}-3.0.0.dist-info").mkdir()
    monkeypatch.setattr(site, "getsitepackages", lambda: [str(tmp_path)])
    monkeypatch.setattr(site, "getusersitepackages", lambda: str(tmp_path))
    dependencies = ProjectMetadata(str(PROJECT_ROOT), PluginManager()).core.dependencies
    linux_names = [
        requirement.name
        for requirement in map(Requirement, dependencies)
        if not requirement.marker or requirement.marker.evaluate({"sys_platform": "linux"})
    ]
    assert [name for name in linux_names if "xgboost" in name] == [expected]
