"""Finding the header among the first rows of a file or sheet, below any titles."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from statistics import median

from etl_pipeline.config import Source
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold

#: How many rows that are not blank are looked at.
SAMPLE_ROWS = 100
_MAX_PREAMBLE_ROWS = 30

# A number, an amount, a date or a time. Years are left out, since they often head columns.
_DATA_VALUE = re.compile(r"(?!(19|20)\d\d$)[-+(£$€]*\d[-\d\s.,:/+TZ)%£$€]*")
_YEAR = re.compile(r"(19|20)\d\d")
_NO_VALUE = re.compile(r"(?i)|n/?a|null|none|nan|unknown|[-?.]+|#.*")
_HEADER_RECORD = re.compile(r"F?H|HDR|HEAD(ER)?")


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[str]

    @cached_property
    def values(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @cached_property
    def has_only_words(self) -> bool:
        return not any(_DATA_VALUE.fullmatch(value) for value in self.values)

    @property
    def breadth(self) -> int:
        """How many columns it would name as a header, counting an unnamed first column of row labels."""
        return len(self.values) + (len(self.values) == len(self.cells) - 1 and not self.cells[0].strip())

    @property
    def is_title(self) -> bool:
        """A lone value, a comment, or a label with its value."""
        first, *others = self.values
        return (
            self.breadth == 1
            or first.startswith("#")
            or (first.endswith(":") and len(others) == 1 and not others[0].endswith(":"))
        )

    def matches(self, expected: Collection[str]) -> int:
        """How many of the `expected` names, already folded, this row holds."""
        return len({fold(value) for value in self.values if len(value) < 500}.intersection(expected) - {""})


def usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def find_header(rows: Sequence[Row], name: str, expected: Collection[str], stated: int | None) -> Row:
    """The header among `rows`, none of which is blank. Raises `BatchError` where two rows could be it."""
    if stated:
        if not (found := [row for row in rows if row.line == stated]):
            raise BatchError(f"{name}: header_row is {stated}, but no row of names starts there.")
        return found[0]
    if not rows:
        raise BatchError(f"{name}: the file is empty: it has no header and no rows.")
    header = _by_name(rows, {fold(each) for each in expected})
    if not header:
        refuse_record_types(rows, name)
        header = _by_shape(rows, name)
    # Two exports may have been concatenated, the later with more columns. Do not skip the first as a
    # preamble.
    names = {fold(value) for value in header.values}
    for row in rows[: max(rows.index(header) - 1, 0)]:
        if row.matches(names) == len(row.values) > 1:
            raise _ambiguous_header_error(row, header, name)
    return header


def refuse_record_types(rows: Sequence[Row], name: str) -> None:
    """Raises `BatchError` if the first field says what each record is, as H, D and T do in a bank's file."""
    first, *others = rows
    types = list(dict.fromkeys(row.cells[0].strip() for row in rows))
    names_columns = first.has_only_words and bool(others) and len(first.values) == usual_width(others)
    is_typed = 1 < len(types) <= 5 and all(re.fullmatch("[A-Z][A-Z0-9]{0,6}", each) for each in types)
    if is_typed and _HEADER_RECORD.fullmatch(types[0]) and not names_columns:
        raise BatchError(
            f"{name}: it holds records of several types ({', '.join(types)}), and a source reads one. "
            "Set header: false, and name the data records, as in records: {starts_with: D}."
        )


def check_width(found: int, source: Source, name: str) -> None:
    """Raise `BatchError` unless rows have as many fields as `columns` declares.

    With no header, only the number of fields can show that a column was added or removed.
    """
    if found != (declared := len(source.declared_headers)):
        raise BatchError(
            f"{name}: its rows have {found} fields, and columns declares {declared}. With header: false, "
            "declare every column, in the file's order."
        )


def column_headers(header: Row, below: Sequence[Row]) -> tuple[str, ...]:
    """The header's cells, without trailing blank ones whose columns are empty too."""
    aligned = [row for row in below if len(row.cells) == len(header.cells)]
    names = [cell.strip() for cell in header.cells]
    while not names[-1] and not any(row.cells[len(names) - 1].strip() for row in aligned):
        names.pop()
    return tuple(names)


def header_warnings(header: Row, rows: Sequence[Row], name: str) -> tuple[str, ...]:
    """A warning, if a row skipped above the header does not look like a title."""
    if all(row.is_title for row in rows if row.line < header.line):
        return ()
    return (
        f"{name}: line {header.line} is read as the header, and the rows above it are passed over. "
        f"If that is right, set header_row: {header.line}. If not, set it to the header's line.",
    )


def _by_name(rows: Sequence[Row], expected: Collection[str]) -> Row | None:
    if not expected:
        return None
    if rows[0].matches(expected) == len(rows[0].values) > 1:
        return rows[0]
    best = max(rows, key=lambda row: (row.matches(expected), row.has_only_words, len(row.values)))
    # One match may be a data value that equals a name, so it counts only where a header is expected.
    after = rows[rows.index(best) + 1 :]
    is_in_header_position = best is rows[0] or (
        best.has_only_words and (len(best.values) == 1 or not all(row.has_only_words for row in after[:1]))
    )
    return best if best.matches(expected) >= (1 if is_in_header_position else 2) else None


def _by_shape(rows: Sequence[Row], name: str) -> Row:
    """The first row that is not a title, unless a later one is plainly the start of the table."""
    titles = list(takewhile(lambda row: row.is_title, rows))
    after = rows[len(titles) + 1 :]
    # In a table of one column, every row looks like a title.
    if len(titles) == len(rows) or (
        len(titles) > 1 and _median_value_count(after) < 2 and not _ends_titles(titles, rows)
    ):
        return _first_unless_data([row for row in rows if not row.values[0].startswith("#")] or rows, name)
    body = rows[len(titles) :]

    if later := _header_below_preamble(body, name):
        return later

    header, below = body[0], body[1:]
    if (
        titles
        and not header.has_only_words
        and titles[-1].has_only_words
        and _DATA_VALUE.fullmatch(header.values[0])
    ):
        return titles[-1]
    # One name over "Smith, John" looks just like a title over two names, if no row shows a number.
    follows_lone_title = len(titles) == 1 and header.line == titles[0].line + 1 and len(titles[0].values) == 1
    if follows_lone_title and below and len(header.values) == 2 and all(row.has_only_words for row in body):
        raise _ambiguous_header_error(titles[0], header, name)
    if lowest := _lowest_of_stacked_headers(body):
        raise _ambiguous_header_error(header, lowest, name)
    if _has_row_of_units(body):
        raise BatchError(
            f"{name}, line {below[0].line}: this looks like the units of the columns, not a record. Take it "
            "out of the file, or declare the columns' types to have it quarantined."
        )
    return _first_unless_data(body, name)


def _lowest_of_stacked_headers(rows: Sequence[Row]) -> Row | None:
    """The last of several rows that have words over two or more columns of nothing but numbers or dates."""
    stacked = list(takewhile(lambda row: row.has_only_words, rows))
    typed = _typed_columns(rows[0], rows[len(stacked) :])
    labels = [[cell.strip() for at, cell in enumerate(row.cells) if at in typed] for row in stacked[1:]]
    is_stacked = len(typed) > 1 and labels and not any(_NO_VALUE.fullmatch(cell) for cell in labels[-1])
    return stacked[-1] if is_stacked and len(labels[-1]) == len(typed) else None


def _has_row_of_units(rows: Sequence[Row]) -> bool:
    """Whether the row under the header has words over columns of numbers or dates, and nothing elsewhere."""
    if len(rows) < 3 or not (units := rows[1]).has_only_words or any(map(_NO_VALUE.fullmatch, units.values)):
        return False
    filled = {at for at, cell in enumerate(units.cells) if cell.strip()}
    has_gaps = len(filled) < len(units.cells) == len(rows[0].cells)
    return has_gaps and filled.issubset(_typed_columns(rows[0], rows[2:]))


def _typed_columns(header: Row, below: Sequence[Row]) -> list[int]:
    """The positions of the columns that hold nothing but numbers or dates."""
    columns = enumerate(_columns(header, below))
    return [at for at, values in columns if values and all(map(_DATA_VALUE.fullmatch, values))]


def _header_below_preamble(rows: Sequence[Row], name: str) -> Row | None:
    """Find a row of words with more values than any row above it, followed by equally wide data.

    Raises `BatchError` for a row that meets only some of these conditions.
    """
    for index, row in enumerate(rows[1:_MAX_PREAMBLE_ROWS], 1):
        above, below = rows[:index], rows[index + 1 :]
        if not (row.has_only_words and below):
            continue
        widest, starts_data = max(each.breadth for each in above), not below[0].has_only_words
        is_fuller = len(row.values) > widest
        stays_fuller = is_fuller and _median_value_count(below) > widest
        if stays_fuller and starts_data:
            return row
        follows_gap = row.line > above[-1].line + 1 + "".join(above[-1].cells).count("\n")
        stands_apart = follows_gap or (is_fuller and all(each.has_only_words for each in above))
        if stays_fuller or (starts_data and stands_apart and len(row.values) >= widest):
            raise _ambiguous_header_error(rows[0], row, name)
    return None


def _ends_titles(titles: Sequence[Row], rows: Sequence[Row]) -> bool:
    """Whether what follows the titles is set apart from them, by a blank line or a comment mark."""
    return rows[len(titles)].line > titles[-1].line + 1 or titles[-1].values[0].startswith("#")


def _median_value_count(rows: Sequence[Row]) -> float:
    return median(len(row.values) for row in rows) if rows else 0


def _first_unless_data(rows: Sequence[Row], name: str) -> Row:
    row, *below = rows
    data = [bool(_DATA_VALUE.fullmatch(value)) for value in row.values]
    if data[0] or sum(data) >= len(data) / 2 or _resembles(row, below):
        raise BatchError(
            f"{name}, line {row.line}: this looks like data, and no header stands above it. If the file has "
            f"none, set header: false and declare its columns in their order. If this is the header, set "
            f"header_row: {row.line}."
        )
    return row


def _resembles(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row looks like data: more of its cells are like the values below them than unlike them."""
    years = [int(value) for value in row.values if _YEAR.fullmatch(value)]
    if len(years) > 1 and years in (sorted(set(years)), sorted(set(years), reverse=True)):
        return False
    votes = 0
    for cell, values in zip(map(str.strip, row.cells), _columns(row, below), strict=True):
        if not values or _NO_VALUE.fullmatch(cell):
            continue
        shape, count = Counter(map(_shape, values)).most_common(1)[0]
        if shape and 2 * count > len(values):
            votes += 1 if _shape(cell) == shape else -1
        elif values.count(cell) > max(len(values) / 2, 1):
            votes += 1
    return votes > 0


def _shape(value: str) -> str:
    """Equal for the numbers, dates, codes or addresses of one column, and empty for words."""
    if _YEAR.fullmatch(value):
        return "year"
    if re.fullmatch(r"[-+(£$€]*\d[\d.,]*[)%£$€]*", value):
        return "number"
    if re.fullmatch(r"\S+@\S+\.\w+", value[:300]):
        return "address"
    if re.fullmatch(r"(?i)[0-9a-f-]{32,}", value):
        return "uuid"
    return re.sub(r"\d+", "9", value) if re.search(r"\d", value) else ""


def _columns(header: Row, below: Sequence[Row]) -> list[list[str]]:
    """The values under each of its cells, without repeats of the header itself."""
    aligned = [
        row.cells for row in below if len(row.cells) == len(header.cells) and row.cells != header.cells
    ]
    columns = ([cells[at].strip() for cells in aligned] for at in range(len(header.cells)))
    return [[value for value in column if value] for column in columns]


def _ambiguous_header_error(one: Row, other: Row, name: str) -> BatchError:
    return BatchError(
        f"{name}: line {one.line} and line {other.line} could each be the header. Set header_row."
    )
