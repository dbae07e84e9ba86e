"""`pipeline_runs` and `pipeline_batches`: recording each run and each attempt at a batch."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import Json, TypeAdapter

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.batches import Batch, Delivery, Plan
from etl_pipeline.model.results import BatchResult, Counts, Findings, RunResult

_COUNTS = [f"rows_{name}" for name in [*Counts.model_fields, "passed_over", "removed"]]
_DIED = "The process ended before it finished. What it had not committed was rolled back."
_DELIVERIES = TypeAdapter(list[Delivery])


class RunLog(SourceRecords):
    def start(self, plan: Plan, config_hash: str) -> None:
        """Record the run as RUNNING. The lock is ours, so any other that is still RUNNING has died."""
        self._add_up_running(_COUNTS)
        for table in ("pipeline_runs", "pipeline_batches"):
            self._fail_running(table, _DIED)
        self._put_run(plan, config_hash, status="RUNNING", end_time=None, error=None)

    def end(self, plan: Plan, config_hash: str, result: RunResult) -> None:
        counts = _count_columns(result.counts, result.passed_over, result.removed)
        ending = {"status": result.status.upper(), "end_time": result.ended_at, "error": result.error}
        tally = result.tally.model_dump(exclude_defaults=True)
        seen = {name: tally.get(name, 0) for name in ("failed_read", "failed_bad")}
        self._put_run(plan, config_hash, **ending, **counts, **seen, rules=json.dumps(tally.get("rules", {})))
        self._fail_running("pipeline_batches", result.error)

    def record_batch(
        self, run_id: str, batch: Batch, started_at: datetime, result: BatchResult | None
    ) -> None:
        """With no result, the batch is recorded as RUNNING."""
        row: dict[str, object] = {"batch_id": batch.id, "run_id": run_id, "start_time": started_at}
        row |= {"file": batch.label, "fingerprint": batch.fingerprint, "source_date": batch.dated}
        row |= {"table_name": batch.table, "replaces_table": batch.replaces_table}
        row |= {"status": result.status.upper() if result else "RUNNING", "error": result and result.error}
        row |= {"end_time": result and self.now, "replays": batch.replay and batch.replay.batch_id}
        if result and result.status == "succeeded":
            findings = result.findings
            row |= _count_columns(result.counts, sum(findings.passed_over.values()), result.removed)
            row["newest_data"] = findings.newest
            # A replay needs to know how the rejects were read, and a later file that commas were decimal.
            if (result.counts.rejected or findings.columns_spelled(decimal_mark=",")) and not batch.replay:
                spelled = findings.spellings
                read = [
                    each.model_copy(update={"spellings": spelled[each.file]}) for each in batch.deliveries
                ]
                row["deliveries"] = _DELIVERIES.dump_json(read).decode()
        self.put("pipeline_batches", ["batch_id"], **row)

    def record_table(self, plan: Plan, built: BatchResult) -> None:
        """A transform's table, as a batch."""
        row = {"batch_id": built.id, "run_id": plan.run_id, "file": built.file, "table_name": built.file}
        state = {"status": "SUCCEEDED", "start_time": plan.started_at, "end_time": self.now}
        counts = _count_columns(built.counts, 0, 0)
        self.put("pipeline_batches", (), **row, **state, **counts, fingerprint="", replaces_table=True)

    def committed_batches(self, run_id: str) -> dict[str, BatchResult]:
        """What an earlier try of this run committed, by batch id."""
        return {
            batch_id: BatchResult(
                id=batch_id,
                file=file,
                status="succeeded",
                counts=Counts(**dict(zip(Counts.model_fields, counts, strict=True))),
                removed=removed,
                attempts=sum(counts[-2:]),
                findings=Findings(passed_over={"other": passed_over} if passed_over else {}),
            )
            for batch_id, file, *counts, passed_over, removed in self._committed(run_id, _COUNTS)
        }

    @sql
    def deliveries(self, batch_id: str) -> Json[list[Delivery]]:
        """How the files of a batch that has rejects were read. For a replay, those of the first load."""

    @sql
    def record_undo(self, run_id: str, by: str) -> None: ...
    @sql
    def _committed(self, run_id: str, counts: Sequence[str]) -> list[tuple[Any, ...]]: ...
    @sql
    def _add_up_running(self, counts: Sequence[str]) -> None: ...
    @sql
    def _fail_running(self, table: str, error: str | None) -> None: ...

    def _put_run(self, plan: Plan, config_hash: str, **state: object) -> None:
        options = plan.options
        state |= options.model_dump(include={"dag_run_id", "interval_start", "interval_end"})
        state |= {"start_time": plan.started_at, "started_by": options.by, "run_type": options.trigger}
        self.put("pipeline_runs", ["run_id"], run_id=plan.run_id, config_hash=config_hash, **state)


def _count_columns(counts: Counts, passed_over: int, removed: int) -> dict[str, int]:
    return dict(zip(_COUNTS, [*dict(counts).values(), passed_over, removed], strict=True))
