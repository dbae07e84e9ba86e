"""Settling how a file spells each column's numbers or dates, from the evidence in the column.

A spelling is settled once for a column and a file. The votes are counted over fixed windows from the
top of the file, so the outcome does not depend on the size of a chunk.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import polars as pl

from etl_pipeline.config import ColumnType
from etl_pipeline.conform.numbers import CURRENCY_SIGN, NumberSpelling
from etl_pipeline.conform.times import Order, TimePattern, TimeSpelling, TimeSpellings, to_time
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import LINE

Spelling = NumberSpelling | TimeSpelling | TimePattern | TimeSpellings

_WINDOW_ROWS = 5_000
_SAFE_LEAD = 100  # With a lead of this many values, the rest of the file is not read.
_PLAINLY_A_POINT = r"^-?[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?$"
_TIMESTAMP = ColumnType("timestamp")


class Poll:
    """Counts, for each of a column's possible spellings, the values that it can read."""

    def __init__(self, column: str, spellings: Iterable[Spelling]) -> None:
        self.column = column
        self.votes = Counter(dict.fromkeys(spellings, 0))

    @property
    def is_decided(self) -> bool:
        (_, most), *others = self.votes.most_common(2)
        return most - (others[0][1] if others else 0) >= _SAFE_LEAD

    @property
    def leaders(self) -> list[Spelling]:
        return [spelling for spelling, votes in self.votes.items() if votes == max(self.votes.values())]

    def matters(self, text: pl.Series) -> bool:
        """Whether any of these values could be read differently in another spelling."""
        return text.null_count() < len(text)

    def count(self, rows: pl.DataFrame) -> None:
        raise NotImplementedError

    def caution(self, file: str) -> str | None:
        """A warning, where the winner rests on little."""
        return None

    def winner(self, file: str) -> Spelling:
        """Raises `BatchError`, naming the setting that decides, where two spellings fit equally."""
        raise NotImplementedError

    def recall(self, settled: Mapping[str, Any]) -> Spelling | None:
        """For a few of a file's rows: the spelling that was settled on all, unless a setting differs."""
        raise NotImplementedError


@dataclass
class Doubt:
    """The values that two spellings read differently, and the first of them."""

    count: int = 0
    line: int = 0
    value: str = ""
    readings: list[str] = field(default_factory=list)

    def note(
        self, rows: pl.DataFrame, column: str, one: pl.Series, other: pl.Series, differ: pl.Series
    ) -> None:
        if differ.any() and not self.count:
            first = differ.arg_true()[0]
            self.line, self.value = rows[LINE][first], rows[column][first]
            self.readings = [str(one[first]), str(other[first])]
        self.count += int(differ.sum())


class TimePoll(Poll):
    def __init__(
        self, column: str, own_format: str | None, source_format: str | None, header: Header
    ) -> None:
        spellings: list[Spelling] = [TimeSpelling(order) for order in get_args(Order)]
        if own_format:
            # A workbook's or a Parquet file's own dates arrive as ISO text, whatever the format says.
            spellings = [TimePattern(own_format), TimeSpelling("year first")]
        elif source_format:
            pattern = TimePattern(source_format)
            spellings = [pattern, *(other for other in spellings if str(other) != pattern.rules_out)]
        super().__init__(column, spellings)
        self._doubt = Doubt()
        #: In a sheet: the format of dates that are typed as text, and the days of these and of date cells.
        self._typed = spellings[0] if header.sheet and isinstance(spellings[0], TimePattern) else None
        self._days: dict[str, set[int]] = {str(self._typed): set(), "year first": set()}

    def count(self, rows: pl.DataFrame) -> None:
        text, readings = rows[self.column], {}
        for each in self.votes:
            readings[str(each)] = to_time(each.plain(text), _TIMESTAMP)
            self.votes[each] += readings[str(each)].count()
            if self._typed and str(each) in self._days:
                self._days[str(each)].update(readings[str(each)].dt.day().drop_nulls().unique())
            if str(each) == "year first" and readings["year first"].count() == text.count():
                return  # No later spelling starts with a year and a mark.
        if "day first" in readings and "month first" in readings:
            one, other = readings["day first"], readings["month first"]
            self._doubt.note(rows, self.column, one, other, one.ne_missing(other))

    def recall(self, settled: Mapping[str, Any]) -> Spelling | None:
        fitting = [
            each
            for each in self.votes
            if isinstance(each, TimePattern)
            or (isinstance(each, TimeSpelling) and each.order == settled.get("order"))
        ]
        return TimeSpellings((*fitting, TimeSpelling("year first"))) if fitting else None

    def caution(self, file: str) -> str | None:
        typed, cells = self._days.values()
        if typed and cells and max(cells) <= 12 < min(typed):
            return (
                f"{file}: in {self.column}, only the days after the 12th are text. A spreadsheet leaves that "
                "when it has swapped day and month in the others, so check them."
            )
        (leader, most), (second, fewer) = self.votes.most_common(2)
        if (
            {str(leader), str(second)} != {"day first", "month first"}
            or most - fewer > 1
            or self._doubt.count < 3
        ):
            return None
        return (
            f"{file}: a single value shows that {self.column} is written {leader}. "
            f"Set columns.{self.column}.format to be sure."
        )

    def winner(self, file: str) -> Spelling:
        if [str(leader) for leader in self.leaders[:2]] == ["day first", "month first"] and self._doubt.count:
            value = self._doubt.value.strip()
            pattern = ("-" if "-" in value[:3] else "/").join(["%d", "%m", "%Y"]) + _time_pattern(value)
            raise BatchError(
                f'{file}, line {self._doubt.line}: {self.column} has dates such as "{value}", and the file '
                f"does not show whether the day or the month comes first. Set columns.{self.column}.format "
                f'to "{pattern}" or "{pattern.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")}".'
            )
        if self._typed and self.leaders[0] in (both := (self._typed, TimeSpelling("year first"))):
            return TimeSpellings(both)
        return self.leaders[0]


class NumberPoll(Poll):
    def __init__(self, column: str, column_type: ColumnType, mark: str | None, header: Header) -> None:
        super().__init__(column, map(NumberSpelling, mark or ".,"))
        # Where no mark is stated, a format's own numbers arrive with a point, whatever its text has.
        self._own_numbers = header.delimiter is None
        self._is_stated = mark is not None
        self._is_integer = column_type.kind == "integer"
        self._point_is_usual = header.delimiter != ";"
        self._signs: Counter[str] = Counter()
        self._doubts = {".": Doubt(), ",": Doubt()}
        self._has_fractions = False

    def matters(self, text: pl.Series) -> bool:
        return bool(text.str.contains(r"[0-9][.,]|[.,][0-9]|\p{Sc}").any())

    def count(self, rows: pl.DataFrame) -> None:
        text = rows[self.column]
        if text.str.contains(_PLAINLY_A_POINT).all():  # The usual case, which needs no closer look.
            fractions = int(text.str.contains(".", literal=True).sum())
            self.votes.update(
                {each: text.count() - (each != NumberSpelling()) * fractions for each in self.votes}
            )
            return
        self._signs.update(
            text.filter(text.str.contains("[0-9]")).str.extract(f"({CURRENCY_SIGN})").drop_nulls()
        )
        bare = text.str.replace(rf"\s*{CURRENCY_SIGN}\s*", "")
        point, comma = NumberSpelling(".").plain(bare), NumberSpelling(",").plain(bare)
        self.votes.update({each: each.plain(bare).count() for each in self.votes})
        differ = (point != comma).fill_null(False)
        for mark, doubt in self._doubts.items():
            doubt.note(rows, self.column, point, comma, differ & bare.str.contains(mark, literal=True))
        self._has_fractions |= bool(bare.filter(differ).str.contains(r"[.,]0*[1-9]").any())

    def winner(self, file: str) -> Spelling:
        mark = self._decimal_mark()
        if mark is None:
            doubt = max(self._doubts.values(), key=lambda doubt: doubt.count)
            raise BatchError(
                f'{file}, line {doubt.line}: {self.column} has "{doubt.value}", which may be '
                f'{" or ".join(doubt.readings)}. Set columns.{self.column}.decimal_mark to "." or ",".'
            )
        is_assumed = len(self.leaders) > 1 and mark == "." and self._doubts["."].count > 0
        sign = self._signs.most_common(1)[0][0] if self._signs else None
        return NumberSpelling(mark, sign, is_assumed and not self._own_numbers)

    def recall(self, settled: Mapping[str, Any]) -> Spelling | None:
        if "decimal_mark" not in settled:
            return None
        [own, *_] = self.votes
        assert isinstance(own, NumberSpelling)
        recalled = NumberSpelling(**settled)
        return replace(recalled, decimal_mark=own.decimal_mark) if self._is_stated else recalled

    def _decimal_mark(self) -> str | None:
        leader, *tied = self.leaders
        assert isinstance(leader, NumberSpelling)
        points, commas = self._doubts["."].count, self._doubts[","].count
        if self._is_stated or not (points or commas):
            return leader.decimal_mark
        if leader.decimal_mark == "," and points and self._own_numbers:
            return None
        if not tied:
            # One value such as 1,5 is too little to turn a column of 1.005 and 2.125 into thousands.
            lead = self.votes[leader] - min(self.votes.values())
            is_slip = (
                leader.decimal_mark == "," and lead == 1 and points + commas > 1 and self._point_is_usual
            )
            return None if is_slip else leader.decimal_mark
        # In an integer column, 1.000 may be 1 or 1000, while a lone 1.005 is just a value that does not fit.
        if not commas and self._point_is_usual:
            return "." if not self._is_integer or (points == 1 and self._has_fractions) else None
        if self._is_integer and self._has_fractions and not (points and commas):
            return "." if commas else ","
        return None


def survey(polls: Mapping[str, Poll], chunks: Iterable[pl.DataFrame]) -> None:
    """Read a file from its top until every poll is decided, or the file ends."""
    undecided = list(polls.values())
    for window in _windows(chunk.select(LINE, *polls) for chunk in chunks):
        for poll in undecided:
            poll.count(window)
        if not (undecided := [poll for poll in undecided if not poll.is_decided]):
            return


def _windows(chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held = pl.DataFrame()
    for chunk in chunks:
        held = pl.concat([held, chunk]) if held.height else chunk
        while held.height >= _WINDOW_ROWS:
            yield held.head(_WINDOW_ROWS)
            held = held.slice(_WINDOW_ROWS)
    if held.height:
        yield held


def _time_pattern(value: str) -> str:
    """The part of a format that follows the date, for a value with an everyday time of day."""
    clock = ["", ":%M", ":%M:%S"][min(value.count(":"), 2)]
    return clock and (f" %I{clock} %p" if value.lower().endswith("m") else f" %H{clock}")
