"""The part of `load` that looks at the ledger again, under the lock: others may have loaded since `plan`."""

from __future__ import annotations

from etl_pipeline.model.batches import Batch, Plan
from etl_pipeline.model.errors import BatchError
from etl_pipeline.steps.job import Job
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.stage import Placement


def is_overtaken(job: Job, plan: Plan, batch: Batch, ledger: Ledger) -> bool:
    """Whether another run has made this batch needless."""
    source = job.source
    if batch.replay or plan.options.full_refresh or (plan.options.is_backfill and source.incremental):
        return False
    if batch.replaces_table or not source.reads_files:
        latest = ledger.latest_load() if ledger.database.has_table(batch.table) else None
        return latest is not None and (
            latest.equals(batch) or (batch.replaces_table and latest.is_newer_than(batch, plan.started_at))
        )
    [delivery] = batch.deliveries
    history = ledger.files(like=delivery)
    is_outdated = source.on_changed_file == "replace" and history.has_changed_since(delivery, plan.started_at)
    return is_outdated or history.has_loaded(delivery)


def place(job: Job, plan: Plan, batch: Batch, ledger: Ledger) -> Placement:
    source, options = job.source, plan.options
    if batch.replay:
        return Placement()
    if options.full_refresh and (latest := ledger.latest_load()) and latest.ended_at > plan.started_at:
        raise BatchError("another run has loaded since this full refresh read the source. Start it again.")
    if batch.replaces_table:
        return Placement(
            replaces_table=options.full_refresh or source.mode == "replace", may_reshape=options.full_refresh
        )
    if not source.reads_files:
        return Placement(is_outdated=not options.is_backfill and ledger.has_loaded_since(plan.started_at))
    [delivery] = batch.deliveries
    if source.mode != "append":
        return Placement(
            overtakes=bool(source.dated) or ledger.has_pending_file(before=delivery.delivered_at)
        )
    earlier = ledger.files(like=delivery).loaded_before(delivery)
    if not earlier or source.on_changed_file == "append" or source.incremental:
        return Placement()
    if source.on_changed_file is None:
        raise BatchError(
            f"{delivery.file} has changed since it loaded. Set on_changed_file: replace if it corrects "
            "the earlier file, or append if it holds further rows."
        )
    return Placement(replaces_file=earlier)
