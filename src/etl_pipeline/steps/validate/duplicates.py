"""The part of `validate` that counts repeated rows for the report. It removes none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import polars as pl

from etl_pipeline.model.batches import Batch
from etl_pipeline.model.results import Duplicates, Example, Findings
from etl_pipeline.model.rows import FIELDS, FILE, LINE, REDACTED, ROW_HASH, storable
from etl_pipeline.steps.job import Job
from etl_pipeline.write.repeats import Repeats

_EXAMPLES = 5
_SAMPLED_ROWS = 200_000  # The examples come from the top of the batch.


def count_duplicates(
    job: Job, batch: Batch, chunks: Iterator[pl.DataFrame], findings: Findings
) -> Iterator[pl.DataFrame]:
    source = job.source
    stated = job.pipeline.quality.duplicate_check_keys.get(source.name, ())
    keys = tuple(map(source.refer, stated))
    if unknown := set(keys) - {column.name for column in batch.columns}:
        findings.warnings.append(f"quality.duplicate_check_keys: there is no column {min(unknown)}.")
        keys = ()
    tallies = [_Tally(columns, list(source.masks)) for columns in dict.fromkeys([(), keys])]
    for chunk in chunks:
        for tally in tallies:
            tally.add(chunk)
        yield chunk
    findings.duplicates = [tally.result() for tally in tallies]


class _Tally:
    def __init__(self, columns: tuple[str, ...], masked: Sequence[str]) -> None:
        self._columns, self._masked = columns, masked
        self._repeats, self._seen = Repeats(), pl.Series(dtype=pl.UInt64)
        self._examples: list[Example] = []

    def add(self, chunk: pl.DataFrame) -> None:
        compared = self._columns or (ROW_HASH,)
        rows = chunk.select(FILE, LINE, FIELDS, *compared).drop_nulls([FIELDS, *compared])
        hashes = self._repeats.add(rows.select(compared)).head(_SAMPLED_ROWS - len(self._seen))
        if len(hashes) and (wanted := _EXAMPLES - len(self._examples)):
            is_repeat = hashes.is_in(self._seen.implode()) | ~hashes.is_first_distinct()
            for file, line, fields in rows.select(FILE, LINE, FIELDS)[
                is_repeat.arg_true().head(wanted)
            ].rows():
                values = (REDACTED if name in self._masked else fields[name] or "" for name in fields)
                message = storable(pl.Series([", ".join(values)[:300]])).item()
                self._examples.append(Example(file=file, line=line, message=message))
            self._seen = pl.concat([self._seen, hashes])

    def result(self) -> Duplicates:
        return Duplicates(columns=self._columns, rows=self._repeats.count(), examples=self._examples)
