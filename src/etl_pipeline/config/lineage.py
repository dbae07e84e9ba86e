"""Which sources and transforms a transform reads, by the names in its SQL."""

from __future__ import annotations

import re
from dataclasses import dataclass

from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.source import Source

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
    upstream: dict[str, set[str]] = {source.table: {source.table} for source in pipeline.sources.values()}
    found = {}
    for transform in pipeline.transforms:
        names = re.findall(_TABLE, re.sub(_NOT_CODE, " ", pipeline.sql(transform).lower(), flags=re.S))
        tables = upstream[transform.name] = {transform.name}.union(
            *(upstream.get(name, ()) for name in names)
        )
        found[transform.name] = Inputs(
            [source for source in pipeline.sources.values() if source.table in tables],
            [each.name for each in pipeline.transforms if each.name in tables],
        )
    return found
