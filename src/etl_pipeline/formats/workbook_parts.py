"""What fastexcel does not report about a workbook, read from the XML and binary parts of its file."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)([0-9]+)"[^>/]*>')
_FORMULA = rb"<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)"
_CELL = rb'<(?:\w+:)?c (?=[^>]*?r="([A-Z]+[0-9]+)")'
_NO_RESULT = re.compile(
    _CELL
    + rb'(?![^>]*t="str")[^>]*>'
    + _FORMULA
    + rb"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?</(?:\w+:)?c>"
)
_ZERO_RESULT = re.compile(_CELL + rb"[^>]*>" + _FORMULA + rb"<(?:\w+:)?v>0<")
_OTHER_RESULT = re.compile(_FORMULA + rb"<(?:\w+:)?v>(?!0?<)")

# By the part that holds it: the mark of a workbook whose day 0 is 1 January 1904.
_MARKS_OF_1904 = {
    "xl/workbook.xml": rb"""\bdate1904=["'](?:1|true)""",
    # The record BrtWbProp, with its first flag set.
    "xl/workbook.bin": rb"(?s)\x99\x01[\x0c-\x7f][\x01\x21\x41\x61\xa1\xe1]..\x00",
    "content.xml": rb"<table:null-date [^>]*1904-01-01",
}
_XLS_MARK_OF_1904 = rb"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00"  # The record Date1904, and the next one.


def counts_from_1904(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return bool(re.search(_XLS_MARK_OF_1904, path.read_bytes()))
    with zipfile.ZipFile(path) as archive:
        for part in _MARKS_OF_1904.keys() & archive.namelist():
            with archive.open(part) as file:
                return bool(re.search(_MARKS_OF_1904[part], file.read(16 * limits.MIB)))
    return False


def check_unpacked_size(path: Path, name: str) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
                limit = f"{limits.UNPACKED_BYTES // limits.MIB:,} MiB"
                raise BatchError(
                    f"{name}: the workbook unpacks to over the limit of {limit}. Send it as CSV."
                )


def check_cells(path: Path, name: str, sheet: str) -> str | None:
    """Refuse an .xlsx sheet so large that fastexcel would run out of memory.

    Returns the first cell whose formula was never calculated, if any.
    """
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return None
        widest, last_row, tail = 0, 0, b""
        found: dict[re.Pattern[bytes], re.Match[bytes] | None] = {}
        with archive.open(_part_of(archive, sheet)) as part:
            while block := part.read(4 * limits.MIB):
                block, tail = tail + block, block[-10_000:]
                for pattern in (_NO_RESULT, _ZERO_RESULT, _OTHER_RESULT) if b"f>" in block else ():
                    found[pattern] = found.get(pattern) or pattern.search(block)
                cells = _FILLED_CELL.findall(block)
                widest = max([widest, *map(_column_number, {letters for letters, _ in cells})])
                last_row = max(last_row, int(cells[-1][1])) if cells else last_row
        # A program that cannot calculate stores 0 for every result, and asks whoever opens the file to.
        asks_to_calculate = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    has_placeholders = asks_to_calculate and not found.get(_OTHER_RESULT)
    uncalculated = found.get(_NO_RESULT) or (found.get(_ZERO_RESULT) if has_placeholders else None)
    # fastexcel allocates the whole rectangle, however few of its cells are filled.
    if widest > limits.MAX_COLUMNS or widest * last_row > limits.MAX_SHEET_CELLS:
        raise BatchError(
            f"{name}: sheet {sheet} spans {last_row:,} rows and {widest:,} columns, over the limit of "
            f"{limits.MAX_COLUMNS:,} columns or {limits.MAX_SHEET_CELLS:,} cells. "
            "Look for a stray value far below or to the right of the table, and delete it."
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
