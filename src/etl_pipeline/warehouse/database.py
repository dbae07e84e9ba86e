"""What the two databases have in common: statements from `sql/`, and transactions."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, ClassVar

import jinja2
import polars as pl

from etl_pipeline.config import ColumnType
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.names import index_name

log = logging.getLogger(__name__)

_PAGE = 50_000
BUSY = "A load is under way, and nothing was changed. Try again when it has ended."


@dataclass(frozen=True)
class Encoded:
    """Rows in the form in which a database takes them."""

    columns: list[str]
    data: Any


@dataclass(frozen=True)
class Link:
    """A foreign key."""

    column: str
    table: str
    parent_column: str


@dataclass(frozen=True)
class Shape:
    """A table as the database has it."""

    #: Each column's SQL type.
    columns: Mapping[str, str]
    key: Sequence[str] = ()
    not_null: Sequence[str] = ()
    links: Sequence[Link] = ()


class Database(ABC):
    """One connection. Its methods raise `TransientError` for a failure that may pass, else `BatchError`.

    A statement is named as `file.macro`, after the Jinja macro in `sql/file.sql` that holds it. Keyword
    arguments give its shape, and are there in the macro as `the.<name>`. A value is never written into the
    text: `bind(value)` passes it as a parameter, and a name goes through the `name` filter.
    """

    #: The SQL type of each kind of column.
    types: ClassVar[Mapping[str, str]]
    #: The definition of an integer primary key that numbers itself.
    serial: ClassVar[str]
    #: A name for a row's place in its table.
    row_id: ClassVar[str]
    #: Tests that an indexed value, or such a place, is among those of a query, by looking each one up.
    among: ClassVar[str]
    #: Joins a table, by its alias and a condition, with a look-up for each row whatever the planner thinks.
    look_up: ClassVar[str]
    placeholder: ClassVar[str]
    #: The aggregate that joins texts.
    joined: ClassVar[str]
    #: Whether a table can be filled first and given its primary key afterwards, which is quicker.
    adds_key_later: ClassVar[bool]
    decimals_are_floats: ClassVar[bool]

    #: The schema that the pipeline file names, if it does.
    schema: str | None = None
    _depth = 0

    def execute(self, statement: str, **shape: Any) -> int:
        """Returns the number of rows that the database changed."""
        with self._errors():
            return int(self._cursor(*self._render(statement, shape)).rowcount)

    def execute_script(self, statements: str) -> None:
        """For a macro that holds several statements, each ended by a semicolon, and binds nothing."""
        self._command(*self.text(statements).split(";\n"))

    def query(self, statement: str, **shape: Any) -> list[tuple[Any, ...]]:
        with self._errors():
            return list(self._cursor(*self._render(statement, shape)).fetchall())

    @contextmanager
    def transaction(self, *, keep: bool = True, steady: bool = False) -> Iterator[None]:
        """Commits at the end, unless something is raised or `keep` is false. Transactions nest.

        A `steady` one sees nothing of what others commit while it runs.
        """
        savepoint = f"level_{self._depth}" if self._depth else None
        self._command(f"savepoint {savepoint}" if savepoint else self._begin(steady=steady))
        self._depth += 1
        undo = [f"rollback to {savepoint}", f"release {savepoint}"] if savepoint else ["rollback"]
        try:
            yield
            self._command(*([f"release {savepoint}" if savepoint else "commit"] if keep else undo))
        except BaseException:
            with suppress(PipelineError):  # With the connection gone, there is nothing left to undo.
                self._command(*undo)
            raise
        finally:
            self._depth -= 1

    def sql_type(self, column_type: ColumnType) -> str:
        return self.types[column_type.kind].format(precision=column_type.precision, scale=column_type.scale)

    def sql_types(self, columns: Mapping[str, ColumnType]) -> dict[str, str]:
        return {name: self.sql_type(column_type) for name, column_type in columns.items()}

    def create(self, table: str, shape: Shape, *, temporary: bool = False) -> None:
        self.execute("table.create", table=table, shape=shape, temporary=temporary)

    def reshape(self, table: str, shape: Shape) -> None:
        self._command(*self.reshaping(table, shape))

    def ensure(self, table: str, shape: Shape) -> None:
        """Create a table of our own, or bring its columns up to date."""
        if not self.has_table(table):
            self.create(table, shape)
        elif self.columns(table) != shape.columns:
            self.reshape(table, shape)

    def index(self, table: str, columns: Sequence[str], *, unique_where: str | None = None) -> None:
        # `if not exists` would wait for the table's lock before it looked.
        name = index_name(table, [*columns, *filter(None, [unique_where])])
        if not self.has_table(name):
            self.execute("table.index", table=table, index=name, columns=columns, unique_where=unique_where)

    def frames(
        self, statement: str, schema: Mapping[str, pl.DataType], **shape: Any
    ) -> Iterator[pl.DataFrame]:
        """A query's rows, a part at a time. It needs a transaction."""
        with self._errors(), closing(self._streaming_cursor(*self._render(statement, shape))) as cursor:
            while rows := cursor.fetchmany(_PAGE):
                yield pl.DataFrame(rows, schema, orient="row")

    def text(self, statement: str, **shape: Any) -> str:
        """A statement that binds nothing."""
        return self._render(statement, shape)[0]

    def describe(self, statement: str, **shape: Any) -> list[str]:
        """The names of a query's columns."""
        with self._errors():
            return [column[0] for column in self._cursor(*self._render(statement, shape)).description]

    def make_room(self) -> None:  # noqa: B027
        """Create whatever must exist before the first table can."""

    def analyze(self, table: str, columns: Sequence[str]) -> None:  # noqa: B027
        """Tell the planner about a staging table, before it is joined on these columns."""

    @abstractmethod
    def has_table(self, table: str) -> bool:
        """Or a view, or an index."""

    @abstractmethod
    def columns(self, table: str) -> dict[str, str]:
        """Each column's SQL type, in their order."""

    @abstractmethod
    def result_types(self, table: str) -> dict[str, str]:
        """The SQL types in which to keep a query's result. Empty where the result does not show one."""

    def can_retype(self, table: str, column: str) -> bool:
        return True

    @abstractmethod
    def encode(self, rows: pl.DataFrame, types: Mapping[str, ColumnType]) -> Encoded:
        """Make rows ready to copy into columns of these types. Any thread may call it."""

    @abstractmethod
    def copy(self, table: str, rows: Encoded) -> None:
        """Append rows, by the quickest way, to a table that this transaction created."""

    @abstractmethod
    def lock(self, name: str, seconds: float | None = None) -> AbstractContextManager[None]:
        """Wait for a lock, which the holder's death sets free. After `seconds`, raises `TransientError`."""

    @abstractmethod
    def reshaping(self, table: str, shape: Shape) -> list[str]:
        """The statements that give a table another shape, and keep its rows, views and grants."""

    @abstractmethod
    def address(self) -> tuple[str, str]:
        """The server, with no login, and what stands before a table's name there."""

    @abstractmethod
    def to_time(self, stored: Any) -> datetime: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _begin(self, *, steady: bool) -> str: ...

    @abstractmethod
    def _cursor(self, sql: str, parameters: Sequence[Any]) -> Any: ...

    @abstractmethod
    def _errors(self) -> AbstractContextManager[None]:
        """Turns the driver's exceptions into ours."""

    def _streaming_cursor(self, sql: str, parameters: Sequence[Any]) -> Any:
        return self._cursor(sql, parameters)

    def _command(self, *commands: str) -> None:
        with self._errors():
            for command in commands:
                self._cursor(command, ())

    def _render(self, statement: str, shape: dict[str, Any]) -> tuple[str, list[Any]]:
        parameters: list[Any] = []

        def bind(value: Any) -> str:
            parameters.append(value)
            return self.placeholder.format(number=len(parameters))

        file, macro = statement.split(".")
        module = (
            _templates().get_template(f"{file}.sql").make_module({"db": self, "bind": bind, "the": shape})
        )
        sql = str(getattr(module, macro)()).strip()
        log.debug("[SQL] %s", " ".join(sql.split()))
        return sql, parameters


def quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("etl_pipeline.warehouse", "sql"),
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
    )
    environment.filters["name"] = quote
    environment.filters["literal"] = lambda text: "'" + text.replace("'", "''") + "'"
    environment.globals["index_name"] = index_name
    environment.filters["names"] = lambda names, alias="": ", ".join(
        f"{alias}{'.' * bool(alias)}{quote(name)}" for name in names
    )
    return environment
