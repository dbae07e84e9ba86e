"""Numbers as people write them, and their exact values."""

from __future__ import annotations

import re
from dataclasses import dataclass

import polars as pl

from etl_pipeline.config import ColumnType
from etl_pipeline.model.rows import dtype, patch

CURRENCY_SIGN = r"[A-Z]{0,2}\p{Sc}"
_EXPONENT = r"(?:[eE][+-]?[0-9]{1,3})"
_FLOAT_DIGITS = 15  # Any decimal of this many digits comes back from a binary float unchanged.


@dataclass(frozen=True)
class NumberSpelling:
    decimal_mark: str = "."
    currency_sign: str | None = None
    #: True if "." was only the default: values such as 1.250 fit both decimal marks.
    is_assumed: bool = False

    def plain(self, text: pl.Series) -> pl.Series:
        """Each value as `-1234.5`, or null where it is not a number in this spelling."""
        needs_rewrite = ~text.str.contains(
            r"^-?[0-9]+(?:\.[0-9]+)?$" if self.decimal_mark == "." else r"^-?[0-9]+$"
        )
        return (
            patch(text, needs_rewrite, self._rewrite(text.filter(needs_rewrite)))
            if needs_rewrite.any()
            else text
        )

    def _rewrite(self, text: pl.Series) -> pl.Series:
        if not text.str.contains("[0-9]").any():
            return text.clear(len(text))
        value = pl.first().str.strip_chars().str.replace("\u2212", "-", literal=True)
        if self.currency_sign:
            sign = re.escape(self.currency_sign)
            value = value.str.replace(rf"^([-+(]?)\s*{sign}\s*|\s*{sign}([-)]?)$", "${1}${2}")
        text = text.to_frame().select(value).to_series()

        mark = re.escape(self.decimal_mark)
        group_marks = [r"\." if self.decimal_mark == "," else ",", "[ \u00a0\u202f]", "['\u2019]"]
        wholes = ["[0-9]+", *(f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+" for group in group_marks)]
        if self.decimal_mark == ".":
            wholes.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # Lakhs and crores.
        body = f"(?:(?:{'|'.join(wholes)})(?:{mark}[0-9]*)?|{mark}[0-9]+){_EXPONENT}?"

        value = pl.first()
        digits = (
            value.str.strip_chars("()+-")
            .str.replace_all(f"[^-0-9eE{mark}]", "")
            .str.replace(self.decimal_mark, ".", literal=True)
        )
        signed = (
            pl.when(value.str.contains(rf"^\+?{body}$"))
            .then(digits)
            .when(value.str.contains(rf"^(?:-{body}|{body}-|\({body}\))$"))
            .then("-" + digits)
        )
        return without_exponent(text.to_frame().select(signed).to_series())


def without_exponent(plain: pl.Series) -> pl.Series:
    """`1.5e3` as `1500`, by moving the point in the text, so that no digit is lost."""
    scientific = plain.str.contains("[eE]")
    if not scientific.any():
        return plain
    pattern = r"^(?<sign>-?)(?<whole>[0-9]*)\.?(?<fraction>[0-9]*)[eE]\+?(?<exponent>-?[0-9]+)$"
    parts = plain.filter(scientific).str.extract_groups(pattern).struct.unnest()
    digits = pl.col("whole") + pl.col("fraction")
    point = pl.col("whole").str.len_bytes().cast(pl.Int64) + pl.col("exponent").cast(pl.Int64)
    whole = point.clip(0)
    padded = digits.str.pad_start(digits.str.len_bytes() + whole - point, "0").str.pad_end(whole, "0")
    number = pl.when(whole > 0).then(padded.str.head(whole)).otherwise(pl.lit("0"))
    moved = (pl.col("sign") + number + "." + padded.str.slice(whole)).str.strip_suffix(".")
    return patch(plain, scientific, parts.select(moved).to_series())


def to_number(plain: pl.Series, column_type: ColumnType) -> pl.Series:
    """Plain text as numbers, and null for any that the type would round or cut."""
    if column_type.kind == "float":
        floats = plain.cast(pl.Float64, strict=False)
        vanished = (floats == 0) & plain.str.contains("[1-9]")
        return floats.set(floats.is_infinite() | vanished, None)
    if column_type.kind == "integer":
        whole = plain.str.replace(r"\.0*$", "") if plain.str.contains(".", literal=True).any() else plain
        return whole.cast(pl.Int64, strict=False)
    # Polars rounds away surplus decimals, so the text is checked first.
    return plain.set(has_more_decimals(plain, column_type.scale), None).cast(dtype(column_type), strict=False)


def has_more_decimals(plain: pl.Series, scale: int) -> pl.Series:
    """True for each number with a digit other than 0 after its first `scale` decimals."""
    return plain.str.contains(rf"\.[0-9]{{{scale}}}0*[1-9]")


def lost_in_float(plain: pl.Series) -> pl.Series:
    """Marks the numbers that would not come back digit for digit from a binary float."""
    long = plain.str.len_bytes() > _FLOAT_DIGITS
    before = plain.filter(long)
    after = without_exponent(before.cast(pl.Float64).cast(pl.String))
    return patch(long.fill_null(False), long, _significant(before) != _significant(after))


def round_like_spreadsheet(plain: pl.Series) -> pl.Series:
    """Round each fraction to the 15 digits that a spreadsheet shows: 0.30000000000000004 becomes 0.3.

    Null for a whole number, and for one that cannot have come from a binary float.
    """
    is_float = plain.str.contains(".", literal=True) & ~lost_in_float(plain)
    floats = plain.set(~is_float.fill_null(False), None).cast(pl.Float64, strict=False)
    return without_exponent(floats.round_sig_figs(_FLOAT_DIGITS).cast(pl.String))


def _significant(plain: pl.Series) -> pl.Series:
    return plain.str.replace(".", "", literal=True).str.strip_chars("-0")
