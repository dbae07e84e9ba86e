"""All that follows `load`, for a run in one process."""

from __future__ import annotations

from etl_pipeline.model.results import RunResult
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.monitor import monitor
from etl_pipeline.steps.publish import publish_run
from etl_pipeline.steps.replay.orphans import replay_orphans
from etl_pipeline.steps.report import report


def close_run(job: Job, result: RunResult) -> RunResult:
    return monitor(job.environment, report(job.environment, publish_run(job, replay_orphans(job, result))))
