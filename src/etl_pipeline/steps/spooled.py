"""Each step by itself, for Airflow's tasks, with a folder between them.

What a step leaves there is only a head start. Where it is missing, the next step does that work itself,
so any task can be cleared and run again.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from etl_pipeline.batches import Batch, Delivery, Plan, RunOptions
from etl_pipeline.errors import BatchError, ConfigError, PipelineError
from etl_pipeline.overlap import ahead
from etl_pipeline.results import Findings, RunResult
from etl_pipeline.steps import load, plan, report
from etl_pipeline.steps.adoption import adopt
from etl_pipeline.steps.extract import extract, local_path
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.monitor import monitor
from etl_pipeline.steps.publish import publish_run
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate import validate
from etl_pipeline.steps.work_area import sweep
from etl_pipeline.store.disk import disk, writing


class _Outcome(BaseModel):
    """Written after a spool's last chunk. A spool without it does not count."""

    findings: Findings = Findings()
    error: str | None = None


class SpooledRun:
    """One run's work area. Only its `run_id` and shard numbers need to pass between tasks."""

    def __init__(self, job: Job, run_id: str) -> None:
        self._job, self.run_id = replace(job, run_id=run_id), run_id
        self._folder = self._job.work

    @classmethod
    def start(cls, job: Job, options: RunOptions) -> SpooledRun:
        sweep(job)
        planned = plan.plan(job, options)
        if planned.batches and job.source.reads_files:
            load.announce(job, planned)
        run = cls(job, planned.run_id)
        _write(run._folder / "plan.json", planned)
        return run

    @cached_property
    def plan(self) -> Plan:
        try:
            return Plan.model_validate_json((self._folder / "plan.json").read_bytes())
        except FileNotFoundError:
            raise PipelineError(
                f"The work area {self._folder} is gone, or this worker does not share it. "
                "Clear the plan task."
            ) from None

    @property
    def shard_count(self) -> int:
        return len(plan.shards(self.plan))

    def extract(self, shard: int) -> None:
        for batch in self._batches(shard):
            for delivery in () if batch.error else batch.deliveries:
                self._fill(self._text_folder(delivery), lambda _: ahead(extract(self._job, delivery)))  # noqa: B023
                if self._job.source.masks and not self._job.source.is_on_disk:
                    local_path(self._job, delivery.file).unlink(missing_ok=True)

    def validate(self, shard: int) -> None:
        for batch in self._batches(shard):
            self._fill(self._rows_folder(batch), lambda findings: self._validate(batch, findings))  # noqa: B023

    def load(self) -> RunResult:
        result = adopt(self._job, load.load(self._job, self.plan, self._rows_of))
        # A batch that an earlier try committed comes back from the ledger, without its findings.
        earlier = {batch.id: batch for batch in self.result().batches if batch.status == "succeeded"}
        result.batches = [
            earlier.get(batch.id, batch) if not result.dry_run else batch for batch in result.batches
        ]
        _write(self._folder / "result.json", result)
        (self._folder / "published.json").unlink(missing_ok=True)
        if result.status != "failed":
            shutil.rmtree(self._folder / "data", ignore_errors=True)
        return result

    def result(self) -> RunResult:
        """What `load` did, or a failure if it has not ended."""
        if result := self._read("result"):
            return result
        unfinished = load.new_result(self._job, self.plan)
        return unfinished.model_copy(
            update={"fault": "A task failed before the load ended. Its log has the cause."}
        )

    def publish(self) -> RunResult:
        """`load`'s result, with a fault if the lake could not be brought up to date."""
        published = publish_run(self._job, self.result())
        _write(self._folder / "published.json", published)
        return published

    def report(self) -> RunResult:
        if self._job.source.masks:
            shutil.rmtree(self._job.copies, ignore_errors=True)
        result = monitor(
            self._job.site, report.report(self._job.site, self._read("published") or self.result())
        )
        _write(self._folder / "reported.json", result)
        return result

    def _read(self, name: str) -> RunResult | None:
        file = self._folder / f"{name}.json"
        return RunResult.model_validate_json(file.read_bytes()) if file.exists() else None

    def _batches(self, shard: int) -> list[Batch]:
        ids = set(plan.shards(self.plan)[shard])
        return [batch for batch in self.plan.batches if batch.id in ids]

    def _text_folder(self, delivery: Delivery) -> Path:
        return self._folder / "data" / "text" / delivery.fingerprint

    def _rows_folder(self, batch: Batch) -> Path:
        return self._folder / "data" / "rows" / batch.id

    def _text_of(self, delivery: Delivery) -> Iterator[pl.DataFrame]:
        spooled = self._replay(self._text_folder(delivery), Findings())
        return ahead(spooled or extract(self._job, delivery))

    def _validate(self, batch: Batch, findings: Findings) -> Iterator[pl.DataFrame]:
        return ahead(validate(self._job, batch, self._text_of, findings))

    def _rows_of(self, batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        is_as_planned = batch in self.plan.batches  # Or else `load` has given it other types.
        spooled = self._replay(self._rows_folder(batch), findings) if is_as_planned else None
        return ahead(spooled or self._validate(batch, findings))

    def _fill(self, folder: Path, make_chunks: Callable[[Findings], Iterator[pl.DataFrame]]) -> None:
        """A bad batch is not this task's failure: its error is kept, for `load` to record."""
        shutil.rmtree(folder, ignore_errors=True)
        outcome, spool = _Outcome(), Spool(folder, self._job.source)
        try:
            with disk():
                for chunk in make_chunks(outcome.findings):
                    spool.add(chunk)
        except (BatchError, ConfigError) as error:
            outcome.error = str(error)
        _write(folder / "outcome.json", outcome)

    def _replay(self, folder: Path, findings: Findings) -> Iterator[pl.DataFrame] | None:
        if not (folder / "outcome.json").exists():
            return None

        def chunks() -> Iterator[pl.DataFrame]:
            outcome = _Outcome.model_validate_json((folder / "outcome.json").read_bytes())
            vars(findings).update(vars(outcome.findings))
            if outcome.error:
                raise BatchError(outcome.error)
            yield from Spool(folder, self._job.source).read()

        return chunks()


def _write(file: Path, value: BaseModel) -> None:
    with writing(file) as draft:
        draft.write_text(value.model_dump_json(), encoding="utf-8")
