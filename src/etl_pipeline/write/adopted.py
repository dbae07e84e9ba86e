"""The columns of an adopted table: its own types decide, and a declared one must agree with them."""

from __future__ import annotations

from collections.abc import Iterable

from etl_pipeline.config import Source
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.batches import Column, TableColumn
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold


def table_columns(source: Source, schema: Schema) -> list[Column]:
    """The columns that a file may feed, with the table's types. Empty unless the table was adopted."""
    versions = source.cursor, source.order_by
    return [
        Column(name=name, type=(name in versions and each.looks_like) or each.type, header=name, adopted=each)
        for name, each in (schema.adopted or {}).items()
        if not name.startswith("_")
    ]


def fit_columns(source: Source, schema: Schema, columns: Iterable[Column]) -> tuple[Column, ...]:
    """The columns as the table has them today. Raises `BatchError` for one that it cannot hold."""
    if schema.adopted is None:
        return tuple(columns)
    if source.masks:
        raise BatchError(
            f"No column of {source.table} can be masked, since the rows that it had before adopt have no "
            "masks. To use a mask, set table to a new name and run a full refresh."
        )
    own = {each.name: each for each in table_columns(source, schema)}
    by_fold = {fold(name): name for name in own}
    pinned = {each.name: each for each in schema.columns}
    fitted = []
    for column in columns:
        name = column.name
        if name not in own and (other := by_fold.get(fold(name))) and name in source.named_columns:
            raise BatchError(
                f'A setting names the column {name}, which the table {source.table} spells "{other}". '
                f"Rename that column of the table to {name}."
            )
        if not (name in own and (adopted := own[name].adopted)):
            fitted.append(column)
            continue
        kind, column = own[name].type, column.model_copy(update={"sql_type": None})
        if (settings := source.columns.get(name)) and settings.type:
            kind = settings.type
            if kind.kind not in (adopted.type.kind, *adopted.also_holds):
                raise BatchError(
                    f"columns.{name} is declared as {kind}, and {source.table} has it as {adopted.sql_type}. "
                    f"Declare it as {adopted.type}, or alter the column."
                )
        elif (
            name in pinned
            and _is_unaltered(pinned[name], adopted)
            and name not in (source.cursor, source.order_by)
        ):
            kind = pinned[name].type  # Of a column that we added, SQLite's type says less than this.
        if settings and settings.timezone not in (None, "UTC") and adopted.lacks_zone:
            raise BatchError(
                f"columns.{name} has a timezone, and the times in {source.table}.{name} have no zone. If "
                "they are local times, leave timezone out, and they load as written. Otherwise convert "
                "that column of the table to times with a zone."
            )
        if not kind.is_time:
            adopted = adopted.model_copy(update={"time_spelling": None})
        fitted.append(column.model_copy(update={"type": kind, "adopted": adopted}))
    return tuple(fitted)


def _is_unaltered(pinned: Column, now: TableColumn) -> bool:
    if pinned.adopted:
        return pinned.adopted.sql_type == now.sql_type
    return pinned.type.kind != now.type.kind and pinned.type.kind in now.also_holds
