"""Giving a table and its records to the new name of its pipeline or its source."""

from __future__ import annotations

from pathlib import Path

from etl_pipeline.config import Pipeline, load_pipeline
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.destinations.lake import layout
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.schemas import SchemaVersion
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.names import lock_name
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.publish import open_lake
from etl_pipeline.storage import Store


def recover(environment: Environment, ledger: Ledger, table: str, *, dry_run: bool) -> str:
    """Move the table's records to the source of `ledger`, whose lock the caller holds. Returns a note."""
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
    if file := _file_that_loads(environment.pipeline, owner, table):
        raise BatchError(
            f"The table {table} belongs to {former}, which {file.name} still has. Use another table."
        )
    with database.lock(lock_name(owner.pipeline, owner.source)), database.transaction():
        ledger.schemas.take_over(owner)
        source = environment.pipeline.all_sources.get(ledger.source)
        if source and source.lake and not dry_run:  # An undo needs the files that were put aside.
            lake = open_lake(Job(environment, source))
            old = layout.staging(layout.owner(owner.pipeline, owner.source))
            _copy_folder(lake.store, old, layout.staging(lake.owner))
        else:
            lake = None
    if lake:
        lake.store.remove(old)
    return f"Its runs, files, rejects and mark were those of {former}."


def recover_transforms(environment: Environment, *, dry_run: bool) -> str | None:
    """Like `recover`, for the transforms. Returns None if none of their tables has another owner."""
    with environment.locked(TRANSFORMS, dry_run=dry_run) as ledger:
        for transform in environment.pipeline.transforms:
            if (owner := ledger.schemas.find(transform.name)) and owner.pipeline != ledger.pipeline:
                return recover(environment, ledger, transform.name, dry_run=dry_run)
    return None


def _file_that_loads(pipeline: Pipeline, owner: SchemaVersion, table: str) -> Path | None:
    dags = pipeline.root / "dags"
    for file in (dags.rglob if pipeline.file.is_relative_to(dags) else pipeline.file.parent.glob)("*.y*ml"):
        try:
            other = load_pipeline(file)
        except ConfigError as error:
            if file.stem == owner.pipeline or owner.pipeline.encode() in file.read_bytes():
                raise BatchError(f"{file.name} may still load {table}, and cannot be read: {error}") from None
            continue
        owners = {each.table: each.name for each in other.all_sources.values()}
        owners |= {each.name: TRANSFORMS for each in other.transforms}
        if (other.name, owners.get(table)) == (owner.pipeline, owner.source):
            return file
    return None


def _copy_folder(store: Store, folder: str, to: str) -> None:
    for name in store.list(folder):
        if not store.copy(f"{folder}/{name}", f"{to}/{name}"):
            _copy_folder(store, f"{folder}/{name}", f"{to}/{name}")
