"""The part of `validate` that lets several tasks check one file's rows, and adds up what they found."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import polars as pl
from pydantic import BaseModel

from etl_pipeline.model.batches import Delivery
from etl_pipeline.model.results import Findings, RuleCounts
from etl_pipeline.steps.validate.each_row import RowChecker, TextOf
from etl_pipeline.steps.validate.file_notes import FileNotes, conclude
from etl_pipeline.steps.validate.fixes import Fixes
from etl_pipeline.steps.validate.reasons import add_tallies


class PartFindings(BaseModel):
    findings: Findings
    notes: FileNotes
    rules: list[RuleCounts]


@dataclass(frozen=True)
class CheckedPart:
    chunks: Iterator[pl.DataFrame]
    found: PartFindings


def check_part(
    checker: RowChecker, delivery: Delivery, chunks: Iterator[pl.DataFrame], text_of: TextOf
) -> Generator[pl.DataFrame, None, PartFindings | None]:
    """Returns None if a record has a fix, since which of its copies gets that depends on the whole batch."""
    fixes = Fixes(checker.job.source, checker.batch.fixes)
    notes = yield from checker.check_chunks(delivery, chunks, text_of, fixes)
    rules = checker.runner.counts() if checker.runner else []
    return None if fixes.are_used else PartFindings(findings=checker.findings, notes=notes, rules=rules)


def join_parts(
    checker: RowChecker, delivery: Delivery, parts: Sequence[CheckedPart]
) -> Iterator[pl.DataFrame]:
    """What `checker.check_file` would have given and found. The parts hold the file's chunks by turns."""
    turns = chain.from_iterable(zip_longest(*(part.chunks for part in parts)))
    yield from (chunk for chunk in turns if chunk is not None)
    findings, found = checker.findings, [part.found for part in parts]
    for own in (each.findings for each in found):
        findings.read += own.read
        findings.bad += own.bad
        findings.behind_mark += own.behind_mark
        findings.passed_over = _added(findings.passed_over, own.passed_over)
        findings.nulls = _added(findings.nulls, own.nulls)
        findings.cleaned = _added(findings.cleaned, own.cleaned)
    add_tallies([tally for each in found for tally in each.findings.reasons], findings)
    if checker.runner:
        checker.runner.add_counts([each.rules for each in found])
    conclude(delivery.file, [each.notes for each in found], findings)


def _added(counts: dict[str, int], more: dict[str, int]) -> dict[str, int]:
    return counts | {name: counts.get(name, 0) + count for name, count in more.items()}
