"""The keys in a binary log's row events.

An event names its columns only with `binlog_row_metadata=FULL`, so they are taken from the catalog. That is
safe, since a table whose definition has changed is read whole.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from pymysql.charset import charset_by_name

from etl_pipeline.model.tables import Key
from etl_pipeline.model.value import Value

_INTEGERS = ("tinyint", "smallint", "mediumint", "int", "bigint")
KEY_TYPES = (*_INTEGERS, "decimal", "char", "varchar", "binary", "varbinary", "date", "datetime", "timestamp")
_BYTES = "iso8859-1"  # Decodes any bytes, and gives them back.


class Definition(Value):
    """A column as the catalog describes it.

    Its repr, with the names of the class and the fields, is hashed into `Checkpoint.shape`. After a rename,
    every table would be read whole once.
    """

    table_name: str
    name: str
    data_type: str
    column_type: str
    charset: str | None
    is_key: bool

    @property
    def size(self) -> int:
        return int(found[1]) if (found := re.search(r"\((\d+)", self.column_type)) else 0


def keys_of(event: Any, columns: Sequence[Definition], key: Sequence[str]) -> list[Key | None]:
    """The keys of the rows in an event, or [None] if they cannot be read.

    MariaDB may log hidden columns after those in `columns`.
    """
    for place, logged in enumerate(event.columns):
        logged.name, logged.character_set_name = f"#{place}", _BYTES
        logged.unsigned = place < len(columns) and "unsigned" in columns[place].column_type
    parts = [(f"#{place}", each) for place, each in enumerate(columns) if each.name in key]
    found: list[Key | None] = []
    try:
        for row in event.rows:
            values: dict[str, Any] = {}
            for image in filter(None, map(row.get, ("values", "before_values", "after_values"))):
                # A minimal image leaves out a key that has not changed.
                values |= {name: image[name] for name, _ in parts if image[name] is not None}
                found.append(tuple(_as_text(values[name], column) for name, column in parts))
    except Exception:  # The library has to decode every column, and fails in many ways on rare values.
        return [None]
    return found


def _as_text(value: Any, column: Definition) -> str:
    if isinstance(value, str) and column.charset:
        charset = charset_by_name(column.charset.replace("utf8mb3", "utf8"))
        return value.encode(_BYTES).decode(charset.encoding)
    if isinstance(value, str):  # The log leaves out the zeros at the end of a value of fixed size.
        return value.encode(_BYTES).ljust(column.size * (column.data_type == "binary"), b"\0").hex()
    if isinstance(value, datetime):
        return value.isoformat(" ", "microseconds")[: 19 + column.size + bool(column.size)]
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
