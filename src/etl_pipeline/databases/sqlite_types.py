"""What a column of one of SQLite's types holds. SQLite cuts nothing, but has no types for times."""

from __future__ import annotations

import re
from typing import Any

from etl_pipeline.model.batches import TableColumn
from etl_pipeline.model.types import MAX_PRECISION

_TIMES = ("date", "timestamp", "json")
#: The first pattern that the declared type matches decides, much as in SQLite's own rules of affinity.
_KNOWN: dict[str, dict[str, Any]] = {
    "int": {"type": "integer", "also_holds": ("decimal", "minor_units", "boolean")},
    "char|clob|text": {"type": "text", "also_holds": _TIMES},
    "num|dec": {"type": f"decimal({MAX_PRECISION},18)", "also_holds": ("integer", "float", "minor_units")},
    "real|floa|doub": {"type": "float", "also_holds": ("integer", "decimal", "minor_units")},
    "bool": {"type": "boolean"},
    "datetime|timestamp": {"type": "timestamp"},
    "date": {"type": "date"},
    "json": {"type": "json"},
    "": {"type": "text", "also_holds": (*_TIMES, "integer", "decimal", "float", "boolean", "minor_units")},
}
_DATE = r"\d{4}-\d\d-\d\d"


def table_column(name: str, sql_type: str, is_required: bool, sample: object) -> TableColumn:
    found = {"name": name, "sql_type": sql_type, "is_required": is_required}
    found |= next(_KNOWN[pattern] for pattern in _KNOWN if re.search(pattern, sql_type))
    sizes = re.fullmatch(r"(?:decimal|numeric) ?\((\d+), ?(\d+)\)", sql_type)
    if sizes and int(sizes[2]) <= int(sizes[1]) and 1 <= int(sizes[1]) <= MAX_PRECISION:
        found |= {"type": f"decimal({sizes[1]},{sizes[2]})"}
    if not sql_type and isinstance(sample, int | float):
        found |= {"type": "integer" if isinstance(sample, int) else "float"}
    if re.fullmatch(_DATE, str(sample)):
        found |= {"looks_like": "date"}
    elif time := re.fullmatch(rf"{_DATE}([ T])\d\d:\d\d:\d\d(?:\.\d{{6}})?(|Z|\+00:00)", str(sample)):
        # As text, 00:00:00.5Z would sort before 00:00:00Z.
        found |= {
            "looks_like": "timestamp",
            "time_spelling": time.groups(),
            "lacks_zone": not time[2],
            "second_decimals": 0 if time[2] == "Z" else None,
        }
    return TableColumn.model_validate(found)
