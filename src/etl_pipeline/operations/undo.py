"""Undo: taking back all that a run committed, in one transaction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.migrations import Migrations
from etl_pipeline.ledger.undo_records import CommittedBatch
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.model.rejects import Selection
from etl_pipeline.model.results import PastRun
from etl_pipeline.model.rows import RUN_ID
from etl_pipeline.operations.undo_checks import CommittedRun, only_added_rows, undoable_runs
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.marks import copy_to_variable, later
from etl_pipeline.steps.outbox import Outbox
from etl_pipeline.steps.publish import publish
from etl_pipeline.steps.validate.orphans import left_behind
from etl_pipeline.write.touched import TouchedKeys
from etl_pipeline.write.undo_log import UndoLog, forget_undo_data


@dataclass(frozen=True)
class Undone:
    run_id: str
    source: str
    rows_removed: int
    rows_restored: int
    rejects_removed: int
    rejects_restored: int
    watermark: str | None
    warnings: list[str]
    #: A sentence that says whether, and when, the source reads those rows again.
    afterwards: str

    def summary(self) -> list[str]:
        return [
            f"{self.source}: undid the run {self.run_id}",
            f"Rows: {self.rows_removed:,} removed, {self.rows_restored:,} put back",
            f"Rejects: {self.rejects_removed:,} removed, {self.rejects_restored:,} put back",
            *([f"Mark: {self.watermark}"] if self.watermark else []),
            self.afterwards,
            *(f"Warning: {warning}" for warning in self.warnings),
        ]


def undo(environment: Environment, run_id: str, by: str, sources: Sequence[str] = ()) -> Undone:
    """Undo the run whose id starts with `run_id`. Raises `PipelineError`, with the reason, if it cannot."""
    job = _find(environment, run_id, sources or [*environment.pipeline.all_sources, TRANSFORMS])
    with environment.locked(job.source.name) as ledger:
        with ledger.database.transaction():
            (run, _), *_ = undoable = undoable_runs(job, ledger)
            counts = [_take_back(environment, each, by) for _, each in undoable]
            restored, removed, reopened, dropped = map(sum, zip(*counts, strict=True))
            warnings = list(left_behind(job, ledger.database))
        mark = ledger.marks.value(job.source.cursor)
        warnings += copy_to_variable(job.source, mark, job.connections)
    warnings += publish(environment, job.pipeline.with_children(job.source)).failures
    afterwards = _what_follows(job.source, run)
    return Undone(
        job.run_id, job.source.name, removed, restored, dropped, reopened, mark, warnings, afterwards
    )


def preview_undo(environment: Environment, run_id: str, source: str) -> tuple[PastRun, str]:
    """The run, and what follows from undoing it. Raises as `undo` would, and changes nothing."""
    job = _find(environment, run_id, [source])
    with environment.connect() as database:
        (run, _), *_ = undoable_runs(job, Ledger(database, job.pipeline.name, source))
    return run, _what_follows(job.source, run)


def _take_back(environment: Environment, committed: CommittedRun, by: str) -> tuple[int, int, int, int]:
    """Returns four counts: rows put back, rows removed, rejects put back and rejects removed."""
    (ledger, batches), run_id = committed, committed.batches[0].run_id
    with _recording_for_destinations(
        Outbox(environment, ledger, environment.pipeline.source(ledger.source)), ledger, batches
    ):
        rows = _put_rows_back(ledger, batches[0])
    reopened = ledger.rejects.restore(run_id, by)
    dropped = ledger.rejects.delete(ledger.rejects.ids(Selection(run_id=run_id)))
    _put_mark_back(ledger, batches[0])
    _record_undo(ledger, batches, by)
    return *rows, reopened, dropped


@contextmanager
def _recording_for_destinations(
    outbox: Outbox, ledger: Ledger, batches: Sequence[CommittedBatch]
) -> Iterator[None]:
    """Record a change set, so that the destinations get the changes that the block makes to the table."""
    table, run_id = batches[0].table_name, batches[0].run_id
    log, key = UndoLog(ledger.database, table), ledger.schemas.latest(table).pinned.key
    if outbox.destinations and only_added_rows(ledger, batches):
        outbox.record_deletes(pl.DataFrame({RUN_ID: [run_id]}))
    elif outbox.destinations and key and not any(each.undo and each.undo.withdrew_rows for each in batches):
        with closing(touched := TouchedKeys(ledger.database, table, key)):
            touched.add_stored(touched.written_by(run_id))
            touched.add_coming(touched.kept_for(log.name, run_id))
            yield
            outbox.record_keys(touched, outbox.types())
        return
    else:
        outbox.record_whole()
    yield


def _find(environment: Environment, prefix: str, names: Sequence[str]) -> Job:
    pipeline = environment.pipeline
    with environment.connect() as database:
        found = [
            (name, run.run_id)
            for name in (names if prefix and Migrations(database).stored_format() else ())
            for run in Ledger(database, pipeline.name, name).history.runs(2, prefix=prefix.lower())
        ]
    if len(found) != 1:
        problem = "More than one run" if found else "No run"
        raise ConfigError(
            f'{problem} of {pipeline.name} has an id that starts with "{prefix}". '
            "To list a source's runs, use status --source NAME."
        )
    [(name, run_id)] = found
    if name == TRANSFORMS:
        raise ConfigError("That run built the transforms, which follow their sources. Undo a source's run.")
    return Job(environment, pipeline.source(name), run_id)


def _what_follows(source: Source, run: PastRun) -> str:
    if run.run_type == "replay":
        return "Its rejects are as they were before the replay."
    if not source.reads_files:
        return (
            "Scheduled runs will skip this source until somebody runs it by hand, which reads the rows again."
        )
    unless = "unless they change" if source.is_snapshot else "under any name"
    return (
        f"Later runs will not read its files again, {unless}. To load one, use run --path FILE "
        "(in Airflow, the path param)."
    )


def _put_rows_back(ledger: Ledger, first: CommittedBatch) -> tuple[int, int]:
    """Returns the table's rows that were put back, and those that were removed."""
    table, run_id = first.table_name, first.run_id
    schema, (own, *beside) = ledger.schemas.latest(table).pinned, UndoLog.all_of(ledger.database, table)
    for log in beside:
        log.restore(run_id, (), (), ())
    # If the run emptied an adopted table, its new rows lack the values of the user's own columns. Restore
    # without a key, so that they are deleted and the old rows come back whole.
    key = () if schema.adopted and first.undo and first.undo.emptied_table else schema.primary_key
    with ledger.database.users_search_path() if schema.adopted else nullcontext():
        counts = own.restore(run_id, key, schema.types, schema.restorable)
    ledger.schemas.note_rows(table, ledger.database.has_rows(table))
    return counts


def _record_undo(ledger: Ledger, batches: Sequence[CommittedBatch], by: str) -> None:
    """Mark the run as undone, and put back the records of the files and the lake as it found them."""
    for batch in reversed(batches):
        ledger.files.record_undo(batch.batch_id)
        for known in batch.undo.files if batch.undo else ():
            ledger.files.restore(known)
    run_id = batches[0].run_id
    ledger.undo.record_undo(run_id)
    ledger.runs.record_undo(run_id, by)
    ledger.dates.record_undo(run_id)
    ledger.checkpoints.forget()
    ledger.lake.settle_displaced(run_id, "published")
    ledger.lake.withdraw(run_id)
    forget_undo_data(ledger, run_id, batches[0].table_name)


def _put_mark_back(ledger: Ledger, first: CommittedBatch) -> None:
    """Restore the earlier mark, even if later runs have moved it on, so that the rows are read again."""
    assert first.undo
    earlier, now = first.undo.mark, ledger.marks.get()
    if not first.undo.has_the_mark:
        return
    is_its_own = first.replaces_table or (now and now.run_id == first.run_id)
    is_alike = now and earlier and now.cursor_column == earlier.cursor_column
    if earlier is None or is_its_own or (now and is_alike and later(now.mark, earlier.mark) == now.mark):
        ledger.marks.set(earlier)
