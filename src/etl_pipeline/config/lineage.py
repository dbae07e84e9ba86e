"""Which sources and transforms a transform reads, by the names in its SQL."""

from __future__ import annotations

from dataclasses import dataclass

from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.source import Source
from etl_pipeline.model.errors import ConfigError


@dataclass(frozen=True)
class Inputs:
    """What a transform reads, directly or through other transforms, in the order of the pipeline file."""

    sources: list[Source]
    #: The transform itself comes last.
    transforms: list[str]


def inputs(pipeline: Pipeline, *, default_schema: str = "public") -> dict[str, Inputs]:
    """What each transform reads. Raises `ConfigError` if one reads itself or a later one.

    `default_schema` is where PostgreSQL puts the tables when the pipeline file sets no `target.schema`.
    """
    # Imported here because sqlglot is slow to import, and Airflow imports this module on every DAG parse.
    from etl_pipeline.config.table_references import table_references

    target = pipeline.target
    own_schema = "main" if target.type == "sqlite" else target.db_schema or default_schema
    upstream: dict[str, set[str]] = {source.table: {source.table} for source in pipeline.all_sources.values()}
    found = {}
    for transform in pipeline.transforms:
        references = table_references(pipeline.sql(transform), target.type)
        own = {each for each in references if each.schema in ("", own_schema)}
        certain = {each.name for each in own if each.is_certain}
        for unbuilt in (each.name for each in pipeline.transforms if each.name not in upstream):
            if unbuilt in certain:
                raise ConfigError(
                    f"{transform.setting} reads {unbuilt}, which is not built before it. Change their order."
                )
        # Without target.schema any prefix may be the pipeline's own, and it is safer to wait for one
        # source too many than to build before a source has loaded.
        read = own if target.db_schema else references
        tables = upstream[transform.name] = {transform.name}.union(
            *(upstream.get(each.name, ()) for each in read)
        )
        found[transform.name] = Inputs(
            [source for source in pipeline.all_sources.values() if source.table in tables],
            [each.name for each in pipeline.transforms if each.name in tables],
        )
    return found
