"""Connecting to PostgreSQL, as a source or as the target, and telling its failures apart."""

from __future__ import annotations

import re
import select
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg

from etl_pipeline.model.errors import BatchError, ConfigError, LockError, TransientError

ROW_LIMIT = (
    "A row in PostgreSQL holds 8,160 bytes, which is about 1,000 numbers. Split the file into fewer "
    "columns, or load into SQLite."
)

# A lost connection, a deadlock, a full disk, a server that is stopping.
_TRANSIENT = ("08", "25P03", "40", "53", "57", "58")
_REFUSED_LOGIN = (
    r"authentication failed|no password supplied|pg_hba\.conf|(role|database) \S+ does not exist"
    r"|certificate|does not support SSL|invalid ssl\w+ value"
)


class CanceledError(BatchError):
    """A statement was stopped on the server, as it would be again."""


def connect(url: str, setting: str) -> psycopg.Connection[Any]:
    try:
        settings: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(
            re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", url)
        )
    except psycopg.Error:
        settings = {}
    # An unescaped @ or / moves a piece of the password into the host, port or name, which errors quote.
    misplaced = any("@" in settings.get(part, "") for part in ("host", "port", "dbname"))
    if not settings or misplaced:
        raise ConfigError(
            f"{setting} is not a PostgreSQL URL. Write postgresql://user:password@host:5432/database, "
            "and percent-encode any @, / or % in the password."
        )
    settings.setdefault("connect_timeout", 30)
    settings.setdefault("application_name", "etl-pipeline")
    return psycopg.connect(**settings)


def refuse_shared_session(
    connection: psycopg.Connection[Any], connect: Callable[[], psycopg.Connection[Any]]
) -> None:
    """Raises `ConfigError` behind a pooler that lends out a session for each transaction.

    Our locks, settings and temporary tables belong to the session. Call it before any of them is made.
    """
    first = _server_process(connection)
    if first == connection.info.backend_pid:  # A pooler makes up the id that it tells its client.
        return
    seen = {first, _server_process(connection)}
    with closing(connect()) as other:
        # No answer means that the pool's one session is ours, and stays so.
        is_lent = _server_process(other, seconds=2) in seen
    if is_lent or len(seen | {_server_process(connection)}) > 1:
        raise ConfigError(
            "The target is behind a pooler in transaction or statement mode, which cannot hold a load's "
            "lock. Connect to PostgreSQL itself, or to a pool with pool_mode = session."
        )


def _server_process(connection: psycopg.Connection[Any], seconds: float | None = None) -> int | None:
    connection.pgconn.send_query(b"select pg_backend_pid()")
    if not select.select([connection], [], [], seconds)[0]:
        return None
    answer, *_ = iter(connection.pgconn.get_result, None)
    if answer.status != psycopg.pq.ExecStatus.TUPLES_OK:
        raise psycopg.errors.error_from_result(answer)
    return int(answer.get_value(0, 0) or 0)


@contextmanager
def errors(who: str, *also_transient: str) -> Iterator[None]:
    """Turns the driver's exceptions into ours.

    `who` starts each message. `also_transient` are further SQLSTATE codes that are worth a retry.
    """
    try:
        yield
    except psycopg.Error as error:
        # The primary message alone: the details quote rows.
        message = " ".join((error.diag.message_primary or str(error)).split()).rstrip(".")
        if isinstance(error, psycopg.errors.LockNotAvailable):
            raise LockError(f"{who}: {message}. Another session holds a table or its rows.") from None
        if message.startswith("row is too big"):
            raise BatchError(f"{who}: {message}. {ROW_LIMIT}") from None
        if isinstance(error, psycopg.errors.QueryCanceled):  # By statement_timeout, or by a person.
            raise CanceledError(f"{who}: {message}.") from None
        if error.sqlstate:
            is_transient = error.sqlstate.startswith((*_TRANSIENT, *also_transient))
        else:
            is_transient = isinstance(error, psycopg.OperationalError) and not re.search(
                _REFUSED_LOGIN, message
            )
        raise (TransientError if is_transient else BatchError)(f"{who}: {message}.") from None
