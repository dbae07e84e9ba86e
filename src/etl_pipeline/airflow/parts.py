"""What the DAGs of sources and of transforms have in common."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

from airflow.sdk import Asset, AssetAlias, ExceptionRetryPolicy, Param, RetryAction, RetryRule

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.model.errors import TransientError

DEFAULT_START_DATE = datetime(2000, 1, 1, tzinfo=UTC)

_FLAGS = {
    "full_refresh": ("Full refresh", "Rebuild the table from all that the source holds, with any new types."),
    "force": ("Force", "Let a full refresh go on although files that once loaded are gone."),
    "dry_run": ("Dry run", "Give the real counts and a report, and store nothing."),
    "ignore_gates": ("Ignore gates", "Load a batch that a gate would halt."),
}


def flags(*names: str) -> dict[str, Param]:
    return {
        name: Param(False, type="boolean", title=_FLAGS[name][0], description=_FLAGS[name][1])
        for name in names
    }


def tags(pipeline: Pipeline) -> set[str]:
    return {"etl-pipeline", pipeline.name[:100], *pipeline.about.tags}


def task_defaults(pipeline: Pipeline, retries: int, delay: timedelta, timeout: timedelta) -> dict[str, Any]:
    only_transient = ExceptionRetryPolicy(
        rules=[RetryRule(exception=TransientError)], default=RetryAction.FAIL
    )
    return {
        "owner": pipeline.about.owner,
        "retries": retries,
        "retry_delay": delay,
        "retry_exponential_backoff": 2,
        "retry_policy": only_transient,
        "execution_timeout": timeout,
    }


def table_asset(pipeline: Pipeline, table: str) -> Asset:
    """Named by the connection's id or the pipeline, never by a URL, which may hold a password."""
    target = pipeline.target
    database = target.conn_id or (
        pipeline.sqlite_file.stem if target.type == "sqlite" and not target.path else pipeline.name
    )
    name = ".".join(filter(None, [database, target.db_schema, table]))
    return Asset(name=quote(name, safe=" "), uri=f"etl-pipeline://{target.type}/{quote(name)}", group="table")


def children_alias(pipeline: Pipeline, source: Source) -> AssetAlias:
    """Carries the events of the tables whose orphans load in this source's runs.

    A task that succeeds emits every asset among its outlets, but through an alias only those that it adds.
    """
    return AssetAlias(f"{table_asset(pipeline, source.table).name}.children")


def source_outlets(pipeline: Pipeline, source: Source) -> list[Asset | AssetAlias]:
    has_children = any(
        pipeline.parent(reference).table == source.table
        for other in pipeline.sources.values()
        if other.name != source.name
        for reference in other.references.values()
    )
    own = table_asset(pipeline, source.table)
    return [own, children_alias(pipeline, source)] if has_children else [own]
