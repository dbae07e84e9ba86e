"""Encoding rows for PostgreSQL's binary COPY."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl
from pgpq import ArrowToPostgresBinaryEncoder

from etl_pipeline.config import ColumnType
from etl_pipeline.databases import postgres_client
from etl_pipeline.databases.database import Encoded
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import INFINITE_TIMES, LINE

_MAX_ROW_BYTES, _ROW_HEADER_BYTES = 8_160, 24
#: The least room that a value takes in its row. Longer text may be compressed, or stored elsewhere.
_LEAST_BYTES = {
    "integer": 8,
    "minor_units": 8,
    "float": 8,
    "timestamp": 8,
    "date": 4,
    "decimal": 3,
    "boolean": 1,
}
_LEAST_LONG_TEXT_BYTES = 12


def encode(rows: pl.DataFrame, types: Mapping[str, ColumnType]) -> Encoded:
    """In COPY's binary form, in which a jsonb value is its text after the byte 1."""
    json = (("\x01" + pl.col(name)).alias(name) for name in rows.columns if types[name].kind == "json")
    _check_row_size(rows, types)
    times = (_with_infinities(rows[name]) for name, kind in rows.schema.items() if kind.is_temporal())
    table = rows.with_columns(*json, *times).to_arrow(compat_level=pl.CompatLevel.newest())
    encoder = ArrowToPostgresBinaryEncoder(table.schema)
    blocks = [encoder.write_header(), *map(encoder.write_batch, table.to_batches(4_096))]
    return Encoded(rows.columns, [*blocks, encoder.finish()])


def _check_row_size(rows: pl.DataFrame, types: Mapping[str, ColumnType]) -> None:
    """Refuse a row that is sure to be too big, before anything is copied."""
    if rows.width * _LEAST_LONG_TEXT_BYTES < _MAX_ROW_BYTES - _ROW_HEADER_BYTES:
        return
    sizes = (
        pl.col(name).is_not_null().cast(pl.Int64) * size
        if (size := _LEAST_BYTES.get(types[name].kind))
        else (pl.col(name).str.len_bytes() + 1).clip(0, _LEAST_LONG_TEXT_BYTES)
        for name in rows.columns
    )
    if (big := rows.filter(pl.sum_horizontal(sizes) > _MAX_ROW_BYTES - _ROW_HEADER_BYTES)).height:
        where = f"the row of line {big[LINE][0]}" if LINE in big else "a row"
        raise BatchError(f"{where} is too big. {postgres_client.ROW_LIMIT}")


def _with_infinities(times: pl.Series) -> pl.Series:
    """COPY takes a time as a whole number since 2000, and that number's two extremes as the infinities."""
    counts, is_date = times.to_physical(), times.dtype == pl.Date
    least, most = INFINITE_TIMES["date" if is_date else "timestamp"]
    if not ((counts == least) | (counts == most)).any():
        return times
    since_2000, end = (counts - 10_957, 2**31) if is_date else (counts - 946_684_800_000_000, 2**63)
    return since_2000.set(counts == least, -end).set(counts == most, end - 1)
