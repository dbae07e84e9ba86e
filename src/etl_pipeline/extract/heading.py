"""Finding the header among the first rows of a file or sheet, below any titles."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from etl_pipeline.errors import BatchError
from etl_pipeline.names import fold

#: How many rows that are not blank are looked at.
SAMPLE_ROWS = 100

# A number, an amount, a date or a time. Years are left out, since they often head columns.
_DATUM = re.compile(r"(?!(19|20)\d\d$)[-+(£$€]*\d[-\d\s.,:/+TZ)%£$€]*")


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[str]

    @cached_property
    def values(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @cached_property
    def is_wordy(self) -> bool:
        return not any(_DATUM.fullmatch(value) for value in self.values)

    @property
    def is_title(self) -> bool:
        return len(self.values) == 1 or self.values[0].startswith("#")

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
    return _by_name(rows, {fold(header) for header in expected}) or _by_shape(rows, name)


def column_headers(header: Row, below: Sequence[Row]) -> tuple[str, ...]:
    """The header's cells, less the blank ones at its end that stand over nothing."""
    aligned = [row for row in below if len(row.cells) == len(header.cells)]
    names = [cell.strip() for cell in header.cells]
    while not names[-1] and not any(row.cells[len(names) - 1].strip() for row in aligned):
        names.pop()
    return tuple(names)


def _by_name(rows: Sequence[Row], expected: Collection[str]) -> Row | None:
    if not expected:
        return None
    if rows[0].matches(expected) == len(rows[0].values) > 1:
        return rows[0]
    best = max(rows, key=lambda row: (row.matches(expected), row.is_wordy, len(row.values)))
    # One match alone may be a value that happens to equal a name.
    return best if best.matches(expected) > (0 if best is rows[0] or len(best.values) == 1 else 1) else None


def _by_shape(rows: Sequence[Row], name: str) -> Row:
    width = usual_width(rows)
    fullest = max(len(row.values) for row in rows if len(row.cells) == width)
    index = next(index for index, row in enumerate(rows) if len(row.values) >= fullest)
    above, first, below = rows[:index], rows[index], rows[index + 1 :]

    if first.is_wordy:
        rivals = [row for row in above if not row.is_title]
        if rivals and all(row.is_wordy for row in below):
            raise BatchError(
                f"{name}: line {rivals[-1].line} and line {first.line} could each be the header. "
                "Set header_row."
            )
        return first
    if wordy := [row for row in reversed(above) if row.is_wordy]:
        return max(wordy, key=lambda row: len(row.values))
    if _DATUM.fullmatch(first.values[0]) or above:
        raise BatchError(
            f"{name}, line {first.line}: this looks like data, and no header stands above it. "
            f"If it is the header, set header_row: {first.line}."
        )
    return first
