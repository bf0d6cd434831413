"""The record of a promotion decision in a model version's tags and description."""

import re

from mlflow import MlflowClient

from isel_mlflow.tracking.markdown import escape_markdown

PROMOTED_TAG = "promoted"
PROMOTED_STATUS, REFUSED_STATUS = "Promoted to champion.", "Not promoted."
# The line of an earlier decision; the last alternative is that of format 2.
DECISION_LINE_PATTERN = re.compile(
    rf"^({re.escape(PROMOTED_STATUS)} |{re.escape(REFUSED_STATUS)} "
    r"|(Promoted|Not promoted), because ).*\n*",
    re.MULTILINE,
)


def record_decision(name: str, version: str, promoted: bool, reason: str) -> None:
    """Replace the decision in a version's description, keeping all other text, and tag it."""
    client = MlflowClient()
    description = client.get_model_version(name, version).description or ""
    other_text = DECISION_LINE_PATTERN.sub("", description)
    status = PROMOTED_STATUS if promoted else REFUSED_STATUS
    decision_line = escape_markdown(" ".join([status, *reason.splitlines()]))
    client.update_model_version(name, version, f"{decision_line}\n\n{other_text}")
    client.set_model_version_tag(name, version, PROMOTED_TAG, str(promoted))


def is_tagged_as_promoted(name: str, version: str) -> bool:
    """Return True if the version's last recorded decision is a promotion."""
    return MlflowClient().get_model_version(name, version).tags.get(PROMOTED_TAG) == str(True)
