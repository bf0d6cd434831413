"""Explicit mappings between attribute names and stored keys, so that either can change alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class RecordSerializer:
    """Converts a record to a dictionary with stored keys, and that to constructor arguments.

    Attributes
    ----------
    stored_keys : mapping of str to str
        The stored key of each serialized attribute.
    nested : mapping of str to RecordSerializer
        The serializer of each attribute that is a record or a list of records.
    """

    stored_keys: Mapping[str, str]
    nested: Mapping[str, RecordSerializer] = field(default_factory=dict)

    def serialize(self, record: Any) -> dict[str, Any]:
        """Return the attributes of `record` by stored key."""
        content = {}
        for attribute, key in self.stored_keys.items():
            value = getattr(record, attribute)
            if serializer := self.nested.get(attribute):
                value = _apply_to_records(serializer.serialize, value)
            content[key] = value
        return content

    def deserialize(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """Return `content` by attribute name, omitting the keys that an older format lacks."""
        arguments = {}
        for attribute, key in self.stored_keys.items():
            if key not in content:
                continue
            value = content[key]
            if serializer := self.nested.get(attribute):
                value = _apply_to_records(serializer.deserialize, value)
            arguments[attribute] = value
        return arguments


def map_to_same_keys(*attributes: str) -> dict[str, str]:
    """Return the `stored_keys` entries of attributes that are stored under their own names."""
    return {attribute: attribute for attribute in attributes}


def _apply_to_records(convert: Callable[[Any], dict[str, Any]], value: Any) -> Any:
    if value is None:
        return None
    return list(map(convert, value)) if isinstance(value, list) else convert(value)
