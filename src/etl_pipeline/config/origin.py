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
    """The files' format, a query, a database, an HTTP API or your function. csv is any delimited text."""
    conn_id: str | None = None
    """The Airflow connection for a bucket, SFTP, a database or an API."""

    path: Annotated[str, AfterValidator(_path)] = ""
    """A file, folder or glob: on disk, s3://, gs://, abfs:// or sftp://. It may hold a date: {{ ds }}."""
    settle: Duration | None = None
    """A file that changed more recently than this is left for a later run."""
    marker: str | None = Field(None, pattern=r"^[^/]+$")
    """A file is left for a later run until this one is beside it, such as _SUCCESS or "{name}.done"."""
    wait_for: Duration | None = None
    """How long a DAG run waits for its date's file. Without the file, the run fails."""
    due: Due | None = None
    """Alert when a business day's file has not loaded in time."""
    decrypt: Decrypt | None = None
    """The files are encrypted or signed with PGP."""
    members: str | None = None
    """A glob for the files to read in a zip or a tar archive. Omitted: all, if they have one suffix."""
    prepare: CodeName | None = None
    """Your function that turns a file's bytes into the bytes to read, as team.files:unwrap."""
    after_load: AfterLoad | None = None
    """Move each file away once it has loaded."""

    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    """The text encoding. A byte order mark is allowed."""
    delimiter: Character | None = None
    """Omitted: a comma, semicolon, tab or bar, found in each file."""
    quote: Character | None = '"'
    """The character around fields that hold a delimiter. null: fields are never quoted."""
    header: bool = True
    """false: the file has no header, and `columns` gives the columns in their order."""
    header_row: int | None = Field(None, ge=1)
    """The header's line or sheet row, from 1. Omitted: found in each file."""
    totals: Literal["skip", "load"] | None = None
    """Whether rows of totals and a trailer are passed over, or are data. Omitted: a message asks."""
    records: Records = Records()
    """Which lines are the data records, and how long they are."""
    trailer: Trailer | None = None
    """A last record, whose count and totals must agree with the file."""
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1. Omitted: the first that holds a table."""
    root_key: str | None = None
    """The key that holds a JSON document's records, such as data.items."""
    envelope: Literal["debezium"] | None = None
    """Each record is a change event, which holds a row."""
    children: dict[Identifier, Child] = Field(default_factory=dict)
    """Further tables, from arrays in each record or from an endpoint for each."""
    format: TimeFormat | None = None
    """How dates are written, for columns with no format of their own."""
    decimal_mark: DecimalMark | None = None
    """For columns with no decimal_mark of their own."""
    truncate_times: bool = False
    """Cut times to microseconds. Otherwise a finer time is a reject."""

    url: SecretStr | None = None
    """The database or the endpoint. ${NAME} is read from the environment."""
    query: str | None = None
    """The SELECT statement of a sql or a surrealdb source."""
    source_table: str | None = None
    """The table that a sql source reads, in place of a query."""
    namespace: str | None = None
    """SurrealDB's namespace."""
    database: str | None = None
    """SurrealDB's database."""
    call: CodeName | None = None
    """The function that gives a python source's rows, as team.feeds:tickets."""
    method: Literal["GET", "POST"] = "GET"
    """How an API is asked."""
    body: Annotated[dict[str, Any], AfterValidator(with_floats)] = Field(default_factory=dict, repr=False)
    """What a POST sends, as JSON. ${NAME} is read from the environment."""
    auth: Auth | None = None
    """Sign in with OAuth2."""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    """An API's request headers. ${NAME} is read from the environment."""
    params: Params = Field(default_factory=dict, repr=False)
    """An API's request parameters. ${NAME} is read from the environment."""
    paging: Paging | None = None
    """Omitted: one request."""
    timeout: Duration = timedelta(seconds=30)
    """How long an API may stay silent."""
    rate_limit: Rate | None = None
    """The most requests that a run sends, such as 10/s."""
    concurrency: int = Field(4, ge=1, le=10)
    """How many requests for children are under way at once."""
    circuit_breaker: CircuitBreaker | None = CircuitBreaker()
    """Stop asking an API that is down. null: always ask."""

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
