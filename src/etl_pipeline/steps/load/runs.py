"""What the start of any run takes, a source's or its child's."""

from __future__ import annotations

from datetime import UTC, datetime

from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Plan
from etl_pipeline.model.rejects import State
from etl_pipeline.model.results import RunResult
from etl_pipeline.steps.job import Job
from etl_pipeline.write.undo_log import expire_undo_data


def new_result(job: Job, plan: Plan) -> RunResult:
    """The result of a run that has loaded nothing yet."""
    return RunResult(
        pipeline=job.pipeline.name,
        source=job.source.name,
        table=job.source.table,
        run_id=plan.run_id,
        started_at=plan.started_at,
        ended_at=datetime.now(UTC),
        dry_run=plan.options.dry_run,
        is_replay=plan.options.trigger == "replay",
        skipped_files=plan.skipped_files,
        warnings=list(plan.warnings),
        fault=plan.error,
        is_transient=plan.is_transient,
        watermark=plan.mark,
    )


def apply_retention(job: Job, ledger: Ledger) -> None:
    now, retention = datetime.now(UTC), job.pipeline.retention
    expire_undo_data(ledger, now - retention.undo)
    # Where a record is sure to be read again, its reject is what keeps it fixed, or out of the quarantine.
    source, kept = job.source, list[State]()
    if source.rereads or source.is_snapshot or source.on_changed_file == "replace":
        kept = ["dismissed", "condemned"] if source.rereads else ["dismissed"]
    # An undo may open a reject again, so none goes while that is possible.
    closed_before = now - max(retention.rejects, retention.undo)
    ledger.rejects.delete(ledger.rejects.expired_ids(closed_before, kept, keeps_fixes=bool(kept)))
