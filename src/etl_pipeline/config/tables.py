"""A database's table as a source: its name, and its settings from the database's and its `overrides`."""

from __future__ import annotations

from collections.abc import Container
from fnmatch import fnmatchcase
from itertools import count
from typing import Any

from pydantic import ValidationError

from etl_pipeline.config.defaults import merge
from etl_pipeline.config.fields import SettingError, describe_error
from etl_pipeline.config.kinds.database import DatabaseSettings
from etl_pipeline.config.source import Member, Source
from etl_pipeline.config.source_checks import check_source
from etl_pipeline.model.names import MAX_NAME_BYTES, cut, fold, is_reserved, snake_case
from etl_pipeline.model.tables import SourceTable, TablePlace

#: The settings that a `database` source has once for all its tables, so that `overrides` cannot set them.
_SHARED = {"query", "source_table", *DatabaseSettings.model_fields} - {"changes"}
_SHARED |= {"schedule", "schedule_timezone", "start_date", "webhook", "verify", "dag_id", "airflow"}
_SHARED |= {"retries", "retry_delay", "task_timeout", "run_timeout"}
#: Those of them that each table's source is given too.
_CONNECTION = {"url", "conn_id", "schedule", "schedule_timezone"}


def is_chosen(database: Source, table: TablePlace) -> bool:
    is_left_out = any(matches(each, table) for each in database.exclude)
    return any(matches(each, table) for each in database.tables) and not is_left_out


def matches(pattern: str, table: TablePlace) -> bool:
    return fnmatchcase((table.label if "." in pattern else table.table_name).casefold(), pattern.casefold())


def name_for(database: Source, words: str, taken: Container[str] = ()) -> str:
    """The name of a table as a source. It is numbered if it is taken, and leaves room for the prefix."""
    room = MAX_NAME_BYTES - len(database.prefix.encode())
    stem = snake_case(words) or "table"
    suffixes = (f"_{number}" * (number > 1) for number in count(1))
    names = (
        stem.encode()[: room - len(each)].decode(errors="ignore").rstrip("_") + each for each in suffixes
    )
    return next(each for each in (f"{database.name}.{name}" for name in names) if each not in taken)


def overrides_for(database: Source, table: SourceTable) -> str | None:
    """The key under `overrides` that means the table: its name as a source, or in the database."""
    name = table.short_name
    exact = (each for each in database.overrides if each in (name, table.label))
    alike = (each for each in database.overrides if fold(each) in (fold(name), fold(table.label)))
    is_numbered = not fold(name).endswith(fold(table.table_name))  # Another table has the name.
    spelled = (each for each in database.overrides if is_numbered and fold(each) == fold(table.table_name))
    return next(exact, None) or next(alike, None) or next(spelled, None)


def table_source(database: Source, table: SourceTable) -> Source:
    """If the settings do not fit the table, the source has a `fault`, so that the others can still load."""
    stated = overrides_for(database, table)
    setting = f"{database.setting}.overrides.{stated or table.short_name}"
    own = _settings(database, stated)
    changes, fault = own.pop("changes", "compare"), None
    try:
        source = _validated(database, table, own)
    except SettingError as error:
        fault = f"{'.'.join(map(str, [setting, *error.path]))}: {error}"
        source = _validated(database, table.model_copy(update={"key": ()}), {"table": "unusable"})
        name = own["table"].lower() if isinstance(own.get("table"), str) else _copy_of(database, table)
        source = source.model_copy(update={"stated_table": name})
    source._member = Member(database, table, setting, changes, fault)
    return source


def overridden_tables(database: Source) -> list[SourceTable]:
    """Stand-ins for the tables that `overrides` names, so that their settings are checked before any run.

    Each has a made-up key. Raises `SettingError` for settings that could not fit any table.
    """
    tables = []
    for stated, own in [(None, {}), *database.overrides.items()]:
        path = ("overrides", stated) if stated else ()
        for setting in _SHARED.intersection(own):
            raise SettingError("is for the whole database, and not for one table.", *path, setting)
        settings = _settings(database, stated)
        if settings.pop("changes", "compare") not in ("compare", database.changes):
            raise SettingError(
                f"must be compare, or the database's own: {database.changes}.", *path, "changes"
            )
        name = name_for(database, stated or "table")
        table = SourceTable(source=name, schema_name="", table_name=stated or "", key=("any key",))
        try:
            _validated(database, table, settings)
        except SettingError as error:
            raise SettingError(str(error), *path, *error.path) from None
        tables += [table] * bool(stated)
    return tables


def _settings(database: Source, stated: str | None) -> dict[str, Any]:
    inherited = {name: value for name, value in database._written.items() if name not in _SHARED}
    own = database.overrides[stated] if stated else {}
    return inherited | {name: merge(inherited.get(name), value) for name, value in own.items()}


def _copy_of(database: Source, table: SourceTable) -> str:
    return cut(database.prefix + table.short_name)


def _validated(database: Source, table: SourceTable, own: dict[str, Any]) -> Source:
    """The `sql` source that copies the table, with the settings `own`. Raises `SettingError`."""
    key = own.get("key", [] if own.get("mode") == "append" else list(table.key))
    settings = {name: value for name, value in database._written.items() if name in _CONNECTION}
    settings |= {"type": "sql", "source_table": table.label, "key": key, "allow_empty": True}
    if "table" not in own:
        # A placeholder. The real name is set after validation, which would refuse letters outside ASCII.
        settings["table"] = "named_below"
    if own.get("mode") == "append" and not own.get("incremental"):
        raise SettingError("append needs incremental, or each run would add all the rows again.", "mode")
    deletes = own.get("deletes", {})
    can_delete = key and own.get("mode") in (None, "upsert", "history")
    if isinstance(deletes, dict) and "column" not in deletes:
        action = "soft" if own.get("mode") == "history" else "hard"
        is_whole = can_delete and not own.get("incremental")
        deletes = {"absent": True, "action": action} | deletes if is_whole else None
    # By default no gate limits deletes: the copy must follow its table, however many rows go.
    gates = merge(usual := {"max_delete_rate": "100%"}, own.get("gates") or usual)
    settings |= own | {"deletes": deletes, "gates": gates}
    try:
        source = Source.model_validate(settings)
    except ValidationError as error:
        message, path = describe_error(error.errors()[0])
        raise SettingError(message, *path) from None
    if "table" not in own:
        if is_reserved(name := _copy_of(database, table)):
            raise SettingError(f"{name} is a reserved name. Give the copy another with table: NAME.", "table")
        source = source.model_copy(update={"stated_table": name})
    source._name, source._root = table.source, database.root
    check_source(source)
    return source
