"""Recognises erased rows by a keyed digest. Digests are stored, so their recipe must not change."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import polars as pl

from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.masks import hashed
from etl_pipeline.conform.row_hash import digest
from etl_pipeline.model.batches import Column, Erased
from etl_pipeline.model.names import fold
from etl_pipeline.model.rows import MALFORMED, RAW, storable


def digests(
    rows: pl.DataFrame, names: Sequence[str], secret: Secret, masked: Collection[str] = ()
) -> pl.Series:
    """One digest per row, of its values in the columns `names`. Null if any of those is null.

    Each value goes through the `hash` mask first, so a digest stays right when a mask is added or taken away.
    The columns in `masked` have been through it already.
    """
    parts = (pl.col(name) if name in masked else hashed(name, rows.schema[name], secret) for name in names)
    return rows.select(digest(pl.concat_str(pl.lit(secret.erasure_key), *parts, separator="\0"))).to_series()


def record_digests(raw: pl.Series, secret: Secret) -> pl.Series:
    return digests(storable(raw).to_frame(RAW), [RAW], secret)


class ErasedRows:
    """Marks the rows of one file that have been erased."""

    def __init__(
        self, erased: Sequence[Erased], columns: Sequence[Column], feeds: Collection[str | None]
    ) -> None:
        self._secret = Secret()
        # A column that has been renamed with `from` is found by its header.
        fed = {fold(each.header or ""): each.name for each in columns if each.name in feeds}
        fed |= {fold(each.name): each.name for each in columns if each.name in feeds or each.header is None}
        self._known = [
            ([name if name.startswith("_") else fed.get(fold(name), "") for name in each.columns], each)
            for each in erased
        ]

    def among_rows(self, typed: pl.DataFrame, raw: pl.Series) -> pl.Series:
        return self._is_erased(typed.with_columns(storable(raw).alias(RAW)))

    def among_malformed(self, raw: pl.Series) -> pl.Series:
        return self._is_erased(pl.DataFrame(dict.fromkeys([RAW, MALFORMED], storable(raw))))

    def _is_erased(self, rows: pl.DataFrame) -> pl.Series:
        is_erased = pl.repeat(False, rows.height, eager=True)
        for names, erased in (each for each in self._known if set(each[0]) <= set(rows.columns)):
            is_erased |= digests(rows, names, self._secret).is_in(list(erased.digests)).fill_null(False)
        return is_erased
