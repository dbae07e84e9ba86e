"""From the way a source's settings spell a column to that column's name."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from etl_pipeline.config.column import ColumnSettings
from etl_pipeline.config.fields import SettingError
from etl_pipeline.model.names import column_name, fold
from etl_pipeline.model.types import TEXT


def with_underscored_headers(given: dict[str, Any]) -> dict[str, Any]:
    """Declare a column for a header such as `_id`, so that `key: [_id]` does not pick `id` instead."""
    if not isinstance(given.get("columns", {}), dict):
        return given
    columns = dict(given.get("columns", {}))
    headers = [*columns, *(each.get("from") for each in columns.values() if isinstance(each, dict))]
    for setting in map(given.get, ("key", "order_by", "incremental", "deletes")):
        named = setting.get("column") if isinstance(setting, dict) else setting
        for spelled in named if isinstance(named, list) else [named]:
            if re.match(r"_+[^\W_]", str(spelled)) and spelled not in headers:
                columns[column_name(str(spelled), [*map(column_name, columns)])] = {"from": spelled}
                headers.append(spelled)
    return given | {"columns": columns}


def by_name(columns: Mapping[str, ColumnSettings], decimal_mark: str | None) -> dict[str, ColumnSettings]:
    """The declared columns under their names in the table, each with its header and its defaults."""
    named: dict[str, ColumnSettings] = {}
    for spelled, column in columns.items():
        name = column_name(spelled)
        if not name or name in named:
            raise SettingError(
                "needs a name of its own. Give the column another name, and put its header in from.", spelled
            )
        header = None if column.compute else column.header or spelled
        # A masked column defaults to text, since the messages of type inference quote values.
        kind = column.type or (TEXT if column.mask else None)
        mark = column.decimal_mark or (column.implied_decimals and (decimal_mark or "."))
        named[name] = column.model_copy(update={"header": header, "type": kind, "decimal_mark": mark})
    return named


def refer(spelled: str, columns: Mapping[str, ColumnSettings]) -> str:
    """The name of the column that a setting means, by the column's name or its header."""
    name = column_name(spelled)
    if not name:
        raise ValueError(f'"{spelled}" is not a name. Declare the column, with its header in from.')
    exact = [known for known, column in columns.items() if column.header == spelled not in columns]
    if exact or name in columns:
        return [*exact, name][0]
    alike = (
        known
        for known, column in columns.items()
        if fold(spelled) in (fold(known), fold(column.header or ""))
    )
    return next(alike, name)
