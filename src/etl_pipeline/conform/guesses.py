"""The types and keys that `etl-pipeline add` proposes from a sample.

A person reviews them, so they may rest on less evidence than `inference` needs.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import product

import polars as pl

from etl_pipeline.config import ColumnSettings, ColumnType
from etl_pipeline.conform.inference import Profile
from etl_pipeline.conform.numbers import NumberSpelling
from etl_pipeline.conform.times import TimePattern, TimeSpelling
from etl_pipeline.conform.values import read_values
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold
from etl_pipeline.model.types import INTEGER, TEXT, TIMESTAMP

_MIN_FIT_RATE = 0.9  # If this share of the values fits a type, the others are treated as bad rows.
_DATE = ColumnType("date")
_CODE_NAME = (
    r"(^|_)(no|nr|number|code|codes|zip|postcode|phone|sku|ref|reference|account|symbol|fips|mcc"
    r"|barcode|ean|gtin|upc|isbn)$"
)
_ID = r"(^|_)(id|key|uuid|guid)$"
_KEY = rf"{_ID}|(^|_)(no|number|code|sku)$"
_MONEY = r"(^|_)(amount|price|cost|fee|balance|revenue|salary|spend)(_|$)"
_POSITION = r"(^|_)(line|row|index|seq|sequence|item)(_|$)"
_TIME_OF_DAY_FORMATS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


@dataclass(frozen=True)
class Guess:
    """The declaration that is proposed for one column."""

    name: str
    type: ColumnType
    #: `format` or `decimal_mark`, written out in case a later file is too ambiguous to detect it.
    settings: dict[str, str] = field(default_factory=dict)
    note: str = ""

    @property
    def is_amount(self) -> bool:
        return self.type.is_number and not re.search(_ID, self.name)

    def read(self, text: pl.Series, profile: Profile) -> pl.Series:
        spelling = TimePattern(self.settings["format"]) if "format" in self.settings else profile.spelling
        return read_values(text, self.type, spelling, ColumnSettings(type=self.type))


def guess_column(profile: Profile, text: pl.Series) -> Guess:
    """Raises `BatchError`, naming the setting, for a spelling that the sample cannot settle."""
    name = profile.name
    if not profile.values:
        return Guess(name, TEXT, note="empty in the sample")
    if profile.type.kind in ("boolean", "json"):
        return Guess(name, profile.type)
    if profile.time_format:
        return Guess(name, TIMESTAMP, {"format": profile.time_format}, "numbers that look like times")
    if profile.time_like >= _MIN_FIT_RATE * profile.values and (guess := _guess_time(profile, text)):
        return guess
    if re.search(_CODE_NAME, name):
        return Guess(name, TEXT)
    if profile.number_like < _MIN_FIT_RATE * profile.values:
        like, kind = max((profile.time_like, "dates"), (profile.number_like, "numbers"))
        note = f"{like:,} of {profile.values:,} values look like {kind}: give it that type to reject the rest"
        return Guess(name, TEXT, note=note if 2 * like > profile.values else "")
    return _guess_number(profile, text)


def guess_keys(source: str, values: pl.DataFrame) -> list[str]:
    """Candidate key columns, the likeliest first: named like a key, never null and unique.

    The list is empty unless one of them is `id`, is named after the source, or is the first column.
    """
    unique = [
        name
        for name in values.columns
        if re.search(_KEY, name) and values[name].drop_nulls().n_unique() == values.height > 1
    ]
    subject = fold(re.sub(r"[_0-9]+$", "", source)).removesuffix("s")
    own = [name for name in unique if subject and fold(re.sub(_KEY, "", name)) == subject]
    unique = [name for name in unique if name in own or not re.search(_POSITION, name)]
    likely = [name for name in ("id", *own, values.columns[0]) if name in unique]
    return list(dict.fromkeys([*likely, *unique])) if likely else []


def _guess_time(profile: Profile, text: pl.Series) -> Guess | None:
    if profile.ambiguity:
        raise BatchError(profile.ambiguity)
    if profile.fits < _MIN_FIT_RATE * profile.values:
        has_short_year = text.str.contains(r"^\d{1,2}[-/.]\d{1,2}[-/.]\d{2}( |$)").mean()
        if (
            isinstance(has_short_year, float)
            and has_short_year >= _MIN_FIT_RATE
            and not re.search("version", profile.name)
        ):
            raise BatchError(
                f'{profile.name} has dates with two-digit years. Set format, such as "%d/%m/%y".'
            )
        return None
    days = Guess(profile.name, _DATE).read(text, profile).count()
    moments = Guess(profile.name, TIMESTAMP).read(text, profile).count()
    kind, note = _DATE if days == moments else TIMESTAMP, _quarantine_note(profile)
    patterns = []
    if isinstance(profile.spelling, TimeSpelling) and profile.spelling.order in ("day first", "month first"):
        parts = ["%d", "%m", "%Y"] if profile.spelling.order == "day first" else ["%m", "%d", "%Y"]
        patterns = [mark.join(parts) + clock for mark, clock in product("/-.", _TIME_OF_DAY_FORMATS)]
    guesses = (Guess(profile.name, kind, {"format": pattern}, note) for pattern in patterns)
    return next(
        (each for each in guesses if each.read(text, profile).count() == moments),
        Guess(profile.name, kind, note=note),
    )


def _guess_number(profile: Profile, text: pl.Series) -> Guess:
    name, spelling = profile.name, profile.spelling
    is_money = bool(re.search(_MONEY, name)) or bool(getattr(spelling, "currency_sign", None))
    if profile.integers == profile.values:
        numbers = text.str.strip_chars().cast(pl.Int64, strict=False).drop_nulls()
        return Guess(
            name, ColumnType("decimal", 18, 2) if is_money and (numbers.abs() < 10**13).all() else INTEGER
        )
    if profile.ambiguity:
        return _guess_ambiguous_commas(profile, text, is_money=is_money)
    is_safe_as_number = (
        profile.survives_float
        and not profile.has_leading_zero
        and profile.fits >= _MIN_FIT_RATE * profile.values
    )
    if not (isinstance(spelling, NumberSpelling) and is_safe_as_number):
        return Guess(name, TEXT)

    settings = {"decimal_mark": spelling.decimal_mark} if text.str.contains(",", literal=True).any() else {}
    if profile.scale > 9 or profile.whole_digits > 13:
        return Guess(name, ColumnType("float") if profile.scale else TEXT, settings if profile.scale else {})
    whole = Guess(name, INTEGER, settings)
    if (
        not is_money
        and (not profile.scale or re.search(_ID, name))
        and whole.read(text, profile).count() == profile.fits
    ):
        return whole if profile.fits == profile.values else Guess(name, TEXT)
    scale = 2 if profile.scale <= 2 and (is_money or settings) else max(profile.scale + 2, 4)
    return Guess(
        name, ColumnType("decimal", 18 if scale <= 4 else 24, scale), settings, _quarantine_note(profile)
    )


def _guess_ambiguous_commas(profile: Profile, text: pl.Series, *, is_money: bool) -> Guess:
    """For a column whose commas may be thousands marks, decimal marks or the marks of a list."""
    values = text.drop_nulls()
    if values.str.contains(r"^[0-9]{1,3}(,[0-9]{3})*$").all() and not is_money:
        # A list of codes, such as 356,064, is the likelier reading where every group has three digits.
        if not values.str.contains("^[0-9]{1,2},").any() or values.str.contains("^0[0-9]").any():
            return Guess(profile.name, TEXT)
        # Among whole numbers, thousands are likelier than fractions that all have three decimals.
        if not values.str.contains(",", literal=True).all() or values.str.contains("^[0-9]{2,3},").any():
            return Guess(profile.name, INTEGER, {"decimal_mark": "."}, "the comma is read as thousands")
    is_mostly_single = values.str.contains(",", literal=True).sum() < len(values) / 4
    if is_mostly_single and values.str.contains(r"^[0-9]+(,[0-9]+)*$").all() and not is_money:
        return Guess(profile.name, TEXT, note="its commas are read as list separators")
    raise BatchError(profile.ambiguity)


def _quarantine_note(profile: Profile) -> str:
    invalid = profile.values - profile.fits
    return f"{invalid:,} of the sample's values will be quarantined" if invalid else ""
