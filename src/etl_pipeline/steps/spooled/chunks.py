"""A run's rows on their way from `extract` through `validate` to `load`."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import polars as pl

from etl_pipeline.model.batches import Batch, Delivery, Plan
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import RAW, REASONS
from etl_pipeline.steps.extract import discard_copies, extract
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.overlap import ahead
from etl_pipeline.steps.spooled.area import Outcome, SharedArea
from etl_pipeline.steps.spooled.shards import Part, Shard, shards
from etl_pipeline.steps.validate import suite_runner_for, validate
from etl_pipeline.steps.validate.each_row import RowChecker
from etl_pipeline.steps.validate.parts import CheckedPart, check_part
from etl_pipeline.write.planner import with_fixes
from etl_pipeline.write.strategies import strategy_for

log = logging.getLogger(__name__)

#: The folder of the work area that holds them.
DATA = "data"


@dataclass(frozen=True)
class SpooledChunks:
    job: Job
    area: SharedArea
    plan: Plan

    @cached_property
    def shards(self) -> list[Shard]:
        return shards(self.plan)

    def extract(self, deliveries: Sequence[Delivery]) -> None:
        source = self.job.source
        if source.is_on_disk:  # It is read sooner than its chunks could be written and read back.
            return
        for delivery in deliveries:
            if not (done := self.area.outcome(_text(delivery))) or done.error:
                self.area.fill(_text(delivery), lambda _: ahead(extract(self.job, delivery)))  # noqa: B023
            if source.is_sealed or source.decrypt or self.job.pipeline.storage.work:
                discard_copies(self.job, delivery)

    def validate(self, shard: Shard) -> None:
        """In a part of a batch, each row is checked by itself. `rows_of` does what needs the whole batch."""
        for batch in map(self._with_fixes, shard.batches):
            self.area.fill(_rows(batch), partial(self._validate, batch), self._basis(batch))
        for part in shard.parts:
            batch = self._with_fixes(part.batch)
            self.area.fill(_part(part), partial(self._check_part, batch, part), self._basis_of_parts(batch))

    def rows_of(self, batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        if batch.model_copy(update={"fixes": (), "erased": ()}) not in self.plan.batches:
            yield from validate(self.job, batch, self._text_of, findings)  # `load` has given it other types.
        elif outcome := self.area.outcome(_rows(batch), self._basis(batch)):
            findings.take_over(outcome.findings)
            yield from self.area.chunks(outcome)
        else:
            yield from validate(self.job, batch, self._text_of, findings, parts=self._checked_parts(batch))

    def _text_of(self, delivery: Delivery) -> Iterator[pl.DataFrame]:
        text = self.area.outcome(_text(delivery))
        return self.area.chunks(text) if text else extract(self.job, delivery)

    def _text_of_part(self, part: Part, outcome: Outcome) -> Iterator[pl.DataFrame]:
        if text := self.area.outcome(_text(part.delivery)):
            outcome.reading = text.folder
            yield from self.area.chunks(text, part.chunks)
            return
        # Only a reading from the top finds the records and their lines.
        seen = hashlib.sha256()
        for number, chunk in enumerate(extract(self.job, part.delivery)):
            seen.update(chunk[RAW].hash().to_numpy().tobytes() + b"|")
            if number % part.count == part.number:
                yield chunk
        outcome.reading = seen.hexdigest()

    def _with_fixes(self, batch: Batch) -> Batch:
        source = self.job.source
        with self.job.environment.reading(source.name, dry_run=self.plan.options.dry_run) as ledger:
            fixed = with_fixes(ledger, source, self.plan, batch) if ledger else batch
            return fixed.model_copy(update={"erased": ledger.erasures.in_force() if ledger else ()})

    def _validate(self, batch: Batch, outcome: Outcome) -> Iterator[pl.DataFrame]:
        chunks = validate(self.job, batch, self._text_of, outcome.findings)
        if self.job.validates_in_target or strategy_for(self.job.source).rejects_repeats:
            # `load` may yet reject a good row, and needs its text for that.
            return chunks
        return (chunk.with_columns(pl.when(pl.col(REASONS).is_not_null()).then(RAW)) for chunk in chunks)

    def _check_part(self, batch: Batch, part: Part, outcome: Outcome) -> Iterator[pl.DataFrame]:
        def checked() -> Iterator[pl.DataFrame]:
            checker = RowChecker(self.job, batch, suite_runner_for(self.job, batch), Findings())
            text = ahead(self._text_of_part(part, outcome))
            outcome.part = yield from check_part(checker, part.delivery, text, self._text_of)

        return ahead(checked())

    def _checked_parts(self, batch: Batch) -> dict[str, list[CheckedPart]]:
        """Of each file whose parts are all there, and fit together.

        A file with a part that failed is left out. Read again, it fails where and as it would in one piece.
        """
        outcomes, basis = dict[str, list[Outcome | None]](), self._basis_of_parts(batch)
        for part in (part for shard in self.shards for part in shard.parts if part.batch.id == batch.id):
            outcomes.setdefault(part.delivery.file, []).append(self.area.outcome(_part(part), basis))
        found = {}
        for file, own in outcomes.items():
            parts = [CheckedPart(self.area.chunks(each), each.part) for each in own if each and each.part]
            if len(parts) == len(own) and len({each.reading for each in own if each}) == 1:
                found[file] = parts
                log.info("%s: parts that were validated apart: %d", file, len(parts))
            else:
                log.info("%s is validated again, in one piece.", file)
        return found

    def _basis(self, batch: Batch) -> str:
        erased = sum(len(each.digests) for each in batch.erased)
        return repr(([fix.id for fix in batch.fixes], erased, self.job.validates_in_target))

    def _basis_of_parts(self, batch: Batch) -> str:
        """Their counts can be added up only under the same rules."""
        return self._basis(batch) + self.job.pipeline.config_hash(self.job.source)


def _text(delivery: Delivery) -> str:
    return f"{DATA}/text/{delivery.fingerprint}"


def _rows(batch: Batch) -> str:
    return f"{DATA}/rows/{batch.id}"


def _part(part: Part) -> str:
    return f"{DATA}/parts/{part.batch.id}/{part.file}-{part.number}-of-{part.count}"
