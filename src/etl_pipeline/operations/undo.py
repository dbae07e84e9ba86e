"""Undo: taking back all that a run committed, in one transaction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from etl_pipeline.config.fields import spell_duration
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.model.errors import ConfigError, PipelineError, listed
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.load.orphans import left_behind
from etl_pipeline.steps.marks import later
from etl_pipeline.steps.publish import publish
from etl_pipeline.warehouse.desk import Desk
from etl_pipeline.warehouse.journal import Entry, Journal
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.migrations import stored_format
from etl_pipeline.warehouse.past import Past
from etl_pipeline.warehouse.schema import Schema
from etl_pipeline.warehouse.versions import Versions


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

    def summary(self) -> list[str]:
        return [
            f"{self.source}: undid the run {self.run_id}",
            f"Rows: {self.rows_removed:,} removed, {self.rows_restored:,} put back",
            f"Rejects: {self.rejects_removed:,} removed, {self.rejects_restored:,} put back",
            *([f"Mark: {self.watermark}"] if self.watermark else []),
            *(f"Warning: {warning}" for warning in self.warnings),
        ]


def undo(environment: Environment, run_id: str, by: str, sources: Sequence[str] = ()) -> Undone:
    """The start of the id is enough. Raises `PipelineError`, with the reason, if it cannot be undone."""
    job = _find(environment, run_id, sources or [*environment.pipeline.sources, TRANSFORMS])
    with environment.locked(job.source.name) as ledger, ledger.database.transaction():
        journal, desk = Journal(ledger), Desk(ledger)
        entries = journal.since(job.run_id)
        own = [entry for entry in entries if entry.run_id == job.run_id]
        if reason := _obstacle(job, ledger, own, [entry for entry in entries if entry not in own]):
            raise PipelineError(f"The run {job.run_id} cannot be undone: {reason}")

        schema = Schema.pinned(Versions(ledger, own[0].table))
        rows, tombstones = journal.images(own[0].table)
        restored, removed = rows.restore(job.run_id, schema.primary_key, schema.types)
        tombstones.restore(job.run_id, schema.key, schema.types)
        reopened, dropped = desk.put_back(job.run_id, by), desk.drop_of_run(job.run_id)
        _put_mark_back(ledger, own[0])
        journal.close(own, by)
        warnings = list(left_behind(job, ledger.database))
        mark = ledger.mark(job.source.cursor)
    try:
        publish(job)
    except PipelineError as error:
        warnings.append(f"The lake is behind the ledger, until the next run publishes it: {error}")
    return Undone(job.run_id, job.source.name, removed, restored, dropped, reopened, mark, warnings)


def _find(environment: Environment, prefix: str, names: Sequence[str]) -> Job:
    pipeline = environment.pipeline
    with environment.connect() as database:
        found = [
            (name, run.run_id)
            for name in (names if prefix and stored_format(database) else ())
            for run in Past(Ledger(database, pipeline.name, name)).runs(2, prefix=prefix.lower())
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


def _obstacle(job: Job, ledger: Ledger, own: list[Entry], others: list[Entry]) -> str | None:
    [run] = Past(ledger).runs(1, prefix=job.run_id)
    if not own:
        return "it has been undone already." if run.status == "UNDONE" else "it loaded nothing."
    journal, table, kept = Journal(ledger), own[0].table, job.pipeline.retention.undo
    is_old = (run.ended_at or run.started_at) < datetime.now(UTC) - kept
    if not own[0].before or not all(entry.before for entry in own) or is_old:
        return (
            f"what it overwrote is not kept. That is kept for {spell_duration(kept)} (retention.undo), for "
            "only the last few replacements of a table, and never across a change of type, mask or key."
        )
    if not ledger.database.has_table(table) or journal.was_migrated(table, own[0].before.schema_version):
        return f"{table} has been dropped or migrated since."
    changers = journal.changers(job.run_id, table)
    in_the_way = [
        entry.run_id
        for entry in reversed(others)
        if entry.run_id in changers
        or (entry.replaced_table or (own[0].replaced_table and not entry.is_replay))
        or (entry.before is None or job.run_id in entry.before.relies_on)
    ]
    if in_the_way:
        runs = listed(list(dict.fromkeys(in_the_way)), 5)
        return f"a later run touched the same rows. Undo first, in this order: {runs}."
    return None


def _put_mark_back(ledger: Ledger, first: Entry) -> None:
    """Also behind the marks of later runs, so that the rows are read again."""
    assert first.before
    earlier, now = first.before.mark, ledger.whole_mark()
    if not first.before.has_the_mark:
        return
    is_its_own = first.replaced_table or (now and now.run_id == first.run_id)
    is_alike = now and earlier and now.cursor_column == earlier.cursor_column
    if earlier is None or is_its_own or (now and is_alike and later(now.mark, earlier.mark) == now.mark):
        ledger.set_mark(earlier)
