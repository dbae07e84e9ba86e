"""Which of a source's settings cannot go together."""

from __future__ import annotations

from etl_pipeline.config.fields import SettingError, only_for_types
from etl_pipeline.config.formula import columns_in, parse_formula
from etl_pipeline.config.source import Source


def check_source(source: Source) -> None:
    """Raises `SettingError` unless the settings agree. Call it once the source has its key."""
    if source.mode in ("upsert", "insert", "history") and not source.key:
        raise SettingError(f"{source.mode} needs a key. Add key: [column].", "mode")
    if source.airflow.catchup and not source.start_date:
        raise SettingError("needs start_date, the first day to catch up on.", "airflow", "catchup")
    if not (source.header or source.declared_headers):
        raise SettingError("false needs columns, with every column in the file's order.", "header")
    if source.is_lake_only and source.mode == "history":
        raise SettingError("history needs a table. With upsert, the lake keeps every version.", "mode")
    if source.mode == "append" and source.key:
        raise SettingError("append keeps every row, so it has no key. Use upsert or insert.", "key")
    if source.order_by and (not source.key or source.mode == "insert"):
        raise SettingError(
            "picks the newer copy of a key, so it needs a key and a mode other than insert.", "order_by"
        )
    if source.on_changed_file and source.mode != "append":
        raise SettingError(f"applies to append, and the mode is {source.mode}.", "on_changed_file")
    if source.on_changed_file and (source.incremental or not source.reads_files):
        raise SettingError(
            "applies to files that are read whole, and not with incremental, a database or an API.",
            "on_changed_file",
        )
    if source.incremental and source.mode == "replace":
        raise SettingError("reads a part of the rows, so it cannot go with replace.", "incremental")
    for setting in ("param", "end_param", "param_format"):
        if source.type != "api" and getattr(source.incremental, setting, None):
            raise SettingError(only_for_types(["api"], source.type), "incremental", setting)
    for name in (name for name, each in source.columns.items() if each.aliases):
        if source.type not in ("csv", "excel"):
            raise SettingError(only_for_types(["csv", "excel"], source.type), "columns", name, "aliases")
    if source.deletes and source.mode not in ("upsert", "history"):
        raise SettingError(f"needs a key and upsert or history, and the mode is {source.mode}.", "deletes")
    if source.deletes and source.deletes.action == "hard" and source.mode == "history":
        raise SettingError(
            "history keeps every version, so it cannot remove a row. Leave out action: hard.",
            "deletes",
            "action",
        )
    if source.incremental and source.is_snapshot:
        raise SettingError("needs every row, so it cannot go with incremental.", "deletes", "absent")
    if source.incremental and source.incremental.sent_in == "body" and source.method != "POST":
        raise SettingError("needs method: POST.", "incremental", "in")
    if source.due and not isinstance(source.schedule, str):
        raise SettingError("needs a cron schedule, which says when a file is expected.", "due")
    if source.children and source.is_lake_only:
        raise SettingError("need a parent with a table, so they cannot go with table: null.", "children")
    if source.children and (not source.key or source.mode == "insert"):
        raise SettingError("need a parent with a key, and with a mode other than insert.", "children")
    if source.children and source.reads_files and source.mode == "history":
        raise SettingError(
            "keep no history, so with mode: history a late file could bring back older children. "
            "Use mode: upsert.",
            "children",
        )
    _check_positions(source)
    _check_columns(source)


def _check_positions(source: Source) -> None:
    is_fixed_width = source.type == "fixed_width"
    if is_fixed_width and not source.declared_headers:
        raise SettingError("fixed_width needs columns, each with at, as in id: {at: 2-9}.", "columns")
    for name, column in source.columns.items():
        if column.at and not is_fixed_width:
            raise SettingError(only_for_types(["fixed_width"], source.type), "columns", name, "at")
        if is_fixed_width and not (column.at or column.compute):
            raise SettingError("needs at, its first and last position, such as 2-9.", "columns", name)


def _check_columns(source: Source) -> None:
    for name, column in source.columns.items():
        if name in source.masks and name in (source.order_by, source.cursor):
            raise SettingError(
                "this column orders the rows (order_by or incremental), so it cannot have a mask.",
                "columns",
                name,
            )
        if name in source.key and column.type and column.type.kind == "json":
            raise SettingError(
                "a key must be text, and not json, since equal JSON can be written in many ways.",
                "columns",
                name,
            )
        if source.masks.get(name, "hash") != "hash" and (name in source.key or column.references):
            raise SettingError("a key or a reference allows only hash.", "columns", name, "mask")
        used = columns_in(parse_formula(column.compute)) if column.compute else ()
        if not column.mask and any(source.refer(each) in source.masks for each in used):
            raise SettingError(
                "is computed from a masked column. Give it a mask too, or mask: none.", "columns", name
            )
