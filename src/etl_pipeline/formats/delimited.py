"""CSV and other delimited text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import takewhile
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.csv

from etl_pipeline.config import Source
from etl_pipeline.formats.compression import check_unpacked_size
from etl_pipeline.formats.header_row import (
    SAMPLE_ROWS,
    Row,
    check_width,
    column_headers,
    find_header,
    header_warnings,
    refuse_record_types,
    usual_width,
)
from etl_pipeline.formats.layout import mark_headers, without_stray_values
from etl_pipeline.formats.record_types import is_of_other_type, starts_with
from etl_pipeline.formats.records import TRIMMED, Grammar, read_records
from etl_pipeline.formats.text import open_text, read_top
from etl_pipeline.formats.totals import mark_totals
from etl_pipeline.formats.trailer import check_trailer
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER, RAW

_DELIMITERS = ",;\t|"
_SAMPLE_CHARS = 2**16
_JSON = r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:'


@dataclass(frozen=True)
class DelimitedReader:
    path: Path
    name: str
    source: Source

    def header(self, expected: Collection[str]) -> Header:
        check_unpacked_size(self.path, self.name)
        top = read_top(self.path, self.name, self.source.encoding)
        if not self.source.delimiter and re.match(_JSON, top):
            raise BatchError(f"{self.name}: this is JSON. Set type: json.")
        hint = re.match(r'"?sep=([^\w\r\n])"?[,;\t]*[\r\n]', top, re.IGNORECASE | re.ASCII)
        stated = self.source.delimiter or (hint[1] if hint and hint[1].isascii() else "")
        candidates = stated or [delimiter for delimiter in _DELIMITERS if delimiter in top] or ","
        first_line = self.source.header_row or (2 if hint else 1)
        samples = {delimiter: self._sample(delimiter, first_line) for delimiter in candidates}
        delimiter = stated or self._likeliest_delimiter(samples, expected)
        rows = samples.get(delimiter) or self._sample(delimiter, first_line)

        if not self.source.header:
            return self._declared_header(rows, delimiter, first_line - 1)
        row = find_header(rows, self.name, expected, self.source.header_row)
        below = [other for other in rows if other.line > row.line]
        names = column_headers(row, below)
        width, warnings = _row_width(row, names, below), header_warnings(row, rows, self.name)
        if stated and len(names) == 1 and (other := set(names[0]) & set(_DELIMITERS) - {stated}):
            warnings += (
                f"{self.name}: the header has {min(other)!r} and no {stated!r}, so the file is read as one "
                "column. If that is wrong, set delimiter.",
            )
        return Header(names=names, line=row.line, delimiter=delimiter, width=width, warnings=warnings)

    def chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        if self.source.trailer and not self.source.totals:  # A declared trailer needs no detection.
            return self._chunks(header)
        chunks = mark_totals(lambda: self._chunks(header), header, self.source)
        return check_trailer(chunks, header, self.name, self.source)

    def _declared_header(self, rows: list[Row], delimiter: str, line: int) -> Header:
        names = self.source.declared_headers
        width = _row_width(Row(line, names), names, rows)
        if rows and not self.source.records.starts_with:
            refuse_record_types(rows, self.name)
        if rows and usual_width(rows) != width:
            check_width(usual_width(rows), self.source, self.name)
        return Header(names=names, line=line, delimiter=delimiter, width=width)

    def _chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        assert header.delimiter
        grammar = Grammar(header.delimiter, self.source.quote)
        header_texts: list[str] = []
        with open_text(self.path, self.name, self.source.encoding) as file:
            for records in read_records(file, self.name, grammar, limits.CHUNK_BYTES):
                is_header = records[LINE] == header.line
                if is_header.any():
                    # Match repeats of the header by their raw text: with more fields than the rows, they
                    # would otherwise be rejected as malformed.
                    header_texts = [mark + records.filter(is_header)[RAW].item() for mark in ("", "\ufeff")]
                    records = records.filter(~is_header)
                passed_over = (
                    pl.when(pl.col(RAW).str.contains(grammar.blank))
                    .then(pl.lit("blank"))
                    .when(pl.col(LINE) < header.line)
                    .then(pl.lit("title"))
                    .when(pl.col(RAW).is_in(header_texts) & (len(header.names) > 1))
                    .then(pl.lit("repeated header"))
                    .when(is_of_other_type(self.source))
                    .then(pl.lit("other record"))
                )
                rows = _split_fields(records.with_columns(passed_over.alias(PASSED_OVER)), grammar, header)
                yield mark_headers(rows, header, self.name, self.source)

    def _sample(self, delimiter: str, first_line: int) -> list[Row]:
        grammar = Grammar(delimiter, self.source.quote)
        rows: list[Row] = []
        with open_text(self.path, self.name, self.source.encoding) as file:
            for records in read_records(file, self.name, grammar, _SAMPLE_CHARS):
                filled = records.filter(pl.col(LINE) >= first_line, ~pl.col(RAW).str.contains(grammar.blank))
                filled = filled.filter(self._shows_the_columns(is_at_top=not rows))
                for line, raw, trimmed in (
                    filled.select(LINE, RAW, TRIMMED).head(SAMPLE_ROWS - len(rows)).rows()
                ):
                    row = Row(line, grammar.cells(trimmed) if trimmed else [raw])
                    rows += [row] if row.values else []
                if len(rows) == SAMPLE_ROWS:
                    break
        return rows

    def _shows_the_columns(self, *, is_at_top: bool) -> pl.Expr:
        """Which lines belong in the sample that the header and the delimiter are found from.

        The trailer and other types of record are left out, except at the top, where one may be the header.
        """
        source, place = self.source, pl.int_range(pl.len())
        is_other = is_of_other_type(source) & place.is_not_null()
        if source.header and is_at_top:
            is_other &= (~is_other).cum_sum() > 0
        if source.trailer:
            is_last = (place == pl.len() - 1) & ((place > 0) | (not source.header))
            is_other |= is_last & starts_with(source.trailer.starts_with, source)
        return ~is_other

    def _likeliest_delimiter(self, samples: dict[str, list[Row]], expected: Collection[str]) -> str:
        """The delimiter that reveals the expected headers, else the one that splits most rows evenly."""
        folded = {fold(name) for name in expected}
        declared = 0 if self.source.header else len(self.source.declared_headers)
        if (
            len(fitting := [each for each, rows in samples.items() if rows and usual_width(rows) == declared])
            == 1
        ):
            return fitting[0]
        scores = {}
        for delimiter, rows in samples.items():
            widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
            if widths and (usual_width(rows) > 1 or len(rows[0].cells) > 1):
                names = max(row.matches(folded) for row in rows) if folded and len(samples) > 1 else 0
                count, width = max((count, width) for width, count in widths.items())
                unbroken = len(list(takewhile(lambda row: len(row.cells) == width, reversed(rows))))  # noqa: B023
                scores[delimiter] = (names, count, width, unbroken)
        best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
        if len(best) > 1:
            raise BatchError(
                f"{self.name}: {best[0]!r} and {best[1]!r} could each be the delimiter. Set delimiter."
            )
        return best[0] if best else ","


def split_record(text: str, header: Header, source: Source) -> tuple[str | None, ...]:
    """The fields of one record that a person typed. Raises `BatchError` if it is malformed."""
    assert header.delimiter
    grammar, typed = Grammar(header.delimiter, source.quote), StringIO(text.strip("\r\n") + "\n", newline="")
    records = pl.concat(read_records(typed, "the record", grammar, limits.CHUNK_BYTES))
    rows = _split_fields(records.with_columns(pl.lit(None, pl.String).alias(PASSED_OVER)), grammar, header)
    if rows.height > 1:
        raise BatchError("the text holds several records. Put a value that has a line break in quotes.")
    if fault := rows[MALFORMED].item():
        raise BatchError(f"the record {fault}.")
    return rows.select(map(str, range(len(header.names)))).row(0)


def _row_width(header: Row, names: tuple[str, ...], below: list[Row]) -> int:
    """How many fields every row must have.

    That is the header's count, unless the rows differ from it only in trailing empty fields. It is fixed for
    the whole file, because a lone row with an extra field usually has its values shifted.
    """
    width = usual_width(below) if below else 0
    ends = (cell for row in below if len(row.cells) == width for cell in row.cells[len(names) :])
    fits_header = any(len(row.cells) == len(header.cells) for row in below)
    return width if width >= len(names) and not any(ends) and not fits_header else len(header.cells)


def _split_fields(records: pl.DataFrame, grammar: Grammar, header: Header) -> pl.DataFrame:
    is_whole = records[PASSED_OVER].is_null() & records[TRIMMED].is_not_null()
    whole = records.filter(is_whole)
    fields, ragged = _parse(whole[TRIMMED], grammar, header.width)
    # Spreadsheets drop some of a row's trailing empty fields, so pad those rows. But if the header has just
    # one trailing empty field, that is a line terminator, and every row must have it.
    short = {
        at: header.width - found for at, found in ragged.items() if len(header.names) <= found < header.width
    }
    if short and header.width > len(header.names) + 1:
        ends = pl.Series([grammar.delimiter * missing + "\n" for missing in short.values()])
        filled = whole[TRIMMED].scatter(
            list(short), whole[TRIMMED].gather(list(short)).str.strip_chars_end("\r\n") + ends
        )
        fields, ragged = _parse(filled, grammar, header.width)
    is_ragged = pl.int_range(whole.height, eager=True).is_in(list(ragged))

    parts = [
        without_stray_values(whole.filter(~is_ragged).hstack(fields), header),
        whole.filter(is_ragged).with_columns(
            pl.Series(
                MALFORMED,
                [f"has {found} field{'s' * (found != 1)}, not {header.width}" for found in ragged.values()],
                pl.String,
            )
        ),
        records.filter(~is_whole).with_columns(
            pl.when(pl.col(PASSED_OVER).is_null())
            .then(pl.lit("has a quote that is never closed, or text after a closing quote"))
            .alias(MALFORMED)
        ),
    ]
    chunk = parts[0] if parts[0].height == records.height else pl.concat(parts, how="diagonal").sort(LINE)
    return chunk.drop(TRIMMED)


def _parse(records: pl.Series, grammar: Grammar, width: int) -> tuple[pl.DataFrame, dict[int, int]]:
    """The fields of the records that have `width` of them, and the others' widths by position."""
    ragged: dict[int, int] = {}

    def skip_ragged(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 2] = row.actual_columns
        return "skip"

    types = dict.fromkeys(map(str, range(width)), pa.string())
    text = (
        pl.concat([pl.Series([grammar.delimiter.join(types) + "\n"]), records])
        .str.join("")
        .cast(pl.Binary)
        .item()
    )
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=grammar.delimiter,
            quote_char=grammar.quote or False,
            newlines_in_values=True,
            invalid_row_handler=skip_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=types, strings_can_be_null=True, null_values=[""], check_utf8=False
        ),
    )
    return pl.DataFrame(table), ragged
