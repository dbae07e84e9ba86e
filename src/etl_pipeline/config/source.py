"""One entry under `sources`: the settings that every source has. Those of each kind are in `kinds`."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from etl_pipeline.config import naming
from etl_pipeline.config.airflow_settings import AirflowSettings
from etl_pipeline.config.child import POSITION
from etl_pipeline.config.cleaning import Cleaning, Deduplication
from etl_pipeline.config.code import CodeName
from etl_pipeline.config.column import ColumnSettings, Declaration
from etl_pipeline.config.deletes import Deletes
from etl_pipeline.config.envelope import with_event_columns
from etl_pipeline.config.fields import (
    Duration,
    Names,
    SettingError,
    TableName,
    TimeFormat,
    TimeZone,
)
from etl_pipeline.config.gates import Gates
from etl_pipeline.config.incremental import IncrementalField
from etl_pipeline.config.kinds import AllKinds
from etl_pipeline.config.kinds.database import OF_ONE_TABLE
from etl_pipeline.config.lake import LakeField
from etl_pipeline.config.schedule import Schedule
from etl_pipeline.config.transfer import Webhook
from etl_pipeline.config.validated import Validated
from etl_pipeline.config.verification import Verification
from etl_pipeline.model.names import cut, fold, snake_case
from etl_pipeline.model.tables import SourceTable

Mode = Literal["upsert", "insert", "history", "append", "replace"]


@dataclass(frozen=True)
class Member:
    """Ties the source for one table, such as app.orders, to the `database` source that it comes from."""

    database: Source
    table: SourceTable
    #: Where the table's own settings go in the pipeline file, such as `sources.app.overrides.orders`.
    setting: str
    #: `compare` or `log`.
    changes: str
    #: An error message, if the settings do not fit this table. The table then cannot load.
    fault: str | None = None
    #: Whether this run reads only the rows that the log names.
    reads_changes: bool = False


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except LookupError:
        raise ValueError(f'"{name}" is not an encoding. Try utf-8, cp1252, latin-1 or utf-16.') from None
    return name


class Source(Validated, AllKinds):
    model_config = ConfigDict(defer_build=False)  # Unlike its bases, it is used to validate.

    description: str = ""
    """Text that is shown on the DAG's page."""

    columns: dict[str, Declaration] = Field(default_factory=dict)
    """Each column's type, as in `total: decimal(18,2)`, or its settings. Columns that you do not declare load
    too, with inferred types. See [Columns](pipeline-file.md#columns)."""
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    """The encoding of text, such as `cp1252`. It is never guessed. A byte order mark is allowed."""
    format: TimeFormat | None = None
    """How dates and times are written, such as `"%d/%m/%Y"`, in the columns that have no `format` of their
    own."""
    truncate_times: bool = False
    """Cut a time such as `12:00:00.1234567` to microseconds. Otherwise its row is quarantined."""
    new_columns: Literal["add", "ignore", "fail"] = "add"
    """What to do with a column that first appears in a later file: `add` it to the table, `ignore` it, or
    `fail` the batch."""
    clean: CodeName | None = None
    """A function of yours that corrects a Polars frame of text before it is converted to types, such as
    `team.fixes:tickets`. See [Your own Python](../guides/python.md#mend-values-with-clean)."""
    cleaning: Cleaning | None = None
    """Cleaning for this source alone, in place of the file's `cleaning` section."""
    within_mostly: Literal["quarantine", "load"] = "quarantine"
    """What to do with rows that break a rule while the batch still meets the rule's `mostly`: `quarantine`
    them, or `load` them."""
    gates: Gates = Gates()
    """Limits past which a whole batch is halted, so that none of it loads. See [Gates](rules.md#gates)."""

    stated_table: TableName | None = Field(None, alias="table")
    """The table to load into. By default it is `stg_<source>`. The first load creates it, unless you
    [adopt](../guides/adopting.md) one, and only one source may load it. With `null`, the rows go only to the
    [lake](lake.md#lake-only) and the destinations."""
    lake: LakeField | None = None
    """Also write the rows and the rejects as Parquet files. `lake: PATH` is short for `lake: {path: PATH}`.
    See [Lake](lake.md)."""
    destinations: Names | None = None
    """The names of the destinations that get a copy of this table. By default all do."""
    stated_mode: Mode | None = Field(None, alias="mode")
    """How rows are written: `upsert`, `insert`, `history`, `append` or `replace`. The default is `upsert` if
    there is a `key`. Without one, it is `append` for a glob, a dated path or `incremental`, and otherwise
    `replace`. See [Modes](pipeline-file.md#modes)."""
    key: Names = ()
    """The column or columns that identify a row. A row with no value in one of them is quarantined.
    PostgreSQL can index keys of up to about 2,700 bytes."""
    order_by: str | None = None
    """The column that says which of two rows with the same key is newer, such as `updated_at`. It may be a
    text column only if you declare it as `text`."""
    on_changed_file: Literal["replace", "append"] | None = None
    """In `append` mode, what to do when a loaded file comes back with other content: `replace` its earlier
    rows, or `append` to them. Without this setting, such a file fails."""
    allow_empty: bool = False
    """Let a delivery with no rows empty the table. Otherwise that batch fails."""
    incremental: IncrementalField | None = None
    """Read only the rows at or past a high-water mark. `incremental: updated_at` is short for
    `incremental: {column: updated_at}`. See [High-water marks](../guides/backfills.md#high-water-marks)."""
    deletes: Deletes | None = None
    """How the source shows that a key has been deleted. It needs either `column` or `absent`. See
    [Deletes](shaping.md#deletes)."""

    schedule: Schedule | None = None
    """When the DAG runs. Give a cron expression, `@hourly`, `@daily`, `@weekly`, `@monthly`, `@yearly`, or
    `{assets: [NAME]}`. Without it, the DAG runs only when it is triggered."""
    schedule_timezone: TimeZone = "UTC"
    """The time zone of the schedule and of the dates in `path`, such as `Europe/Berlin`."""
    webhook: Webhook | None = None
    """Let a sender start a run with a signed HTTP request. See [Webhooks](../guides/webhook.md)."""
    verify: Verification | None = None
    """Add a DAG that compares the source with its table. See
    [Verifying a table](../guides/verify.md#on-a-schedule)."""
    start_date: date | None = None
    """The first day that the schedule covers, such as `2025-05-01`."""
    dag_id: str | None = Field(None, pattern=r"^[\w.-]+$", max_length=250)
    """The DAG's id. By default it is `etl-<source>-<target>-<frequency>`, where `<target>` is the target's
    `conn_id`, or else its type."""
    retries: int = Field(3, ge=0)
    """How many times a task is retried after a transient error, such as a lost connection."""
    retry_delay: Duration = timedelta(seconds=30)
    """The wait before the first retry. It doubles with each further retry."""
    task_timeout: Duration = timedelta(minutes=30)
    """The longest that one task may run."""
    run_timeout: Duration = timedelta(hours=4)
    """The longest that one DAG run may take."""
    airflow: AirflowSettings = AirflowSettings()
    """Arguments that are passed to Airflow's tasks and DAG under their own names. See
    [Airflow's settings](airflow.md#airflows-settings)."""

    # From the pipeline file's other sections.
    _name: str = PrivateAttr("")
    _deduplication: Deduplication | None = PrivateAttr(None)
    _root: Path = PrivateAttr(Path())
    _parent: Source | None = PrivateAttr(None)
    # In a `database` source: its settings as the file has them, from which each table's are made.
    _written: dict[str, Any] = PrivateAttr({})
    # In the source for one of those tables.
    _member: Member | None = PrivateAttr(None)

    @property
    def root(self) -> Path:
        """The project root, from which the functions that its settings name are imported."""
        return self._root

    @property
    def parent(self) -> Source | None:
        """The source that has this one among its `children`, in whose runs and under whose lock it loads."""
        return self._parent

    @property
    def is_database(self) -> bool:
        """A `database` source loads no table itself. Each of its tables is a source with a `member`."""
        return self.type == "database"

    @property
    def member(self) -> Member | None:
        return self._member

    @property
    def loader(self) -> Source:
        """The source whose DAG loads it."""
        return self._member.database if self._member else self._parent or self

    @property
    def is_mirror(self) -> bool:
        """Whether its table holds nothing but what a database's table holds now."""
        is_hard = self.mode == "replace" or bool(self.deletes and self.deletes.action == "hard")
        return bool(self._member) and self.is_snapshot and is_hard

    def reading_changes(self) -> Self:
        """A copy for a run that reads only the keys which the database's log names.

        Such a read is not a snapshot: a key is deleted only if the delivery says that it is gone.
        """
        assert self._member
        copy = self.model_copy()
        copy._member = replace(self._member, reads_changes=True)
        return copy

    @property
    def reads_changes(self) -> bool:
        return bool(self._member and self._member.reads_changes)

    @property
    def parent_key(self) -> tuple[str, ...]:
        """In a child, the columns that hold its parent's key."""
        return self.key[: len(self._parent.key)] if self._parent else ()

    @property
    def has_own_key(self) -> bool:
        """False for a child that is known only by its place in its array."""
        return all(column.header != POSITION for column in self.columns.values())

    @property
    def label(self) -> str:
        return f"{self._parent.label}#{self.name.partition('.')[2]}" if self._parent else super().label

    @property
    def name(self) -> str:
        return self._name

    @property
    def table(self) -> str:
        if self.is_database:
            return f"{self.prefix}*"
        prefix = "lake_keys" if self.is_lake_only else "stg"
        return self.stated_table or cut(f"{prefix}_{snake_case(self.name)}")

    @property
    def prefix(self) -> str:
        """What the names of a database's copies start with."""
        return cut(snake_case(self.name))[:39] + "_" if self.table_prefix is None else self.table_prefix

    @property
    def is_lake_only(self) -> bool:
        """True with `table: null`. The target then keeps only what it needs to recognise a row again."""
        return self.stated_table is None and "stated_table" in self.model_fields_set

    @property
    def stores_rows(self) -> bool:
        """False if, with `table: null`, no later run looks a row up, so that not even its hash is kept."""
        is_needed = self.key or self.rereads or self.is_distinct or self.references or self.lake
        return not self.is_lake_only or bool(is_needed)

    @property
    def destination_table(self) -> str:
        return cut(snake_case(self.name)) if self.is_lake_only else self.table

    def is_in_table(self, column: str) -> bool:
        return not self.is_lake_only or column in (*self.key, self.order_by, self.cursor, *self.references)

    @property
    def setting(self) -> str:
        if self._member:
            return self._member.setting
        return f"sources.{self.name.replace('.', '.children.')}"

    @property
    def mode(self) -> Mode:
        grows = re.search(r"[*?[]", self.path) or self.dated or self.incremental
        return self.stated_mode or ("upsert" if self.key else "append" if grows else "replace")

    @property
    def is_snapshot(self) -> bool:
        """Whether a delivery, which may be several files, stands for the whole table."""
        return self.mode == "replace" or bool(self.deletes and self.deletes.absent and not self.reads_changes)

    @property
    def deduplication(self) -> Deduplication | None:
        return self._deduplication

    @property
    def is_distinct(self) -> bool:
        """Whether `distinct` has work to do. Where the newer copy of a key wins, repeats go anyway."""
        is_asked = self._deduplication is not None and self._deduplication.method == "distinct"
        return is_asked and (not self.key or self.mode == "insert")

    @property
    def keeps_least(self) -> bool:
        """Whether the copy of a key with the least `order_by` wins, and not the one with the greatest."""
        return bool(self.order_by and self._deduplication and self._deduplication.order_direction == "asc")

    @property
    def delete_marker(self) -> str | None:
        return self.deletes.column if self.deletes else None

    @property
    def has_delete_rows(self) -> bool:
        """Whether a row may stand for the delete of its key."""
        return bool(self.delete_marker) or self.reads_changes

    @property
    def masks(self) -> dict[str, str]:
        return {name: each.mask for name, each in self.columns.items() if each.mask and each.mask != "none"}

    @property
    def is_sealed(self) -> bool:
        """Whether its records hold values to mask, its own or its children's, and so are kept encrypted."""
        of_children = (each.mask for child in self.children.values() for each in child.columns.values())
        return bool(self.masks) or any(mask not in (None, "none") for mask in of_children)

    @property
    def child_members(self) -> list[str]:
        """The keys of a record that hold its children, and so are no columns."""
        return [child.held_in(name) for name, child in self.children.items()]

    @property
    def references(self) -> dict[str, str]:
        return {name: each.references for name, each in self.columns.items() if each.references}

    @property
    def cursor(self) -> str | None:
        return self.incremental.column if self.incremental else None

    @property
    def named_columns(self) -> list[str]:
        """The columns that are declared, or that a setting such as `key` names."""
        named = [*self.key, self.order_by, self.cursor, self.delete_marker, *self.columns]
        return list(dict.fromkeys(filter(None, named)))

    @property
    def rereads(self) -> bool:
        """Whether a run reads rows that an earlier one has read, without their being sent again."""
        return bool(self.incremental or (self.key and not self.reads_files))

    @property
    def json_headers(self) -> set[str]:
        """The headers of the columns that are declared as json, after `fold`."""
        return {
            fold(each.header or "")
            for each in self.columns.values()
            if each.type and each.type.kind == "json"
        }

    @property
    def unflattened_headers(self) -> set[str]:
        """The headers whose objects are not split into columns. Splitting a masked one would unmask it."""
        return self.json_headers | {fold(self.columns[name].header or "") for name in self.masks}

    @property
    def declared_headers(self) -> tuple[str, ...]:
        """The declared columns' headers, in order. A file with no header has its fields in this order."""
        return tuple(each.header for each in self.columns.values() if each.header is not None)

    def refer(self, spelled: str) -> str:
        """The name of the column that another section of the file means."""
        return naming.refer(spelled, self.columns)

    def with_key(self, key: tuple[str, ...], order_by: str | None = None) -> Self:
        """A copy with the key from `deduplication` or `load`. Raises ValueError if it has another."""
        key, order_by = tuple(map(self.refer, key)) or self.key, order_by and self.refer(order_by)
        if not key:
            raise ValueError("window needs partition_by.")
        if self.key and set(self.key) != set(key):
            raise ValueError(f"the source has another key, ({', '.join(self.key)}). Give it in one place.")
        if order_by and self.order_by not in (None, order_by):
            raise ValueError(f"the source has another order_by, {self.order_by}. Give it in one place.")
        return self.model_copy(update={"key": key, "order_by": order_by or self.order_by})

    def has_decimal_comma(self, header: str) -> bool:
        """Whether the settings say that the numbers under this header have a decimal comma.

        A format with typed numbers, such as Parquet, must then write them as text with a comma too.
        Otherwise its 1.234 would be read as 1234.
        """
        if "," not in {self.decimal_mark, *(each.decimal_mark for each in self.columns.values())}:
            return False
        column = next((each for each in self.columns.values() if each.has_header(header)), None)
        if column and column.type and not column.type.is_number:
            return False
        return ((column and column.decimal_mark) or self.decimal_mark) == ","

    @model_validator(mode="before")
    @classmethod
    def _declare_underscored_headers(cls, given: Any) -> Any:
        return naming.with_underscored_headers(given) if isinstance(given, dict) else given

    @model_validator(mode="wrap")
    @classmethod
    def _complete_for_its_kind(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(given, dict):
            return validate(given)
        if given.get("envelope"):
            return validate(with_event_columns(given))
        if given.get("type") != "database":
            return validate(given)
        for setting in (each for each in OF_ONE_TABLE if each in given):
            raise SettingError(f"is for one table. Write overrides: {{TABLE: {{{setting}: …}}}}.", setting)
        source = validate(given | {"deletes": None})  # `deletes` is checked for each table.
        source._written = given
        return source

    @field_validator("columns")
    @classmethod
    def _name_columns(
        cls, columns: dict[str, ColumnSettings], info: ValidationInfo
    ) -> dict[str, ColumnSettings]:
        return naming.by_name(columns, info.data.get("decimal_mark"))

    @field_validator("key")
    @classmethod
    def _name_key(cls, key: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        return tuple(dict.fromkeys(naming.refer(spelled, info.data.get("columns", {})) for spelled in key))

    @field_validator("order_by")
    @classmethod
    def _name_order_by(cls, spelled: str | None, info: ValidationInfo) -> str | None:
        return naming.refer(spelled, info.data.get("columns", {})) if spelled else None

    @field_validator("incremental", "deletes")
    @classmethod
    def _name_its_column(cls, given: Any, info: ValidationInfo) -> Any:
        if not (given and given.column):
            return given
        return given.model_copy(update={"column": naming.refer(given.column, info.data.get("columns", {}))})
