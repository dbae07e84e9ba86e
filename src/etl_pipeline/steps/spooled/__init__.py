"""Each step by itself, for Airflow's tasks, with a work area between them.

What a step leaves there is only a head start. Where it is missing, the next step does that work itself,
so any task can be cleared and run again.
"""

from __future__ import annotations

import shutil
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property

from etl_pipeline.model.batches import Plan, RunOptions
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.results import RunResult
from etl_pipeline.steps import load, plan, report, work_area
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load.runs import new_result
from etl_pipeline.steps.monitor import monitor
from etl_pipeline.steps.publish import publish_run
from etl_pipeline.steps.replay.orphans import replay_orphans
from etl_pipeline.steps.spooled.area import SharedArea
from etl_pipeline.steps.spooled.chunks import DATA, SpooledChunks
from etl_pipeline.steps.spooled.shards import Shard


class SpooledRun:
    """One run's work area. Only the name of that `area`, and shard numbers, need to pass between tasks."""

    def __init__(self, job: Job, area: str) -> None:
        self.area, self._shared = area, SharedArea(work_area.shared(job), area, job.source)
        # With no disk in common, each task has a folder of its own for downloads and scratch files.
        self._shares_no_disk = bool(job.pipeline.storage.work)
        self._job = replace(job, area="" if self._shares_no_disk else area)

    @classmethod
    def start(cls, job: Job, options: RunOptions) -> SpooledRun:
        run = cls(job, job.area)
        with load.recording_failure(job, options), run._own_folder():
            work_area.sweep(run._shared.store)
            run.plan = plan.plan(run._job, options)
            if run.plan.batches and job.source.reads_files:
                load.announce(job, run.plan)
            elif run._shares_no_disk:  # The rows that were fetched are on this machine alone.
                run._chunks.extract(Shard(list(run.plan.batches)).to_extract)
        run._shared.write("plan", run.plan)
        return run

    @cached_property
    def plan(self) -> Plan:
        if planned := self._shared.read("plan", Plan):
            return planned
        raise PipelineError(
            f"The work area {self._shared.store.locate(self.area)} is gone, or this worker does not share "
            "it. Clear the plan task. For workers with no disk in common, set storage.work."
        )

    @property
    def shard_count(self) -> int:
        return len(self._chunks.shards)

    def extract(self, shard: int) -> None:
        with self._own_folder():
            self._chunks.extract(self._shard(shard).to_extract)

    def validate(self, shard: int) -> None:
        with self._own_folder():
            self._chunks.validate(self._shard(shard))

    def load(self) -> RunResult:
        with self._own_folder():
            result = replay_orphans(self._job, load.load(self._job, self.plan, self._chunks.rows_of))
        # A batch that an earlier try committed comes back from the ledger, without its findings.
        earlier = {batch.id: batch for batch in self.result().batches if batch.status == "succeeded"}
        result.batches = [
            earlier.get(batch.id, batch) if not result.dry_run else batch for batch in result.batches
        ]
        self._shared.write("result", result)
        self._shared.remove("published.json")
        if result.status != "failed":
            self._shared.remove(DATA)
        return result

    def result(self) -> RunResult:
        """What `load` did, or a failure if it has not ended."""
        if result := self._shared.read("result", RunResult):
            return result
        unfinished = new_result(self._job, self.plan)
        return unfinished.model_copy(
            update={"fault": "A task failed before the load ended. Its log has the cause."}
        )

    def publish(self) -> RunResult:
        """`load`'s result, with a fault if the lake could not be brought up to date."""
        published = publish_run(self._job, self.result())
        self._shared.write("published", published)
        return published

    def report(self) -> RunResult:
        if self._job.source.is_sealed or self._job.source.decrypt:
            shutil.rmtree(self._job.copies, ignore_errors=True)
        if not (published := self._shared.read("published", RunResult)):
            published = self.result()
            source = self._job.source
            if (source.lake or self._job.pipeline.destinations_of(source)) and not (
                published.fault or published.dry_run
            ):
                what = "The lake" if source.lake else "A destination"
                published.fault = f"{what} is behind the ledger, since the publish task did not end."
        result = monitor(self._job.environment, report.report(self._job.environment, published))
        self._shared.write("reported", result)  # For `make run`, which prints it.
        return result

    def _own_folder(self) -> AbstractContextManager[None]:
        return work_area.temporary(self._job) if self._shares_no_disk else nullcontext()

    @cached_property
    def _chunks(self) -> SpooledChunks:
        return SpooledChunks(self._job, self._shared, self.plan)

    def _shard(self, number: int) -> Shard:
        # A cleared run may plan fewer shards than before, and Airflow may yet run the tasks of the others.
        return self._chunks.shards[number] if number < self.shard_count else Shard()
