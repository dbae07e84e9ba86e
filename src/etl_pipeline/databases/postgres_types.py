"""What a column of one of PostgreSQL's types can hold."""

from __future__ import annotations

import re
from typing import Any

from etl_pipeline.model.batches import TableColumn
from etl_pipeline.model.types import MAX_PRECISION

_NUMBERS = ("integer", "decimal", "minor_units")
_UUID = r"(?i)^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$"
#: By `pg_type.typname`. Any other type is read as text, and cast by the database.
_KNOWN: dict[str, dict[str, Any]] = {
    "int2": {"type": "integer", "also_holds": _NUMBERS, "bits": 16},
    "int4": {"type": "integer", "also_holds": _NUMBERS, "bits": 32},
    "int8": {"type": "integer", "also_holds": _NUMBERS},
    "numeric": {"type": f"decimal({MAX_PRECISION},18)", "also_holds": _NUMBERS, "cast_to": "numeric"},
    "money": {"type": "decimal(18,2)", "cast_to": "money"},
    "float4": {"type": "float", "also_holds": _NUMBERS, "bits": 32, "cast_to": "real"},
    "float8": {"type": "float", "also_holds": _NUMBERS},
    "bool": {"type": "boolean"},
    "date": {"type": "date", "also_holds": ("timestamp",)},
    "timestamp": {"type": "timestamp", "also_holds": ("date",), "lacks_zone": True},
    "timestamptz": {"type": "timestamp", "also_holds": ("date",)},
    "json": {"type": "json"},
    "jsonb": {"type": "json"},
    "text": {"type": "text"},
    "varchar": {"type": "text"},
    "uuid": {"type": "text", "cast_to": "uuid", "pattern": _UUID},
}


def table_column(
    name: str, sql_type: str, base: str, unsized: str, is_required: bool, labels: list[str] | None
) -> TableColumn:
    """`base` is the type's name in the catalog, and `unsized` its SQL with no length or precision."""
    found = {"name": name, "sql_type": sql_type, "is_required": is_required, "labels": labels}
    found |= _KNOWN.get(base, {"type": "text", "cast_to": unsized})
    match base, [int(each) for each in re.findall(r"(?<=[(,])-?\d+", sql_type)]:
        case "varchar" | "bpchar", [length]:
            found |= {"max_length": length}
        case "numeric", [precision, scale] if 0 <= scale <= precision <= MAX_PRECISION:
            found |= {"type": f"decimal({precision},{scale})", "cast_to": None}
        case "numeric", [precision, scale] if 0 <= scale < 18:
            found |= {"type": f"decimal({MAX_PRECISION},{scale})", "cast_to": None}
        case "timestamp" | "timestamptz", [decimals]:
            found |= {"second_decimals": decimals}
        case "time" | "timetz" | "interval", sizes:
            found |= {"pattern": rf"^[^.]*(\.[0-9]{{0,{[*sizes, 6][0]}}}0*([^0-9].*)?)?$"}
    return TableColumn.model_validate(found)
