"""Files become chunks of text. One module per format and per place."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Protocol

import polars as pl

from etl_pipeline.batches import Header
from etl_pipeline.config import Source
from etl_pipeline.extract.delimited import DelimitedReader
from etl_pipeline.extract.excel import ExcelReader
from etl_pipeline.extract.json import JsonReader
from etl_pipeline.extract.local import LocalFile
from etl_pipeline.extract.parquet import ParquetReader, partitions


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
    "csv": DelimitedReader,
    "excel": ExcelReader,
    "json": JsonReader,
    "parquet": ParquetReader,
}


def open_reader(path: Path, name: str, source: Source) -> Reader:
    """A reader for the file at `path`, which messages call `name`."""
    return FORMATS[source.type](path, name, source)


def fingerprint(file: LocalFile, source: Source) -> str:
    """SHA-256 of the content, and of the partitions in a Parquet file's path, which are part of its rows."""
    values = partitions(file.name) if source.type == "parquet" else {}
    return hashlib.sha256(f"{file.sha256()}{values}".encode()).hexdigest() if values else file.sha256()
