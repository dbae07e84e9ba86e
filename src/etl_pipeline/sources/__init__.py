"""Files, databases and APIs become chunks of text. One module per format and per place."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.formats.delimited import DelimitedReader
from etl_pipeline.formats.excel import ExcelReader
from etl_pipeline.formats.json import JsonReader
from etl_pipeline.formats.parquet import ParquetReader, partitions
from etl_pipeline.model.batches import Header
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.sources import api, sql
from etl_pipeline.storage.local import LocalPlace
from etl_pipeline.storage.place import Place, unreadable


class Reader(Protocol):
    """One file. Both methods raise `BatchError` when it cannot be read."""

    def header(self, expected: Collection[str]) -> Header:
        """Find the column names. `expected` holds headers that the source is known to have."""

    def chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        """Every line but the header, in order, in at least one chunk.

        A chunk has the columns LINE, RAW, MALFORMED and PASSED_OVER of `rows`, and a text column for
        each header, named by its position from "0". An empty cell is null.
        """


FORMATS: dict[str, Callable[[Path, str, Source], Reader]] = {
    "api": api.ApiReader,
    "csv": DelimitedReader,
    "excel": ExcelReader,
    "json": JsonReader,
    "parquet": ParquetReader,
    "sql": sql.SqlReader,
}


#: Source types that are queried. `fetch` saves the rows to a file, which the type's reader then reads.
FETCHERS = {"api": api.fetch, "sql": sql.fetch}


def open_reader(path: Path, name: str, source: Source) -> Reader:
    """A reader for the file at `path`, which messages call `name`."""
    return FORMATS[source.type](path, name, source)


@contextmanager
def open_place(source: Source, root: Path, connections: Connections) -> Iterator[Place]:
    if "://" not in source.path:
        yield LocalPlace(root)
        return
    is_s3 = source.path.startswith("s3://")
    try:
        if is_s3:
            from etl_pipeline.storage.s3 import S3Place
        else:
            from etl_pipeline.storage.sftp import SftpPlace
    except ImportError:
        provider = "amazon" if is_s3 else "sftp"
        raise ConfigError(f"{source.path} needs: pip install apache-airflow-providers-{provider}") from None
    place = (
        S3Place(source.path, source.conn_id, connections)
        if is_s3
        else SftpPlace(source.path, str(source.conn_id), connections)
    )
    with closing(place):
        yield place


def fingerprint(path: Path, name: str, source: Source) -> str:
    """SHA-256 of the content, and of the partitions in a Parquet file's path, which are part of its rows."""
    try:
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(name, error) from None
    values = partitions(name) if source.type == "parquet" else {}
    return hashlib.sha256(f"{content}{values}".encode()).hexdigest() if values else content
