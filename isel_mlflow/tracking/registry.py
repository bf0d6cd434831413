"""The model registry: versions, the `challenger` and `champion` aliases, and rollback.

Only features that Databricks Unity Catalog also supports are used: aliases, short tags with no dot
in their keys, and searches by name alone. Nothing depends on a deletion, which MLflow's EDIT
permission does not allow.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import mlflow
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.utils.string_utils import quote
from mlflow.utils.uri import is_databricks_unity_catalog_uri, is_oss_unity_catalog_uri

from isel_mlflow.artifacts.upgrade import upgrade_champion_history
from isel_mlflow.exceptions import InputError

CHAMPION, CHALLENGER = "champion", "challenger"
CHAMPION_HISTORY_TAG = "earlier_champions"  # comma-separated versions, oldest first
EMPTY_HISTORY = "none"
MAX_HISTORY_LENGTH = 40  # so that the history fits in a tag of 256 characters
NOT_FOUND_CODES = ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")
ALREADY_EXISTS_CODES = ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS")
PERMISSION_DENIED_CODE = "PERMISSION_DENIED"
URI_RESERVED_CHARACTERS = set("?#@")
UNITY_CATALOG_NAME_PATTERN = r"[^.]+\.[^.]+\.[^.]+"


@dataclass(frozen=True)
class ModelRegistration:
    """A request to register a run's model.

    Attributes
    ----------
    name : str
        The name of the registered model.
    model_uri, run_id : str
        The logged model and its source run.
    tags : mapping
        The tags of the version.
    description : str
        The description of the version.
    """

    name: str
    model_uri: str
    run_id: str
    tags: Mapping[str, str]
    description: str


def get_default_model_name(table_name: str) -> str:
    """Return the name under which the model of a table is registered by default."""
    return "isel-" + re.sub(r"[^\w-]+", "-", table_name)


def get_aliases(name: str) -> dict[str, str]:
    """Validate `name`, and return the version of each alias; empty if the model does not exist."""
    _validate_name(name)
    try:
        aliases = MlflowClient().get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise InputError(f"model_name={name!r} is invalid: {error.message}") from None
        if error.error_code not in NOT_FOUND_CODES:
            raise
        return {}
    return {alias: str(version) for alias, version in aliases.items()}


def get_champion_version(name: str) -> str:
    """Return the champion's version; raise InputError if there is no champion."""
    if not (champion := get_aliases(name).get(CHAMPION)):
        raise InputError(f"The model {name!r} has no champion.")
    return champion


def get_version_run_id(name: str, version: str) -> str | None:
    """Return the id of a version's source run, or None if it has none."""
    return MlflowClient().get_model_version(name, version).run_id or None


def get_version_uri(name: str, version: str) -> str:
    """Return a loadable URI of a version; raise InputError if the version does not exist."""
    try:
        model_version = MlflowClient().get_model_version(name, version)
    except MlflowException as error:
        if error.error_code not in NOT_FOUND_CODES:
            raise
        raise InputError(f"The model {name!r} has no version {version}.") from None
    if URI_RESERVED_CHARACTERS & set(name):
        return str(model_version.source)
    return f"models:/{name}/{version}"


def get_previous_champion(name: str, version: str) -> str | None:
    """Return the champion that `version` replaced, or None if there was none."""
    history = _get_champion_history(name, version)
    return next((champion for champion in reversed(history) if champion != version), None)


def register_version(registration: ModelRegistration, champion: str | None, promote: bool) -> str:
    """Register a model as champion or challenger, and return its version.

    If the alias does not move, a version that this call created is deleted.

    Parameters
    ----------
    registration : ModelRegistration
        The model to register.
    champion : str or None
        The champion's version, on which the decision was based.
    promote : bool
        Whether the version becomes champion, rather than challenger.
    """
    client, name = MlflowClient(), registration.name
    alias = CHAMPION if promote else CHALLENGER
    history = [*_get_champion_history(name, champion), champion] if champion else []
    version, is_created = _get_or_create_version(registration)
    try:
        if history or not is_created:
            client.set_model_version_tag(
                name, version, CHAMPION_HISTORY_TAG, _format_history(history)
            )
        # MLflow has no compare-and-set, so this check directly precedes the write.
        if promote and get_aliases(name).get(CHAMPION) != champion:
            raise RuntimeError(
                f"The champion of {name!r} changed during the comparison, so this model was not "
                "promoted. Run `isel promote` again to compare it with the new champion."
            )
        client.set_registered_model_alias(name, alias, version)
    except BaseException:
        with suppress(MlflowException):
            # The server may have moved the alias although its response was lost.
            if is_created and version not in get_aliases(name).values():
                client.delete_model_version(name, version)
        raise
    if promote and CHALLENGER in get_aliases(name):
        with _ignore_permission_errors():
            client.delete_registered_model_alias(name, CHALLENGER)
    return version


def roll_back_champion(name: str) -> tuple[str, str]:
    """Move the champion alias to its previous version; return the replaced and restored ones."""
    client, champion = MlflowClient(), get_champion_version(name)
    history = _get_champion_history(name, champion)
    # The champion is its own predecessor if the champions in between have been deleted.
    while history and history[-1] == champion:
        history.pop()
    if not history:
        raise InputError(
            f"Cannot roll back: version {champion} is the first champion of the model {name!r}."
        )
    previous_champion = history.pop()
    # A version that was champion twice is tagged with the history of its later promotion.
    client.set_model_version_tag(
        name, previous_champion, CHAMPION_HISTORY_TAG, _format_history(history)
    )
    client.set_registered_model_alias(name, CHAMPION, previous_champion)
    if get_aliases(name).get(CHALLENGER) in (previous_champion, champion):
        with _ignore_permission_errors():
            client.delete_registered_model_alias(name, CHALLENGER)
    return champion, previous_champion


def format_alias_command(name: str, version: str) -> str:
    """Return a shell command that makes `version` the champion."""
    arguments = ", ".join(
        json.dumps(text, ensure_ascii=False) for text in (name, CHAMPION, version)
    )
    program = f"import mlflow; mlflow.MlflowClient().set_registered_model_alias({arguments})"
    return f"python -c {quote(program)}"


def _validate_name(name: str) -> None:
    registry_uri = mlflow.get_registry_uri()
    if is_oss_unity_catalog_uri(registry_uri):
        raise InputError(
            "Open-source Unity Catalog has no model aliases, which promotion requires. "
            "Set MLFLOW_REGISTRY_URI to an MLflow registry, or use `isel select`."
        )
    is_three_level = re.fullmatch(UNITY_CATALOG_NAME_PATTERN, name)
    if is_databricks_unity_catalog_uri(registry_uri) and not is_three_level:
        raise InputError(
            f"model_name={name!r} is invalid: Databricks Unity Catalog requires a three-level "
            "name. Pass --model-name CATALOG.SCHEMA.MODEL."
        )
    if "'" in name and '"' in name:
        raise InputError(
            f"model_name={name!r} is invalid: MLflow cannot search for a name that contains both "
            "single and double quotes."
        )


@contextmanager
def _ignore_permission_errors() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != PERMISSION_DENIED_CODE:
            raise


def _search_versions(name: str) -> dict[str, ModelVersion]:
    delimiter = '"' if "'" in name else "'"
    query = f"name={delimiter}{name}{delimiter}"
    versions: dict[str, ModelVersion] = {}
    page_token = None
    while True:
        page = MlflowClient().search_model_versions(query, page_token=page_token)
        versions |= {str(model_version.version): model_version for model_version in page}
        if not (page_token := page.token):
            return versions


def _get_champion_history(name: str, version: str) -> list[str]:
    """Return the champions before `version` that still exist, oldest first."""

    def get_tags(tagged_version: str) -> Mapping[str, str]:
        return MlflowClient().get_model_version(name, tagged_version).tags

    existing_versions = _search_versions(name)
    history = upgrade_champion_history(version, existing_versions, get_tags, CHAMPION_HISTORY_TAG)
    return [champion for champion in history if champion in existing_versions]


def _format_history(versions: list[str]) -> str:
    return ",".join(versions[-MAX_HISTORY_LENGTH:]) or EMPTY_HISTORY


def _get_or_create_version(registration: ModelRegistration) -> tuple[str, bool]:
    """Return the version of the registration's run, and whether this call created it."""
    client = MlflowClient()
    try:
        client.create_registered_model(registration.name)
    except MlflowException as error:
        if error.error_code not in ALREADY_EXISTS_CODES:
            raise
    for version, model_version in _search_versions(registration.name).items():
        if model_version.run_id == registration.run_id:
            return version, False
    model_version = client.create_model_version(
        registration.name,
        registration.model_uri,
        registration.run_id,
        dict(registration.tags),
        description=registration.description,
        model_id=registration.model_uri.removeprefix("models:/"),
    )
    return str(model_version.version), True
