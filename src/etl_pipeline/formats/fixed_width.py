"""Text whose fields stand at fixed positions. A position counts characters, and not bytes."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.records import Span
from etl_pipeline.formats.compression import check_unpacked_size
from etl_pipeline.formats.record_types import is_of_other_type, starts_with
from etl_pipeline.formats.records import split_lines
from etl_pipeline.formats.text import check_lengths, open_text, read_lines, read_top
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER, RAW

_SAMPLE_CHARS = 2**20
_RAGGED = "If the spaces at the ends of the records were cut off, set records.ragged: true"


@dataclass(frozen=True)
class FixedWidthReader:
    path: Path
    name: str
    source: Source

    def header(self, expected: Collection[str]) -> Header:
        """The header's `width` is the length of a data record.

        A record of another length is malformed, because its fields may be shifted.
        """
        check_unpacked_size(self.path, self.name)
        top, settings = read_top(self.path, self.name, self.source.encoding), self.source.records
        end = max(each.at.last for each in self.source.columns.values() if each.at)
        if "\n" not in top and "\r" not in top and len(top) >= 2 * end and not settings.length:
            raise BatchError(
                f"{self.name}: it has no line ends, and is far longer than its columns. If it is one record, "
                "set records.length. If it is several, cut it into lines with prepare."
            )
        width = settings.length or self._usual_length(end)
        if width < end and not settings.ragged:
            raise BatchError(
                f"{self.name}: its records have {width} characters, and columns reads up to {end}. "
                f"Check each column's at setting. {_RAGGED}."
            )
        return Header(names=self.source.declared_headers, width=width)

    def chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        return (_with_fields(lines, header, self.source) for lines in self._lines(limits.CHUNK_BYTES))

    def _usual_length(self, end: int) -> int:
        for lines in self._lines(_SAMPLE_CHARS):
            records = lines.filter(pl.col(PASSED_OVER).is_null())
            if self.source.trailer:
                records = records.filter(~starts_with(self.source.trailer.starts_with, self.source))
            if records.height:
                usual: list[int] = records[RAW].str.len_chars().mode().sort().to_list()
                if len(usual) > 1 and end not in usual and not self.source.records.ragged:
                    raise BatchError(
                        f"{self.name}: as many of its records have {usual[0]} characters as have {usual[1]}. "
                        f"Set records.length. {_RAGGED}."
                    )
                return end if end in usual else usual[-1]
        return end

    def _lines(self, size: int) -> Iterator[pl.DataFrame]:
        kind = (
            pl.when(pl.col(RAW).str.contains(r"^[\s\x1a]*$"))  # Old systems end a file with Ctrl-Z.
            .then(pl.lit("blank"))
            .when(is_of_other_type(self.source))
            .then(pl.lit("other record"))
        )
        with open_text(self.path, self.name, self.source.encoding) as file:
            line, text = 1, read_lines(file, size).removeprefix("\ufeff") or "\n"
            while text:
                raw = split_lines(text.replace("\r\n", "\n").replace("\r", "\n")).str.strip_suffix("\n")
                numbers = pl.int_range(line, line := line + len(raw), dtype=pl.Int64, eager=True)
                check_lengths(lines := pl.DataFrame({LINE: numbers, RAW: raw}), self.name)
                yield lines.with_columns(kind.alias(PASSED_OVER))
                text = read_lines(file, size)


def field_at(span: Span) -> pl.Expr:
    """The characters of RAW at `span`, without their padding. Null if they are blank."""
    value = pl.col(RAW).str.slice(span.first - 1, span.length).str.strip_chars(" ")
    return pl.when(value != "").then(value)


def split_line(text: str, header: Header, source: Source) -> tuple[str | None, ...]:
    """The fields of one record that a person typed. Raises `BatchError` if it is malformed."""
    if "\n" in (text := text.strip("\r\n")):
        raise BatchError("the text holds several records.")
    row = _with_fields(pl.DataFrame({RAW: [text], PASSED_OVER: [None]}), header, source)
    if fault := row[MALFORMED].item():
        raise BatchError(f"the record {fault}.")
    return row.select(map(str, range(len(header.names)))).row(0)


def _with_fields(lines: pl.DataFrame, header: Header, source: Source) -> pl.DataFrame:
    placed = {name: each for name, each in source.columns.items() if each.at}
    length, fault = pl.col(RAW).str.len_chars(), pl.lit(None, pl.String)
    if not source.records.ragged:
        fault = (
            pl.when(length < header.width)
            .then(pl.format(f"is short: it has {{}} characters, not {header.width}. {_RAGGED}", length))
            .when(length > header.width)
            .then(pl.format(f"is long: it has {{}} characters, not {header.width}", length))
        )
    for name, column in placed.items() if source.records.ragged else ():
        if column.at and column.type and column.type.is_number:  # Cut off, 1234 would load as 12.
            is_cut = (
                length.is_between(column.at.first, column.at.last - 1) & field_at(column.at).is_not_null()
            )
            fault = (
                pl.when(is_cut).then(pl.lit(f"is short: it ends in the middle of {name}")).otherwise(fault)
            )
    spans = {each.header: each.at for each in placed.values() if each.at}
    if gone := [name for name in header.names if name not in spans]:
        raise BatchError(
            f"columns no longer has {gone[0]}, which this record's file was read with. Declare it again."
        )
    fields = {str(position): field_at(spans[name]) for position, name in enumerate(header.names)}
    marked = pl.when(pl.col(PASSED_OVER).is_null()).then(fault).alias(MALFORMED)
    return lines.lazy().with_columns(marked, **fields).collect()
