"""One entry under `sources`."""

from __future__ import annotations

import re
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from etl_pipeline.config.column import ColumnSettings, Declaration
from etl_pipeline.config.fields import (
    Duration,
    Identifier,
    Names,
    SettingError,
)
from etl_pipeline.config.incremental import Incremental, IncrementalField
from etl_pipeline.config.origin import Origin
from etl_pipeline.config.schedule import to_cron
from etl_pipeline.names import column_name, cut, fold, snake_case

Mode = Literal["upsert", "insert", "append", "replace"]

_LEDGER_TABLES = r"pipeline_(runs|batches|files|watermarks|rejects|format)|schema_versions|sqlite_.*"


class Source(Origin):
    description: str = ""
    """Shown on the DAG's page."""

    columns: dict[str, Declaration] = Field(default_factory=dict)
    """Each column's type, or its settings. Undeclared columns load too."""
    new_columns: Literal["add", "ignore", "fail"] = "add"
    """What to do with a column that first appears in a later file."""
    suite: str | None = None
    """The name of a suite in great_expectations/expectations/."""
    expect: tuple[dict[str, Any], ...] = ()
    """Inline expectations, with Great Expectations' own names and arguments."""

    stated_table: Identifier | None = Field(None, alias="table")
    """Omitted: stg_<source>."""
    stated_mode: Mode | None = Field(None, alias="mode")
    """Omitted: upsert with a key, append for a glob, a dated path or incremental, else replace."""
    key: Names = ()
    """The columns that identify a row."""
    order_by: str | None = None
    """The column that says which copy of a key is newer."""
    on_changed_file: Literal["replace", "append"] | None = None
    """In append mode, what to do when a loaded file comes back with other content."""
    incremental: IncrementalField | None = None
    """Read only the rows at or past a high-water mark."""

    schedule: Annotated[str, AfterValidator(to_cron)] | None = None
    """Cron, in UTC, or a preset such as @daily. Omitted: triggered by hand."""
    start_date: date | None = None
    """The first day that the schedule covers."""
    dag_id: str | None = Field(None, pattern=r"^[\w.-]+$", max_length=250)
    """Omitted: etl-<source>-<target>-<frequency>."""
    retries: int = Field(3, ge=0)
    """How often a task is tried again after a transient error."""
    retry_delay: Duration = timedelta(seconds=30)
    """The wait before the first retry. It doubles each time."""
    task_timeout: Duration = timedelta(minutes=30)
    """The longest that one task may take."""
    run_timeout: Duration = timedelta(hours=4)
    """The longest that a DAG run may take."""

    _name: str = PrivateAttr("")

    @property
    def name(self) -> str:
        return self._name

    @property
    def table(self) -> str:
        # Lower case, so that it can be queried without quotes in PostgreSQL.
        return (self.stated_table or cut(f"stg_{snake_case(self.name)}")).lower()

    @property
    def mode(self) -> Mode:
        grows = re.search(r"[*?[]", self.path) or self.dated or self.incremental
        return self.stated_mode or ("upsert" if self.key else "append" if grows else "replace")

    @property
    def cursor(self) -> str | None:
        return self.incremental.column if self.incremental else None

    @property
    def rereads(self) -> bool:
        """Whether a run reads rows that an earlier one has read, without their being sent again."""
        return bool(self.incremental or (self.key and not self.reads_files))

    @property
    def json_headers(self) -> set[str]:
        """The folded headers of the columns declared as json, whose objects are not flattened."""
        return {
            fold(each.header or "")
            for each in self.columns.values()
            if each.type and each.type.kind == "json"
        }

    def has_decimal_comma(self, header: str) -> bool:
        """Whether the numbers under a header are stated to have one.

        A format with numbers of its own then writes them so too, or its 1.234 would be read as 1234.
        """
        if "," not in {self.decimal_mark, *(each.decimal_mark for each in self.columns.values())}:
            return False
        column = next(
            (each for each in self.columns.values() if fold(each.header or "") == fold(header)), None
        )
        if column and column.type and not column.type.is_number:
            return False
        return ((column and column.decimal_mark) or self.decimal_mark) == ","

    @field_validator("columns")
    @classmethod
    def _name_columns(cls, columns: dict[str, ColumnSettings]) -> dict[str, ColumnSettings]:
        named: dict[str, ColumnSettings] = {}
        for spelled, column in columns.items():
            name = column_name(spelled)
            if not name or name in named:
                raise SettingError("needs a name of its own. Name it, and give its header in from.", spelled)
            named[name] = (
                column if column.compute else column.model_copy(update={"header": column.header or spelled})
            )
        return named

    @field_validator("key")
    @classmethod
    def _name_key(cls, key: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_refer(spelled, info) for spelled in key))

    @field_validator("order_by")
    @classmethod
    def _name_order_by(cls, spelled: str | None, info: ValidationInfo) -> str | None:
        return _refer(spelled, info) if spelled else None

    @field_validator("incremental")
    @classmethod
    def _name_cursor(cls, given: Incremental | None, info: ValidationInfo) -> Incremental | None:
        return given and given.model_copy(update={"column": _refer(given.column, info)})

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.mode in ("upsert", "insert") and not self.key:
            raise SettingError(f"{self.mode} needs a key. Add key: [column].", "mode")
        if self.mode == "append" and self.key:
            raise SettingError("append keeps every row, so it has no key. Use upsert or insert.", "key")
        if self.order_by and (not self.key or self.mode == "insert"):
            raise SettingError("picks the newer copy of a key: it needs a key, and not insert.", "order_by")
        if self.on_changed_file and self.mode != "append":
            raise SettingError(f"applies to append, and the mode is {self.mode}.", "on_changed_file")
        if self.on_changed_file and (self.incremental or not self.reads_files):
            raise SettingError("applies to files that are read whole.", "on_changed_file")
        if self.incremental and self.mode == "replace":
            raise SettingError("reads a part of the rows, so it cannot go with replace.", "incremental")
        for setting in ("param", "end_param", "param_format"):
            if self.type != "api" and getattr(self.incremental, setting, None):
                raise SettingError(f"applies to api, and the type is {self.type}.", "incremental", setting)
        if re.fullmatch(_LEDGER_TABLES, self.table):
            raise SettingError(f"{self.table} is a reserved name.", "table")
        for index, expectation in enumerate(self.expect):
            if not isinstance(expectation.get("type"), str):
                raise SettingError(
                    "needs a type, such as expect_column_values_to_be_unique.", "expect", index
                )
        return self


def _refer(spelled: str, info: ValidationInfo) -> str:
    """The name of the column that a setting means, by the column's name or its header."""
    columns: dict[str, ColumnSettings] = info.data.get("columns", {})
    name = column_name(spelled)
    if not name:
        raise ValueError(f'"{spelled}" is not a name. Declare the column, with its header in from.')
    if name in columns:
        return name
    alike = (
        known
        for known, column in columns.items()
        if fold(spelled) in (fold(known), fold(column.header or ""))
    )
    return next(alike, name)
