"""The part of `validate` that says all that can be said of a row by itself."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.conform.cleaning import clean, keys_trimmed_unasked
from etl_pipeline.conform.conformer import Conformed, Conformer, hash_text
from etl_pipeline.conform.erased import ErasedRows
from etl_pipeline.databases import database_class
from etl_pipeline.model.batches import Batch, Delivery
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import (
    CHILDREN,
    ERASED,
    EXTRACTED_AT,
    FIELDS,
    FILE,
    IS_DELETE,
    LIKE_TOTALS,
    LINE,
    MALFORMED,
    ORIGINAL_HASH,
    PASSED_OVER,
    RAW,
    ROW_HASH,
    SOURCE_DATE,
    STEPS,
    Fault,
)
from etl_pipeline.steps import marks
from etl_pipeline.steps.extract import records
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.validate.file_notes import FileNotes, conclude
from etl_pipeline.steps.validate.fixes import Fixes
from etl_pipeline.steps.validate.mostly import with_provisional
from etl_pipeline.steps.validate.reasons import mark_faults

if TYPE_CHECKING:
    from etl_pipeline.quality.suite_runner import SuiteRunner

#: Reads a file's chunks from its top, as often as it is called.
TextOf = Callable[[Delivery], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class RowChecker:
    job: Job
    batch: Batch
    runner: SuiteRunner | None
    findings: Findings

    def check_file(self, delivery: Delivery, text_of: TextOf, fixes: Fixes) -> Iterator[pl.DataFrame]:
        chunks = text_of(delivery)
        if self.batch.is_small:
            top = list(islice(chunks, 2))
            chunks = chain(top, chunks)
            if len(top) < 2:  # It need not be read again to find out its spellings.
                text_of = lambda _: iter(top)  # noqa: E731
        notes = yield from self.check_chunks(delivery, chunks, text_of, fixes)
        conclude(delivery.file, [notes], self.findings)

    def check_chunks(
        self, delivery: Delivery, chunks: Iterator[pl.DataFrame], text_of: TextOf, fixes: Fixes
    ) -> Generator[pl.DataFrame, None, FileNotes]:
        """Any of the file's chunks. How it spells numbers and dates is found out from its top."""
        source, findings, names = self.job.source, self.findings, [each.name for each in self.batch.columns]
        conformer = self._conformer(
            delivery, lambda: (records(chunk, delivery) for chunk in text_of(delivery))
        )
        lineage = _lineage(source, delivery)
        absent = [pl.lit(None, pl.String).alias(name) for name in names if name not in delivery.feeds]
        erased = (
            ErasedRows(self.batch.erased, self.batch.columns, delivery.feeds) if self.batch.erased else None
        )
        first_totals, trimmed_keys = None, set[str]()

        for chunk in chunks:
            findings.read += chunk[PASSED_OVER].null_count()
            for kind, lines in chunk[PASSED_OVER].drop_nulls().value_counts().rows():
                findings.pass_over(kind, lines)
            if LIKE_TOTALS in chunk and not first_totals:
                first_totals = next(iter(chunk.filter(LIKE_TOTALS, pl.col(MALFORMED).is_null())[LINE]), None)

            given = records(chunk, delivery).with_columns(absent)
            text = clean(given, source, findings.cleaned)
            typed, trimmed_keys = conformer.conform(text), trimmed_keys | keys_trimmed_unasked(given, source)
            if erased and (is_erased := self._passed_over(erased.among_rows(typed.rows, text[RAW]))).any():
                given, typed = given.filter(~is_erased), conformer.conform(text := text.filter(~is_erased))
            if (outside := self._outside_window(delivery, typed)) is not None:
                given, typed = given.filter(~outside), conformer.conform(text := text.filter(~outside))
            if (is_fixed := fixes.take(given, typed.hashes)) is not None:
                given, typed = given.filter(~is_fixed), conformer.conform(text := text.filter(~is_fixed))
            parts = [
                self._check(given, text, typed, lineage),
                *self._malformed(chunk, fixes, erased, lineage),
            ]
            for original, fixed in fixes.corrected(names):
                parts.append(self._check_fixed(fixed, original, lineage))
            yield pl.concat(parts, how="diagonal", rechunk=False) if len(parts) > 1 else parts[0]

        return FileNotes(
            spellings=conformer.spellings,
            warnings=conformer.warnings,
            float_keys=conformer.float_keys,
            trimmed_keys=trimmed_keys,
            first_totals=first_totals,
        )

    def _conformer(self, delivery: Delivery, given: Callable[[], Iterable[pl.DataFrame]]) -> Conformer:
        source = self.job.source
        return Conformer(
            source,
            self.batch.columns,
            delivery,
            lambda: (clean(each, source) for each in given()),
            decimals_are_floats=database_class(self.job.pipeline).decimals_are_floats,
        )

    def _passed_over(self, is_erased: pl.Series) -> pl.Series:
        if count := int(is_erased.sum()):
            self.findings.read -= count
            self.findings.pass_over(ERASED, count)
        return is_erased

    def _outside_window(self, delivery: Delivery, typed: Conformed) -> pl.Series | None:
        """Counts the rows that are not this run's to load, and marks them if there are any."""
        outside = marks.outside_window(self.job.source, delivery, typed.rows, typed.unfit)
        if outside is not None and delivery.window.end:
            self.findings.read -= int(outside.sum())
            self.findings.pass_over("outside the backfill", int(outside.sum()))
        elif outside is not None:
            self.findings.behind_mark += int(outside.sum())
        return outside

    def _check(
        self, given: pl.DataFrame, text: pl.DataFrame, typed: Conformed, lineage: dict[str, pl.Expr]
    ) -> pl.DataFrame:
        """The same rows as the file has them, cleaned, and typed."""
        source, findings, runner = self.job.source, self.findings, self.runner
        for name, nulls in typed.rows.null_count().row(0, named=True).items():
            findings.nulls[name] = findings.nulls.get(name, 0) + nulls - int(typed.unfit[name].sum())
        fields = given.select(each.name for each in self.batch.columns if each.header is not None).to_struct(
            FIELDS
        )
        rows = typed.rows.with_columns(text[LINE], text[RAW], fields, typed.hashes.alias(ROW_HASH), **lineage)
        if source.children:
            rows = rows.with_columns(text[RAW].alias(CHILDREN))
        if source.has_delete_rows:
            rows = rows.with_columns(is_delete := _find_deletes(source, typed.rows, text))
            faults = _faults_beside_deletes(source, typed, text, is_delete, runner)
        else:
            faults = typed.faults + (
                runner.judge_each_row(typed.rows, text, typed.unjudged) if runner else []
            )
        standing = [fault for fault in faults if not fault.is_provisional]
        return mark_faults(with_provisional(rows, faults), standing, findings)

    def _check_fixed(
        self, given: pl.DataFrame, original: Delivery, lineage: dict[str, pl.Expr]
    ) -> pl.DataFrame:
        feeds = tuple(each.name for each in self.batch.columns if each.header is not None)
        conformer = self._conformer(original.model_copy(update={"feeds": feeds}), lambda: [given])
        text = clean(given, self.job.source)
        return self._check(given, text, conformer.conform(text), lineage).with_columns(given[ORIGINAL_HASH])

    def _malformed(
        self, chunk: pl.DataFrame, fixes: Fixes, erased: ErasedRows | None, lineage: dict[str, pl.Expr]
    ) -> Iterator[pl.DataFrame]:
        if not (rows := chunk.filter(pl.col(MALFORMED).is_not_null())).height:
            return
        rows = rows.filter(~self._passed_over(erased.among_malformed(rows[RAW]))) if erased else rows
        rows = rows.select(LINE, RAW, MALFORMED, hash_text(rows[RAW]).alias(ROW_HASH), **lineage)
        if (is_fixed := fixes.take(rows, rows[ROW_HASH])) is not None:
            rows = rows.filter(~is_fixed)
        fault = Fault(
            Code.MALFORMED_ROW, None, rows[LINE].is_not_null().arg_true(), "the row " + rows[MALFORMED]
        )
        yield mark_faults(rows.drop(MALFORMED), [fault], self.findings)


def _lineage(source: Source, delivery: Delivery) -> dict[str, pl.Expr]:
    steps = {
        "clean": source.cleaning,
        "type": True,
        "compute": any(settings.compute for settings in source.columns.values()),
        "validate": source.has_rules,
        "deduplicate": source.deduplication,
        "mask": source.masks,
    }
    lineage = {
        FILE: pl.lit(delivery.file),
        EXTRACTED_AT: pl.lit(delivery.delivered_at),
        STEPS: pl.lit(",".join(step for step in steps if steps[step])),
    }
    return lineage | ({SOURCE_DATE: pl.lit(delivery.dated, pl.Datetime("us", "UTC"))} if source.dated else {})


def _find_deletes(source: Source, rows: pl.DataFrame, text: pl.DataFrame) -> pl.Series:
    assert source.deletes
    if IS_DELETE in text:  # The reader has found its key to be gone.
        return text[IS_DELETE]
    if (marker := source.deletes.column) not in rows.columns:
        return pl.repeat(False, rows.height, eager=True).alias(IS_DELETE)
    if rows[marker].dtype.is_temporal() and not source.deletes.values:
        return rows[marker].is_not_null().alias(IS_DELETE)
    words = text[marker].str.strip_chars().str.to_lowercase()
    is_marked = words.is_in(source.deletes.marks)
    if not source.deletes.values:  # A column of times is pinned as text if its first file had none.
        is_marked |= words.str.contains(r"^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]|^[0-9]{9}")
    return is_marked.fill_null(False).alias(IS_DELETE)


def _faults_beside_deletes(
    source: Source, typed: Conformed, text: pl.DataFrame, is_delete: pl.Series, runner: SuiteRunner | None
) -> list[Fault]:
    """A delete needs only its key and its version. Its other values are often empty, or made up."""
    version = source.order_by or source.cursor
    faults = [fault.only(~is_delete | (fault.column in (*source.key, version))) for fault in typed.faults]
    if version and not (version in source.columns and source.columns[version].required):
        is_missing = is_delete & typed.rows[version].is_null() & ~typed.unfit[version]
        faults.append(Fault.where(is_missing, Code.MISSING_VALUE, version, "a delete needs its version"))
    if runner:
        others = (~is_delete).arg_true()
        found = runner.judge_each_row(typed.rows[others], text[others], typed.unjudged[others])
        faults += [replace(fault, positions=others.gather(fault.positions)) for fault in found]
    return faults
