"""Dates and times as people write them, and their exact values."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import polars as pl

from etl_pipeline.config import ColumnType
from etl_pipeline.config.fields import EPOCH_FORMATS, SERIAL_FORMAT, literal_offset
from etl_pipeline.conform.numbers import NumberSpelling, to_number
from etl_pipeline.model.rows import patch

Order = Literal["year first", "day first", "month first", "month name", "digits"]

_YEAR, _MONTH, _DAY = "(?<year>[0-9]{4})", "(?<month>[0-9]{1,2})", "(?<day>[0-9]{1,2})"
_NAMED = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_NAME, _NTH = r"(?<month>[a-z]{3,9})\.?", rf"{_DAY}(?:st|nd|rd|th|\.)?"
_DATES: dict[Order, list[str]] = {
    "year first": [f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}"],
    "day first": [f"{_DAY}[-/.] ?{_MONTH}[-/.] ?{_YEAR}"],
    "month first": [f"{_MONTH}[-/]{_DAY}[-/]{_YEAR}"],  # Nobody writes the month first with dots.
    "month name": [
        f"{_NAMED}{_NTH}[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        f"{_NAMED}{_NAME}[-/ ]{_NTH},?[-/ ]{_YEAR}",
    ],
    "digits": [f"{_YEAR}(?<month>[0-9]{{2}})(?<day>[0-9]{{2}})"],
}
_TIME = (
    r"(?:(?:T|,? +)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-5][0-9])"
    r"(?:[.,](?<fraction>[0-9]{1,6})0*)?)? ?(?<half>[ap]m)?"
    r" ?(?:(?<utc>z|utc|gmt)|(?<hours>[+-](?:0[0-9]|1[0-4]))(?::?(?<minutes>[0-5][0-9]))?)?)?"
)
_ISO = (
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?"
    r"(?:Z|[+-](?:0[0-9]|1[0-4]):[0-5][0-9])?)?$"
)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": "9"} | {
    name[:length]: str(number) for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 9)
}

#: By `format`, a regex for the numbers that it would read as a time between 1982 and 2064.
TIME_AS_NUMBER = {
    SERIAL_FORMAT: r"^\s*[345][0-9]{4}(?:\.[0-9]+)?\s*$",
    "epoch_seconds": r"^\s*(?:[4-9]|[12][0-9])[0-9]{8}(?:\.[0-9]+)?\s*$",
    "epoch_milliseconds": r"^\s*(?:[4-9]|[12][0-9])[0-9]{11}\s*$",
    "epoch_microseconds": r"^\s*(?:[4-9]|[12][0-9])[0-9]{14}\s*$",
}

_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class TimeSpelling:
    """The common date spellings that share one order of year, month and day."""

    order: Order

    def __str__(self) -> str:
        return self.order

    def plain(self, text: pl.Series) -> pl.Series:
        """Each value as ISO 8601 text, or null if it has another shape. February 30 is not caught here."""
        needs_rewrite = ~text.str.contains(_ISO) if self.order == "year first" else text.is_not_null()
        if not needs_rewrite.any():
            return text
        values = text.filter(needs_rewrite).str.strip_chars()
        readings = (_assemble(values, f"(?i)^{date}{_TIME}$") for date in _DATES[self.order])
        return patch(text, needs_rewrite, pl.select(pl.coalesce(readings)).to_series())


@dataclass(frozen=True)
class TimePattern:
    """The spelling that a `format` states."""

    pattern: str
    counts_from_1904: bool = False

    def __str__(self) -> str:
        return self.pattern

    @property
    def rules_out(self) -> Order | None:
        day, month = re.search("%-?[de]", self.pattern), re.search("%-?m", self.pattern)
        if not (day and month):
            return None
        return "month first" if day.start() < month.start() else "day first"

    def plain(self, text: pl.Series) -> pl.Series:
        text = text.str.strip_chars()
        if self.pattern == SERIAL_FORMAT:
            # Days since 1899-12-30. Serials before March 1900 are refused: spreadsheets count a 29 February
            # 1900 that did not exist.
            days = (
                to_number(NumberSpelling().plain(text), ColumnType("float")) + 1_462 * self.counts_from_1904
            )
            milliseconds = ((days.set(~days.is_between(61, 3e6), None) - 25_569) * 86_400_000).round()
            return _only_iso(milliseconds.cast(pl.Int64).cast(pl.Datetime("ms")).dt.strftime("%FT%T%.3f"))
        if (digits := EPOCH_FORMATS.get(self.pattern)) is not None:
            count = to_number(NumberSpelling().plain(text), ColumnType("decimal", 18, digits))
            # Clipped to years of five digits.
            microseconds = count.to_physical().cast(pl.Int64).clip(-(10**17), 3 * 10**17)
            moments = microseconds.cast(pl.Datetime("us"))
            return _only_iso(moments.dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ"))
        pattern = self.pattern.replace(".%f", "%.f").replace("%f", "%6f").replace("%z", "%#z")
        moments = text.str.to_datetime(pattern, strict=False, time_unit="us")
        # Polars reads "26" as the year 26, and drops a seventh decimal of a second.
        misread = (moments.dt.year() < 1000) | (text.str.contains(r"\.[0-9]{6}0*[1-9]") & ("%.f" in pattern))
        iso = "%Y-%m-%dT%H:%M:%S%.6f" + ("Z" if "%#z" in pattern else literal_offset(self.pattern))
        return _only_iso(moments.set(misread, None).dt.strftime(iso))


@dataclass(frozen=True)
class TimeSpellings:
    """Tries several spellings in order, for a column that mixes its own format with ISO dates.

    Those come from a sheet's date cells, or from a fixed reject.
    """

    choices: tuple[TimePattern | TimeSpelling, ...]

    def __str__(self) -> str:
        return str(self.choices[0])

    def plain(self, text: pl.Series) -> pl.Series:
        return pl.select(pl.coalesce(each.plain(text) for each in self.choices)).to_series()


def to_time(iso: pl.Series, column_type: ColumnType, zone: str | None = None) -> pl.Series:
    """ISO text as dates, or as timestamps in UTC. A value with no offset is a time in `zone`.

    Null stands for a day that does not exist, a date with a time of day, or a local time that the
    zone skips or repeats.
    """
    if column_type.kind == "date":
        has_time = ~iso.str.contains(r"^.{10}(?:.00:00:00(?:\.0+)?(?:[Z+-].*)?)?$")
        days = iso.str.head(10).set(has_time, None).str.to_date("%Y-%m-%d", strict=False, cache=False)
        return days.set(days.dt.year() < 1, None)

    seconds = iso.str.head(19).str.replace(" ", "T", literal=True)
    date_only = seconds.str.len_bytes() == 10
    seconds = patch(seconds, date_only, seconds.filter(date_only) + "T00:00:00")
    clock = pl.lit(seconds.str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False, time_unit="us", cache=False))
    rest = iso.str.slice(19)
    moments = clock.dt.replace_time_zone("UTC")
    if zone or (rest.str.len_bytes() > 1).any():
        microseconds = rest.str.extract(r"^\.([0-9]+)").str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
        clock = clock + pl.duration(microseconds=pl.lit(microseconds))
        offset = rest.str.replace("Z", "+00:00", literal=True).str.extract(r"([+-].{5})$")
        size = offset.str.slice(1, 2).cast(pl.Int64) * 60 + offset.str.tail(2).cast(pl.Int64)
        minutes = pl.when(offset.str.starts_with("-")).then(-size).otherwise(size)
        local = clock.dt.replace_time_zone(zone or "UTC", ambiguous="null", non_existent="null")
        stated = (clock - pl.duration(minutes=minutes)).dt.replace_time_zone("UTC")
        moments = pl.when(offset.is_null()).then(local.dt.convert_time_zone("UTC")).otherwise(stated)
    values = pl.select(moments).to_series()
    return values.set(~values.is_between(_EARLIEST, _LATEST), None)


def _assemble(text: pl.Series, pattern: str) -> pl.Series:
    def two_digits(part: pl.Expr) -> pl.Expr:
        return part.cast(pl.String).fill_null("0").str.zfill(2)

    month = pl.col("month").str.to_lowercase().replace(_MONTHS)
    hour, half = pl.col("hour").cast(pl.Int8), pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null())
        .then(hour)
        .when(hour.is_between(1, 12))
        .then(hour % 12 + pl.when(half == "pm").then(12).otherwise(0))
        .otherwise(99)
    )
    # Not `pl.format`, which panics on nulls in Polars 1.39.
    time = pl.concat_str(
        "T" + two_digits(hour) + ":" + pl.col("minute") + ":" + two_digits(pl.col("second")),
        "." + pl.col("fraction"),
        pl.when(pl.col("utc").is_not_null()).then(pl.lit("Z")),
        pl.col("hours") + ":" + two_digits(pl.col("minutes")),
        ignore_nulls=True,
    )
    iso = pl.col("year") + "-" + two_digits(month) + "-" + two_digits(pl.col("day")) + time
    return _only_iso(text.str.extract_groups(pattern).struct.unnest().select(iso).to_series())


def _only_iso(text: pl.Series) -> pl.Series:
    return text.set(~text.str.contains(_ISO), None)


def zone_of(iso: pl.Series, zone: str | None) -> pl.Series:
    """The offset that each time was written with, or else the zone that it was read in."""
    offset = iso.str.slice(19).str.replace("Z", "UTC", literal=True).str.extract(r"(UTC|[+-].{5})$")
    return offset.fill_null(zone or "UTC").set(iso.is_null(), None)
