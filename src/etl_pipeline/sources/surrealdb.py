"""The records that one SurrealQL query gives."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from etl_pipeline.config import Source
from etl_pipeline.config.variables import expand
from etl_pipeline.model.batches import Window
from etl_pipeline.model.errors import BatchError, ConfigError, TransientError
from etl_pipeline.sources.json_lines import writing_lines
from etl_pipeline.sources.reading import Reading

_EMBEDDED = "surrealkv://"


def fetch(reading: Reading, file: Path) -> tuple[int, list[str]]:
    source = reading.source
    condition, bounds = _window_condition(source, reading.window)
    query = expand(str(source.query), keeps_unset=True).strip().removesuffix(";")
    statement = f"select * from ({query}\n) {condition} {'limit 100' * reading.is_trial}"
    with writing_lines(file) as lines:
        for record in _run_query(reading, statement, bounds):
            lines.write(lines.encode(_plain(record)), 1)
    # To SurrealDB, a namespace, a database or a table that does not exist is an empty one.
    may_be_misspelled = not (lines.count or condition)
    return lines.count, [
        "The query gave no record. Check namespace, database and the table's name."
    ] * may_be_misspelled


def _window_condition(source: Source, window: Window) -> tuple[str, dict[str, Any]]:
    """SurrealDB sorts all values of one type before those of another, such as a time that is kept as text.

    Whatever is not of the mark's type therefore comes too, and the load decides.
    """
    if not source.cursor or window.start is None:
        return "", {}
    settings = source.columns.get(source.cursor)
    parts = ((settings and settings.header) or source.cursor).split(".")
    cursor = ".".join("`" + re.sub(r"([`\\])", r"\\\1", each) + "`" for each in parts)
    is_time = isinstance(window.start, datetime)
    least, most = (
        (datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC))
        if is_time
        else (-(2**63), 2**63 - 1)
    )
    bounds = {"etl_start": window.start, "etl_end": window.end or most, "etl_least": least, "etl_most": most}
    inside = f"{cursor} >= $etl_start and {cursor} < $etl_end"
    return f"where ({inside}) or {cursor} < $etl_least or {cursor} >= $etl_most", bounds


def _run_query(reading: Reading, statement: str, bounds: dict[str, Any]) -> list[dict[str, Any]]:
    try:
        from surrealdb import Surreal
    except ImportError:
        raise ConfigError("SurrealDB needs: pip install surrealdb") from None
    source, (url, login) = reading.source, _address(reading)
    doing = "the connection"
    try:
        with Surreal(url) as database:
            if login:
                doing = "the login"
                database.signin(login)
            database.use(source.namespace, source.database)
            doing = "the query"
            answer = database.query_raw(statement, bounds)
    except Exception as error:  # The client has no class of its own for most of what goes wrong.
        if isinstance(error, OSError) or type(error).__module__.startswith("websockets"):
            raise TransientError(f"SurrealDB cannot be reached: {type(error).__name__}.") from None
        cause = "Check the user and the password." if doing == "the login" else str(error).splitlines()[0]
        raise BatchError(f"SurrealDB refused {doing}. {cause}") from None
    [outcome] = answer.get("result") or [{"status": "ERR", "result": answer.get("error", {}).get("message")}]
    if outcome["status"] != "OK":
        raise BatchError(f"SurrealDB refused the query. {str(outcome['result']).splitlines()[0]}")
    if not all(isinstance(each, dict) for each in outcome["result"]):
        raise BatchError("query must give records, and gives bare values. Select fields, without VALUE.")
    return list(outcome["result"])


def _address(reading: Reading) -> tuple[str, dict[str, str]]:
    """The URL without its login, and that login."""
    source = reading.source
    url = expand(source.url.get_secret_value()) if source.url else ""
    if url.startswith(_EMBEDDED):
        if not (folder := source.root / url.removeprefix(_EMBEDDED)).exists():  # The engine would create it.
            raise BatchError(f"There is no SurrealDB database at {folder}. Check url.")
        return f"{_EMBEDDED}{folder}", {}
    parts = urlsplit(url)
    user, password, level = unquote(parts.username or ""), unquote(parts.password or ""), "root"
    if source.conn_id:
        found = reading.connections.login(source.conn_id)
        user, password, level = (
            found.user or user,
            found.password or password,
            found.options.get("level", level),
        )
        host = found.host if "://" in (found.host or "") else f"wss://{found.host}"
        parts = parts if url else urlsplit(f"{host}{f':{found.port}' if found.port else ''}")
    scopes = {"namespace": ["namespace"], "database": ["namespace", "database"]}.get(level, [])
    login = {"username": user, "password": password} | {each: getattr(source, each) for each in scopes}
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), login if user else {}


def _plain(value: Any) -> Any:
    """With SurrealDB's own types as text, and a geometry as its coordinates."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if not type(value).__module__.startswith("surrealdb"):
        return value
    if hasattr(value, "geometries"):
        return _plain(list(value.geometries))
    if hasattr(value, "get_coordinates"):
        return value.get_coordinates()
    return f"{value.nanoseconds}ns" if hasattr(value, "nanoseconds") else str(value)
