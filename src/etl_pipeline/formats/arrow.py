"""Arrow columns as text, with their types. Parquet files and a Python source's frames arrive as Arrow."""

from __future__ import annotations

from collections.abc import Collection

import polars as pl
import pyarrow as pa

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.formats import json_text
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold


def flatten(table: pa.Table | pa.RecordBatch, file: str, whole: Collection[str]) -> list[pl.Series]:
    """The table's columns, with each struct replaced by its fields, named as in address.city.

    A struct stays one column if `whole` holds its name, after `fold`.
    """
    columns = []
    for name, values in zip(table.column_names, table.columns, strict=True):
        # By way of a frame, since Polars 1.39 makes a broken Series of a list of large strings.
        column = pl.DataFrame(pa.table({"values": values.cast(_plain_type(values.type))}))["values"].alias(
            name
        )
        if "Binary" in str(column.dtype) and column.dtype.is_nested():
            raise BatchError(
                f"{file}: {name} holds binary values inside a list or struct, which JSON cannot."
            )
        if column.dtype == pl.Struct and fold(column.name) not in whole:
            columns += [field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest()]
        else:
            columns.append(column)
    return columns


def type_of(data_type: pl.DataType) -> ColumnType:
    if isinstance(data_type, pl.Decimal):
        return ColumnType("decimal", data_type.precision or 38, data_type.scale)
    if data_type == pl.UInt64:
        return ColumnType("decimal", 20, 0)
    kinds = {
        "integer": data_type.is_integer(),
        "float": data_type.is_float(),
        "boolean": data_type == pl.Boolean,
        "date": data_type == pl.Date,
        "timestamp": data_type == pl.Datetime,
        "json": data_type.is_nested(),
    }
    return ColumnType.parse(next((kind for kind, fits in kinds.items() if fits), "text"))


def as_text(column: pl.Series, source: Source) -> pl.Series:
    if column.dtype.is_numeric() and source.has_decimal_comma(column.name):
        return column.cast(pl.String).str.replace(".", ",", literal=True)
    if isinstance(column.dtype, pl.Datetime):
        zoned = column.dtype.time_zone is not None
        return (column.dt.convert_time_zone("UTC") if zoned else column).dt.strftime(
            "%Y-%m-%dT%H:%M:%S%.f" + "Z" * zoned
        )
    if column.dtype.is_temporal():
        return column.dt.to_string("iso")
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype.is_nested():
        encoded = column.to_frame().select(json_text.encode(pl.first())).to_series()
        return encoded.alias(column.name).set(column.is_null(), None)
    return column.cast(pl.String)


def _plain_type(arrow_type: pa.DataType) -> pa.DataType:
    """The type as Polars can take it, with no value changed."""
    if isinstance(arrow_type, pa.BaseExtensionType):
        return _plain_type(arrow_type.storage_type)
    if pa.types.is_timestamp(arrow_type) and arrow_type.tz:
        return pa.timestamp(arrow_type.unit, "UTC")
    return pa.string() if pa.types.is_decimal256(arrow_type) else arrow_type
