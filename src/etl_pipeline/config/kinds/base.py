"""The base of the kinds of source, and the settings that several kinds share."""

from __future__ import annotations

import re
from typing import Literal

from pydantic import ConfigDict, Field, SecretStr

from etl_pipeline.config.child import Child
from etl_pipeline.config.column import DecimalMark
from etl_pipeline.config.fields import (
    REQUIRED,
    Identifier,
    SettingError,
    Settings,
    check_scheme,
    only_for_types,
)


class SourceKind(Settings):
    # A kind is only ever validated as a part of `Source`. Building its own validator would slow the import.
    model_config = ConfigDict(defer_build=True)

    type: Literal[
        "csv", "fixed_width", "json", "excel", "parquet", "sql", "database", "api", "python", "surrealdb"
    ]
    """What the source reads. The file types are `csv` (any delimited text), `fixed_width`, `json`, `excel`
    and `parquet`. The others are `sql` (one query or table), `database` (many tables), `api` (JSON over
    HTTP), `python` (your own function) and `surrealdb`."""

    def _check(self) -> None:
        """Raises `ValueError` unless the settings that this class declares fit together.

        It is called only for a source whose kind is this class or inherits from it. The bases are checked
        separately, so do not call `super()`: in a `Source`, that would reach the checks of other kinds.
        """

    def _require(self, *settings: str) -> None:
        for setting in settings:
            if not getattr(self, setting):
                raise SettingError(REQUIRED, setting)

    def _refuse_templates(self, *settings: str) -> None:
        """Airflow does not render these settings, so a `{{ ds }}` in one would be sent as it is."""
        for setting in settings:
            value = getattr(self, setting)
            text = value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            if re.search(r"\{\{\s*(ds|ts|run_date|data_interval|logical_date|prev_|macros)", text):
                raise SettingError(
                    "is not a template, so {{ … }} would be sent as it is. "
                    "To read only a run's new rows, set incremental.",
                    setting,
                )


class WithConnection(SourceKind):
    conn_id: str | None = None
    """The id of the Airflow connection to the bucket, SFTP server, database or API."""


class WithUrl(WithConnection):
    url: SecretStr | None = None
    """The URL of the [database](sources.md#databases) or the [endpoint](sources.md#apis). Write `${NAME}` to
    read a password from the environment."""

    def _check_url(self, *schemes: str) -> None:
        if self.url:
            check_scheme(self.url, schemes)
        self._refuse_templates("url")


class WithQuery(SourceKind):
    query: str | None = None
    """The `SELECT` statement whose rows are loaded."""

    def _check(self) -> None:
        self._refuse_templates("query")


class WithDecimalMark(SourceKind):
    """For the kinds whose numbers may arrive as text."""

    decimal_mark: DecimalMark | None = None
    """The decimal mark, `"."` or `","`, of the columns that have no `decimal_mark` of their own."""


class WithRootKey(SourceKind):
    root_key: str | None = None
    """The key that holds the array of records in a JSON document, such as `data` or `data.items`."""


class WithChildren(SourceKind):
    """For the kinds whose records are JSON objects."""

    children: dict[Identifier, Child] = Field(default_factory=dict)
    """Further tables to fill from an array in each record, or from an endpoint that is asked for each record.
    A child inherits its parent's `format`, `decimal_mark`, `truncate_times`, `cleaning`, `within_mostly`,
    `lake` and `destinations`. See [An API](../guides/api.md#children)."""

    def _check(self) -> None:
        for name, child in self.children.items():
            if child.url and self.type != "api":
                raise SettingError(only_for_types(["api"], self.type), "children", name, "url")
