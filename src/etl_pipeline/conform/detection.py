"""Detects a column's spelling: how a file writes its numbers or dates, such as day first or decimal comma.

A spelling is chosen once for each column of a file. Matches are counted over fixed windows of rows from the
start of the file, so the result does not depend on the chunk size.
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
from etl_pipeline.model.types import TIMESTAMP

Spelling = NumberSpelling | TimeSpelling | TimePattern | TimeSpellings

_WINDOW_ROWS = 5_000
_DECISIVE_LEAD = 100  # Stop reading once one spelling matches this many values more than the next best.
_UNAMBIGUOUS_POINT_NUMBER = r"^-?[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?$"


class SpellingDetector:
    """Counts, for each of a column's possible spellings, the values that it can read."""

    def __init__(self, column: str, spellings: Iterable[Spelling]) -> None:
        self.column = column
        self.match_counts = Counter(dict.fromkeys(spellings, 0))

    @property
    def is_decided(self) -> bool:
        (_, most), *others = self.match_counts.most_common(2)
        return most - (others[0][1] if others else 0) >= _DECISIVE_LEAD

    @property
    def leaders(self) -> list[Spelling]:
        most = max(self.match_counts.values())
        return [spelling for spelling, count in self.match_counts.items() if count == most]

    def is_needed_for(self, text: pl.Series) -> bool:
        """Whether any of these values could be read differently in another spelling."""
        return text.null_count() < len(text)

    def count(self, rows: pl.DataFrame) -> None:
        raise NotImplementedError

    def warning(self, file: str) -> str | None:
        """A warning for the user, if the best spelling was chosen on little evidence."""
        return None

    def best_spelling(self, file: str) -> Spelling:
        """Raises `BatchError`, naming the setting that decides, where two spellings fit equally."""
        raise NotImplementedError

    def reuse(self, detected: Mapping[str, Any]) -> Spelling | None:
        """For a replay of some rows: the spelling detected when their whole file loaded.

        A `format` or `decimal_mark` that is set now overrides it. None if there is nothing to reuse.
        """
        raise NotImplementedError


@dataclass
class AmbiguousValues:
    """The values that two spellings read differently, and the first of them."""

    count: int = 0
    line: int = 0
    value: str = ""
    readings: list[str] = field(default_factory=list)

    def record(
        self, rows: pl.DataFrame, column: str, one: pl.Series, other: pl.Series, differ: pl.Series
    ) -> None:
        if differ.any() and not self.count:
            first = differ.arg_true()[0]
            self.line, self.value = rows[LINE][first], rows[column][first]
            self.readings = [str(one[first]), str(other[first])]
        self.count += int(differ.sum())


class TimeDetector(SpellingDetector):
    def __init__(
        self, column: str, own_format: str | None, source_format: str | None, header: Header
    ) -> None:
        spellings: list[Spelling] = [TimeSpelling(order) for order in get_args(Order)]
        if own_format:
            # A workbook's or a Parquet file's own dates arrive as ISO text, whatever the format says.
            spellings = [TimePattern(own_format, header.counts_from_1904), TimeSpelling("year first")]
        elif source_format:
            pattern = TimePattern(source_format, header.counts_from_1904)
            spellings = [pattern, *(other for other in spellings if str(other) != pattern.rules_out)]
        super().__init__(column, spellings)
        self._ambiguous = AmbiguousValues()
        #: For a sheet: the `format` of dates that are stored as text. `_days` collects the days of the month
        #: seen in those and in real date cells, to notice that a spreadsheet swapped day and month.
        self._text_format = spellings[0] if header.sheet and isinstance(spellings[0], TimePattern) else None
        self._days: dict[str, set[int]] = {str(self._text_format): set(), "year first": set()}

    def count(self, rows: pl.DataFrame) -> None:
        text, readings = rows[self.column], {}
        for each in self.match_counts:
            readings[str(each)] = to_time(each.plain(text), TIMESTAMP)
            self.match_counts[each] += readings[str(each)].count()
            if self._text_format and str(each) in self._days:
                self._days[str(each)].update(readings[str(each)].dt.day().drop_nulls().unique())
            if str(each) == "year first" and readings["year first"].count() == text.count():
                return  # Every value is year first, and no other spelling can match such values.
        if "day first" in readings and "month first" in readings:
            one, other = readings["day first"], readings["month first"]
            self._ambiguous.record(rows, self.column, one, other, one.ne_missing(other))

    def reuse(self, detected: Mapping[str, Any]) -> Spelling | None:
        fitting = [
            each
            for each in self.match_counts
            if isinstance(each, TimePattern)
            or (isinstance(each, TimeSpelling) and each.order == detected.get("order"))
        ]
        return TimeSpellings((*fitting, TimeSpelling("year first"))) if fitting else None

    def warning(self, file: str) -> str | None:
        typed, cells = self._days.values()
        if typed and cells and max(cells) <= 12 < min(typed):
            return (
                f"{file}: in {self.column}, only the days after the 12th are text, and the rest are date "
                "cells. The spreadsheet has probably swapped day and month in those cells, so check them."
            )
        (leader, most), (second, fewer) = self.match_counts.most_common(2)
        if (
            {str(leader), str(second)} != {"day first", "month first"}
            or most - fewer > 1
            or self._ambiguous.count < 3
        ):
            return None
        return (
            f"{file}: a single value shows that {self.column} is written {leader}. "
            f"Set columns.{self.column}.format to be sure."
        )

    def best_spelling(self, file: str) -> Spelling:
        is_tied = [str(leader) for leader in self.leaders[:2]] == ["day first", "month first"]
        if is_tied and self._ambiguous.count:
            value = self._ambiguous.value.strip()
            pattern = ("-" if "-" in value[:3] else "/").join(["%d", "%m", "%Y"]) + _time_pattern(value)
            raise BatchError(
                f'{file}, line {self._ambiguous.line}: {self.column} has dates such as "{value}", '
                "and the file does not show whether the day or the month comes first. "
                f"Set columns.{self.column}.format "
                f'to "{pattern}" or "{pattern.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")}".'
            )
        if self._text_format and self.leaders[0] in (both := (self._text_format, TimeSpelling("year first"))):
            return TimeSpellings(both)
        return self.leaders[0]


class NumberDetector(SpellingDetector):
    def __init__(self, column: str, column_type: ColumnType, mark: str | None, header: Header) -> None:
        super().__init__(column, map(NumberSpelling, mark or ".,"))
        # Without a decimal_mark setting, the native numbers of JSON, Parquet and workbooks arrive with a
        # point, even if the column's text values use a comma.
        self._has_native_numbers = header.delimiter is None and not header.width
        self._is_stated = mark is not None
        self._is_integer = column_type.kind == "integer"
        self._point_is_usual = header.delimiter != ";"
        self._signs: Counter[str] = Counter()
        self._ambiguous_by_mark = {".": AmbiguousValues(), ",": AmbiguousValues()}
        self._has_fractions = False

    def is_needed_for(self, text: pl.Series) -> bool:
        return bool(text.str.contains(r"[0-9][.,]|[.,][0-9]|\p{Sc}").any())

    def count(self, rows: pl.DataFrame) -> None:
        text = rows[self.column]
        is_plain = text.str.contains(_UNAMBIGUOUS_POINT_NUMBER)
        # The usual case, which needs no closer look. A word such as n/a fits no spelling.
        if not text.filter(~is_plain).str.contains("[0-9]").any():
            plain = text.filter(is_plain)
            fractions = int(plain.str.contains(".", literal=True).sum())
            self.match_counts.update(
                {each: len(plain) - (each != NumberSpelling()) * fractions for each in self.match_counts}
            )
            return
        self._signs.update(
            text.filter(text.str.contains("[0-9]")).str.extract(f"({CURRENCY_SIGN})").drop_nulls()
        )
        bare = text.str.replace(rf"\s*{CURRENCY_SIGN}\s*", "")
        point, comma = NumberSpelling(".").plain(bare), NumberSpelling(",").plain(bare)
        self.match_counts.update({each: each.plain(bare).count() for each in self.match_counts})
        differ = (point != comma).fill_null(False)
        for mark, ambiguity in self._ambiguous_by_mark.items():
            ambiguity.record(rows, self.column, point, comma, differ & bare.str.contains(mark, literal=True))
        self._has_fractions |= bool(bare.filter(differ).str.contains(r"[.,]0*[1-9]").any())

    def best_spelling(self, file: str) -> Spelling:
        mark = self._decimal_mark()
        if mark is None:
            ambiguity = max(self._ambiguous_by_mark.values(), key=lambda ambiguity: ambiguity.count)
            raise BatchError(
                f'{file}, line {ambiguity.line}: {self.column} has "{ambiguity.value}", which may be '
                f'{" or ".join(ambiguity.readings)}. Set columns.{self.column}.decimal_mark to "." or ",".'
            )
        is_assumed = len(self.leaders) > 1 and mark == "." and self._ambiguous_by_mark["."].count > 0
        sign = self._signs.most_common(1)[0][0] if self._signs else None
        return NumberSpelling(mark, sign, is_assumed and not self._has_native_numbers)

    def reuse(self, detected: Mapping[str, Any]) -> Spelling | None:
        if "decimal_mark" not in detected:
            return None
        [own, *_] = self.match_counts
        assert isinstance(own, NumberSpelling)
        recalled = NumberSpelling(**detected)
        return replace(recalled, decimal_mark=own.decimal_mark) if self._is_stated else recalled

    def _decimal_mark(self) -> str | None:
        leader, *tied = self.leaders
        assert isinstance(leader, NumberSpelling)
        points, commas = self._ambiguous_by_mark["."].count, self._ambiguous_by_mark[","].count
        if self._is_stated or not (points or commas):
            return leader.decimal_mark
        if leader.decimal_mark == "," and points and self._has_native_numbers:
            return None
        if not tied:
            # One value such as 1,5 is too little to turn a column of 1.005 and 2.125 into thousands.
            lead = self.match_counts[leader] - min(self.match_counts.values())
            may_be_typo = (
                leader.decimal_mark == "," and lead == 1 and points + commas > 1 and self._point_is_usual
            )
            return None if may_be_typo else leader.decimal_mark
        # In an integer column, 1.000 may be 1 or 1000, while a lone 1.005 is just a value that does not fit.
        if not commas and self._point_is_usual:
            return "." if not self._is_integer or (points == 1 and self._has_fractions) else None
        if self._is_integer and self._has_fractions and not (points and commas):
            return "." if commas else ","
        return None


def run_detectors(detectors: Mapping[str, SpellingDetector], chunks: Iterable[pl.DataFrame]) -> None:
    """Feed a file's rows to the detectors until each has decided, or the file ends."""
    undecided = list(detectors.values())
    for window in _windows(chunk.select(LINE, *detectors) for chunk in chunks):
        for detector in undecided:
            detector.count(window)
        if not (undecided := [detector for detector in undecided if not detector.is_decided]):
            return


def _windows(chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    buffered = pl.DataFrame()
    for chunk in chunks:
        buffered = pl.concat([buffered, chunk]) if buffered.height else chunk
        while buffered.height >= _WINDOW_ROWS:
            yield buffered.head(_WINDOW_ROWS)
            buffered = buffered.slice(_WINDOW_ROWS)
    if buffered.height:
        yield buffered


def _time_pattern(value: str) -> str:
    """The part of a format that follows the date, for a value with an everyday time of day."""
    clock = ["", ":%M", ":%M:%S"][min(value.count(":"), 2)]
    return clock and (f" %I{clock} %p" if value.lower().endswith("m") else f" %H{clock}")
