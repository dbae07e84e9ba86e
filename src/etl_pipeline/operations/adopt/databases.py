"""What a `database` source takes along to a new name, besides the records of each of its tables."""

from __future__ import annotations

from etl_pipeline.config import Source
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.schemas import SchemaVersion
from etl_pipeline.ledger.source_tables import SourceTables
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.tables import SourceTable
from etl_pipeline.operations.database import catalog_of, drop_slot
from etl_pipeline.sources.database.catalog import Catalog
from etl_pipeline.steps.job import Job


def catalog_after_renames(job: Job) -> Catalog:
    """Tables whose names are alike are numbered as they were found, so naming them anew could swap copies."""
    catalog = catalog_of(job)
    sources = job.environment.with_tables(catalog.tables).pipeline.tables_of(job.source)
    with job.environment.reading(job.source.name, dry_run=True) as ledger:
        inherited = ledger.tables.inherited([each.table for each in sources]) if ledger else []
    return catalog_of(job, inherited) if inherited else catalog


def move_table(ledger: Ledger, owner: SchemaVersion, old: SourceTable, source: Source | None) -> None:
    """Its checkpoint is not kept, since the log may have gone on without it. The next run reads it whole."""
    SourceTables(ledger.database, owner.pipeline, old.database_name).forget(old)
    if source and source.member:
        tables = SourceTables(ledger.database, ledger.pipeline, source.loader.name)
        tables.forget(source.member.table)  # A run since the rename may have named it otherwise.
        tables.save(source.member.table)


def drop_old_slot(job: Job, old_names: tuple[str, str]) -> list[str]:
    """A slot that is named after the old names would hold the server's log for ever. Returns notes."""
    if job.source.changes != "log" or job.source.slot:
        return []
    try:
        dropped = drop_slot(job, old_names)
    except PipelineError as error:
        return [f"What the old names left on the server was not all dropped. {error}"]
    return [f"Dropped {' and '.join(dropped)}, of the old names."] * bool(dropped)
