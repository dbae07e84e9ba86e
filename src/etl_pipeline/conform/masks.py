"""Replaces the values of masked columns."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl
import polars_hash

from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.row_hash import canonical
from etl_pipeline.model.rows import REDACTED, ROW_HASH, UNAVAILABLE


def mask(rows: pl.DataFrame, masks: Mapping[str, str], secret: Secret) -> pl.DataFrame:
    """Mask the columns, leaving nulls as they are.

    The row hash becomes an HMAC too. With a plain hash, a guess at a masked value could be confirmed.
    """
    masked = {}
    for name, kind in masks.items():
        text = _as_text(name, rows.schema[name])
        # A marker is not masked: the stored value, which is masked already, takes its place.
        is_marker = text.is_in(list(UNAVAILABLE.values()))
        masked[name] = (
            pl.when(is_marker).then(pl.lit(UNAVAILABLE["text"])).otherwise(_masked(text, kind, secret))
        )
    return rows.with_columns(_hmac(pl.col(ROW_HASH), secret.row_key), **masked)


def hashed(name: str, data_type: pl.DataType, secret: Secret) -> pl.Expr:
    """A column as the `hash` mask would store it."""
    return _masked(_as_text(name, data_type), "hash", secret).alias(name)


def _as_text(name: str, data_type: pl.DataType) -> pl.Expr:
    return pl.col(name).cast(pl.String) if data_type.is_temporal() else canonical(name, data_type)


def _masked(text: pl.Expr, kind: str, secret: Secret) -> pl.Expr:
    if kind == "hash":
        return _hmac(text, secret.text)
    if kind == "redact":
        return pl.when(text.is_not_null()).then(pl.lit(REDACTED))
    # Show nothing of a value of four characters or fewer: its last four would be all of it.
    return "****" + pl.when(text.str.len_chars() <= 4).then(pl.lit("")).otherwise(text.str.tail(4))


def _hmac(text: pl.Expr, key: str) -> pl.Expr:
    hmac: pl.Expr = polars_hash.CryptographicHashingNameSpace(text).hmac_sha256(key=key)
    return hmac
