"""Rejects out to a spreadsheet, and its edited cells back. Every cell is text, and stays so."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import xlsxwriter

from etl_pipeline.config import Source
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.rejects import StoredReject
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER
from etl_pipeline.operations.quarantine.edits import Changes, editable_text
from etl_pipeline.report.text import printable
from etl_pipeline.sources import open_reader

_ABOUT = ["_id", "_revision", "_file", "_line", "_reasons", "_raw"]
_MOST_ROWS = 1_000_000
#: What a spreadsheet leaves as it is when it opens a CSV: a short whole number, or a word that is no date.
_STAYS = re.compile(
    r"(0|[1-9][0-9]{0,10}|)\Z|(?!(true|false)\s*\Z|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d)[^\W\d]",
    re.IGNORECASE,
)

Row = dict[str, str]


def write(file: Path, columns: Sequence[str], rejects: Iterable[StoredReject]) -> int:
    """Write the rejects to `file`, and return their number. Overwrites only an earlier export."""
    if file.is_file() and file.stat().st_size:
        try:
            read(file, "utf-8")
        except ConfigError:
            raise ConfigError(f"{file} exists, and is not an earlier export. Give another name.") from None
    header, count = [*_ABOUT, *columns], 0

    def rows() -> Iterator[list[str]]:
        nonlocal count
        for count, reject in enumerate(rejects, 1):
            if count > _MOST_ROWS:
                raise ConfigError(
                    f"A sheet holds {_MOST_ROWS:,} rejects at most. Add a filter, such as --file."
                )
            cells = reject.cells
            yield [*_about(reject), *(cells.get(name, "") for name in columns)]

    (_write_workbook if _is_workbook(file) else _write_csv)(file, header, rows())
    return count


def read(file: Path, encoding: str) -> dict[int, Row]:
    """Each row by its reject's id."""
    is_workbook = _is_workbook(file)
    settings = {"type": "excel" if is_workbook else "csv", "path": file.name, "encoding": encoding}
    found: dict[int, Row] = {}
    try:
        reader = open_reader(file, file.name, Source.model_validate(settings))
        header = reader.header(_ABOUT)
        if not {"_id", "_line"} <= set(header.names) or len(set(header.names)) < len(header.names):
            raise BatchError(f"{file.name} needs the headers that rejects export gave it, each once.")
        for record in chain.from_iterable(each.iter_rows(named=True) for each in reader.chunks(header)):
            if record[PASSED_OVER]:
                continue
            row = {
                name: (record[str(position)] or "").replace("\r\n", "\n")
                for position, name in enumerate(header.names)
            }
            row = row if is_workbook else {name: cell.removeprefix("'") for name, cell in row.items()}
            if record[MALFORMED] or not row["_id"].isdecimal() or int(row["_id"]) in found:
                problem = record[MALFORMED] or "needs an _id of its own"
                raise BatchError(f"{file.name}, line {record[LINE]}: the row {problem}.")
            found[int(row["_id"])] = row
    except BatchError as error:
        raise ConfigError(str(error).replace("Set encoding", "Give --encoding")) from None
    return found


def edits(source: Source, reject: StoredReject, row: Row) -> Changes:
    """Only the cells that differ from the export, so that a masked cell left alone keeps its real value."""
    if row["_line"] != str(reject.line):
        raise ConfigError(
            f"Reject {reject.id} comes from line {reject.line}, but its _line in the sheet differs. "
            "Is the sheet from another database?"
        )
    shown, values = reject.cells, {name: row[name] for name in row if name not in _ABOUT}

    def is_edited(name: str) -> bool:
        written = shown.get(name, "")  # Padding is lost on the way, which matters only in a bad cell.
        return values[name] not in (written, written if name in reject.bad_columns else written.strip())

    changed = {name: values[name] for name in values if is_edited(name)}
    if changed or reject.fields is not None:
        return values if reject.fields is None else changed
    written = _about(reject)[_ABOUT.index("_raw")]
    if row.get("_raw", written).strip() == written.strip():
        return {}
    if written != editable_text(source, reject):
        raise ConfigError(
            f"_raw does not show all of reject {reject.id} as it is. Fill in its columns instead."
        )
    return row["_raw"]


def is_current(reject: StoredReject, row: Row) -> bool:
    """Whether nobody has edited the reject since the sheet was written."""
    return row.get("_revision") in (None, str(reject.revision))


def _about(reject: StoredReject) -> list[str]:
    reasons = "; ".join(f"{each.column or 'row'}: {each.message}" for each in reject.reasons)
    about = [reject.id, reject.revision, reject.file, reject.line, reasons, reject.raw]
    return [printable(str(each)[:5_000]) for each in about]


def _is_workbook(file: Path) -> bool:
    if file.suffix.lower() not in (".xlsx", ".csv"):
        raise ConfigError(f"{file.name} must end in .xlsx or .csv.")
    return file.suffix.lower() == ".xlsx"


def _write_csv(file: Path, header: list[str], rows: Iterable[list[str]]) -> None:
    """A CSV has no types, so an apostrophe guards each cell that a spreadsheet would run or rewrite."""
    with file.open("w", encoding="utf-8-sig", newline="") as opened:
        writer = csv.writer(opened, quoting=csv.QUOTE_ALL)
        writer.writerow(header)
        writer.writerows([cell if _STAYS.match(cell) else f"'{cell}" for cell in row] for row in rows)


def _write_workbook(file: Path, header: list[str], rows: Iterable[list[str]]) -> None:
    with file.open("wb") as opened, xlsxwriter.Workbook(opened, {"constant_memory": True}) as book:
        sheet, text = book.add_worksheet("rejects"), book.add_format({"num_format": "@"})
        sheet.set_column(0, len(header) - 1, 18, text)
        sheet.set_column(_ABOUT.index("_reasons"), _ABOUT.index("_reasons"), 60, text)
        sheet.freeze_panes(1, 1)
        sheet.write_row(0, 0, header, book.add_format({"num_format": "@", "bold": True}))
        for number, row in enumerate(rows, 1):
            for position, cell in enumerate(row):
                if cell:
                    sheet.write_string(number, position, cell, text)
