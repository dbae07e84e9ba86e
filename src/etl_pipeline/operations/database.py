"""What people do with a database source besides running it. Only `drop_slot` changes anything."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing

from etl_pipeline.config import Source
from etl_pipeline.ledger.source_tables import known_tables
from etl_pipeline.model.tables import SourceTable
from etl_pipeline.sources.database import open_log
from etl_pipeline.sources.database.catalog import Catalog, read_catalog
from etl_pipeline.sources.sql import connect
from etl_pipeline.steps.database.following import explain, followable, refuse_faults
from etl_pipeline.steps.job import Environment, Job


def catalog_of(job: Job, inherited: Sequence[SourceTable] = ()) -> Catalog:
    """The database's tables, as the next run would find them. Those in `inherited` keep their names."""
    taken = {name for each in inherited for name in (each.source, each.label)}
    with job.environment.connect() as target:
        known = known_tables(target, job.pipeline.name, job.source.name)
    known = [*inherited, *(each for each in known if not taken & {each.source, each.label})]
    with closing(connect(job.source, job.connections)) as session:
        return read_catalog(session, job.pipeline, job.source, known)


def with_catalogs(
    environment: Environment, names: Sequence[str], read: Callable[[Job], Catalog] = catalog_of
) -> Environment:
    """With the tables of each `database` source in `names`, or with no name, of every one."""
    for name, source in environment.pipeline.databases.items():
        if not names or name in (each.partition(".")[0] for each in names):
            environment = environment.with_tables(read(Job(environment, source)).tables)
    return environment


def with_present_tables(environment: Environment, names: Sequence[str]) -> tuple[Environment, list[Source]]:
    """`with_catalogs`, and the sources that `names` selects there, apart from tables that were dropped."""
    environment = with_catalogs(environment, names)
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


def drop_slot(job: Job, old_names: tuple[str, str] | None = None) -> list[str]:
    """Returns what was dropped. It does not connect to the target, which may be gone for good."""
    with closing(connect(job.source, job.connections)) as session:
        return open_log(session, job.pipeline, job.source, old_names).drop()
