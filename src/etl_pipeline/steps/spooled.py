"""Each step by itself, for Airflow's tasks, with a work area between them.

What a step leaves there is only a head start. Where it is missing, the next step does that work itself,
so any task can be cleared and run again.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar
from uuid import uuid4

import polars as pl
from pydantic import BaseModel

from etl_pipeline.model.batches import Batch, Delivery, Plan, RunOptions
from etl_pipeline.model.errors import BatchError, ConfigError, PipelineError
from etl_pipeline.model.results import Findings, RunResult
from etl_pipeline.model.rows import RAW, REASONS
from etl_pipeline.steps import load, plan, report, work_area
from etl_pipeline.steps.extract import discard_copies, extract
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load.runs import new_result
from etl_pipeline.steps.monitor import monitor
from etl_pipeline.steps.overlap import ahead
from etl_pipeline.steps.publish import publish_run
from etl_pipeline.steps.replay.orphans import replay_orphans
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate import validate
from etl_pipeline.storage.disk import disk
from etl_pipeline.write.planner import with_fixes
from etl_pipeline.write.strategies import strategy_for

_Kept = TypeVar("_Kept", bound=BaseModel)


class _Outcome(BaseModel):
    """Written after a spool's last chunk. A spool without it does not count."""

    #: Each try has a folder of its own, since a worker that was given up for lost may still be writing.
    folder: str
    chunks: int = 0
    findings: Findings = Findings()
    error: str | None = None
    #: What else the chunks depend on. Once that has changed, they do not count.
    basis: str = ""


class SpooledRun:
    """One run's work area. Only the name of that `area`, and shard numbers, need to pass between tasks."""

    def __init__(self, job: Job, area: str) -> None:
        self.area, self._store = area, work_area.shared(job)
        # With no disk in common, each task has a folder of its own for downloads and scratch files.
        self._shares_no_disk = bool(job.pipeline.storage.work)
        self._job = replace(job, area="" if self._shares_no_disk else area)

    @classmethod
    def start(cls, job: Job, options: RunOptions) -> SpooledRun:
        run = cls(job, job.area)
        with load.recording_failure(job, options), run._own_folder():
            work_area.sweep(run._store)
            run.plan = plan.plan(run._job, options)
            if run.plan.batches and job.source.reads_files:
                load.announce(job, run.plan)
            elif run._shares_no_disk:  # The rows that were fetched are on this machine alone.
                run._extract(run.plan.batches)
        run._write("plan", run.plan)
        return run

    @cached_property
    def plan(self) -> Plan:
        if planned := self._read("plan", Plan):
            return planned
        raise PipelineError(
            f"The work area {self._store.locate(self.area)} is gone, or this worker does not share it. "
            "Clear the plan task. For workers with no disk in common, set storage.work."
        )

    @property
    def shard_count(self) -> int:
        return len(plan.shards(self.plan))

    def extract(self, shard: int) -> None:
        with self._own_folder():
            self._extract(self._batches(shard))

    def validate(self, shard: int) -> None:
        with self._own_folder():
            for batch in self._batches(shard):
                with self._job.environment.reading(
                    self._job.source.name, dry_run=self.plan.options.dry_run
                ) as ledger:
                    fixed = with_fixes(ledger, self._job.source, self.plan, batch) if ledger else batch
                    fixed = fixed.model_copy(update={"erased": ledger.erasures.in_force() if ledger else ()})
                self._fill(f"data/rows/{batch.id}", partial(self._validate, fixed), self._basis(fixed))

    def load(self) -> RunResult:
        with self._own_folder():
            result = replay_orphans(self._job, load.load(self._job, self.plan, self._rows_of))
        # A batch that an earlier try committed comes back from the ledger, without its findings.
        earlier = {batch.id: batch for batch in self.result().batches if batch.status == "succeeded"}
        result.batches = [
            earlier.get(batch.id, batch) if not result.dry_run else batch for batch in result.batches
        ]
        self._write("result", result)
        self._store.remove(f"{self.area}/published.json")
        if result.status != "failed":
            self._store.remove(f"{self.area}/data")
        return result

    def result(self) -> RunResult:
        """What `load` did, or a failure if it has not ended."""
        if result := self._read("result", RunResult):
            return result
        unfinished = new_result(self._job, self.plan)
        return unfinished.model_copy(
            update={"fault": "A task failed before the load ended. Its log has the cause."}
        )

    def publish(self) -> RunResult:
        """`load`'s result, with a fault if the lake could not be brought up to date."""
        published = publish_run(self._job, self.result())
        self._write("published", published)
        return published

    def report(self) -> RunResult:
        if self._job.source.is_sealed or self._job.source.decrypt:
            shutil.rmtree(self._job.copies, ignore_errors=True)
        if not (published := self._read("published", RunResult)):
            published = self.result()
            source = self._job.source
            if (source.lake or self._job.pipeline.destinations_of(source)) and not (
                published.fault or published.dry_run
            ):
                what = "The lake" if source.lake else "A destination"
                published.fault = f"{what} is behind the ledger, since the publish task did not end."
        result = monitor(self._job.environment, report.report(self._job.environment, published))
        self._write("reported", result)  # For `make run`, which prints it.
        return result

    def _own_folder(self) -> AbstractContextManager[None]:
        return work_area.temporary(self._job) if self._shares_no_disk else nullcontext()

    def _batches(self, shard: int) -> list[Batch]:
        # A cleared run may plan fewer shards than before, and Airflow may yet run the tasks of the others.
        ids = dict(enumerate(plan.shards(self.plan))).get(shard, [])
        return [batch for batch in self.plan.batches if batch.id in ids]

    def _extract(self, batches: Sequence[Batch]) -> None:
        source = self._job.source
        if source.is_on_disk:  # It is read sooner than its chunks could be written and read back.
            return
        for delivery in (each for batch in batches if not batch.error for each in batch.deliveries):
            name = f"data/text/{delivery.fingerprint}"
            if not (done := self._read(name, _Outcome)) or done.error:
                self._fill(name, lambda _: ahead(extract(self._job, delivery)))  # noqa: B023
            if source.is_sealed or source.decrypt or self._shares_no_disk:
                discard_copies(self._job, delivery)

    def _text_of(self, delivery: Delivery) -> Iterator[pl.DataFrame]:
        spooled = self._spooled(f"data/text/{delivery.fingerprint}", Findings())
        return ahead(spooled or extract(self._job, delivery))

    def _validate(self, batch: Batch, findings: Findings) -> Iterator[pl.DataFrame]:
        chunks = validate(self._job, batch, self._text_of, findings)
        if self._job.validates_in_target or strategy_for(self._job.source).rejects_repeats:
            # `load` may yet reject a good row, and needs its text for that.
            return chunks
        return (chunk.with_columns(pl.when(pl.col(REASONS).is_not_null()).then(RAW)) for chunk in chunks)

    def _rows_of(self, batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        is_as_planned = (
            batch.model_copy(update={"fixes": (), "erased": ()}) in self.plan.batches
        )  # Or else `load` has given it other types.
        spooled = (
            self._spooled(f"data/rows/{batch.id}", findings, self._basis(batch)) if is_as_planned else None
        )
        yield from spooled or self._validate(batch, findings)

    def _basis(self, batch: Batch) -> str:
        erased = sum(len(each.digests) for each in batch.erased)
        return repr(([fix.id for fix in batch.fixes], erased, self._job.validates_in_target))

    def _fill(
        self, name: str, make_chunks: Callable[[Findings], Iterator[pl.DataFrame]], basis: str = ""
    ) -> None:
        """A bad batch is not this task's failure: its error is kept, for `load` to record."""
        outcome = _Outcome(folder=f"{self.area}/{name}/{uuid4().hex}", basis=basis)
        spool = Spool(self._store, outcome.folder, self._job.source)
        try:
            with disk():
                for chunk in make_chunks(outcome.findings):
                    spool.add(chunk)
        except (BatchError, ConfigError) as error:
            outcome.error = str(error)
        outcome.chunks = spool.chunks
        self._write(name, outcome)

    def _spooled(self, name: str, findings: Findings, basis: str = "") -> Iterator[pl.DataFrame] | None:
        def chunks(outcome: _Outcome) -> Iterator[pl.DataFrame]:
            vars(findings).update(vars(outcome.findings))
            if outcome.error:
                raise BatchError(outcome.error)
            yield from Spool(self._store, outcome.folder, self._job.source, outcome.chunks).read()

        outcome = self._read(name, _Outcome)
        return chunks(outcome) if outcome and outcome.basis == basis else None

    def _read(self, name: str, kind: type[_Kept]) -> _Kept | None:
        content = self._store.get(f"{self.area}/{name}.json")
        return kind.model_validate_json(content) if content else None

    def _write(self, name: str, value: BaseModel) -> None:
        self._store.put(f"{self.area}/{name}.json", value.model_dump_json().encode())
