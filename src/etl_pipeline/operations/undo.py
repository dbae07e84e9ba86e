"""Undo: taking back all that a run committed, in one transaction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.fields import spell_duration
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.migrations import Migrations
from etl_pipeline.ledger.undo_records import CommittedBatch
from etl_pipeline.model.errors import ConfigError, PipelineError, listed
from etl_pipeline.model.names import child_id
from etl_pipeline.model.rejects import Selection
from etl_pipeline.model.results import PastRun
from etl_pipeline.model.rows import RUN_ID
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
    #: Whether, and when, the source reads those rows again.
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
    """The start of the id is enough. Raises `PipelineError`, with the reason, if it cannot be undone."""
    job = _find(environment, run_id, sources or [*environment.pipeline.all_sources, TRANSFORMS])
    with environment.locked(job.source.name) as ledger:
        with ledger.database.transaction():
            (run, _), *_ = undoable = _undoable(job, ledger)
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
        (run, _), *_ = _undoable(job, Ledger(database, job.pipeline.name, source))
    return run, _what_follows(job.source, run)


class _Committed(NamedTuple):
    ledger: Ledger
    batches: list[CommittedBatch]


def _undoable(job: Job, ledger: Ledger) -> list[tuple[PastRun, _Committed]]:
    """The run, and then the runs of its source's children."""
    if job.source.parent and UUID(job.run_id).version == 5:
        raise PipelineError(
            f"The run {job.run_id} is a part of a run of {job.source.parent.name}. Undo that one."
        )
    found, names = [], dict[str, str]()
    for source in job.pipeline.with_children(job.source):
        run_id = job.run_id if source is job.source else child_id(job.run_id, source.name)
        own_ledger = Ledger(ledger.database, ledger.pipeline, source.name)
        for run in own_ledger.history.runs(1, prefix=run_id):
            batches = own_ledger.undo.batches_since(run_id)
            own, others = (
                [each for each in batches if (each.run_id == run_id) is wanted] for wanted in (True, False)
            )
            if source is job.source:  # A child's later run is undone by the id of its parent's.
                children = job.pipeline.children_of(source)
                names = {
                    child_id(each.run_id, child.name): each.run_id for each in others for child in children
                }
            if reason := _obstacle(job, own_ledger, run, own, others, names):
                raise PipelineError(f"The run {job.run_id} cannot be undone: {reason}")
            found.append((run, _Committed(own_ledger, own)))
    return found


def _take_back(environment: Environment, committed: _Committed, by: str) -> tuple[int, int, int, int]:
    """Returns the rows that were put back and removed, and then the rejects."""
    (ledger, batches), run_id = committed, committed.batches[0].run_id
    with _sending(Outbox(environment, ledger, environment.pipeline.source(ledger.source)), ledger, batches):
        rows = _put_rows_back(ledger, batches[0])
    reopened = ledger.rejects.restore(run_id, by)
    dropped = ledger.rejects.delete(ledger.rejects.ids(Selection(run_id=run_id)))
    _put_mark_back(ledger, batches[0])
    _record_undo(ledger, batches, by)
    return *rows, reopened, dropped


@contextmanager
def _sending(outbox: Outbox, ledger: Ledger, batches: Sequence[CommittedBatch]) -> Iterator[None]:
    """Gives the destinations what is done inside."""
    table, run_id = batches[0].table_name, batches[0].run_id
    log, key = UndoLog(ledger.database, table), ledger.schemas.latest(table).pinned.key
    if outbox.destinations and _only_added_rows(ledger, batches):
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


def _only_added_rows(ledger: Ledger, batches: Sequence[CommittedBatch]) -> bool:
    has_replaced = any(each.undo and each.undo.withdrew_rows for each in batches)
    return not (has_replaced or UndoLog(ledger.database, batches[0].table_name).has_kept(batches[0].run_id))


def _find(environment: Environment, prefix: str, names: Sequence[str]) -> Job:
    pipeline = environment.pipeline
    with environment.connect() as database:
        found = [
            (name, run.run_id)
            for name in (names if prefix and Migrations(database).stored_format() else ())
            for run in Ledger(database, pipeline.name, name).history.runs(2, prefix=prefix.lower())
        ]
    if len(found) != 1:
        problem = "Several runs" if found else "No run"
        raise ConfigError(
            f'{problem} of {pipeline.name} can be meant by "{prefix}". status --source lists them.'
        )
    [(name, run_id)] = found
    if name == TRANSFORMS:
        raise ConfigError("That run built the transforms, which follow their sources. Undo a source's run.")
    return Job(environment, pipeline.source(name), run_id)


def _obstacle(
    job: Job,
    ledger: Ledger,
    run: PastRun,
    own: list[CommittedBatch],
    others: list[CommittedBatch],
    names: Mapping[str, str],
) -> str | None:
    if not own:
        return "it has been undone already." if run.status == "UNDONE" else "it loaded nothing."
    table, kept = own[0].table_name, job.pipeline.retention.undo
    is_old = (run.ended_at or run.started_at) < datetime.now(UTC) - kept
    if not own[0].undo or not all(batch.undo for batch in own) or is_old:
        return (
            f"what it overwrote is not kept. That is kept for {spell_duration(kept)} (retention.undo), for "
            "only the last few replacements of a table, and never across a change of type, mask or key."
        )
    if not ledger.database.has_table(table) or ledger.schemas.was_migrated(table, own[0].undo.schema_version):
        return f"{table} has been dropped or migrated since."
    if (
        job.source.is_lake_only
        and job.pipeline.destinations_of(job.source)
        and not _only_added_rows(ledger, own)
    ):
        return (
            "it changed rows in the destinations, and table: null does not keep what they held. "
            "Load the right rows again, or run a full refresh."
        )
    if in_the_way := [names.get(each, each) for each in _runs_in_the_way(ledger, own, others)]:
        return f"a later run touched the same rows. Undo first, in this order: {listed(in_the_way, 100)}."
    return None


def _runs_in_the_way(ledger: Ledger, own: list[CommittedBatch], others: list[CommittedBatch]) -> list[str]:
    """The later runs that rely on this one, or on one that does. The newest first."""
    logs = UndoLog.all_of(ledger.database, own[0].table_name)
    chain, changers, has_replaced = list[str](), set[str](), False

    def join(batch: CommittedBatch) -> None:
        nonlocal has_replaced
        chain.append(batch.run_id)
        has_replaced |= batch.replaces_table
        changers.update(ledger.rejects.later_changers(batch.run_id))
        changers.update(*(log.later_changers(batch.run_id) for log in logs))

    join(own[0])
    for batch in others:
        is_replacement = batch.replaces_table or (has_replaced and not batch.replays)
        relies = batch.undo is None or not batch.undo.relies_on.isdisjoint(chain)
        if batch.run_id not in chain and (batch.run_id in changers or is_replacement or relies):
            join(batch)
    return chain[:0:-1]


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
    # New rows under the old keys lack what the user's own columns held, so they make way for the old rows.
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
    """Also behind the marks of later runs, so that the rows are read again."""
    assert first.undo
    earlier, now = first.undo.mark, ledger.marks.get()
    if not first.undo.has_the_mark:
        return
    is_its_own = first.replaces_table or (now and now.run_id == first.run_id)
    is_alike = now and earlier and now.cursor_column == earlier.cursor_column
    if earlier is None or is_its_own or (now and is_alike and later(now.mark, earlier.mark) == now.mark):
        ledger.marks.set(earlier)
