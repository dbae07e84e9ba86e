"""A type for an undeclared column, given only when every value fits one unambiguous spelling of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from etl_pipeline.config import ColumnSettings, ColumnType, Source
from etl_pipeline.config.fields import SERIAL_FORMAT
from etl_pipeline.conform.detection import (
    NumberDetector,
    Spelling,
    SpellingDetector,
    TimeDetector,
    run_detectors,
)
from etl_pipeline.conform.numbers import NumberSpelling, lost_in_float
from etl_pipeline.conform.times import TIME_AS_NUMBER
from etl_pipeline.conform.values import LEADING_ZERO, read_values
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.types import BOOLEAN, INTEGER, MAX_PRECISION, TEXT, TIMESTAMP

_FLOAT, _DATE = ColumnType("float"), ColumnType("date")
_UNDECLARED = ColumnSettings()
_MAX_SCALE = 9  # More decimals than this come from binary floats, not from money or measures.
_NUMBER_LIKE = r"^[-+−(\s]*(?:[A-Z]{0,2}\p{Sc})?[-(\s]*[.,]?[0-9][-+0-9.,'’\seE)]*(?:\p{Sc}[-)]?)?\s*$"  # noqa: RUF001
_NAMED_LIKE_A_TIME = r"(^|_)(time|timestamp|date|day|at|ts|updated|created|modified)$"
_TIME_LIKE = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]|[0-9][-/.] ?[0-9]{1,2}[-/.] ?[0-9]{2}|[a-zA-Z]{3}.*[0-9]{4}"


@dataclass
class Profile:
    """Statistics of one column's text values, from which its type is inferred."""

    name: str
    values: int = 0
    integers: int = 0
    booleans: int = 0
    nested: int = 0
    number_like: int = 0
    #: Values with digits other than 0 to 9, such as full-width ones, and no letter.
    other_digits: int = 0
    time_like: int = 0
    as_times: Counter[str] = field(default_factory=Counter)
    #: How the column is spelled, if it looks like numbers or times, and the values that fit that.
    spelling: Spelling | None = None
    fits: int = 0
    dates: int = 0
    scale: int = 0
    whole_digits: int = 0
    has_leading_zero: bool = False
    survives_float: bool = True
    #: If the spelling is ambiguous, the message that says so.
    ambiguity: str | None = None

    @property
    def type(self) -> ColumnType:
        if not self.values or self.ambiguity:
            return TEXT
        if self.booleans == self.values:
            return BOOLEAN
        if self.nested == self.values:
            return ColumnType("json")
        if self.integers == self.values:
            return INTEGER
        if self.fits < self.values:
            return TEXT
        if not isinstance(self.spelling, NumberSpelling):
            return _DATE if self.dates == self.values else TIMESTAMP
        # Grouped digits with no fraction may be a list, an address or a telephone number.
        if not self.scale or not self.survives_float or self.has_leading_zero:
            return TEXT
        if self.scale > _MAX_SCALE or self.whole_digits > 20:
            return _FLOAT
        return ColumnType("decimal", MAX_PRECISION, max(self.scale + 2, 6))

    @property
    def time_format(self) -> str | None:
        """The format that would read this column, if it is named like a time and holds numbers."""
        return next((name for name, fits in self.as_times.items() if fits == self.values > 0), None)

    @property
    def advice(self) -> str | None:
        """A warning for the user, if declaring the column would give it a better type."""
        if self.time_format:
            return (
                f"{self.name} is loaded as numbers. If they stand for times, declare columns.{self.name} "
                f"with type: timestamp and format: {self.time_format}."
            )
        if self.type != TEXT or self.has_leading_zero:
            return None
        if self.other_digits > self.values / 2:
            return (
                f"{self.name} is loaded as text, since numbers and dates are read only in the digits 0 to 9."
            )
        if self.ambiguity:
            return f"{self.ambiguity} Until it is declared with a type, it is text."
        if self.fits < self.values / 2 or not self.fits:
            return None
        kind = "numbers" if isinstance(self.spelling, NumberSpelling) else "dates"
        return (
            f"{self.name} is loaded as text, though {self.fits:,} of its {self.values:,} values look like "
            f"{kind}. Declare columns.{self.name} to give it a type."
        )

    def count_patterns(self, text: pl.Series) -> None:
        self.values += _count(text, r"\S")
        self.nested += _count(text.filter(text.str.contains(r"^[\[{]")).str.json_path_match("$"), "^")
        self.integers += _count(text, r"^\s*(?:0|-?[1-9][0-9]{0,17})\s*$")
        self.booleans += _count(text, r"(?i)^\s*(?:true|false)\s*$")
        self.number_like += _count(text, _NUMBER_LIKE)
        self.other_digits += _count(text, r"^\PL*[\d&&[^0-9]]\PL*$")
        self.time_like += _count(text, _TIME_LIKE)
        if re.search(_NAMED_LIKE_A_TIME, self.name):
            # Five digits are as likely a count or a duration, so they need a name that says date.
            formats = [
                name
                for name in TIME_AS_NUMBER
                if name != SERIAL_FORMAT or re.search("(date|day|_at)$", self.name)
            ]
            self.as_times.update({name: _count(text, TIME_AS_NUMBER[name]) for name in formats})

    def measure(self, text: pl.Series) -> None:
        if isinstance(self.spelling, NumberSpelling):
            plain = self.spelling.plain(text)
            self.has_leading_zero |= bool(_count(text.filter(plain.is_not_null()), LEADING_ZERO))
            self.fits += plain.count()
            self.scale = max(self.scale, _longest(plain.str.extract(r"\.(.*)")))
            self.whole_digits = max(self.whole_digits, _longest(plain.str.extract("^-?([0-9]*)")))
            self.survives_float &= not lost_in_float(plain).any()
        else:
            self.fits += read_values(text, TIMESTAMP, self.spelling, _UNDECLARED).count()
            # Any written time, even 00:00, makes it a timestamp: later files may have other times of day.
            days = text.filter(~text.str.contains(":", literal=True))
            self.dates += read_values(days, _DATE, self.spelling, _UNDECLARED).count()


def profile_columns(
    names: Sequence[str],
    text: Callable[[], Iterable[pl.DataFrame]],
    source: Source,
    header: Header,
    file: str,
) -> dict[str, Profile]:
    """Look at every value of the named columns. `text` reads the file from its top each time it is called."""
    profiles = {name: Profile(name) for name in names}
    for chunk in text():
        for name, profile in profiles.items():
            profile.count_patterns(chunk[name])

    detectors: dict[str, SpellingDetector] = {}
    for name, profile in profiles.items():
        if not source.is_json:  # Elsewhere, text that looks like JSON is still text.
            profile.nested = 0
        if profile.values in (profile.integers, profile.booleans, profile.nested):
            continue
        if profile.time_like >= profile.values / 2:
            detectors[name] = TimeDetector(name, None, source.format, header)
        elif profile.number_like >= profile.values / 2:
            detectors[name] = NumberDetector(name, _FLOAT, source.decimal_mark, header)
    if not detectors:
        return profiles

    run_detectors(detectors, text())
    for name, detector in detectors.items():
        try:
            profiles[name].spelling = detector.best_spelling(file)
        except BatchError as error:
            profiles[name].ambiguity = str(error)
        has_decimal_comma = getattr(profiles[name].spelling, "decimal_mark", None) == ","
        if has_decimal_comma and not source.decimal_mark and header.delimiter in (",", None):
            profiles[name].spelling = None
            profiles[name].ambiguity = (
                f"{file}: the commas in {name} may be decimal marks, or may separate the items of a list. "
                f'Set columns.{name}.decimal_mark to "," if they are decimal marks.'
            )
    for chunk in text():
        for profile in profiles.values():
            if profile.spelling:
                profile.measure(chunk[profile.name])
    return profiles


def _count(text: pl.Series, pattern: str) -> int:
    return int(text.str.contains(pattern).sum())


def _longest(text: pl.Series) -> int:
    return int(pl.select(pl.lit(text).str.len_bytes().max().fill_null(0)).item())
