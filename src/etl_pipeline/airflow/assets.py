"""The assets that stand for a pipeline's tables."""

from __future__ import annotations

from urllib.parse import quote

from airflow.sdk import Asset, AssetAlias

from etl_pipeline.config import Pipeline, Source


def asset_of(pipeline: Pipeline, table: str) -> Asset:
    """Named by the connection's id or the pipeline, never by a URL, which may hold a password."""
    target = pipeline.target
    database = target.conn_id or (
        pipeline.sqlite_file.stem if target.type == "sqlite" and not target.path else pipeline.name
    )
    name = ".".join(filter(None, [database, target.db_schema, table]))
    shown = quote(name, safe=" *" if table.endswith("*") else " ")  # `app_*` is all of a database's tables.
    return Asset(name=shown, uri=f"etl-pipeline://{target.type}/{quote(name)}", group="table")


def destination_asset(pipeline: Pipeline, destination: str, table: str) -> Asset:
    """The asset of a table's copy in a destination. It gets an event only once the rows are there."""
    settings = pipeline.destinations[destination]
    name = ".".join(filter(None, [destination, settings.db_schema, table]))
    return Asset(
        name=quote(name, safe=" "), uri=f"etl-pipeline://{settings.type}/{quote(name)}", group="table"
    )


def children_alias(pipeline: Pipeline, source: Source) -> AssetAlias:
    """Carries the events of its `children`, of tables whose orphans load in its runs, and of destinations.

    A task that succeeds emits every asset among its outlets, but through an alias only those that it adds.
    """
    return AssetAlias(f"{asset_of(pipeline, source.table).name}.children")


def transforms_alias(pipeline: Pipeline) -> AssetAlias:
    return AssetAlias(f"{pipeline.transforms_dag_id}.destinations")


def source_outlets(pipeline: Pipeline, source: Source) -> list[Asset | AssetAlias]:
    has_children = (
        source.children
        or pipeline.destinations
        or any(
            pipeline.parent(reference).table == source.table
            for other in pipeline.all_sources.values()
            if other.columns and other is not source
            for reference in other.references.values()
        )
    )
    own = asset_of(pipeline, source.table)
    return [own, children_alias(pipeline, source)] if has_children else [own]
