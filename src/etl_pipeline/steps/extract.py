"""Extract: a file as chunks of text, each row with its line."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import polars as pl

from etl_pipeline.conform.cleaning import clean
from etl_pipeline.model.batches import Delivery
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER, RAW
from etl_pipeline.sources import Reader, fingerprint, open_place, open_reader
from etl_pipeline.steps.job import Job
from etl_pipeline.storage.disk import writing
from etl_pipeline.storage.local import LocalPlace
from etl_pipeline.storage.place import Place, RemotePlace


def extract(job: Job, delivery: Delivery) -> Iterator[pl.DataFrame]:
    """Raises `BatchError`, perhaps at the end, if the file is no longer the one that was fingerprinted."""
    yield from reader_for(job, delivery).chunks(delivery.header)
    if job.source.is_on_disk and LocalPlace(job.pipeline.root).find(delivery.file).stamp != delivery.stamp:
        _confirm(job, delivery)


def reader_for(job: Job, delivery: Delivery) -> Reader:
    path = local_path(job, delivery.file)
    if not (job.source.is_on_disk or path.exists()):
        if not job.source.reads_files:
            raise BatchError(
                f"{delivery.file}: the rows that this run fetched are gone. Clear the plan task."
            )
        with open_place(job.source, job.pipeline.root, job.connections) as place:
            download(job, place, delivery.file)
        _confirm(job, delivery)
    return open_reader(path, delivery.file, job.source)


def local_path(job: Job, name: str) -> Path:
    """Where a file is on this machine, or where its copy goes."""
    if job.source.is_on_disk:
        return job.pipeline.root / name
    suffixes = "".join(PurePosixPath(name).suffixes[-2:])[-20:]
    return job.copies / f"{hashlib.sha256(name.encode()).hexdigest()}{suffixes}"


def download(job: Job, place: Place, name: str) -> Path:
    if isinstance(place, RemotePlace):
        with writing(local_path(job, name)) as draft:
            place.download(name, draft)
    return local_path(job, name)


def changed(name: str) -> BatchError:
    return BatchError(f"{name}: the file changed while it was being read. The next run loads it.")


def _confirm(job: Job, delivery: Delivery) -> None:
    path = local_path(job, delivery.file)
    if fingerprint(path, delivery.file, job.source) != delivery.fingerprint:
        if not job.source.is_on_disk:
            path.unlink()
        raise changed(delivery.file)


def records(chunk: pl.DataFrame, delivery: Delivery) -> pl.DataFrame:
    """A chunk's well-formed records, with each field under the name of the column that it feeds."""
    fields = {name: pl.col(str(position)) for position, name in enumerate(delivery.feeds) if name}
    well_formed = chunk.filter(pl.col(PASSED_OVER).is_null(), pl.col(MALFORMED).is_null())
    return well_formed.select(LINE, RAW, *(field.alias(name) for name, field in fields.items()))


def all_records(job: Job, delivery: Delivery) -> Iterator[pl.DataFrame]:
    return (clean(records(chunk, delivery), job.source) for chunk in extract(job, delivery))
