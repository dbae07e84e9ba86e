"""One source's records in the ledger: its runs, batches and files."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter

from etl_pipeline.model.batches import Batch, Delivery, Plan, Value
from etl_pipeline.model.results import BatchResult, Counts, Findings, RunResult
from etl_pipeline.warehouse.database import Database
from etl_pipeline.warehouse.files import FileHistory, FileStatus, KnownFile

_COUNTS = [f"rows_{name}" for name in [*Counts.model_fields, "passed_over", "removed"]]
_DELIVERIES = TypeAdapter(list[Delivery])
_FILE_KEY = ["fingerprint", "file", "pipeline", "source"]
_DIED = "The process ended before it finished. What it had not committed was rolled back."


class Mark(Value):
    cursor_column: str
    mark: str
    run_id: str
    updated_at: datetime


@dataclass(frozen=True)
class LatestLoad:
    fingerprint: str
    table: str
    replaced_table: bool
    was_backfill: bool
    #: Whether an earlier run has been undone since, which may have taken rows that it found in place.
    has_gaps: bool
    ended_at: datetime
    planned_at: datetime
    dated: datetime | None

    def equals(self, batch: Batch) -> bool:
        """Whether loading the batch would only repeat this load."""
        if (
            self.was_backfill or self.has_gaps
        ) and not self.replaced_table:  # A backfill left the mark alone.
            return False
        is_same = (self.table, self.fingerprint, self.dated) == (batch.table, batch.fingerprint, batch.dated)
        return is_same and self.replaced_table >= batch.replaces_table

    def is_newer_than(self, batch: Batch, planned_at: datetime | None = None) -> bool:
        """By the dates in their paths, else by when they were planned."""
        if self.dated and batch.dated and self.dated != batch.dated:
            return self.dated > batch.dated
        return planned_at is not None and self.planned_at > planned_at


@dataclass(frozen=True)
class Ledger:
    """State is kept by the names of the pipeline and the source. Write only while holding `lock_name`."""

    database: Database
    pipeline: str
    source: str

    @property
    def lock_name(self) -> str:
        return f"source/{self.pipeline}/{self.source}"

    @property
    def owner(self) -> dict[str, Any]:
        return {"pipeline": self.pipeline, "source": self.source}

    def files(self, like: Delivery | None = None) -> FileHistory:
        """Every known file, or those with a content that this delivery's name has or had."""
        rows = self.database.query("ledger.files", like=like, **self.owner)
        return FileHistory(
            KnownFile(file, fingerprint, FileStatus(status), stamp, self.database.to_time(at), mark, batch_id)
            for file, fingerprint, status, stamp, at, mark, batch_id in rows
        )

    def has_pending_file(self, before: datetime) -> bool:
        return bool(self.database.query("ledger.pending_before", moment=before, **self.owner))

    def latest_load(self, status: str = "SUCCEEDED") -> LatestLoad | None:
        """A replay is no load."""
        rows = self.database.query("ledger.latest_batch", status=status, **self.owner)
        if not rows:
            return None
        fingerprint, table, replaced_table, was_backfill, has_gaps, *times = rows[0]
        moments = (each and self.database.to_time(each) for each in times)
        return LatestLoad(
            fingerprint, table, bool(replaced_table), bool(was_backfill), bool(has_gaps), *moments
        )

    def has_loaded_since(self, moment: datetime) -> bool:
        """Whether a run that began after `moment`, and is no backfill, has committed a batch."""
        return bool(self.database.query("ledger.loaded_since", moment=moment, **self.owner))

    def scheduled_since(self) -> datetime | None:
        rows = self.database.query("ledger.scheduled_since", **self.owner)
        return self.database.to_time(rows[0][0]) if rows else None

    def mark(self, cursor: str | None) -> str | None:
        """None too if the stored mark is of another column."""
        rows = self.database.query("ledger.mark", cursor=cursor, **self.owner) if cursor else []
        return str(rows[0][0]) if rows else None

    def whole_mark(self) -> Mark | None:
        rows = self.database.query("ledger.whole_mark", **self.owner)
        return Mark(**dict(zip(Mark.model_fields, rows[0], strict=True))) if rows else None

    def set_mark(self, mark: Mark | None) -> None:
        if mark:
            self._put("pipeline_watermarks", ["pipeline", "source"], **dict(mark))
        else:
            self.database.execute("ledger.forget_mark", **self.owner)

    def deliveries(self, batch_id: str) -> list[Delivery]:
        """How the files of a batch that has rejects were read."""
        return _DELIVERIES.validate_json(self.database.query("ledger.deliveries", batch_id=batch_id)[0][0])

    def committed_batches(self, run_id: str) -> dict[str, BatchResult]:
        """What an earlier try of this run committed, by batch id."""
        rows = self.database.query("ledger.committed_batches", run_id=run_id, counts=_COUNTS)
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
            for batch_id, file, *counts, passed_over, removed in rows
        }

    def start_run(self, plan: Plan, config_hash: str) -> None:
        """Record the run as RUNNING. The lock is ours, so any other that is still RUNNING has died."""
        self.database.execute("ledger.add_up_runs", counts=_COUNTS, **self.owner)
        for table in ("pipeline_runs", "pipeline_batches"):
            self.database.execute("ledger.close_dead", table=table, now=_now(), error=_DIED, **self.owner)
        self._put_run(plan, config_hash, status="RUNNING", end_time=None, error=None)

    def end_run(self, plan: Plan, config_hash: str, result: RunResult) -> None:
        counts = _count_columns(result.counts, result.passed_over, result.removed)
        ending = {"status": result.status.upper(), "end_time": result.ended_at, "error": result.error}
        self._put_run(plan, config_hash, **ending, **counts)
        self.database.execute(
            "ledger.close_dead", table="pipeline_batches", now=_now(), error=result.error, **self.owner
        )

    def record_batch(
        self, run_id: str, batch: Batch, started_at: datetime, result: BatchResult | None
    ) -> None:
        """With no result, the batch is recorded as RUNNING."""
        row = {"batch_id": batch.id, "run_id": run_id, "file": batch.label, "fingerprint": batch.fingerprint}
        place = {
            "table_name": batch.table,
            "replaces_table": batch.replaces_table,
            "replays": batch.replay and batch.replay.batch_id,
            "source_date": batch.dated,
        }
        ending: dict[str, Any] = {"status": "RUNNING", "end_time": None, "error": None}
        if result:
            ending = {"status": result.status.upper(), "end_time": _now(), "error": result.error}
        if result and result.status == "succeeded":
            ending |= _count_columns(result.counts, sum(result.findings.passed_over.values()), result.removed)
            ending["newest_data"] = result.findings.newest
            # A replay needs to know how the rejects were read, and a later file that commas were decimal.
            has_commas = result.findings.columns_spelled(decimal_mark=",")
            if (result.counts.rejected or has_commas) and not batch.replay:
                spellings = result.findings.spellings
                read = [
                    each.model_copy(update={"spellings": spellings[each.file]}) for each in batch.deliveries
                ]
                ending["deliveries"] = _DELIVERIES.dump_json(read).decode()
        self._put("pipeline_batches", ["batch_id"], **row, **place, start_time=started_at, **ending)

    def record_table(self, plan: Plan, built: BatchResult) -> None:
        """A transform's table, as a batch."""
        row = {"batch_id": built.id, "run_id": plan.run_id, "file": built.file, "table_name": built.file}
        row |= {"fingerprint": "", "status": "SUCCEEDED"}
        times = {"start_time": plan.started_at, "end_time": _now()}
        counts = _count_columns(built.counts, 0, 0)
        self._put("pipeline_batches", ["batch_id"], **row, **times, **counts, replaces_table=True)

    def record_file(self, delivery: Delivery, status: FileStatus, batch_id: str | None = None) -> None:
        row = delivery.model_dump(include={"file", "fingerprint", "stamp", "delivered_at"})
        row |= {"status": status.value, "mark": delivery.window.mark} | (
            {"batch_id": batch_id} if batch_id else {}
        )
        self._put("pipeline_files", _FILE_KEY, **row)

    def restore_file(self, known: KnownFile) -> None:
        row = asdict(known) | {"status": known.status.value}
        self._put("pipeline_files", _FILE_KEY, **row)

    def note_file(self, delivery: Delivery, status: FileStatus) -> None:
        """Record a file that has been seen. One that has loaded keeps its status."""
        known = self.files(like=delivery).entry(delivery)
        if known and known.status in (FileStatus.LOADED, FileStatus.WITHDRAWN, FileStatus.UNDONE):
            self.record_file(delivery.model_copy(update={"delivered_at": known.delivered_at}), known.status)
        elif delivery.fingerprint:
            self.record_file(delivery, status)

    def withdraw_file(self, file: str) -> None:
        self.database.execute("ledger.withdraw_file", file=file, **self.owner)

    def forget_progress(self) -> None:
        """For when the table is replaced, and no longer holds what the files and the mark stand for."""
        self.set_mark(None)
        self.database.execute("ledger.forget_files", **self.owner)

    def _put_run(self, plan: Plan, config_hash: str, **state: Any) -> None:
        trigger = plan.options.model_dump(include={"dag_run_id", "interval_start", "interval_end"})
        run: dict[str, Any] = {
            "run_id": plan.run_id,
            "start_time": plan.started_at,
            "config_hash": config_hash,
        }
        run["started_by"] = plan.options.by
        self._put("pipeline_runs", ["run_id"], **run, run_type=plan.options.trigger, **trigger, **state)

    def _put(self, table: str, key: list[str], **row: Any) -> None:
        self.database.execute("ledger.put", table=table, key=key, row=self.owner | row)


def _count_columns(counts: Counts, passed_over: int, removed: int) -> dict[str, int]:
    return dict(zip(_COUNTS, [*dict(counts).values(), passed_over, removed], strict=True))


def _now() -> datetime:
    return datetime.now(UTC)
