"""The databases that can be a target. All that differs between them is in the module of each."""

from __future__ import annotations

from contextlib import closing
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from etl_pipeline.config import Pipeline
from etl_pipeline.model.connections import Connections

if TYPE_CHECKING:
    from etl_pipeline.databases.database import Database

#: By `target.type`. They are named and not imported, so that parsing a DAG loads no driver.
DATABASES = {
    "postgresql": "etl_pipeline.databases.postgres:Postgres",
    "sqlite": "etl_pipeline.databases.sqlite:Sqlite",
}


def database_class(pipeline: Pipeline) -> type[Database]:
    found: type[Database] = resolve_name(DATABASES[pipeline.target.type])
    return found


def connect(pipeline: Pipeline, connections: Connections, *, create: bool = False) -> closing[Database]:
    """A connection to the pipeline's target. Without `create`, a missing SQLite file stays missing."""
    return closing(database_class(pipeline)(pipeline, connections, create=create))
