"""Extract: a file as chunks of text, each row with its line."""

from __future__ import annotations

import hashlib
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path, PurePosixPath

import polars as pl

from etl_pipeline.config.code import import_code, running_code
from etl_pipeline.conform.cleaning import clean
from etl_pipeline.conform.control_totals import check_control_totals
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Delivery
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import IS_DELETE, LINE, MALFORMED, PASSED_OVER, RAW
from etl_pipeline.sources import Reader, fingerprint, open_reader
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.unpack import Content, unpack, unpacked_path
from etl_pipeline.storage import FileSystem, open_filesystem
from etl_pipeline.storage.disk import Disk, writing


def extract(job: Job, delivery: Delivery) -> Iterator[pl.DataFrame]:
    """Raises `BatchError`, perhaps at the end, if the file is no longer the one that was fingerprinted."""
    source, chunks = job.source, reader_for(job, delivery).chunks(delivery.header)
    yield from check_control_totals(chunks, delivery, source) if source.trailer else chunks
    is_in_place = _is_on_disk(job, delivery.origin) and not _is_unpacked(job, delivery)
    if is_in_place and Disk(job.pipeline.root).find(delivery.origin).stamp != delivery.stamp:
        _confirm(job, delivery)


def reader_for(job: Job, delivery: Delivery) -> Reader:
    path = _content_path(job, delivery)
    if not path.exists():
        if not job.source.reads_files:
            raise BatchError(
                f"{delivery.file}: the rows that this run fetched are gone. Clear the plan task."
            )
        with filesystem_of(job, delivery.origin, is_moved=delivery.is_moved) as place:
            held = contents(job, place, delivery.origin, [delivery.fingerprint])
        if delivery.fingerprint not in (each.fingerprint for each in held):
            discard_copies(job, delivery)
            raise changed(delivery.file)
    return open_reader(_prepared(job, delivery) if job.source.prepare else path, delivery.file, job.source)


def contents(
    job: Job, place: FileSystem, name: str, known: Container[str], size: int | None = None
) -> list[Content]:
    """Bring a file to this machine, and unpack it. `size` is the one that it was listed with."""
    path = local_path(job, name)
    if not _is_on_disk(job, name):
        with writing(path) as draft:
            place.download(name, draft)
        if size not in (None, path.stat().st_size):
            raise changed(name)
    found = unpack(job, path, name, known)
    if not _is_on_disk(job, name) and (job.source.decrypt or found[0].is_member):
        path.unlink()
    return found


def filesystem_of(job: Job, name: str, *, is_moved: bool) -> AbstractContextManager[FileSystem]:
    """That of one of the source's files, or of a file that `after_load` has moved."""
    source = job.source
    stated = source.after_load.conn_id if source.after_load and is_moved else None
    return closing(open_filesystem(name, source.root, stated or source.conn_id_for(name), job.connections))


def local_path(job: Job, name: str) -> Path:
    """Where a file is on this machine, or where its copy goes."""
    if _is_on_disk(job, name):
        return job.pipeline.root / name
    suffixes = "".join(PurePosixPath(name).suffixes[-2:])[-20:]
    return job.copies / f"{hashlib.sha256(name.encode()).hexdigest()}{suffixes}"


def discard_copies(job: Job, delivery: Delivery) -> None:
    for path in (_content_path(job, delivery), _prepared_path(job, delivery)):
        if path.is_relative_to(job.copies):
            path.unlink(missing_ok=True)


def changed(name: str) -> BatchError:
    return BatchError(f"{name}: the file changed while it was being read. The next run loads it.")


def _is_on_disk(job: Job, name: str) -> bool:
    return job.source.reads_files and "://" not in name


def _is_unpacked(job: Job, delivery: Delivery) -> bool:
    return bool(job.source.decrypt or delivery.is_member)


def _content_path(job: Job, delivery: Delivery) -> Path:
    if _is_unpacked(job, delivery):
        return unpacked_path(job, delivery.fingerprint)
    return local_path(job, delivery.origin)


def _prepared_path(job: Job, delivery: Delivery) -> Path:
    return job.copies / f"{delivery.fingerprint}.prepared"


def _prepared(job: Job, delivery: Delivery) -> Path:
    """What the user's `prepare` makes of the content. Changing that function makes no file a new one."""
    if (prepared := _prepared_path(job, delivery)).exists():
        return prepared
    path, name = _content_path(job, delivery), str(job.source.prepare)
    if path.stat().st_size > limits.MAX_PREPARED_BYTES:
        most = limits.MAX_PREPARED_BYTES // limits.MIB
        raise BatchError(
            f"{delivery.file}: prepare gets a file whole, and this is over the limit of {most:,} MiB."
        )
    function, content = import_code(name, job.source.root), path.read_bytes()
    _confirm(job, delivery)
    with running_code(f"{delivery.file}: {name}", shows_messages=not job.source.is_sealed):
        content = function(content)
    if not isinstance(content, bytes | bytearray):
        raise BatchError(f"{delivery.file}: {name} must return bytes, and returned {type(content).__name__}.")
    with writing(prepared) as draft:
        draft.write_bytes(content)
    return prepared


def _confirm(job: Job, delivery: Delivery) -> None:
    if fingerprint(_content_path(job, delivery), delivery.file, job.source) != delivery.fingerprint:
        raise changed(delivery.file)


def records(chunk: pl.DataFrame, delivery: Delivery) -> pl.DataFrame:
    """A chunk's well-formed records, with each field under the name of the column that it feeds."""
    fields = {name: pl.col(str(position)) for position, name in enumerate(delivery.feeds) if name}
    well_formed = chunk.filter(pl.col(PASSED_OVER).is_null(), pl.col(MALFORMED).is_null())
    fields |= {IS_DELETE: pl.col(IS_DELETE)} if IS_DELETE in chunk else {}
    return well_formed.select(LINE, RAW, *(field.alias(name) for name, field in fields.items()))


def all_records(job: Job, delivery: Delivery) -> Iterator[pl.DataFrame]:
    return (clean(records(chunk, delivery), job.source) for chunk in extract(job, delivery))
