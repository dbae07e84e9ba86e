"""Making a batch's `WritePlan`. It reads the ledger again, as others may have loaded since `plan`."""

from __future__ import annotations

from datetime import datetime

from etl_pipeline.config import Source
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.files import ADOPTED, FileStatus, KnownFile
from etl_pipeline.model.batches import Batch, Fix, Plan
from etl_pipeline.model.errors import BatchError, OvertakenError
from etl_pipeline.write.consistency import refuse_emptied_table
from etl_pipeline.write.order import VersionOrder
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.schema_change import SchemaChange
from etl_pipeline.write.strategies import loads_each_snapshot, schema_change, strategy_for
from etl_pipeline.write.strategies.sightings import SightingLog


def is_overtaken(ledger: Ledger, source: Source, run: Plan, batch: Batch) -> bool:
    """Whether another run has made this batch needless."""
    if batch.replay or run.options.full_refresh or (run.options.is_backfill and source.incremental):
        return False
    if batch.replaces_table or not source.reads_files:
        latest = ledger.history.latest_load(dated=batch.dated if loads_each_snapshot(source) else None)
        if not latest or latest.ended_at < run.started_at:  # Planning has seen that one.
            return False
        # Another run has loaded since this one began. This batch is unsafe if that run's `after_load` may
        # have moved some of its files, if it would put back older children, or if it follows a database's
        # log: two reads that each have some of a table's keys cannot be put in order.
        if (
            source.after_load
            or (source.children and not source.reads_files)
            or batch.deliveries[0].checkpoint
        ):
            return True
        return latest.equals(batch) or (batch.replaces_table and latest.is_newer_than(batch, run.started_at))
    [delivery] = batch.deliveries
    files = ledger.files.history(delivery, run.dated_path)
    has_changed = any(each.delivered_at > run.started_at for each in files.replaced_by(delivery))
    return files.has_loaded(delivery) or (has_changed and source.on_changed_file == "replace")


def plan_write(
    ledger: Ledger,
    source: Source,
    run: Plan,
    batch: Batch,
    *,
    keeps_undo: bool,
    has_destinations: bool = False,
) -> WritePlan:
    options, is_delivery = run.options, not batch.replay
    reads_all = options.full_refresh and batch.id == run.batches[0].id
    is_refresh = reads_all and options.rebuilds
    if reads_all and (latest := ledger.history.latest_load()) and latest.ended_at > run.started_at:
        what = "full refresh" if is_refresh else "comparison"
        raise OvertakenError(f"another run has loaded since this {what} read the source. Start it again.")
    schema = schema_change(
        ledger, source, batch.columns, may_rewrite=is_refresh, is_whole=batch.replaces_table
    )
    if not (schema.is_new_table or batch.is_compared) and ledger.schemas.was_emptied(source.table):
        refuse_emptied_table(source, is_refresh=is_refresh, is_snapshot=batch.replaces_table)
    replaced, earlier_contents = _replaced_contents(ledger, source, batch)
    if any(each.batch_id == ADOPTED for each in replaced):
        raise BatchError(
            f"{batch.label} has changed since adopt recorded it as loaded. Its earlier rows cannot be told "
            f"from the other rows of {source.table}, so they cannot be replaced. Put the file back as it "
            "was, or run a full refresh with --force, which keeps only the rows that the source still has."
        )
    if replaced and not source.on_changed_file:
        raise BatchError(
            f"{batch.label} has changed since it loaded. Set on_changed_file: replace if it corrects "
            "the earlier file, or append if it holds further rows."
        )
    delivered_at = max(each.delivered_at for each in batch.deliveries)
    originals = ledger.runs.deliveries(batch.replay.batch_id) if batch.replay else batch.deliveries
    loads_late_dates = loads_each_snapshot(source) if source.is_snapshot else source.dated
    awaits_files = source.key and not (source.dated or source.is_snapshot)
    awaited_since = ledger.files.latest_awaited(batch.deliveries[0].delivered_at) if awaits_files else None
    is_query = is_delivery and not source.reads_files
    may_be_outdated = is_query and not (options.is_backfill or batch.replaces_table or source.parent)
    return WritePlan(
        source=source,
        batch=batch,
        run_id=run.run_id,
        by=options.by,
        schema=schema,
        order=VersionOrder.of(source, schema.after.types),
        replaces_table=is_refresh or (batch.replaces_table and strategy_for(source).replaces_table),
        replaces_files=replaced,
        earlier_contents=earlier_contents,
        starts_afresh=is_refresh or (batch.replaces_table and not _is_late(ledger, source, batch, schema)),
        deletes_absent=batch.replaces_table and bool(source.deletes and source.deletes.absent),
        keeps_purged_rows=bool(
            batch.replaces_table and source.incremental and not (source.reads_files or run.options.force)
        ),
        keeps_adopted_rows=schema.is_adopted and not options.force,
        keeps_column_values=is_refresh and not (schema.is_new_table or options.force),
        takes_fixes_back=is_refresh,
        retries=batch.replay,
        delivered_by=max(each.delivered_at for each in originals),
        records_sightings=bool(awaited_since or (source.key and loads_late_dates)),
        awaited_since=awaited_since,
        loses_ties=may_be_outdated and ledger.history.has_loaded_since(run.started_at),
        known_after=None if is_delivery else delivered_at,
        repeats_range=is_query,
        is_undoable=keeps_undo and not (schema.rewrites or options.dry_run),
        has_destinations=has_destinations,
        relies_on_stored_rows=not is_query,
        is_delivery=is_delivery,
        moves_mark=is_delivery and not (options.is_backfill or batch.is_compared),
        gone_files=_gone_files(ledger, source, batch),
        checks_volume=is_delivery
        and not (options.is_backfill or options.full_refresh or source.parent or source.reads_changes),
        ignores_gates=options.ignore_gates,
    )


def with_fixes(ledger: Ledger, source: Source, run: Plan, batch: Batch) -> Batch:
    """The batch, with the fixes that apply if it brings their records again.

    Where no record is read twice, an equal record is another row, so the batch gets no fixes.
    """
    if batch.replay or run.options.rebuilds:
        return batch
    _, earlier = _replaced_contents(ledger, source, batch)
    fixes: list[Fix] = []
    if earlier or source.key or source.rereads or batch.replaces_table or batch.is_compared:
        fixes = ledger.rejects.fixes(earlier)
    read = {each: ledger.runs.deliveries(each) for each in {fix.batch_id for fix in fixes}}
    files = {(batch_id, each.file): each for batch_id in read for each in read[batch_id]}
    found = (fix.model_copy(update={"delivery": files[fix.batch_id, fix.file]}) for fix in fixes)
    return batch.model_copy(update={"fixes": tuple(found)})


def _replaced_contents(
    ledger: Ledger, source: Source, batch: Batch
) -> tuple[tuple[KnownFile, ...], tuple[datetime, ...]]:
    """The loaded contents that a changed file replaces, and when each of its contents was delivered."""
    if (
        not strategy_for(source).withdraws_files(source)
        or batch.replay
        or batch.replaces_table
        or batch.is_compared
    ):
        return (), ()
    [delivery] = batch.deliveries
    files = ledger.files.history(delivery)
    replaced = tuple(files.replaced_by(delivery))
    contents = files.contents(delivery.file, FileStatus.LOADED, FileStatus.WITHDRAWN) if replaced else []
    return replaced, tuple(each.delivered_at for each in contents)


def _gone_files(ledger: Ledger, source: Source, batch: Batch) -> tuple[KnownFile, ...]:
    if not (batch.is_compared and source.reads_files) or source.is_snapshot:
        return ()
    here = {each.delivered_at for each in batch.deliveries}
    loaded = (each for each in ledger.files.history().known if each.status is FileStatus.LOADED)
    return tuple(each for each in loaded if each.delivered_at not in here)


def _is_late(ledger: Ledger, source: Source, batch: Batch, schema: SchemaChange) -> bool:
    if schema.is_new_table or not (batch.dated and loads_each_snapshot(source)):
        return False
    return any(each.date > batch.dated for each in SightingLog(ledger.database, source.table).snapshots())
