"""The hash that says whether two rows hold the same values. It is stored, so its recipe must not change."""

from __future__ import annotations

import hashlib

import polars as pl
import polars_hash


def row_hash(values: pl.DataFrame) -> pl.Series:
    """The digest of a row's values, given as text.

    The non-null values are sorted by column name and joined with NUL, after a number that identifies which
    columns they come from. So reordering columns or adding an empty one leaves the hash the same.
    """
    names = sorted(values.columns)
    absent = (
        pl.col(name).is_null().cast(pl.Int64) * -_tag(name) for name in names if values[name].has_nulls()
    )
    present = pl.sum_horizontal(pl.lit(sum(map(_tag, names)), pl.Int64), *absent)
    return values.select(
        digest(pl.concat_str(present, *names, separator="\0", ignore_nulls=True))
    ).to_series()


def canonical(name: str, data_type: pl.DataType) -> pl.Expr:
    """A typed column as the text that is hashed: the same for every spelling of a value."""
    column = pl.col(name)
    if data_type.is_temporal():
        return column.to_physical().cast(pl.String)
    if isinstance(data_type, pl.Decimal) and data_type.scale:
        return column.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    return column.cast(pl.String)


def digest(text: pl.Expr) -> pl.Expr:
    """BLAKE3, as 64 hex digits. On a processor with no SHA instructions it is 6 times as quick as SHA-256."""
    hashed: pl.Expr = polars_hash.CryptographicHashingNameSpace(text).blake3()
    return hashed


def _tag(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:5])
