"""What the write path and the ledger ask of a database, and the SQL that all of them understand."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from etl_pipeline.config import ColumnType, Pipeline
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.batches import Column, TableColumn
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.names import index_name, is_reserved
from etl_pipeline.model.value import Value

log = logging.getLogger(__name__)

BUSY = "A load is under way, and nothing was changed. Try again when it has ended."


@dataclass(frozen=True)
class Encoded:
    """Rows in the form in which a database takes them."""

    columns: list[str]
    data: Any


@dataclass(frozen=True)
class ForeignKey:
    column: str
    table: str
    parent_column: str


@dataclass(frozen=True)
class TableDefinition:
    #: Each column's SQL type.
    columns: Mapping[str, str]
    key: Sequence[str] = ()
    not_null: Sequence[str] = ()
    foreign_keys: Sequence[ForeignKey] = ()


class TableSize(Value):
    pages: int
    bytes: int


class Database(ABC):
    """One connection.

    Its methods raise `TransientError` for a failure that a retry may get past, such as a lost connection, and
    `BatchError` for any other.
    """

    #: The SQL type of each kind of column.
    types: ClassVar[Mapping[str, str]]
    #: The definition of an integer primary key that numbers itself.
    serial: ClassVar[str]
    #: The hidden column that holds a row's address in its table.
    row_id: ClassVar[str]
    #: Tests that an indexed value, or a `row_id`, is among the results of a query, by looking each one up.
    in_subquery: ClassVar[str]
    #: Joins a table, by its alias and a condition, with a look-up for each row whatever the planner thinks.
    look_up: ClassVar[str]
    #: The same, for a left join.
    left_look_up: ClassVar[str]
    #: The aggregate that joins texts with a separator.
    string_agg: ClassVar[str]
    #: A text's SHA-256, in hex.
    digest: ClassVar[str]
    #: A float as text, with all its digits.
    float_text: ClassVar[str]
    #: Tests that a text holds another, in any letter case.
    has_text: ClassVar[str]
    #: The cheapest index for a column whose values grow as rows are added.
    range_index: ClassVar[str]
    placeholder: ClassVar[str]
    #: A date or a time, however it is written, in a form that sorts by the time.
    sortable_time: ClassVar[str]
    #: Lets an insert give a value to a column that numbers itself.
    overriding: ClassVar[str]
    #: Whether a table can be filled first and given its primary key afterwards, which is quicker.
    adds_key_later: ClassVar[bool]
    decimals_are_floats: ClassVar[bool]
    #: Whether a column can have an `sql_type`.
    has_own_types: ClassVar[bool]

    #: The schema of the user's tables. None where the connection's default schema is meant.
    schema: str | None = None
    #: The schema of the ledger and the side tables. None where they are beside the user's tables.
    ledger_schema: str | None = None
    #: Whether all that is done will be rolled back, so that it must take no lock that stops a reader.
    is_dry_run = False
    _depth = 0
    _parameters: list[Any] = []  # noqa: RUF012

    @abstractmethod
    def __init__(self, pipeline: Pipeline, connections: Connections, *, create: bool) -> None: ...

    @property
    def database(self) -> Database:
        return self

    def bind(self, value: Any) -> str:
        self._parameters.append(value)
        return self.placeholder.format(number=len(self._parameters))

    def run(self, statement: Sql) -> int | tuple[list[str], list[Any]]:
        """A query's column names and rows, or the number of rows that another statement changed."""
        with self._errors():
            cursor = self._cursor(*self._render(statement))
            if cursor.description is None:
                return int(cursor.rowcount)
            return [column[0] for column in cursor.description], cursor.fetchall()

    def frames(self, query: Sql, schema: Mapping[str, pl.DataType]) -> Iterator[pl.DataFrame]:
        """A query's rows, a part at a time. It needs a transaction."""
        with self._errors(), closing(self._streaming_cursor(*self._render(query))) as cursor:
            while rows := cursor.fetchmany(50_000):
                yield pl.DataFrame(rows, schema, orient="row")

    def column_names(self, query: Sql) -> list[str]:
        with self._errors():
            return [column[0] for column in self._cursor(*self._render(query)).description]

    def script(self, statements: Sql) -> list[str]:
        """The statements of a macro that holds several, each ended by a semicolon, and binds nothing."""
        return [each.strip() for each in f"{self._render(statements)[0]}\n".split(";\n") if each.strip()]

    def command(self, *commands: str) -> None:
        with self._errors():
            for command in commands:
                self._cursor(command, ())

    @contextmanager
    def transaction(
        self, *, keep: bool = True, repeatable_read: bool = False, writes: bool = True
    ) -> Iterator[None]:
        """Commits at the end, unless something is raised or `keep` is false. Transactions nest.

        Without `writes` it changes only temporary tables, and so keeps no writer waiting.
        """
        savepoint = f"level_{self._depth}" if self._depth else None
        begin = self._begin(repeatable_read=repeatable_read, writes=writes)
        self.command(f"savepoint {savepoint}" if savepoint else begin)
        self._depth += 1
        undo = [f"rollback to {savepoint}", f"release {savepoint}"] if savepoint else ["rollback"]
        try:
            yield
            self.command(*([f"release {savepoint}" if savepoint else "commit"] if keep else undo))
        except BaseException:
            with suppress(PipelineError):  # With the connection gone, there is nothing left to undo.
                self.command(*undo)
            raise
        finally:
            self._depth -= 1

    def dry_run(self) -> AbstractContextManager[None]:
        self.is_dry_run = True
        return self.transaction(keep=False)

    def schema_of(self, table: str) -> str | None:
        """None for the schema of the user's tables."""
        return self.ledger_schema if is_reserved(table) else None

    def sql_type(self, column_type: ColumnType) -> str:
        return self.types[column_type.kind].format(precision=column_type.precision, scale=column_type.scale)

    def sql_types(self, columns: Mapping[str, ColumnType]) -> dict[str, str]:
        return {name: self.sql_type(column_type) for name, column_type in columns.items()}

    def create_from(self, table: str, rows: pl.DataFrame, types: Mapping[str, ColumnType]) -> None:
        """A temporary table with these rows."""
        self.create(table, TableDefinition(self.sql_types(types)), temporary=True)
        self.copy(table, self.encode(rows, types))
        self.analyze(table, list(types))

    def add_columns(self, table: str, columns: Mapping[str, str]) -> None:
        for name, kind in columns.items():
            self.lock_to_alter(table)
            self.add_column(table, name, kind)

    def alter(self, table: str, definition: TableDefinition) -> None:
        self.lock_to_alter(table)
        self.command(*self.alter_statements(table, definition))

    def ensure(self, table: str, definition: TableDefinition) -> None:
        """Create a table of our own, or bring its columns up to date."""
        if not (columns := self.columns(table)):
            self.create(table, definition)
        elif columns != definition.columns:
            self.alter(table, definition)

    def index(self, table: str, columns: Sequence[str], *, only: str = "", is_range: bool = False) -> None:
        """With `only`, a boolean column, the index is unique among the rows for which that is true."""
        # `if not exists` would wait for the table's lock before it looked.
        name = index_name(table, [*columns, *filter(None, [only, "range" * is_range])])
        if not (self.is_dry_run or self.has_table(name)):
            self._create_index(table, name, columns, only, is_range)

    def ensure_unique(self, table: str, columns: Sequence[str]) -> None:
        if not self.has_unique_index(table, columns):
            self._create_unique_index(table, index_name(table, [*columns, "key"]), columns)

    def empty(self, table: str) -> None:
        self.allow_changes(table)
        self._delete_all(table)

    @sql
    def create(self, table: str, definition: TableDefinition, *, temporary: bool = False) -> None: ...
    @sql
    def create_as(self, table: str, query: Sql) -> None:
        """Create a temporary table that holds the query's result."""

    @sql
    def add_column(self, table: str, column: str, kind: str, default: object = None) -> None:
        """The rows that are there get the default without being written again."""

    @sql
    def put(self, table: str, row: Mapping[str, object], key: Sequence[str] = ()) -> None:
        """Insert a row, or update the one that has its key."""

    @sql
    def clear(self, table: str, columns: Sequence[str]) -> None:
        """Set these columns to null in every row, and blank `_row_hash` so that no row looks unchanged."""

    @sql
    def count(self, table: str) -> int: ...
    @sql
    def has_rows(self, table: str) -> bool: ...
    @sql
    def has_number_of(self, table: str, column: str, digits: int) -> bool:
        """Whether a value of the column has at least this many digits before the point."""

    @sql
    def drop(self, table: str) -> None: ...
    @sql
    def _create_unique_index(self, table: str, index: str, columns: Sequence[str]) -> None: ...
    @sql
    def _delete_all(self, table: str) -> None: ...
    @sql
    def _create_index(
        self, table: str, index: str, columns: Sequence[str], only: str, is_range: bool
    ) -> None: ...

    # What a database may override.

    def is_ready_for_ledger(self) -> bool:
        return True

    def has_tables_elsewhere(self, pipeline: str) -> bool:
        """Whether that pipeline shares the ledger, but not the schema of the tables."""
        return False

    def fits_partitions(self, table: str, key: Sequence[str]) -> bool:
        """Whether the table's partitions allow a unique index on the key."""
        return True

    def size_if_plain(self, table: str) -> TableSize | None:
        """The table's size if `ClientComparison` can use it, and otherwise None.

        The table must be readable by ranges of pages. It must also have no trigger, rule or extra constraint,
        since those would notice a row that is inserted and then deleted again.
        """
        return None

    def creating_ledger(self) -> AbstractContextManager[None]:
        """Creates what must exist before a table can. Inside, a new table is one of the ledger's."""
        return nullcontext()

    def analyze(self, table: str, columns: Sequence[str]) -> None:
        """Tell the planner about a staging table, before it is joined on these columns."""

    def lock_to_alter(self, table: str) -> None:
        """Get ready to alter a table, without making its readers queue behind the wait."""

    def allow_changes(self, table: str) -> None:
        """Get ready to update or delete rows of a table that may have no primary key."""

    def users_search_path(self) -> AbstractContextManager[None]:
        """Inside, a name that the target's schema lacks is looked for where the user's session would."""
        return nullcontext()

    def canonical_types(self, columns: Mapping[str, str]) -> dict[str, str]:
        """Each `sql_type` as the database spells it: `varchar(3)` becomes `character varying(3)`.

        Empty in a database that has no such types.
        """
        return {}

    def can_retype(self, table: str, column: str) -> bool:
        return True

    def count_incomparable_times(self, table: str, column: Column) -> int:
        """How many of a column's times cannot be compared with those that `convert` writes."""
        return 0

    def _streaming_cursor(self, statement: str, parameters: Sequence[Any]) -> Any:
        return self._cursor(statement, parameters)

    # What each database provides.

    @abstractmethod
    def has_table(self, table: str) -> bool:
        """Whether a table, a view or an index has this name."""

    @abstractmethod
    def columns(self, table: str) -> dict[str, str]:
        """Each column's SQL type, in their order. Empty if there is no such table."""

    @abstractmethod
    def describe(self, table: str) -> list[TableColumn]:
        """The columns that can be written, of a table that somebody else created."""

    @abstractmethod
    def convert(self, table: str, columns: Sequence[TableColumn]) -> None:
        """Give a temporary table's values the form that these columns have in their table."""

    @abstractmethod
    def is_view(self, table: str) -> bool: ...
    @abstractmethod
    def has_unique_index(self, table: str, columns: Sequence[str]) -> bool: ...

    @abstractmethod
    def result_types(self, table: str) -> dict[str, str]:
        """The SQL types in which to keep a query's result. Empty where the result does not show one."""

    @abstractmethod
    def encode(self, rows: pl.DataFrame, types: Mapping[str, ColumnType]) -> Encoded:
        """Make rows ready to copy into columns of these types. Any thread may call it."""

    @abstractmethod
    def copy(self, table: str, rows: Encoded) -> int:
        """Append rows by the quickest way. Returns how many the database says that it took."""

    @abstractmethod
    def lock(self, name: str, seconds: float | None = None) -> AbstractContextManager[None]:
        """Wait for a named lock, which is released if its holder dies.

        Raises `TransientError` after `seconds`.
        """

    @abstractmethod
    def alter_statements(self, table: str, definition: TableDefinition) -> list[str]:
        """The statements that give a table another definition, and keep its rows, views and grants."""

    @abstractmethod
    def referring_tables(self, table: str) -> list[str]:
        """The tables that have a foreign key to this one."""

    @abstractmethod
    def reclaim(self, tables: Sequence[str]) -> None:
        """Let go of the space that the deleted rows of these tables had. Call it outside a transaction."""

    @abstractmethod
    def address(self) -> tuple[str, str]:
        """The server, with no login, and what stands before a table's name there."""

    @abstractmethod
    def label(self) -> str:
        """Which database it is, for a person to read. It holds no login."""

    @abstractmethod
    def close(self) -> None: ...
    @abstractmethod
    def _begin(self, *, repeatable_read: bool, writes: bool) -> str: ...
    @abstractmethod
    def _cursor(self, statement: str, parameters: Sequence[Any]) -> Any: ...
    @abstractmethod
    def _errors(self) -> AbstractContextManager[None]:
        """Turns the driver's exceptions into ours."""

    def _render(self, statement: Sql) -> tuple[str, list[Any]]:
        outer, self._parameters = self._parameters, []  # A template may ask for a table's columns.
        text = statement.render()
        parameters, self._parameters = self._parameters, outer
        log.debug("[SQL] %s", " ".join(text.split()))
        return text, parameters
