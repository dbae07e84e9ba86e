"""Which sources and transforms a transform reads, by the names in its SQL."""

from __future__ import annotations

import re
from dataclasses import dataclass

from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.source import Source
from etl_pipeline.model.errors import ConfigError

_NOT_CODE = r"--[^\n]*|/\*.*?\*/|'[^']*'"
# A name after FROM, JOIN, a comma or a bracket, that is not itself followed by a dot.
_TABLE = r"""(?:\b(?:from|join)\b|[,(])\s*(?:"?\w+"?\.)?["`\[]?(\w+)\b(?!"?\.)"""


@dataclass(frozen=True)
class Inputs:
    """Direct and indirect, in the order of the pipeline file."""

    sources: list[Source]
    #: The transform itself comes last.
    transforms: list[str]


def inputs(pipeline: Pipeline) -> dict[str, Inputs]:
    """Raises `ConfigError` if a transform reads itself or a later one, which would be empty."""
    upstream: dict[str, set[str]] = {source.table: {source.table} for source in pipeline.sources.values()}
    found = {}
    for transform in pipeline.transforms:
        code = re.sub(_NOT_CODE, " ", pipeline.sql(transform).lower(), flags=re.S)
        for unbuilt in (each.name for each in pipeline.transforms if each.name not in upstream):
            is_read = re.search(rf'\b(from|join)\s+"?{unbuilt}\b(?!"?\.)', code)
            if is_read and not re.search(
                rf'\b{unbuilt}"?(\s*\([^()]*\))?\s+as\s*(not\s+)?(materialized\s*)?\(', code
            ):
                raise ConfigError(
                    f"{transform.setting} reads {unbuilt}, which is not built before it. Change their order."
                )
        names = re.findall(_TABLE, code)
        tables = upstream[transform.name] = {transform.name}.union(
            *(upstream.get(name, ()) for name in names)
        )
        found[transform.name] = Inputs(
            [source for source in pipeline.sources.values() if source.table in tables],
            [each.name for each in pipeline.transforms if each.name in tables],
        )
    return found
