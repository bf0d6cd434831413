"""The tags that imbalanced-learn reads from a sampler, redefined because it is optional."""

from dataclasses import dataclass, fields
from typing import Any

from sklearn.utils import InputTags, Tags


@dataclass
class _SamplerInputTags(InputTags):
    dataframe: bool = True


@dataclass(frozen=True)
class _SamplerTags:
    sample_indices: bool = True


@dataclass
class _SelectorTags(Tags):
    sampler_tags: _SamplerTags = _SamplerTags()


def add_sampler_tags(tags: Tags) -> Tags:
    """Return a copy of `tags` with the fields that only a sampler has."""
    selector_tags = _SelectorTags(**_get_tag_values(tags, Tags))
    selector_tags.input_tags = _SamplerInputTags(**_get_tag_values(tags.input_tags, InputTags))
    return selector_tags


def _get_tag_values(tags: Any, tags_class: type) -> dict[str, Any]:
    return {field.name: getattr(tags, field.name) for field in fields(tags_class)}
