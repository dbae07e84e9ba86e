"""Giving a table and its records to the new name of its pipeline or its source."""

from __future__ import annotations

from collections.abc import Iterator

from etl_pipeline.config import Pipeline, load_pipeline
from etl_pipeline.config.sections import with_chosen_tables
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.destinations.lake import layout
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.source_tables import known_tables
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.names import lock_name
from etl_pipeline.model.tables import SourceTable
from etl_pipeline.operations.adopt.databases import drop_old_slot, move_table
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.publish import open_lake
from etl_pipeline.storage import Store


def recover(environment: Environment, ledger: Ledger, table: str, *, dry_run: bool) -> list[str]:
    """Move the table's records to the source of `ledger`, whose lock the caller holds. Returns notes."""
    database, owner = ledger.database, ledger.schemas.find(table)
    assert owner
    former = f'"{owner.source}" of the pipeline "{owner.pipeline}"'
    if database.has_tables_elsewhere(owner.pipeline):
        raise BatchError(
            f"The ledger has {table} of {former}, in another schema. Use another name or ledger_schema."
        )
    if (owner.source == TRANSFORMS) != (ledger.source == TRANSFORMS):
        raise BatchError(
            f"The table {table} belongs to {former}, which is of another kind. Use another table."
        )
    loader = owner.source.partition(".")[0]
    copied = {each.source: each for each in known_tables(database, owner.pipeline, loader)}.get(owner.source)
    namesakes = list(_pipelines_named(environment.pipeline, owner.pipeline, table))
    for other in (each for each in namesakes if _loads(each, owner.source, copied, table)):
        raise BatchError(
            f"The table {table} belongs to {former}, which {other.file.name} still has. Use another table."
        )
    source = environment.pipeline.all_sources.get(ledger.source)
    with (
        database.lock(lock_name(owner.pipeline, owner.source, is_table=bool(copied))),
        database.transaction(),
    ):
        ledger.schemas.take_over(owner)
        if copied:
            move_table(ledger, owner, copied, source)
        if source and source.lake and not dry_run:  # An undo needs the files that were put aside.
            lake = open_lake(Job(environment, source))
            old = layout.staging(layout.owner(owner.pipeline, owner.source))
            _copy_folder(lake.store, old, layout.staging(lake.owner))
        else:
            lake = None
    if lake:
        lake.store.remove(old)
    notes = [f"Its runs, files, rejects and mark were those of {former}."]
    if copied and source and not (dry_run or any(loader in each.databases for each in namesakes)):
        notes += drop_old_slot(Job(environment, source.loader), (owner.pipeline, loader))
    return notes


def recover_transforms(environment: Environment, *, dry_run: bool) -> list[str]:
    """Like `recover`, for the transforms. Returns no note if none of their tables has another owner."""
    with environment.locked(TRANSFORMS, dry_run=dry_run) as ledger:
        for transform in environment.pipeline.transforms:
            if (owner := ledger.schemas.find(transform.name)) and owner.pipeline != ledger.pipeline:
                return recover(environment, ledger, transform.name, dry_run=dry_run)
    return []


def _pipelines_named(pipeline: Pipeline, name: str, table: str) -> Iterator[Pipeline]:
    dags = pipeline.root / "dags"
    for file in (dags.rglob if pipeline.file.is_relative_to(dags) else pipeline.file.parent.glob)("*.y*ml"):
        try:
            other = load_pipeline(file)
        except ConfigError as error:
            if file.stem == name or name.encode() in file.read_bytes():
                raise BatchError(f"{file.name} may still load {table}, and cannot be read: {error}") from None
            continue
        if other.name == name:
            yield other


def _loads(pipeline: Pipeline, source: str, copied: SourceTable | None, table: str) -> bool:
    if copied and copied.database_name in pipeline.databases:
        pipeline = with_chosen_tables(pipeline, [copied])
    owners = {each.table: each.name for each in pipeline.all_sources.values()}
    owners |= {each.name: TRANSFORMS for each in pipeline.transforms}
    return owners.get(table) == source


def _copy_folder(store: Store, folder: str, to: str) -> None:
    for name in store.list(folder):
        if not store.copy(f"{folder}/{name}", f"{to}/{name}"):
            _copy_folder(store, f"{folder}/{name}", f"{to}/{name}")
