"""What is kept of a bad row's text, once it has all its reasons."""

from __future__ import annotations

import json

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.secret import Secret
from etl_pipeline.model.batches import Fix
from etl_pipeline.model.rejects import StoredReject
from etl_pipeline.model.rows import FIELDS, RAW, REASONS, REDACTED, SEALED, patch, storable
from etl_pipeline.write.strategies import strategy_for


def keep_evidence(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Turn the fields of the bad rows into JSON, and let go of those of the good ones."""
    is_bad = rows[REASONS].is_not_null()
    if source.is_sealed:
        rows = _hide(rows, is_bad, source)
    has_fields = is_bad & rows[FIELDS].is_not_null()
    fields = patch(_nothing(rows), has_fields, rows[FIELDS].filter(has_fields).struct.json_encode())
    has_nul = rows[RAW].str.contains("\0", literal=True)
    return rows.with_columns(
        fields.alias(FIELDS), patch(rows[RAW], has_nul, storable(rows[RAW].filter(has_nul)))
    )


def clear_fields(stored: StoredReject | Fix, secret: Secret | None) -> dict[str, str | None] | None:
    if not stored.sealed:
        return stored.fields
    fields: dict[str, str | None] | None = json.loads((secret or Secret()).unseal(stored.sealed))["fields"]
    return fields


def clear_record(stored: StoredReject, secret: Secret | None) -> str:
    return str(json.loads((secret or Secret()).unseal(stored.sealed))["raw"]) if stored.sealed else stored.raw


def _hide(rows: pl.DataFrame, is_bad: pl.Series, source: Source) -> pl.DataFrame:
    """Seal each bad row's record and fields, and put its masked fields in their place."""
    secret = Secret()
    clear = rows.filter(is_bad).select(pl.struct(raw=RAW, fields=FIELDS).struct.json_encode()).to_series()
    sealed = pl.Series([secret.seal(text.encode()).decode() for text in clear], dtype=pl.String)
    masked = [
        pl.coalesce(name, pl.when(pl.field(name).is_not_null()).then(pl.lit(REDACTED))).alias(name)
        for name in source.masks
        if name in rows[FIELDS].struct.fields
    ]
    rows = rows.with_columns(
        pl.when(pl.col(FIELDS).is_not_null()).then(pl.col(FIELDS).struct.with_fields(*masked))
        if masked
        else FIELDS,
        patch(_nothing(rows), is_bad, sealed).alias(SEALED),
    )
    # In `insert` mode the database may yet find a good row to be a repeat, and keep its record.
    is_shown = (is_bad | strategy_for(source).rejects_repeats) & rows[FIELDS].is_not_null()
    shown = rows[FIELDS].filter(is_shown).struct.json_encode()
    return rows.with_columns(patch(_nothing(rows), is_shown, shown).fill_null(REDACTED).alias(RAW))


def _nothing(rows: pl.DataFrame) -> pl.Series:
    return pl.repeat(None, rows.height, dtype=pl.String, eager=True)
