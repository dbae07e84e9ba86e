"""Each step by itself, for Airflow's tasks, with a work area between them.

What a step leaves there is only a head start. Where it is missing, the next step does that work itself,
so any task can be cleared and run again.
"""

from __future__ import annotations

import hashlib
import logging
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property, partial

import polars as pl

from etl_pipeline.model.batches import Batch, Delivery, Plan, RunOptions
from etl_pipeline.model.errors import PipelineError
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
from etl_pipeline.steps.spooled.area import Outcome, SharedArea
from etl_pipeline.steps.spooled.shards import Part, Shard, shards
from etl_pipeline.steps.validate import suite_runner_for, validate
from etl_pipeline.steps.validate.each_row import RowChecker
from etl_pipeline.steps.validate.parts import CheckedPart, check_part
from etl_pipeline.write.planner import with_fixes
from etl_pipeline.write.strategies import strategy_for

log = logging.getLogger(__name__)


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
                run._extract(Shard(list(run.plan.batches)).to_extract)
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
        return len(self._shards)

    def extract(self, shard: int) -> None:
        with self._own_folder():
            self._extract(self._shard(shard).to_extract)

    def validate(self, shard: int) -> None:
        """Of a batch that is split, it checks each row by itself. `load` does what needs the whole batch."""
        with self._own_folder():
            for batch in map(self._with_fixes, self._shard(shard).batches):
                self._shared.fill(f"data/rows/{batch.id}", partial(self._validate, batch), self._basis(batch))
            for part in self._shard(shard).parts:
                batch = self._with_fixes(part.batch)
                check = partial(self._check_part, batch, part)
                self._shared.fill(_name_of(part), check, self._basis_of_parts(batch))

    def load(self) -> RunResult:
        with self._own_folder():
            result = replay_orphans(self._job, load.load(self._job, self.plan, self._rows_of))
        # A batch that an earlier try committed comes back from the ledger, without its findings.
        earlier = {batch.id: batch for batch in self.result().batches if batch.status == "succeeded"}
        result.batches = [
            earlier.get(batch.id, batch) if not result.dry_run else batch for batch in result.batches
        ]
        self._shared.write("result", result)
        self._shared.remove("published.json")
        if result.status != "failed":
            self._shared.remove("data")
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
    def _shards(self) -> list[Shard]:
        return shards(self.plan)

    def _shard(self, number: int) -> Shard:
        # A cleared run may plan fewer shards than before, and Airflow may yet run the tasks of the others.
        return self._shards[number] if number < len(self._shards) else Shard()

    def _extract(self, deliveries: Sequence[Delivery]) -> None:
        source = self._job.source
        if source.is_on_disk:  # It is read sooner than its chunks could be written and read back.
            return
        for delivery in deliveries:
            name = f"data/text/{delivery.fingerprint}"
            if not (done := self._shared.outcome(name)) or done.error:
                self._shared.fill(name, lambda _: ahead(extract(self._job, delivery)))  # noqa: B023
            if source.is_sealed or source.decrypt or self._shares_no_disk:
                discard_copies(self._job, delivery)

    def _text_of(self, delivery: Delivery) -> Iterator[pl.DataFrame]:
        text = self._shared.outcome(f"data/text/{delivery.fingerprint}")
        return self._shared.chunks(text) if text else extract(self._job, delivery)

    def _text_of_part(self, part: Part, outcome: Outcome) -> Iterator[pl.DataFrame]:
        """A file that `extract` has left is read whole, since only that finds its records and their lines."""
        if text := self._shared.outcome(f"data/text/{part.delivery.fingerprint}"):
            outcome.reading = text.folder
            yield from self._shared.chunks(text, part.chunks)
            return
        seen = hashlib.sha256()
        for number, chunk in enumerate(extract(self._job, part.delivery)):
            seen.update(chunk[RAW].hash().to_numpy().tobytes() + b"|")
            if number % part.count == part.number:
                yield chunk
        outcome.reading = seen.hexdigest()

    def _with_fixes(self, batch: Batch) -> Batch:
        source = self._job.source
        with self._job.environment.reading(source.name, dry_run=self.plan.options.dry_run) as ledger:
            fixed = with_fixes(ledger, source, self.plan, batch) if ledger else batch
            return fixed.model_copy(update={"erased": ledger.erasures.in_force() if ledger else ()})

    def _validate(self, batch: Batch, outcome: Outcome) -> Iterator[pl.DataFrame]:
        chunks = validate(self._job, batch, self._text_of, outcome.findings)
        if self._job.validates_in_target or strategy_for(self._job.source).rejects_repeats:
            # `load` may yet reject a good row, and needs its text for that.
            return chunks
        return (chunk.with_columns(pl.when(pl.col(REASONS).is_not_null()).then(RAW)) for chunk in chunks)

    def _check_part(self, batch: Batch, part: Part, outcome: Outcome) -> Iterator[pl.DataFrame]:
        def checked() -> Iterator[pl.DataFrame]:
            checker = RowChecker(self._job, batch, suite_runner_for(self._job, batch), Findings())
            text = ahead(self._text_of_part(part, outcome))
            outcome.part = yield from check_part(checker, part.delivery, text, self._text_of)

        return ahead(checked())

    def _rows_of(self, batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        if batch.model_copy(update={"fixes": (), "erased": ()}) not in self.plan.batches:
            yield from validate(self._job, batch, self._text_of, findings)  # `load` has given it other types.
        elif outcome := self._shared.outcome(f"data/rows/{batch.id}", self._basis(batch)):
            vars(findings).update(vars(outcome.findings))
            yield from self._shared.chunks(outcome)
        else:
            yield from validate(self._job, batch, self._text_of, findings, parts=self._checked_parts(batch))

    def _checked_parts(self, batch: Batch) -> dict[str, list[CheckedPart]]:
        """Of each file whose parts are all there, and fit together.

        A file with a part that failed is left out. Read again, it fails where and as it would in one piece.
        """
        outcomes, basis = dict[int, list[Outcome | None]](), self._basis_of_parts(batch)
        for part in (part for shard in self._shards for part in shard.parts if part.batch.id == batch.id):
            outcomes.setdefault(part.file, []).append(self._shared.outcome(_name_of(part), basis))
        found = {}
        for file, own in outcomes.items():
            parts = [CheckedPart(self._shared.chunks(each), each.part) for each in own if each and each.part]
            name = batch.deliveries[file].file
            if len(parts) == len(own) and len({each.reading for each in own if each}) == 1:
                found[name] = parts
                log.info("%s: parts that were validated apart: %d", name, len(parts))
            else:
                log.info("%s is validated again, in one piece.", name)
        return found

    def _basis(self, batch: Batch) -> str:
        erased = sum(len(each.digests) for each in batch.erased)
        return repr(([fix.id for fix in batch.fixes], erased, self._job.validates_in_target))

    def _basis_of_parts(self, batch: Batch) -> str:
        """Their counts can be added up only under the same rules."""
        return self._basis(batch) + self._job.pipeline.config_hash(self._job.source)


def _name_of(part: Part) -> str:
    return f"data/parts/{part.batch.id}/{part.file}-{part.number}-of-{part.count}"
