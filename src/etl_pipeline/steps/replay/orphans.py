"""After a load: replaying the orphans whose parents have arrived."""

from __future__ import annotations

from collections.abc import Iterator

from etl_pipeline.config import Source
from etl_pipeline.ledger.search import RejectSearch
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.rejects import Code, Selection
from etl_pipeline.model.results import RunResult
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.replay import replay
from etl_pipeline.write.references import ParentTable


def replay_orphans(job: Job, result: RunResult) -> RunResult:
    """`result`, with the replays that followed: the source's own, and its children's. None fails it."""
    loaded = [] if result.dry_run or result.fault else job.pipeline.with_children(job.source)
    waiting = [source for each in loaded for source in [each, *_children(job, each)]]
    while waiting:
        child = waiting.pop(0)
        try:
            replayed = _replay_found(Job(job.environment, child)) if child.references else None
        except PipelineError as error:
            result.warnings.append(f"The orphans of {child.name} could not be retried: {error}")
            continue
        if replayed:
            result.adoptions.append(replayed)
            if replayed.error:
                result.warnings.append(f"The orphans of {child.name} could not be retried: {replayed.error}")
            waiting += _children(job, child) if replayed.changed_the_table else ()
    return result


def _children(job: Job, parent: Source) -> Iterator[Source]:
    for source in job.pipeline.parents_first():
        if any(job.pipeline.parent(each).table == parent.table for each in source.references.values()):
            yield source


def _replay_found(job: Job) -> RunResult | None:
    source, pipeline = job.source, job.pipeline
    orphans = Selection(source=source.name, status="quarantined", code=Code.ORPHAN)
    with job.environment.connect() as database:  # With none, there is no need to wait for the lock.
        if not RejectSearch(database, pipeline.name).causes(orphans):
            return None
    with job.environment.locked(source.name) as ledger:
        waiting, columns = ledger.rejects.search.selected(orphans), ledger.database.columns(source.table)
        ids = []
        for name in source.references.keys() & columns.keys():
            parent = ParentTable(ledger.database, pipeline.parent(source.references[name]))
            ids += parent.waiting_rejects(waiting, source.table, name)
        return replay(job, ledger, orphans.narrowed(ids=ids), by=None) if ids else None
