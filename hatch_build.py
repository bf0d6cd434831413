"""Chooses which of XGBoost's two distributions this package requires.

`xgboost` and `xgboost-cpu` own the same files, and pip does not know that: it writes either one
over the other. No fixed requirement is safe beside both, so the requirement follows the
environment that pip is installing into.
"""

import site
import sys
from importlib.metadata import distributions
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


def _has_xgboost_cpu() -> bool:
    # pip hides the environment's packages from sys.path while it builds.
    folders = site.getsitepackages()
    if sys.prefix == sys.base_prefix:
        folders.append(site.getusersitepackages())
    return any(distributions(name="xgboost-cpu", path=folders))


class Dependencies(MetadataHookInterface):
    """Fills in the dependencies from this hook's table in pyproject.toml."""

    def update(self, metadata: dict[str, Any]) -> None:
        """Add the dependencies to the project's metadata.

        Parameters
        ----------
        metadata : dict
            The ``project`` table, which is changed in place.
        """
        xgboost = self.config["xgboost-cpu" if _has_xgboost_cpu() else "xgboost"]
        metadata["dependencies"] = [*self.config["dependencies"], *xgboost]
