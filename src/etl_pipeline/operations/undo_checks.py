"""Whether a run can be undone, and if not, why not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from etl_pipeline.config.fields import spell_duration
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.undo_records import CommittedBatch
from etl_pipeline.model.errors import PipelineError, listed
from etl_pipeline.model.names import child_id
from etl_pipeline.model.results import PastRun
from etl_pipeline.steps.job import Job
from etl_pipeline.write.undo_log import UndoLog


class CommittedRun(NamedTuple):
    ledger: Ledger
    batches: list[CommittedBatch]


def undoable_runs(job: Job, ledger: Ledger) -> list[tuple[PastRun, CommittedRun]]:
    """The job's run, then its children's runs. Raises `PipelineError` if any of them cannot be undone."""
    if job.source.parent and UUID(job.run_id).version == 5:
        raise PipelineError(
            f"The run {job.run_id} is a part of a run of {job.source.parent.name}. Undo that one."
        )
    found, parent_runs = [], dict[str, str]()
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
                parent_runs = {
                    child_id(each.run_id, child.name): each.run_id for each in others for child in children
                }
            if reason := _obstacle(job, own_ledger, run, own, others, parent_runs):
                raise PipelineError(f"The run {job.run_id} cannot be undone: {reason}")
            found.append((run, CommittedRun(own_ledger, own)))
    return found


def only_added_rows(ledger: Ledger, batches: Sequence[CommittedBatch]) -> bool:
    has_replaced = any(each.undo and each.undo.withdrew_rows for each in batches)
    return not (has_replaced or UndoLog(ledger.database, batches[0].table_name).has_kept(batches[0].run_id))


def _obstacle(
    job: Job,
    ledger: Ledger,
    run: PastRun,
    own: list[CommittedBatch],
    others: list[CommittedBatch],
    parent_runs: Mapping[str, str],
) -> str | None:
    """Why the run cannot be undone, or None. `own` are its batches, and `others` those of later runs."""
    if not own:
        return "it has been undone already." if run.status == "UNDONE" else "it loaded nothing."
    table, kept = own[0].table_name, job.pipeline.retention.undo
    is_old = (run.ended_at or run.started_at) < datetime.now(UTC) - kept
    if not own[0].undo or not all(batch.undo for batch in own) or is_old:
        return (
            f"what it overwrote is not kept. Undo data is kept for {spell_duration(kept)} (retention.undo), "
            "for only the last few replacements of a table, and never across a change of type, mask or key."
        )
    if not ledger.database.has_table(table) or ledger.schemas.was_migrated(table, own[0].undo.schema_version):
        return f"{table} has been dropped or migrated since."
    if (
        job.source.is_lake_only
        and job.pipeline.destinations_of(job.source)
        and not only_added_rows(ledger, own)
    ):
        return (
            "it changed rows in the destinations, and table: null does not keep what they held. "
            "Load the right rows again, or run a full refresh."
        )
    if in_the_way := [parent_runs.get(each, each) for each in _runs_in_the_way(ledger, own, others)]:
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
