"""The pip requirements of a logged model."""

from importlib import import_module
from importlib.metadata import packages_distributions, version

DISTRIBUTIONS_BY_PACKAGE = {"sklearn": "scikit-learn"} | {
    name: name for name in ("cloudpickle", "numpy", "pandas", "pyarrow", "scipy", "skops")
}
BASE_PACKAGES = frozenset({"numpy", "pandas", "pyarrow", "scipy", "sklearn"})


def infer_requirements(package_names: set[str]) -> list[str]:
    """Pin the installed versions of the distributions of `BASE_PACKAGES` and `package_names`."""
    known_packages = (BASE_PACKAGES | package_names) & DISTRIBUTIONS_BY_PACKAGE.keys()
    distribution_names = {DISTRIBUTIONS_BY_PACKAGE[name] for name in known_packages}
    # Listing all distributions takes a second, so it is avoided for the presets.
    if other_packages := package_names - known_packages - {"xgboost"}:
        distributions = packages_distributions()
        distribution_names |= {
            distributions[name][0] for name in other_packages & set(distributions)
        }
    versions = {name: version(name) for name in distribution_names}
    if "xgboost" in package_names:
        # The installed distribution may be xgboost-cpu, which some platforms lack.
        versions["xgboost"] = import_module("xgboost").__version__
    # No package index serves a local version label such as "+cpu".
    return [f"{name}=={pin.partition('+')[0]}" for name, pin in sorted(versions.items())]
