"""One column of text given its type, with the reason for each value that does not fit."""

from __future__ import annotations

import math
from collections.abc import Sequence

import polars as pl

from etl_pipeline.config import ColumnSettings, ColumnType
from etl_pipeline.conform.detection import Spelling
from etl_pipeline.conform.numbers import NumberSpelling, has_more_decimals, to_number
from etl_pipeline.conform.row_hash import canonical
from etl_pipeline.conform.times import TIME_AS_NUMBER, TimePattern, TimeSpelling, TimeSpellings, to_time
from etl_pipeline.model.batches import Column
from etl_pipeline.model.rows import INFINITE_TIMES, dtype

#: Matches 007, and also +4930123: a plus with no currency sign after it may start a telephone number.
LEADING_ZERO = r"^\s*(?:\+\P{Sc}*$|-?0[0-9])"

_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "on", "1", "1.0"], True)
_BOOLEANS |= dict.fromkeys(["false", "f", "no", "n", "off", "0", "0.0"], False)


def read_values(
    text: pl.Series, column_type: ColumnType, spelling: Spelling | None, settings: ColumnSettings
) -> pl.Series:
    """The typed values, with null for each that does not fit."""
    if column_type.is_number:
        if settings.type is None:
            # The type was inferred, not declared, so this may be a code: 007 must not load as 7.
            text = text.set(_is_code(text, column_type), None)
        return to_number((spelling or NumberSpelling()).plain(text), column_type)
    if column_type.is_time:
        return to_time((spelling or TimeSpelling("year first")).plain(text), column_type, settings.timezone)
    if column_type.kind == "boolean":
        return (
            text.str.strip_chars()
            .str.to_lowercase()
            .replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
        )
    unfit = text.str.contains("\0", literal=True)
    if column_type.kind == "json":
        is_json = text.str.json_path_match("$").is_not_null() | (text == "null")
        unfit |= ~is_json | text.str.contains(r"(?:^|[^\\])(?:\\\\)*\\u0000")
    return text.set(unfit, None) if unfit.any() else text


def non_finite(text: pl.Series, column_type: ColumnType) -> pl.Series:
    """NaN and the infinities as a database writes them, where the type has them. Other values are null."""
    ends = {"float": (-math.inf, math.inf), **INFINITE_TIMES}.get(column_type.kind)
    values = {"nan": math.nan} if column_type.kind == "float" else {}
    for sign, end in zip(("-", ""), ends or (), strict=False):
        values |= dict.fromkeys([f"{sign}inf", f"{sign}infinity", f"{sign}9.0e+999"], end)
    physical = pl.Float64 if column_type.kind == "float" else pl.Int64
    found = text.str.to_lowercase().replace_strict(values, default=None, return_dtype=physical)
    return found.cast(dtype(column_type))


def _is_code(text: pl.Series, column_type: ColumnType) -> pl.Series:
    """Values such as 007, and among integers 12E3, which would not come back as they were written."""
    pattern = f"{LEADING_ZERO}|^[0-9]+[eE][0-9]+$" if column_type.kind == "integer" else LEADING_ZERO
    return text.str.contains(pattern)


def read_stored(text: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    """Restore the types of `columns` in rows that were read from the target as text."""
    types = {each.name: each.stored_type for each in columns if each.name in text.columns}
    plain = {
        name: ColumnType("integer") if kind.kind == "minor_units" else kind for name, kind in types.items()
    }

    def read(stored: pl.Series, kind: ColumnType) -> pl.Series:
        # PostgreSQL writes UTC as +00, which would take the slow path of times that are not ISO 8601.
        iso = stored.str.replace(r"\+00$", "Z") if kind.kind == "timestamp" else stored
        values = read_values(iso, kind, None, ColumnSettings(type=kind))
        is_lost = values.null_count() > stored.null_count()
        return values.fill_null(non_finite(stored, kind)) if is_lost else values

    return text.with_columns(read(text[name], kind).alias(name) for name, kind in plain.items())


def explain(
    text: pl.Series, column_type: ColumnType, spelling: Spelling | None, settings: ColumnSettings
) -> pl.Series:
    """For each invalid value, the end of its error message, such as "is not a whole number"."""
    name = text.name
    has_nul = text.str.contains(r"\x00|\\u0000" if column_type.kind == "json" else r"\x00")
    causes = [(has_nul, "holds a NUL character, which a database cannot store")]
    otherwise = f"is not {'an' if column_type.kind == 'integer' else 'a'} {column_type}"

    if column_type.is_number or column_type.is_time:
        advice = (
            f"cannot be stored in this {column_type} column. To load it as null, list it in "
            f"cleaning.null_synonyms. To keep it, declare columns.{name} as text"
        )
        causes.append((text.str.contains(r"(?i)^(nan|-?inf(inity)?)$|^0000-00-00"), advice))
    if column_type.is_number:
        plain = (spelling or NumberSpelling()).plain(text)
        if settings.type is None:
            otherwise += f", the type inferred for this column. Declare columns.{name} if that is wrong"
            causes.append((_is_code(text, column_type), otherwise))
        if column_type.kind != "float":
            too_fine = has_more_decimals(plain, column_type.scale)
            excess = (
                f"has more than {column_type.scale} decimals"
                if column_type.scale
                else "is not a whole number"
            )
            causes.append((too_fine, f"{excess}, and nothing is rounded"))
        causes.append((plain.is_not_null(), f"is out of range for {column_type}"))
        mark = spelling.decimal_mark if isinstance(spelling, NumberSpelling) else "."
        has_other_mark = NumberSpelling("." if mark == "," else ",").plain(text).is_not_null()
        causes.append((has_other_mark, f'does not have this column\'s decimal_mark, which is "{mark}"'))
        causes.append(
            (
                text.str.contains(r"[0-9].*\p{Sc}|\p{Sc}.*[0-9]"),
                f"{otherwise} with this column's currency sign",
            )
        )
    elif column_type.is_time:
        iso = (spelling or TimeSpelling("year first")).plain(text)
        is_moment = to_time(iso, ColumnType("timestamp")).is_not_null()
        in_zone = f"is a time that {settings.timezone} skips or repeats when its clocks change"
        causes.append(
            (is_moment, in_zone if settings.timezone else "has a time of day, and the column is a date")
        )
        causes.append((iso.is_not_null(), f"is not a real {column_type} when read as {spelling}"))
        too_fine = text.str.contains(r":[0-9]{2}[.,][0-9]{6}0*[1-9]")
        causes.append((too_fine, "is finer than a microsecond. To cut it there, set truncate_times: true"))
        for name_of_format, shape in TIME_AS_NUMBER.items():
            advice = f"is a number. If it stands for a time, set columns.{name}.format to {name_of_format}"
            causes.append((text.str.contains(shape), advice))
        stated = isinstance(
            spelling.choices[0] if isinstance(spelling, TimeSpellings) else spelling, TimePattern
        )
        otherwise += (
            f' in the format "{spelling}"'
            if stated
            else f" written {spelling}. If it is right, set columns.{name}.format"
        )
    elif column_type.kind == "json":
        otherwise = "is not valid JSON"
    return pl.select(
        pl.coalesce(*(pl.when(hit).then(pl.lit(cause)) for hit, cause in causes), pl.lit(otherwise))
    ).to_series()


def convert(values: pl.Series, own: ColumnType, other: ColumnType) -> tuple[pl.Series, pl.Series]:
    """The values converted to `other`, and True for each that would not survive the round trip."""

    def read(typed: pl.Series, column_type: ColumnType) -> pl.Series:
        return read_values(typed.cast(pl.String), column_type, None, ColumnSettings(type=column_type))

    converted = read(values, other).alias(values.name)
    back = converted.to_frame().select(canonical(values.name, converted.dtype)).to_series()
    return converted, read(converted if converted.dtype.is_temporal() else back, own).ne_missing(values)
