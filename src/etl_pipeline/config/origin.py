"""The settings of a source that say where its rows come from, and how they are written there."""

from __future__ import annotations

import io
import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from etl_pipeline.config.api import Auth, CircuitBreaker, Paging, Params, Rate
from etl_pipeline.config.child import Child
from etl_pipeline.config.code import CodeName
from etl_pipeline.config.column import DecimalMark
from etl_pipeline.config.database import DatabaseSettings
from etl_pipeline.config.dated import DatedPath
from etl_pipeline.config.fields import (
    Duration,
    Identifier,
    SettingError,
    TimeFormat,
    check_location,
    check_scheme,
    with_floats,
)
from etl_pipeline.config.records import Records, Trailer
from etl_pipeline.config.transfer import AfterLoad, Decrypt, Due

_FILES = ["csv", "fixed_width", "json", "excel", "parquet"]
#: The types whose rows reach us as JSON objects.
_JSON = ["json", "api", "python", "surrealdb"]
_APPLIES_TO = {
    "delimiter": ["csv"],
    "quote": ["csv"],
    "header": ["csv", "excel"],
    "header_row": ["csv", "excel"],
    "totals": ["csv", "excel"],
    "sheet": ["excel"],
    "root_key": ["json", "api"],
    "children": _JSON,
    "decimal_mark": [*_FILES, "api", "python", "surrealdb"],
    "conn_id": [*_FILES, "sql", "database", "api", "surrealdb"],
    "url": ["sql", "database", "api", "surrealdb"],
    "query": ["sql", "surrealdb"],
    "source_table": ["sql"],
    "call": ["python"],
    "envelope": ["json"],
    **dict.fromkeys(DatabaseSettings.model_fields, ("database",)),
    **dict.fromkeys(("namespace", "database"), ("surrealdb",)),
    **dict.fromkeys(("records", "trailer"), ("csv", "fixed_width")),
    **dict.fromkeys(("path", "settle", "marker", "wait_for"), _FILES),
    **dict.fromkeys(("decrypt", "members", "prepare", "after_load", "due"), _FILES),
    **dict.fromkeys(("headers", "params", "paging", "timeout", "method", "body", "auth"), ("api",)),
    **dict.fromkeys(("rate_limit", "circuit_breaker", "concurrency"), ("api",)),
}
_REQUIRED = {"python": ["call"], "surrealdb": ["query", "namespace", "database"]} | {
    each: ["path"] for each in _FILES
}
_SCHEMES = {
    **dict.fromkeys(("sql", "database"), ("postgresql", "postgres", "mysql", "mariadb", "sqlite")),
    "api": ("https", "http", "file"),
    "surrealdb": ("wss", "ws", "https", "http", "surrealkv"),
}


#: These differ from table to table, so a database has them under `overrides`.
OF_ONE_TABLE = ("table", "key", "columns")


def applies_to(setting: str, source_type: object) -> bool:
    if source_type == "database" and setting in OF_ONE_TABLE:
        return False
    return source_type in _APPLIES_TO.get(setting, [source_type])


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except LookupError:
        raise ValueError(f'"{name}" is not an encoding. Try utf-8, cp1252, latin-1 or utf-16.') from None
    return name


def _character(given: str) -> str:
    character = "\t" if given in ("\\t", "tab") else given
    if len(character) != 1 or not character.isascii() or character.isalnum() or character in "\0\r\n":
        raise ValueError('must be one punctuation character, such as ";", or "\\t" for a tab.')
    return character


def _path(path: str) -> str:
    DatedPath.parse(check_location(path))
    return path


Character = Annotated[str, AfterValidator(_character)]


class Origin(DatabaseSettings):
    type: Literal[
        "csv", "fixed_width", "json", "excel", "parquet", "sql", "database", "api", "python", "surrealdb"
    ]
    """What the source reads. The file types are `csv` (any delimited text), `fixed_width`, `json`, `excel`
    and `parquet`. The others are `sql` (one query or table), `database` (many tables), `api` (JSON over
    HTTP), `python` (your own function) and `surrealdb`."""
    conn_id: str | None = None
    """The id of the Airflow connection to the bucket, SFTP server, database or API."""

    path: Annotated[str, AfterValidator(_path)] = ""
    """The file, folder or glob to read, such as `landing/*.csv`. Every file source needs it. It may start
    with `s3://`, `gs://`, `abfs://` or `sftp://`, and may hold a date such as `{{ ds }}`. See
    [Sources](sources.md#files)."""
    settle: Duration | None = None
    """Leave a file for a later run if it has changed within this time, such as `5m`. Use it when a sender may
    still be writing."""
    marker: str | None = Field(None, pattern=r"^[^/]+$")
    """Leave a file for a later run until a file of this name is beside it, such as `_SUCCESS`,
    `"{name}.done"` or `"{stem}.ok"`."""
    wait_for: Duration | None = None
    """How long after its scheduled time a DAG run waits for its file, such as `6h`. If the file does not
    come, the run fails. It needs a date in `path`, and Airflow's triggerer, since the wait is deferred."""
    due: Due | None = None
    """Raise the `overdue` alert when a business day's file has not loaded in time. It needs a cron
    `schedule`. See [A bank's file](../guides/bank.md#files-that-do-not-come)."""
    decrypt: Decrypt | None = None
    """The keys for files that are encrypted or signed with PGP. See
    [A bank's file](../guides/bank.md#pgp)."""
    members: str | None = None
    """Which files to read in a zip or tar archive, as a glob such as `"*.txt"`. By default all are read, if
    they have the same suffix."""
    prepare: CodeName | None = None
    """A function of yours that takes a file's bytes and returns the bytes to read, such as
    `team.files:unwrap`. See [Your own Python](../guides/python.md#unwrap-a-file-with-prepare)."""
    after_load: AfterLoad | None = None
    """Move each file to another folder once it has loaded. See
    [A bank's file](../guides/bank.md#moving-files-away)."""

    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    """The encoding of text, such as `cp1252`. It is never guessed. A byte order mark is allowed."""
    delimiter: Character | None = None
    """The character between fields, such as `";"` or `"\\t"`. By default a comma, semicolon, tab or bar is
    detected in each file."""
    quote: Character | None = '"'
    """The character around a field that holds the delimiter. Write `null` if fields are never quoted."""
    header: bool = True
    """Write `false` if the files have no header. `columns` must then list every column in the file's order.
    See [Files with no header](files.md#files-with-no-header)."""
    header_row: int | None = Field(None, ge=1)
    """The line or sheet row of the header, counted from 1. By default it is detected in each file."""
    totals: Literal["skip", "load"] | None = None
    """What to do with [rows of totals and trailers](files.md#totals-and-trailers). `skip` passes over them,
    and `load` takes them for data. Without it, a reject, a warning or an error points them out."""
    records: Records = Records()
    """Which lines are data, in a file with several types of record. See
    [A bank's file](../guides/bank.md#records)."""
    trailer: Trailer | None = None
    """The file's last record, whose count and totals must agree with the data before anything loads. See
    [A bank's file](../guides/bank.md#the-trailer)."""
    sheet: str | None = None
    """The sheet to read, by its name or its number from 1. By default it is the sheet with the source's
    columns, or else the first visible one that holds a table."""
    root_key: str | None = None
    """The key that holds the array of records in a JSON document, such as `data` or `data.items`."""
    envelope: Literal["debezium"] | None = None
    """Write `debezium` if each record is a [Debezium change event](../guides/debezium.md). It needs `key`."""
    children: dict[Identifier, Child] = Field(default_factory=dict)
    """Further tables to fill from an array in each record, or from an endpoint that is asked for each record.
    A child inherits its parent's `format`, `decimal_mark`, `truncate_times`, `cleaning`, `within_mostly`,
    `lake` and `destinations`. See [An API](../guides/api.md#children)."""
    format: TimeFormat | None = None
    """How dates and times are written, such as `"%d/%m/%Y"`, in the columns that have no `format` of their
    own."""
    decimal_mark: DecimalMark | None = None
    """The decimal mark, `"."` or `","`, of the columns that have no `decimal_mark` of their own."""
    truncate_times: bool = False
    """Cut a time such as `12:00:00.1234567` to microseconds. Otherwise its row is quarantined."""

    url: SecretStr | None = None
    """The URL of the [database](sources.md#databases) or the [endpoint](sources.md#apis). Write `${NAME}` to
    read a password from the environment."""
    query: str | None = None
    """The `SELECT` statement whose rows are loaded."""
    source_table: str | None = None
    """The table to read, in place of a `query`. (`table` names the table to load into.)"""
    namespace: str | None = None
    """The [SurrealDB](../guides/surrealdb.md) namespace, which such a source needs."""
    database: str | None = None
    """The SurrealDB database, which such a source needs."""
    call: CodeName | None = None
    """The function of yours that gives the rows, such as `team.feeds:tickets`. See
    [Your own Python](../guides/python.md)."""
    method: Literal["GET", "POST"] = "GET"
    """The HTTP method, `GET` or `POST`."""
    body: Annotated[dict[str, Any], AfterValidator(with_floats)] = Field(default_factory=dict, repr=False)
    """The keys and values that a `POST` sends as JSON. They may hold `${NAME}`."""
    auth: Auth | None = None
    """Sign in with OAuth2. With a `conn_id`, the connection's login and password are the client's id and
    secret, and its extras may give `token_url`, `refresh_token` and `scope`. See
    [An API](../guides/api.md#signing-in)."""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    """Headers to send with each request, such as `{Authorization: "Bearer ${TOKEN}"}`."""
    params: Params = Field(default_factory=dict, repr=False)
    """Query parameters to send with each request, such as `{per_page: 100}`. They may hold `${NAME}`."""
    paging: Paging | None = None
    """How to ask for further pages. Without it, the source makes one request. See
    [Paging](sources.md#paging)."""
    timeout: Duration = timedelta(seconds=30)
    """How long the API may stay silent before a request counts as timed out."""
    rate_limit: Rate | None = None
    """The highest rate at which a run sends requests, such as `10/s`, `100/m` or `500/15m`."""
    concurrency: int = Field(4, ge=1, le=10)
    """How many requests for `children` may be under way at once, from 1 to 10."""
    circuit_breaker: CircuitBreaker | None = CircuitBreaker()
    """Stop asking an API for a while when it keeps being down. It is on by default, and `null` turns it off.
    See [An API](../guides/api.md#when-the-api-is-busy-or-down)."""

    @property
    def reads_files(self) -> bool:
        """False for a database or an API, which is queried for its current rows."""
        return self.type in _FILES

    @property
    def is_json(self) -> bool:
        """Whether each record names its own keys, so that one which is left out is a null."""
        return self.type in _JSON

    @property
    def is_on_disk(self) -> bool:
        return self.reads_files and "://" not in self.path

    @property
    def dated(self) -> DatedPath | None:
        return DatedPath.parse(self.path)

    @property
    def label(self) -> str:
        """The path, table or URL without secrets. For a database or an API, this becomes `_source_file`."""
        if self.type in ("sql", "surrealdb", "python"):
            return self.source_table or self.call or "query"
        if self.type == "database":
            return f"the tables {', '.join(self.tables)}"
        url = self.url.get_secret_value() if self.url else ""
        return self.path or re.sub(r"(?<=://)[^/]*@|[?#].*", "", url) or str(self.conn_id)

    def conn_id_for(self, other_path: str) -> str | None:
        """The source's connection, if that path is on the same kind of server as its own."""
        own, other = (each.replace("abfss:", "abfs:").partition("://") for each in (self.path, other_path))
        return self.conn_id if own[1] and own[0] == other[0] else None

    def _setting_text(self, setting: str) -> str:
        value = getattr(self, setting)
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    @model_validator(mode="after")
    def _settings_fit_the_type(self) -> Self:
        for setting, types in _APPLIES_TO.items():
            default = type(self).model_fields[setting].get_default(call_default_factory=True)
            if self.type not in types and getattr(self, setting) != default:
                raise SettingError(f"applies to {', '.join(types)}, and the type is {self.type}.", setting)
        for setting in _REQUIRED.get(self.type, ()):
            if not getattr(self, setting):
                raise SettingError("this setting is required.", setting)
        if self.path.startswith("sftp://") and not self.conn_id:
            raise SettingError("needs conn_id, an Airflow connection with the login.", "path")
        if self.is_on_disk and self.conn_id:
            raise SettingError("needs a path that starts with s3://, gs://, abfs:// or sftp://.", "conn_id")
        if self.wait_for and not self.dated:
            raise SettingError("needs a date in path, such as {{ ds }}.", "wait_for")
        if self.type == "sql" and bool(self.query) == bool(self.source_table):
            raise ValueError("a sql source needs either query or source_table. (table names the target.)")
        if self.type in ("sql", "database") and bool(self.url) == bool(self.conn_id):
            raise ValueError(f"a {self.type} source needs either url or conn_id.")
        if self.url:
            check_scheme(self.url, _SCHEMES[self.type])
        if self.type in ("api", "surrealdb") and not (self.url or self.conn_id):
            raise ValueError(
                f"{'an api' if self.type == 'api' else 'a surrealdb'} source needs url, conn_id or both."
            )
        for setting in ("query", "params", "url", "body"):
            if re.search(
                r"\{\{\s*(ds|ts|run_date|data_interval|logical_date|prev_|macros)",
                self._setting_text(setting),
            ):
                raise SettingError("is not a template. For a run's window, set incremental.", setting)
        if self.header_row and not self.header:
            raise SettingError("cannot go with header: false.", "header_row")
        if self.delimiter and self.delimiter == self.quote:
            raise SettingError("cannot be the same character as quote.", "delimiter")
        return self

    @model_validator(mode="after")
    def _requests_can_be_sent(self) -> Self:
        if self.method != "POST" and (self.body or (self.paging and self.paging.sent_in == "body")):
            raise SettingError("needs method: POST.", *(["body"] if self.body else ["paging", "in"]))
        for setting in ("token_url", "client_id") if self.auth and not self.conn_id else ():
            if not getattr(self.auth, setting):
                raise SettingError("this setting is required, unless conn_id has it.", "auth", setting)
        for name, child in self.children.items():
            if child.url and self.type != "api":
                raise SettingError(f"applies to api, and the type is {self.type}.", "children", name, "url")
        return self

    @model_validator(mode="after")
    def _files_can_be_read_and_moved(self) -> Self:
        if self.type == "csv" and (self.records.length or self.records.ragged):
            raise SettingError("length and ragged apply to fixed_width.", "records")
        if self.type == "csv" and self.trailer:
            for span in filter(None, [self.trailer.count, *self.trailer.sum.values()]):
                if span.length > 1:
                    raise SettingError(f"in a csv, give a field's number, and not {span}.", "trailer")
        archive = self.after_load and not self.after_load.conn_id and self.after_load.move_to
        if archive and archive.startswith("sftp://") and not self.conn_id_for(archive):
            raise SettingError("needs conn_id, an Airflow connection with the login.", "after_load")
        return self
