"""A sheet of a workbook as a grid of text, with nothing rounded or dropped on the way."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import fastexcel
import polars as pl

from etl_pipeline.formats import workbook_parts
from etl_pipeline.formats.signatures import naming_other_format
from etl_pipeline.model.errors import BatchError

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}
_FIRST_REAL_DAY = pl.duration(days=61)  # Before March 1900, a "date" is a time of day or a duration.


@dataclass(frozen=True)
class SheetInfo:
    is_visible: bool
    #: The first cell whose formula has no true result, and so reads as empty or as 0.
    uncalculated: str | None
    height: int
    starts_at_a: bool


@dataclass(frozen=True)
class Sheet:
    """Row 1 comes first. Columns are named by position from "0", the first that has a value."""

    text: pl.DataFrame
    is_number: pl.DataFrame
    info: SheetInfo


def sheet_names(path: Path, name: str) -> list[str]:
    with naming_other_format(path, name, "excel"), _reading(name):
        workbook_parts.check_unpacked_size(path, name)
        return list(fastexcel.read_excel(path).sheet_names)


def read_sheet(path: Path, name: str, sheet: str) -> Sheet:
    with _reading(name):
        status = path.stat()
        return _read_sheet(path, name, sheet, (status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=1)  # A run reads one sheet several times over: for its header, its types and its rows.
def _read_sheet(path: Path, name: str, sheet: str, stamp: tuple[int, int]) -> Sheet:
    uncalculated = workbook_parts.check_cells(path, name, sheet)
    workbook = fastexcel.read_excel(path)

    def load(kind: Any) -> Any:
        return workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind)

    as_strings = load("string")
    strings, errors = as_strings.to_arrow_with_errors()
    starts_at_a = any(column.absolute_index == 0 for column in as_strings.available_columns())
    info = SheetInfo(as_strings.visible == "visible", uncalculated, strings.num_rows, starts_at_a)
    if not strings.num_columns:
        return Sheet(pl.DataFrame(), pl.DataFrame(), info)
    # As text, fastexcel rounds numbers to 9 decimals. Reading the sheet as other types gives the exact
    # number, and shows which cells are numbers or times rather than text that looks like one.
    text = pl.DataFrame(strings)
    numbers, booleans, durations = (
        pl.DataFrame(load(kind).to_arrow()) for kind in ("float", "boolean", "duration")
    )
    is_number = [
        (boolean.is_not_null() & ~string.is_in(["true", "false"])).fill_null(False).alias(str(position))
        for position, (string, boolean) in enumerate(zip(text, booleans, strict=True))
    ]
    grid = [_as_text(*columns) for columns in zip(is_number, text, numbers, durations, strict=True)]
    for error in errors.errors if errors else ():
        (row, column), kind = error.offset_position, re.findall(r"\((\w+)\)", error.detail)[-1]
        grid[column][row] = _ERRORS.get(kind, f"#{kind.upper()}!")
    return Sheet(pl.DataFrame(grid), pl.DataFrame(is_number), info)


def _as_text(is_number: pl.Series, string: pl.Series, number: pl.Series, elapsed: pl.Series) -> pl.Series:
    text, duration = pl.lit(string), pl.lit(elapsed)
    clock = duration.dt.total_hours().cast(pl.String).str.zfill(2) + text.str.slice(13)
    cell = (
        pl.when(is_number)
        .then(number.cast(pl.String).str.strip_suffix(".0"))
        .when(duration.is_between(pl.duration(days=0), _FIRST_REAL_DAY, closed="left"))
        .then(clock)
        .when(duration.is_not_null())
        .then(text.str.strip_suffix(" 00:00:00"))
        .otherwise(text.str.strip_chars().replace("", None))
    )
    return pl.select(cell.alias(is_number.name)).to_series()


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (fastexcel.FastExcelError, zipfile.BadZipFile, ElementTree.ParseError, KeyError, OSError) as error:
        raise BatchError(f"{name}: cannot be read as a workbook: {str(error).splitlines()[0]}") from None
