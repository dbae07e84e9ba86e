"""The settings that `envelope: debezium` stands for."""

from __future__ import annotations

from typing import Any

from etl_pipeline.config.fields import SettingError

#: The keys that the reader of change events adds to each row, and their columns.
EVENT_OP, EVENT_POSITION = "__cdc_op", "__cdc_position"
_EVENT_COLUMNS = {"cdc_op": EVENT_OP, "cdc_position": EVENT_POSITION}


def with_event_columns(given: dict[str, Any]) -> dict[str, Any]:
    """Add the settings by which an event's operation marks a delete, and its log position orders rows."""
    columns, deletes = given.get("columns") or {}, given.get("deletes") or {}
    if not (isinstance(columns, dict) and isinstance(deletes, dict)):
        return given
    if not given.get("key"):
        raise SettingError("needs key, the columns of the source table's primary key.", "envelope")
    stated = [name for name in ("order_by", "incremental", "children") if given.get(name)]
    for setting in stated + ["deletes"] * bool(deletes.keys() - {"action"}):
        advice = "has only action" if setting == "deletes" else "cannot be set"
        raise SettingError(
            f"{advice} with envelope, since the events decide the order and the deletes.", setting
        )
    own = {name: {"from": key, "type": "text"} for name, key in _EVENT_COLUMNS.items()}
    marker = {"column": "cdc_op", "values": ["d"]}
    return given | {"columns": columns | own, "order_by": "cdc_position", "deletes": deletes | marker}
