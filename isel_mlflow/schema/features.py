"""Creates and queries the entries of a schema."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from isel_mlflow.schema.hints import ROW_LABELS_COLUMN
from isel_mlflow.schema.parsing import FeatureSchema

# Values of `reason` that are stored with runs and models, and compared after loading.
OVERRIDE_REASON = "as asked"
IDENTIFIER_REASON = "identifier"
ID_ROLE_REASON = "the id feature"
FREE_TEXT_REASON = "free text, which the text option would use"
NON_KEY_REASON = "identifier that may be personal data"
AUDIT_REASON = "written by the audit"

REVIEWED_LABEL_COLUMN = "reviewed_label"
AUDIT_COLUMNS = ("label_quality", "suggested_label", "mislabelled", REVIEWED_LABEL_COLUMN)

ID_NAME_PATTERN = re.compile(r"(?i:(^|[\W_])(id|index|key|no|nr|number|row)$)|[a-z]I[dD]$")


@dataclass(frozen=True)
class SignatureInput:
    """One input column of a model signature.

    Attributes
    ----------
    name : str
        The column name in a request.
    as_text : bool
        Whether the server must pass the cells as strings.
    required : bool
        False if the feature has two accepted names; the model then checks that one is present.
    """

    name: str
    as_text: bool
    required: bool


def create_feature(
    name: str, kind: str, reason: str = "", datetime_format: str | None = None
) -> FeatureSchema:
    """Return a `FeatureSchema` with only the required keys."""
    return FeatureSchema(name=name, kind=kind, reason=reason, layout=datetime_format)


def get_used_features(schema: Sequence[FeatureSchema]) -> list[FeatureSchema]:
    """Return the features that are not ignored."""
    return [feature for feature in schema if feature["kind"] != "ignored"]


def get_ignored_features(schema: Sequence[FeatureSchema]) -> dict[str, str]:
    """Return the reason for each ignored feature, by name."""
    return {
        feature["name"]: feature["reason"] for feature in schema if feature["kind"] == "ignored"
    }


def find_id_feature(schema: Sequence[FeatureSchema]) -> str | None:
    """Return the feature with the id role, or else the most likely detected key."""
    reasons = get_ignored_features(schema)
    declared_ids = [name for name, reason in reasons.items() if reason == ID_ROLE_REASON]
    detected_ids = [name for name, reason in reasons.items() if reason == IDENTIFIER_REASON]
    detected_ids.sort(
        key=lambda name: (name == ROW_LABELS_COLUMN, not ID_NAME_PATTERN.search(name))
    )
    return next(iter(declared_ids + detected_ids), None)


def describe_stored_id(name: str) -> str:
    """Return the line of output for a detected key."""
    return (
        f"The key {name!r} names the rows, so it is stored with the run. "
        "To keep it out, pass it to --ignore."
    )


def get_signature_inputs(schema: Sequence[FeatureSchema]) -> list[SignatureInput]:
    """Return signature inputs that accept both the normalized names and the original header."""
    named_inputs, heading_inputs = [], []
    for feature in get_used_features(schema):
        as_text = feature.get("as_text", False)
        has_heading = "heading" in feature
        named_inputs.append(SignatureInput(feature["name"], as_text, required=not has_heading))
        if has_heading:
            heading_inputs.append(SignatureInput(feature["heading"], as_text, required=False))
    return named_inputs + heading_inputs
