"""Behaviour that could depend on the order of imports, checked in a new interpreter."""

import subprocess
import sys

import pytest

IMPORTS = ["from isel_mlflow import InstanceSelector", "import imblearn.pipeline"]
SCRIPT = """
import sklearn
sklearn.set_config(enable_metadata_routing=True)
selector = InstanceSelector().set_fit_resample_request(sample_weight=True)
print(selector.get_metadata_routing().fit_resample.requests["sample_weight"])
"""


@pytest.mark.parametrize("imports", [IMPORTS, IMPORTS[::-1]])
def test_fit_resample_accepts_metadata_requests(imports):
    command = [sys.executable, "-c", "\n".join([*imports, SCRIPT])]
    assert subprocess.check_output(command, text=True).strip() == "True"
