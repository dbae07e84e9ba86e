"""Excel and OpenDocument workbooks. A sheet is held in memory whole."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.formats import json_text
from etl_pipeline.formats.header_row import (
    SAMPLE_ROWS,
    Row,
    check_width,
    column_headers,
    find_header,
    header_warnings,
)
from etl_pipeline.formats.layout import mark_headers, without_stray_values
from etl_pipeline.formats.totals import mark_totals
from etl_pipeline.formats.trailer import check_trailer
from etl_pipeline.formats.workbook import SheetInfo, read_sheet, sheet_names
from etl_pipeline.formats.workbook_parts import counts_from_1904
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold
from etl_pipeline.model.rows import LINE, PASSED_OVER, RAW

_CELL_BYTES = 16
_FRONT_MATTER = r"(tableof)?contents|toc|index|readme|cover(sheet|page)?|about|notes|info|instructions"


@dataclass(frozen=True)
class ExcelReader:
    path: Path
    name: str
    source: Source

    def header(self, expected: Collection[str]) -> Header:
        samples, sheets = {}, {}
        for each in self._candidates():
            samples[each], sheets[each] = self._sample(each), read_sheet(self.path, self.name, each).info
        folded = {fold(name) for name in expected}

        def score(sheet: str) -> tuple[int, bool, bool, bool]:
            rows = samples[sheet]
            names = max((row.matches(folded) for row in rows), default=0)
            is_table = len(rows) > 1 and any(len(row.values) > 1 for row in rows)
            return names, bool(rows), sheets[sheet].is_visible, is_table

        sheet = max(samples, key=score)
        if not score(sheet)[0]:
            self._refuse_contents_sheet(sheet, samples[sheet], sheets)
        if cell := sheets[sheet].uncalculated:
            raise BatchError(
                f"{self.name}, sheet {sheet}: cell {cell} has a formula that was never calculated. "
                "Open the workbook in a spreadsheet program, and save it."
            )
        rows, where = samples[sheet], f"{self.name}, sheet {sheet}"
        if self.source.header:
            row = find_header(rows, where, expected, self.source.header_row)
            # The whole sheet is in memory, so drop a column only if it is empty in every row.
            below = self._grid(sheet).filter(pl.col(LINE) > row.line).drop(LINE)
            names = column_headers(row, [Row(0, below.select(pl.all().max().fill_null("")).row(0))])
        else:
            row, names = Row(0, ()), self.source.declared_headers
            # A sheet keeps no empty column. From column A on, the missing ones can only be the last.
            if rows and not (sheets[sheet].starts_at_a and len(rows[0].cells) < len(names)):
                check_width(len(rows[0].cells), self.source, where)
        warnings = header_warnings(row, rows, self.name)
        if unread := ", ".join(other for other, sample in samples.items() if sample and other != sheet):
            warnings += (f"{self.name}: read the sheet {sheet}, and not {unread}. Set sheet to choose.",)
        epoch = counts_from_1904(self.path)
        return Header(names=names, line=row.line, sheet=sheet, counts_from_1904=epoch, warnings=warnings)

    def chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        chunks = mark_totals(lambda: self._chunks(header), header, self.source)
        return check_trailer(chunks, header, self.name, self.source)

    def _refuse_contents_sheet(self, sheet: str, rows: list[Row], sheets: Mapping[str, SheetInfo]) -> None:
        """Raise `BatchError` if the chosen sheet looks like a table of contents for a longer sheet.

        It does if it names that sheet, or has a name such as Contents or Readme.
        """
        values = {value for row in rows[1:] for value in row.values}
        longer = [
            name for name, each in sheets.items() if each.is_visible and each.height > sheets[sheet].height
        ]
        if longer and (re.fullmatch(_FRONT_MATTER, fold(sheet)) or values.intersection(longer)):
            raise BatchError(
                f'{self.name}: the sheet "{sheet}" seems to describe the others. Set sheet to the one with '
                f'the data, such as "{longer[0]}".'
            )

    def _chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        assert header.sheet is not None
        is_number = read_sheet(self.path, self.name, header.sheet).is_number
        grid = self._grid(header.sheet).with_columns(
            pl.when(is_number[position])
            .then(pl.col(position).str.replace(".", ",", literal=True))
            .otherwise(position)
            for position, name in zip(is_number.columns, header.names, strict=False)
            if self.source.has_decimal_comma(name)
        )
        empty = (str(position) for position in range(is_number.width, len(header.names)))
        grid = grid.with_columns(pl.lit(None, pl.String).alias(each) for each in empty)
        cells = pl.exclude(LINE)
        passed_over = (
            pl.when(pl.all_horizontal(cells.is_null()))
            .then(pl.lit("blank"))
            .when(pl.col(LINE) < header.line)
            .then(pl.lit("title"))
        )
        rows = grid.filter(pl.col(LINE) != header.line)
        raw = json_text.encode(pl.concat_list(cells))
        step = max(1, limits.CHUNK_BYTES // (_CELL_BYTES * grid.width))
        for start in range(0, max(rows.height, 1), step):
            chunk = rows.slice(start, step).with_columns(raw.alias(RAW), passed_over.alias(PASSED_OVER))
            yield mark_headers(without_stray_values(chunk, header), header, self.name, self.source)

    def _candidates(self) -> list[str]:
        sheets, wanted = sheet_names(self.path, self.name), self.source.sheet
        if wanted is None:
            return sheets
        named = [sheet for sheet in sheets if sheet.strip().casefold() == wanted.strip().casefold()]
        numbered = sheets[int(wanted) - 1 : int(wanted)] if wanted.isdecimal() else []
        if not (named or numbered):
            raise BatchError(
                f'{self.name}: there is no sheet "{wanted}" (found: {", ".join(sheets)}). Set sheet.'
            )
        return (named or numbered)[:1]

    def _grid(self, sheet: str) -> pl.DataFrame:
        return read_sheet(self.path, self.name, sheet).text.with_row_index(LINE, 1).cast({LINE: pl.Int64})

    def _sample(self, sheet: str) -> list[Row]:
        grid = self._grid(sheet)
        if grid.width == 1:
            return []
        filled = grid.filter(
            pl.any_horizontal(pl.exclude(LINE).is_not_null()), pl.col(LINE) >= (self.source.header_row or 1)
        )
        return [Row(line, cells) for line, *cells in filled.head(SAMPLE_ROWS).fill_null("").rows()]
