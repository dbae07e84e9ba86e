"""Connecting to PostgreSQL, as a source or as the target, and telling its failures apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from etl_pipeline.model.errors import BatchError, ConfigError, LockError, TransientError

ROW_LIMIT = (
    "A row in PostgreSQL holds 8,160 bytes, which is about 1,000 numbers. Split the file into fewer "
    "columns, or load into SQLite."
)

# A lost connection, a deadlock, a full disk, a server that is stopping.
_MAY_PASS = ("08", "25P03", "40", "53", "57", "58")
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
    # A mark that is not escaped moves a piece of the password into a part that errors would quote.
    misplaced = any("@" in settings.get(part, "") for part in ("host", "port", "dbname"))
    if not settings or misplaced:
        raise ConfigError(
            f"{setting} is not a PostgreSQL URL. Write postgresql://user:password@host:5432/database, "
            "and percent-encode any @, / or % in the password."
        )
    settings.setdefault("connect_timeout", 30)
    settings.setdefault("application_name", "etl-pipeline")
    return psycopg.connect(**settings)


@contextmanager
def errors(who: str = "PostgreSQL", *also_passing: str) -> Iterator[None]:
    """Turns the driver's exceptions into ours."""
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
            may_pass = error.sqlstate.startswith((*_MAY_PASS, *also_passing))
        else:
            may_pass = isinstance(error, psycopg.OperationalError) and not re.search(_REFUSED_LOGIN, message)
        raise (TransientError if may_pass else BatchError)(f"{who}: {message}.") from None
