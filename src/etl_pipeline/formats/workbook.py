"""A sheet of a workbook as a grid of text, with nothing rounded or dropped on the way."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import fastexcel
import polars as pl

from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)([0-9]+)"[^>/]*>')
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_FIRST_REAL_DAY = pl.duration(days=61)  # Before March 1900, a "date" is a time of day or a duration.


@dataclass(frozen=True)
class SheetInfo:
    is_visible: bool
    #: The first cell whose formula has no stored result, and so reads as empty.
    uncalculated: str | None


@dataclass(frozen=True)
class Sheet:
    """Row 1 comes first. Columns are named by position from "0", the first that has a value."""

    text: pl.DataFrame
    is_number: pl.DataFrame
    info: SheetInfo


def sheet_names(path: Path, name: str) -> list[str]:
    with _reading(name):
        _check_unpacked_size(path, name)
        return list(fastexcel.read_excel(path).sheet_names)


def read_sheet(path: Path, name: str, sheet: str) -> Sheet:
    with _reading(name):
        status = path.stat()
        return _read_sheet(path, name, sheet, (status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=1)  # A run reads one sheet several times over: for its header, its types and its rows.
def _read_sheet(path: Path, name: str, sheet: str, stamp: tuple[int, int]) -> Sheet:
    uncalculated = _check_cells(path, name, sheet)
    workbook = fastexcel.read_excel(path)

    def load(kind: Any) -> Any:
        return workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind)

    as_strings = load("string")
    info = SheetInfo(as_strings.visible == "visible", uncalculated)
    strings, errors = as_strings.to_arrow_with_errors()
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
    clock = pl.format("{}{}", duration.dt.total_hours().cast(pl.String).str.zfill(2), text.str.slice(13))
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


def _check_unpacked_size(path: Path, name: str) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
                limit = f"{limits.UNPACKED_BYTES // limits.MIB:,} MiB"
                raise BatchError(
                    f"{name}: the workbook unpacks to over the limit of {limit}. Send it as CSV."
                )


def _check_cells(path: Path, name: str, sheet: str) -> str | None:
    """Refuse an .xlsx sheet so large that fastexcel would run out of memory.

    Returns the first cell whose formula was never calculated, if any.
    """
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return None
        widest, last_row, tail, uncalculated = 0, 0, b"", None
        with archive.open(_part_of(archive, sheet)) as part:
            while block := part.read(4 * limits.MIB):
                block, tail = tail + block, block[-10_000:]
                if not uncalculated and b"</f>" in block:
                    uncalculated = _UNCALCULATED.search(block)
                cells = _FILLED_CELL.findall(block)
                widest = max([widest, *map(_column_number, {letters for letters, _ in cells})])
                last_row = max(last_row, int(cells[-1][1])) if cells else last_row
    # fastexcel allocates the whole rectangle, however few of its cells are filled.
    if widest > limits.MAX_COLUMNS or widest * last_row > limits.MAX_SHEET_CELLS:
        raise BatchError(
            f"{name}: sheet {sheet} spans {last_row:,} rows and {widest:,} columns, over the limit of "
            f"{limits.MAX_COLUMNS:,} columns or {limits.MAX_SHEET_CELLS:,} cells. "
            "Is there a stray value far out?"
        )
    return uncalculated[1].decode() if uncalculated else None


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    entries = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    entry = {each.get("name"): each for each in entries}[sheet]
    relation = next(value for key, value in entry.items() if key.endswith("}id"))
    targets = {
        each.get("Id"): each.attrib["Target"]
        for each in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    }
    return str(PurePosixPath("/xl", targets[relation])).lstrip("/")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
