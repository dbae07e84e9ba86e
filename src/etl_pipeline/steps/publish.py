"""Publish: make the lake what the ledger says that it should be, and move the files that have loaded."""

from __future__ import annotations

from etl_pipeline.config.variables import expand
from etl_pipeline.destinations.lake import layout, marker
from etl_pipeline.destinations.lake.moves import Mover
from etl_pipeline.model.errors import PipelineError, TransientError
from etl_pipeline.model.results import RunResult
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.plan.after_load import move_loaded_files


def publish_run(job: Job, result: RunResult) -> RunResult:
    """A failure is in the result. What has committed stays due, and the source's next run publishes it."""
    if result.dry_run:
        return result
    failure = "The lake is behind the ledger, until a later run publishes it"
    own = [each.name for each in job.pipeline.with_children(job.source)]
    try:
        for name in dict.fromkeys([*own, *(run.source for run in result.with_followers)]):
            publish(Job(job.environment, job.pipeline.source(name)))
        failure = "The files that have loaded are not all moved, until a later run moves them"
        if not result.is_replay:
            move_loaded_files(job)
    except PipelineError as error:
        fault = result.fault or f"{failure}: {error}"
        return result.model_copy(update={"fault": fault, "is_transient": isinstance(error, TransientError)})
    return result


def publish(job: Job) -> None:
    """For whichever runs are due. A run's marker goes first and comes back last."""
    if not job.source.lake:
        return
    with job.environment.locked(job.source.name) as ledger:
        catalog, mover = ledger.lake, open_lake(job)
        due = catalog.begin_moves()
        markers = {run_id: catalog.markers(run_id) for run_id in {file.run_id for file in due}}
        stale = {file.name for file in due if file.metrics}
        for name in stale.union(name for found in markers.values() for name, _ in found):
            mover.store.remove(name)
        # Withdrawals first, so that a reader never counts a row twice.
        for file in sorted(
            (each for each in due if not each.metrics), key=lambda each: each.wanted == "published"
        ):
            mover.move(file)
        for run_id, found in markers.items():
            shares = [marker.Share.model_validate_json(metrics) for _, metrics in found]
            for name in {name for name, _ in found}:
                mover.store.put(name, marker.compose(run_id, shares))
        if due:
            with ledger.database.transaction():
                catalog.end_moves()
        mover.sweep(catalog.parked_batches())


def open_lake(job: Job) -> Mover:
    source, pipeline = job.source, job.pipeline
    assert source.lake
    conn_id = source.lake.conn_id or source.conn_id_for(expand(source.lake.path))
    return Mover(job.environment.store(source.lake.path, conn_id), layout.owner(pipeline.name, source.name))
