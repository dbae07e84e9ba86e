"""Plan: list the source's files, skip what has loaded, and group the rest into batches."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from etl_pipeline import extract, limits, warehouse
from etl_pipeline.batches import Batch, Delivery, Plan, RunOptions
from etl_pipeline.errors import BatchError
from etl_pipeline.extract.local import LocalFile, list_files, pick_file
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.pinning import ColumnPinner
from etl_pipeline.warehouse.files import FileHistory, FileStatus
from etl_pipeline.warehouse.ledger import LatestLoad, Ledger
from etl_pipeline.warehouse.migrations import stored_format
from etl_pipeline.warehouse.schema import Schema, pinned_schema

_TICK = timedelta(microseconds=1)


@dataclass(frozen=True)
class Stored:
    files: FileHistory = field(default_factory=FileHistory)
    schema: Schema = field(default_factory=Schema)
    latest: LatestLoad | None = None
    has_table: bool = False


def plan(job: Job, options: RunOptions) -> Plan:
    """Reads the ledger and takes no lock, so `load` checks again. Changes nothing."""
    run: dict[str, Any] = {"run_id": str(uuid.uuid4()), "started_at": datetime.now(UTC), "options": options}
    try:
        return _plan(job, Plan(**run))
    except BatchError as error:
        return Plan(**run, error=str(error))


def shards(run: Plan) -> list[list[str]]:
    """The ids of the batches, in order, in groups that are each worth a task."""
    budget = max(limits.SHARD_BYTES, 2 * sum(batch.size for batch in run.batches) // limits.MAX_SHARDS)
    groups: list[list[str]] = []
    used = 0
    for batch in run.batches:
        if not groups or used + batch.size > budget:
            groups.append([])
            used = 0
        groups[-1].append(batch.id)
        used += batch.size
    return groups


def _plan(job: Job, run: Plan) -> Plan:
    source, options = job.source, run.options
    stored = read_ledger(job)
    deliveries, unreadable = _list_deliveries(job, run, stored.files)
    warnings = [] if deliveries else [f"No file matches {source.path}."]
    is_whole = options.full_refresh or job.replaces_table
    if stored.latest and not is_whole and not (stored.has_table and stored.latest.table == source.table):
        problem = (
            "is gone"
            if stored.latest.table == source.table
            else f"lacks what was loaded into {stored.latest.table}"
        )
        raise BatchError(f"The table {source.table} {problem}. Run a full refresh to load the files again.")
    if options.full_refresh and not options.force and not job.replaces_table:
        _refuse_if_files_are_gone(deliveries, stored.files)

    fresh: dict[str, Delivery] = {}
    # Of equal files, one that has loaded keeps its name, so that lineage stays as it is.
    for delivery in sorted(
        deliveries, key=lambda each: (each.delivered_at, not _is_loaded(each, stored.files))
    ):
        if not stored.files.was_withdrawn(delivery) and (is_whole or not stored.files.has_loaded(delivery)):
            fresh.setdefault(delivery.fingerprint or delivery.file, delivery)
    groups = [tuple(fresh.values())] if is_whole and fresh else [(delivery,) for delivery in fresh.values()]
    batches = [
        Batch(id=str(uuid.uuid4()), deliveries=group, table=source.table, replaces_table=is_whole)
        for group in groups
    ]
    if job.replaces_table and not options.full_refresh and stored.latest and stored.has_table:
        batches = [batch for batch in batches if not stored.latest.holds_just(batch)]

    planned = {delivery.file for batch in batches for delivery in batch.deliveries}
    skipped = [delivery for delivery in deliveries if delivery.file not in planned]
    repeats = [each for each in skipped if is_whole or not stored.files.fingerprint(each.file, each.stamp)]
    if source.mode == "append" and not is_whole:
        warnings += [
            f"{each.file} now holds content that loaded under another name, so its earlier rows were not "
            "replaced. A full refresh removes them."
            for each in skipped
            if source.on_changed_file != "append" and stored.files.loaded_before(each) == each.file
        ]
    pinner = ColumnPinner(job, stored.schema.columns)
    return run.model_copy(
        update={
            "batches": tuple(_fail(batch, unreadable) or pinner.pin(batch) for batch in batches),
            "repeats": tuple(repeats),
            "skipped_files": len(skipped),
            "warnings": tuple(warnings),
        }
    )


def read_ledger(job: Job) -> Stored:
    with warehouse.connect(job.pipeline, job.connections) as database:
        if not stored_format(database):
            return Stored()
        ledger, table = Ledger(database, job.pipeline.name, job.source.name), job.source.table
        return Stored(
            ledger.files(), pinned_schema(ledger, table), ledger.latest_load(), database.has_table(table)
        )


def _list_deliveries(job: Job, run: Plan, history: FileHistory) -> tuple[list[Delivery], dict[str, str]]:
    """Each file with its fingerprint, and the error of each that has none."""
    root, pattern = job.pipeline.root, job.source.path
    if run.options.path and run.options.full_refresh:
        raise BatchError("A full refresh reads every file, so it cannot go with one path.")
    files = [pick_file(root, pattern, run.options.path)] if run.options.path else list_files(root, pattern)

    # New content is later than all that is known, even if this machine's clock is behind.
    clock = max([run.started_at, *(known.delivered_at + _TICK for known in history.known)])
    deliveries, unreadable = [], {}
    for position, file in enumerate(files):
        try:
            size, stamp, fingerprint = _identify(job, file, history)
        except BatchError as error:
            size, stamp, fingerprint = 0, "", ""
            unreadable[file.name] = str(error)
        delivered_at = history.first_delivery(fingerprint) or clock + position * _TICK
        deliveries.append(
            Delivery(
                file=file.name, size=size, stamp=stamp, fingerprint=fingerprint, delivered_at=delivered_at
            )
        )
    return deliveries, unreadable


def _identify(job: Job, file: LocalFile, history: FileHistory) -> tuple[int, str, str]:
    size, stamp = file.measure()
    return size, stamp, history.fingerprint(file.name, stamp) or extract.fingerprint(file, job.source)


def _is_loaded(delivery: Delivery, history: FileHistory) -> bool:
    known = history.entry(delivery)
    return known is not None and known.status is FileStatus.LOADED


def _fail(batch: Batch, unreadable: dict[str, str]) -> Batch | None:
    errors = [unreadable[delivery.file] for delivery in batch.deliveries if delivery.file in unreadable]
    return batch.model_copy(update={"error": errors[0]}) if errors else None


def _refuse_if_files_are_gone(deliveries: Sequence[Delivery], history: FileHistory) -> None:
    present = {delivery.fingerprint for delivery in deliveries}
    loaded = (known for known in history.known if known.status is FileStatus.LOADED)
    if gone := sorted({known.file for known in loaded if known.fingerprint not in present}):
        more = f" and {len(gone) - 10} more" if len(gone) > 10 else ""
        raise BatchError(
            f"A full refresh would lose the rows of files that once loaded and are now gone or changed: "
            f"{', '.join(gone[:10])}{more}. Put them back, or use --force (in Airflow, the force param)."
        )
