"""The target database: the tables, the ledger and the quarantine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from etl_pipeline.config import Pipeline
from etl_pipeline.model.connections import Connections

if TYPE_CHECKING:
    from etl_pipeline.warehouse.database import Database


@contextmanager
def connect(pipeline: Pipeline, connections: Connections, *, create: bool = False) -> Iterator[Database]:
    """A connection to the pipeline's target. Without `create`, a missing SQLite file stays missing."""
    database: Database
    if pipeline.target.type == "postgresql":
        from etl_pipeline.warehouse.postgres import Postgres

        database = Postgres(pipeline.target, connections)
    else:
        from etl_pipeline.warehouse.sqlite import Sqlite

        database = Sqlite(pipeline.sqlite_file, create=create)
    try:
        yield database
    finally:
        database.close()


@contextmanager
def dry_run(pipeline: Pipeline, connections: Connections, sources: Sequence[str]) -> Iterator[Database]:
    """A connection with these sources' locks, on which all that is done is seen, and undone at the end."""
    from etl_pipeline.warehouse.ledger import Ledger

    with connect(pipeline, connections) as database, ExitStack() as held:
        for source in sorted(sources):  # In one order, so that two rehearsals cannot wait for each other.
            held.enter_context(database.lock(Ledger(database, pipeline.name, source).lock_name))
        with database.transaction(keep=False):
            yield database
