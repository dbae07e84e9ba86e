"""The settings of a source that say where its rows come from, and how they are written there."""

from __future__ import annotations

import io
import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, StrictBool, StrictInt, model_validator

from etl_pipeline.config.column import DecimalMark
from etl_pipeline.config.dated import DatedPath
from etl_pipeline.config.fields import Duration, SettingError, Settings, TimeFormat, check_scheme

_FILES = ["csv", "json", "excel", "parquet"]
_APPLIES_TO = {
    "delimiter": ["csv"],
    "quote": ["csv"],
    "header": ["csv", "excel"],
    "header_row": ["csv", "excel"],
    "totals": ["csv", "excel"],
    "sheet": ["excel"],
    "root_key": ["json", "api"],
    "decimal_mark": [*_FILES, "api"],
    "url": ["sql", "api"],
    **dict.fromkeys(("path", "settle", "marker", "wait_for"), _FILES),
    **{setting: ["sql"] for setting in ("query", "source_table")},
    **{setting: ["api"] for setting in ("headers", "params", "paging", "timeout")},
}
_SCHEMES = {"sql": ("postgresql", "postgres", "mysql", "mariadb", "sqlite"), "api": ("https", "http", "file")}


def applies_to(setting: str, source_type: object) -> bool:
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
    if "://" in path and not re.match(r"s3://[\w.-]+(/|$)|sftp://[^/@:]*/", path):
        raise ValueError(
            "must be on disk, or s3://bucket/key, or sftp://host/path with the login and port in conn_id."
        )
    DatedPath.parse(path)
    return path


Character = Annotated[str, AfterValidator(_character)]


class Paging(Settings):
    type: Literal["page", "offset", "cursor", "link"] | None = None
    """How the next page is asked for. Omitted: one request."""
    param: str | None = None
    """The request parameter that takes the page number, offset or token. Omitted: the type's name."""
    start: int | None = None
    """The first page number or offset. Omitted: page 1, offset 0."""
    next: str | None = None
    """The key in a response that holds the next token or link. Omitted, for link: the Link header."""
    more: str | None = None
    """The key that says whether further pages follow. Omitted: the usual ones. null: there is none."""
    total: str | None = None
    """The key that counts the records of all pages. Omitted: the usual ones. null: there is none."""
    errors: str | None = None
    """The key that reports a failure. Omitted: the usual ones. null: there is none."""

    @model_validator(mode="after")
    def _fits_the_type(self) -> Self:
        if self.type == "cursor" and not self.next:
            raise ValueError("cursor paging needs next, the key that holds the next token.")
        takes = {
            "next": ("cursor", "link"),
            "start": ("page", "offset"),
            "param": ("page", "offset", "cursor"),
        }
        for setting, types in takes.items():
            if self.type not in types and getattr(self, setting) is not None:
                raise SettingError(f"applies to paging of the type {' or '.join(types)}.", setting)
        return self


class Origin(Settings):
    type: Literal["csv", "json", "excel", "parquet", "sql", "api"]
    """The format of the files, or a database, or an HTTP API. csv is any delimited text."""
    conn_id: str | None = None
    """The Airflow connection for S3, SFTP, a database or an API."""

    path: Annotated[str, AfterValidator(_path)] = ""
    """A file, a folder or a glob: on disk, s3:// or sftp://. It may hold a date, as {{ ds }}."""
    settle: Duration | None = None
    """A file that changed more recently than this is left for a later run."""
    marker: str | None = Field(None, pattern=r"^[^/]+$")
    """A file is left for a later run until this one is beside it, such as _SUCCESS or "{name}.done"."""
    wait_for: Duration | None = None
    """How long a DAG run waits for its date's file. Without the file, the run fails."""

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
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1. Omitted: the first that holds a table."""
    root_key: str | None = None
    """The key that holds a JSON document's records, such as data.items."""
    format: TimeFormat | None = None
    """How dates are written, for columns with no format of their own."""
    decimal_mark: DecimalMark | None = None
    """For columns with no decimal_mark of their own."""
    truncate_times: bool = False
    """Cut times to microseconds. Otherwise a finer time is a reject."""

    url: SecretStr | None = None
    """The database or the endpoint. ${NAME} is read from the environment."""
    query: str | None = None
    """The SELECT statement of a sql source."""
    source_table: str | None = None
    """The table that a sql source reads, in place of a query."""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    """An API's request headers. ${NAME} is read from the environment."""
    params: dict[str, StrictBool | StrictInt | str | list[str]] = Field(default_factory=dict, repr=False)
    """An API's request parameters. ${NAME} is read from the environment."""
    paging: Paging | None = None
    """Omitted: one request."""
    timeout: Duration = timedelta(seconds=30)
    """How long an API may stay silent."""

    @property
    def reads_files(self) -> bool:
        """False for a database or an API, which is queried for its current rows."""
        return self.type in _FILES

    @property
    def is_on_disk(self) -> bool:
        return self.reads_files and "://" not in self.path

    @property
    def dated(self) -> DatedPath | None:
        return DatedPath.parse(self.path)

    @property
    def label(self) -> str:
        """The path, table or URL without secrets. For a database or an API, this becomes `_source_file`."""
        if self.type == "sql":
            return self.source_table or "query"
        url = self.url.get_secret_value() if self.url else ""
        return self.path or re.sub(r"(?<=://)[^/]*@|[?#].*", "", url) or str(self.conn_id)

    def _setting_text(self, setting: str) -> str:
        value = getattr(self, setting)
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    @model_validator(mode="after")
    def _settings_fit_the_type(self) -> Self:
        for setting, types in _APPLIES_TO.items():
            default = type(self).model_fields[setting].get_default(call_default_factory=True)
            if self.type not in types and getattr(self, setting) != default:
                raise SettingError(f"applies to {', '.join(types)}, and the type is {self.type}.", setting)
        if self.reads_files and not self.path:
            raise SettingError("this setting is required.", "path")
        if self.path.startswith("sftp://") and not self.conn_id:
            raise SettingError("needs conn_id, an Airflow connection with the login.", "path")
        if self.is_on_disk and self.conn_id:
            raise SettingError("needs a path that starts with s3:// or sftp://.", "conn_id")
        if self.wait_for and not self.dated:
            raise SettingError("needs a date in path, such as {{ ds }}.", "wait_for")
        if self.type == "sql" and bool(self.query) == bool(self.source_table):
            raise ValueError("a sql source needs either query or source_table. (table names the target.)")
        if self.type == "sql" and bool(self.url) == bool(self.conn_id):
            raise ValueError("a sql source needs either url or conn_id.")
        if self.url:
            check_scheme(self.url, _SCHEMES[self.type])
        if self.type == "api" and not (self.url or self.conn_id):
            raise ValueError("an api source needs url, conn_id or both.")
        for setting in ("query", "params", "url"):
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
