"""Parquet files, alone or in a folder with Hive partitions. A struct is flattened one level."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.formats.arrow import as_text, flatten, type_of
from etl_pipeline.formats.signatures import naming_other_format
from etl_pipeline.formats.text import check_lengths
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError, IncompleteReadError
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER, RAW

_VALUE_BYTES = 16  # The least memory that a value takes as text, however well it is compressed.


@dataclass(frozen=True)
class ParquetReader:
    path: Path
    name: str
    source: Source

    def header(self, expected: Collection[str]) -> Header:
        with naming_other_format(self.path, self.name, "parquet"), self._open() as file:
            columns = self._flatten(file.schema_arrow.empty_table())
        # A partition's value has no type of its own, so it is inferred like any text.
        types: dict[str, ColumnType | None] = {column.name: type_of(column.dtype) for column in columns}
        types |= {name: None for name in partitions(self.name) if name not in types}
        return Header(names=tuple(types), types=tuple(types.values()))

    def chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        line = 1
        with self._open() as file:
            for text in self._text(file, len(header.names)):
                text = text.with_columns(
                    pl.lit(value, pl.String).alias(name)
                    for name, value in partitions(self.name).items()
                    if name not in text
                )
                chunk = pl.DataFrame(
                    {str(position): text[name] for position, name in enumerate(header.names)}
                )
                chunk = chunk.with_columns(
                    text.to_struct().struct.json_encode().alias(RAW),
                    pl.int_range(line, line + text.height, dtype=pl.Int64).alias(LINE),
                    *(pl.lit(None, pl.String).alias(mark) for mark in (MALFORMED, PASSED_OVER)),
                )
                line += text.height
                check_lengths(chunk, self.name)
                yield chunk
            if line - 1 != (stated := file.metadata.num_rows):
                evidence = f"{line - 1:,} rows were read, and its footer says {stated:,}"
                raise IncompleteReadError(self.name, evidence, "Have it written again.")

    def _text(self, file: pyarrow.parquet.ParquetFile, width: int) -> Iterator[pl.DataFrame]:
        groups = (file.metadata.row_group(index) for index in range(file.num_row_groups))
        row_bytes = sum(group.total_byte_size for group in groups) // max(file.metadata.num_rows, 1)
        size = max(1, limits.CHUNK_BYTES // (row_bytes + _VALUE_BYTES * max(width, 1)))

        def read(opened: pyarrow.parquet.ParquetFile) -> Iterator[pl.DataFrame]:
            batches = (
                opened.iter_batches(size) if file.metadata.num_rows else [file.schema_arrow.empty_table()]
            )
            for batch in batches:
                yield pl.DataFrame([as_text(column, self.source) for column in self._flatten(batch)])

        if not any(column.physical_type == "INT96" for column in file.schema):
            yield from read(file)
            return
        # Read in nanoseconds, a time outside the years 1677 to 2262 wraps around. Read in microseconds, its
        # last digits are cut. So the first reading counts wherever the two agree on the second.
        with self._open(int96_unit="us") as again:
            for fine, coarse in zip(read(file), read(again), strict=True):
                yield pl.DataFrame(
                    one.zip_with(_without_fractions(one) == _without_fractions(other), other)
                    for one, other in zip(fine, coarse, strict=True)
                )

    @contextmanager
    def _open(self, int96_unit: str = "ns") -> Iterator[pyarrow.parquet.ParquetFile]:
        options = {"coerce_int96_timestamp_unit": int96_unit, "page_checksum_verification": True}
        try:
            with pyarrow.parquet.ParquetFile(
                self.path, buffer_size=limits.MIB, pre_buffer=False, **options
            ) as file:
                yield file
        except (pa.ArrowException, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise BatchError(
                f"{self.name}: cannot be read as Parquet: {str(error).splitlines()[0]}"
            ) from None

    def _flatten(self, table: pa.Table | pa.RecordBatch) -> list[pl.Series]:
        return flatten(table, self.name, self.source.unflattened_headers)


def partitions(name: str) -> dict[str, str | None]:
    """The values that folders such as `year=2025` give to every row under them."""
    pairs = (folder.split("=", 1) for folder in PurePosixPath(name).parent.parts if "=" in folder)
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }


def _without_fractions(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"\.[0-9]+", "")
