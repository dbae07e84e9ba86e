"""Extract: a file as chunks of text, each row with its line."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from etl_pipeline.batches import Delivery
from etl_pipeline.errors import BatchError
from etl_pipeline.extract import Reader, fingerprint, open_reader
from etl_pipeline.extract.local import LocalFile
from etl_pipeline.rows import LINE, MALFORMED, PASSED_OVER, RAW
from etl_pipeline.steps.job import Job


def extract(job: Job, delivery: Delivery) -> Iterator[pl.DataFrame]:
    """Raises `BatchError` at the end if the file is no longer the one that was fingerprinted."""
    yield from reader_for(job, delivery).chunks(delivery.header)
    file = LocalFile(job.pipeline.root, delivery.file)
    if file.measure()[1] != delivery.stamp and fingerprint(file, job.source) != delivery.fingerprint:
        raise BatchError(f"{delivery.file}: the file changed while it was being read. The next run loads it.")


def reader_for(job: Job, delivery: Delivery) -> Reader:
    return open_reader(LocalFile(job.pipeline.root, delivery.file).path, delivery.file, job.source)


def records(chunk: pl.DataFrame, delivery: Delivery) -> pl.DataFrame:
    """A chunk's well-formed records, with each field under the name of the column that it feeds."""
    fields = {name: pl.col(str(position)) for position, name in enumerate(delivery.feeds) if name}
    well_formed = chunk.filter(pl.col(PASSED_OVER).is_null(), pl.col(MALFORMED).is_null())
    return well_formed.select(LINE, RAW, *(field.alias(name) for name, field in fields.items()))


def all_records(job: Job, delivery: Delivery) -> Iterator[pl.DataFrame]:
    return (records(chunk, delivery) for chunk in extract(job, delivery))
