"""Files, databases and APIs become chunks of text. One module per format and per place."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Protocol

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.formats.debezium import DebeziumReader
from etl_pipeline.formats.delimited import DelimitedReader
from etl_pipeline.formats.excel import ExcelReader
from etl_pipeline.formats.fixed_width import FixedWidthReader
from etl_pipeline.formats.json import JsonReader
from etl_pipeline.formats.parquet import ParquetReader, partitions
from etl_pipeline.model.batches import Header
from etl_pipeline.model.connections import Connections
from etl_pipeline.sources import api, python, sql, surrealdb
from etl_pipeline.sources.json_lines import FetchedReader
from etl_pipeline.storage import open_filesystem
from etl_pipeline.storage.filesystem import FileSystem, unreadable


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
    "api": FetchedReader,
    "csv": DelimitedReader,
    "debezium": DebeziumReader,
    "excel": ExcelReader,
    "fixed_width": FixedWidthReader,
    "json": JsonReader,
    "parquet": ParquetReader,
    "python": FetchedReader,
    "sql": sql.SqlReader,
    "surrealdb": FetchedReader,
}


#: Source types that are queried. `fetch` saves the rows to a file, which the type's reader then reads.
#: It returns how many rows there are, and warnings.
FETCHERS = {"api": api.fetch, "python": python.fetch, "sql": sql.fetch, "surrealdb": surrealdb.fetch}


def open_reader(path: Path, name: str, source: Source) -> Reader:
    """A reader for the file at `path`, which messages call `name`."""
    return FORMATS[source.envelope or source.type](path, name, source)


def open_place(source: Source, root: Path, connections: Connections) -> AbstractContextManager[FileSystem]:
    """Open the file system that holds the source's files."""
    return closing(open_filesystem(source.path, root, source.conn_id, connections))


def fingerprint(path: Path, name: str, source: Source) -> str:
    """SHA-256 of the content, and of the partitions in a Parquet file's path, which are part of its rows."""
    try:
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(name, error) from None
    values = partitions(name) if source.type == "parquet" else {}
    return hashlib.sha256(f"{content}{values}".encode()).hexdigest() if values else content
