"""What people do with a database source besides running it. Only `drop_slot` changes anything."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing

from etl_pipeline.config import Source
from etl_pipeline.ledger.source_tables import known_tables
from etl_pipeline.sources.database import open_log
from etl_pipeline.sources.database.catalog import Catalog, read_catalog
from etl_pipeline.sources.sql import connect
from etl_pipeline.steps.database.following import explain, followable, refuse_faults
from etl_pipeline.steps.job import Environment, Job


def catalog_of(job: Job) -> Catalog:
    """The database's tables, as the next run would find them."""
    with job.environment.connect() as target:
        known = known_tables(target, job.pipeline.name, job.source.name)
    with closing(connect(job.source, job.connections)) as session:
        return read_catalog(session, job.pipeline, job.source, known)


def with_present_tables(
    environment: Environment, names: Iterable[str] = ()
) -> tuple[Environment, list[Source]]:
    """Ask each `database` source in `names`, or every one, which tables it has now.

    Returns the environment with those tables, and the sources that `names` selects in it.
    """
    pipeline, names = environment.pipeline, list(names)
    for name, source in pipeline.databases.items():
        if not names or name in (each.partition(".")[0] for each in names):
            environment = environment.with_tables(catalog_of(Job(environment, source)).tables)
    meant = environment.pipeline.selected(names)
    return environment, [each for each in meant if not (each.member and each.member.table.is_dropped)]


def check_log(job: Job) -> list[str]:
    """Check the server for `changes: log`. The job's pipeline must already have the database's tables.

    Returns warnings, and raises `BatchError` with all that the server lacks.
    """
    if job.source.changes != "log":
        return []
    with closing(connect(job.source, job.connections)) as session:
        refuse_faults(log := open_log(session, job.pipeline, job.source))
        return log.cautions() + explain(log.obstacles(followable(job.pipeline.tables_of(job.source))))


def drop_slot(job: Job) -> list[str]:
    """Returns what was dropped. It does not connect to the target, which may be gone for good."""
    with closing(connect(job.source, job.connections)) as session:
        return open_log(session, job.pipeline, job.source).drop()
