"""Plan: find what the source has delivered, skip what has loaded, and group the rest into batches."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

from etl_pipeline.config.secret import Secret
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Batch, Delivery, Plan, RunOptions
from etl_pipeline.model.errors import BatchError, TransientError, listed
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.plan.deliveries import Delivered, find_deliveries
from etl_pipeline.steps.plan.pinning import ColumnPinner
from etl_pipeline.steps.plan.stored import Stored, read_ledger
from etl_pipeline.warehouse.files import FileHistory, FileStatus


def plan(job: Job, options: RunOptions) -> Plan:
    """Reads the ledger and takes no lock, so `load` checks again. Writes only to the work area."""
    if job.source.masks:
        Secret()  # Before anything is fetched.
    run = Plan(run_id=job.run_id, started_at=datetime.now(UTC), options=options)
    try:
        stored = read_ledger(job)
        run = run.model_copy(update={"mark": stored.mark})
        return _plan(job, run, stored)
    except (BatchError, TransientError) as error:
        return run.model_copy(update={"error": str(error), "is_transient": isinstance(error, TransientError)})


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


def _plan(job: Job, run: Plan, stored: Stored) -> Plan:
    source, options = job.source, run.options
    is_whole = options.full_refresh or source.is_snapshot
    if options.full_refresh and options.is_backfill:
        raise BatchError("A full refresh reads every date, so it cannot be part of a backfill.")
    if options.full_refresh and source.mode == "history" and stored.has_table:
        raise BatchError(f"A full refresh would erase the history in {source.table}. To start anew, drop it.")
    if stored.latest and not is_whole and not (stored.has_table and stored.latest.table == source.table):
        problem = (
            "is gone"
            if stored.latest.table == source.table
            else f"lacks what was loaded into {stored.latest.table}"
        )
        raise BatchError(f"The table {source.table} {problem}. Run a full refresh to load it again.")
    if stored.is_held and options.trigger == "scheduled":
        warning = "Nothing was read, since a run was undone. Run the source by hand to release it."
        return run.model_copy(update={"warnings": (warning,)})
    found = find_deliveries(job, run, stored)
    deliveries, warnings = _without_undone(job, options, found, stored), found.warnings
    if options.is_backfill and not (source.dated or source.incremental):
        warnings.append("The source has no dated path and is not incremental, so it was read as in any run.")
    if options.full_refresh and not options.force and not source.is_snapshot:
        _refuse_if_files_are_gone(deliveries, stored.files)

    batches = _group(job, options, deliveries, stored.files)
    if not options.full_refresh and stored.latest and stored.has_table:
        if source.is_snapshot and batches and stored.latest.is_newer_than(batches[0]):
            warnings.append(
                f"{batches.pop().label} is older than the snapshot in {source.table}, which stays."
            )
        if source.is_snapshot or not (source.reads_files or options.is_backfill):
            batches = [batch for batch in batches if not stored.latest.equals(batch)]

    planned = {delivery.file for batch in batches for delivery in batch.deliveries}
    skipped = [each for each in deliveries if source.reads_files and each.file not in planned]
    repeats = [each for each in skipped if is_whole or not stored.files.fingerprint(each.file, each.stamp)]
    if source.mode == "append" and not (is_whole or source.incremental):
        warnings += [
            f"{each.file} now holds content that loaded under another name, so its earlier rows were not "
            "replaced. A full refresh removes them."
            for each in skipped
            if source.on_changed_file != "append" and stored.files.loaded_before(each) == each.file
        ]
    if source.dated and not is_whole:
        warnings += [f"{each.file} was skipped, since another file had the same content." for each in repeats]
    pinner = ColumnPinner(job, stored.schema.columns)
    return run.model_copy(
        update={
            "batches": tuple(_fail(batch, found.unreadable) or pinner.pin(batch) for batch in batches),
            "repeats": tuple(repeats),
            "skipped_files": len(skipped),
            "warnings": tuple(warnings),
            "error": found.error,
        }
    )


def _without_undone(job: Job, options: RunOptions, found: Delivered, stored: Stored) -> list[Delivery]:
    """A file whose run was undone loads only on request, and a snapshot also once it has changed."""
    source, deliveries = job.source, found.deliveries
    if (
        not (deliveries and source.reads_files)
        or options.path
        or (source.is_snapshot and options.full_refresh)
    ):
        return deliveries
    if source.is_snapshot:
        whole = Batch(id="", deliveries=tuple(deliveries), table=source.table, replaces_table=True)
        undone = deliveries if stored.undone and stored.undone.equals(whole) else []
    else:
        undone = [each for each in deliveries if stored.files.was_undone(each)]
    if undone and (source.is_snapshot or options.trigger != "scheduled"):
        names = listed([each.file for each in undone])
        request = (
            "run a full refresh" if source.is_snapshot else "give it as --path (in Airflow, the path param)"
        )
        found.warnings.append(f"Not read, since its load was undone: {names}. To load it, {request}.")
    left_out = {each.file for each in undone}
    return [each for each in deliveries if each.file not in left_out]


def _group(
    job: Job, options: RunOptions, deliveries: Sequence[Delivery], history: FileHistory
) -> list[Batch]:
    is_whole = options.full_refresh or job.source.is_snapshot
    # A backfill is the way to the rows that a loaded file had behind the mark.
    reads_again = is_whole or (options.is_backfill and job.source.incremental)
    fresh: dict[str, Delivery] = {}
    # Of equal files, one that has loaded keeps its name, so that lineage stays as it is.
    for delivery in sorted(deliveries, key=lambda each: (each.delivered_at, not _is_loaded(each, history))):
        if not history.was_withdrawn(delivery) and (reads_again or not history.has_loaded(delivery)):
            fresh.setdefault(delivery.fingerprint or delivery.file, delivery)
    groups = [tuple(fresh.values())] if is_whole and fresh else [(delivery,) for delivery in fresh.values()]
    return [
        Batch(id=str(uuid.uuid4()), deliveries=group, table=job.source.table, replaces_table=is_whole)
        for group in groups
    ]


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
        raise BatchError(
            f"A full refresh would lose the rows of files that once loaded and are now gone or changed: "
            f"{listed(gone)}. Put them back, or use --force (in Airflow, the force param)."
        )
