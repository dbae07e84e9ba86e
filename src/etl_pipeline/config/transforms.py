"""The `transforms` and `load` sections."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from etl_pipeline.config.column import type_shorthand
from etl_pipeline.config.fields import ColumnReference, Names, Settings, TableName
from etl_pipeline.config.validated import Validated
from etl_pipeline.model.types import TypeField

#: The name under which a pipeline's transforms stand in the ledger and the reports, as a source does.
TRANSFORMS = "transforms"


class Transform(Validated):
    name: TableName
    """The name of the table to build."""
    sql: str | None = None
    """One `SELECT` statement, in the target's dialect. A transform needs either `sql` or `file`."""
    file: str | None = None
    """The name of a file in `include/sql/` that holds the statement."""
    destinations: Names | None = None
    """The names of the destinations that get a copy of this table. By default all do."""
    type: str = ""
    """A label of your choice, such as `join`. It does not change how the table is built."""
    description: str = ""
    """Text that is shown on the DAG's page."""

    @property
    def setting(self) -> str:
        return f"transforms.{self.name}"

    @model_validator(mode="after")
    def _has_one_statement(self) -> Self:
        if bool(self.sql) == bool(self.file):
            raise ValueError("a transform needs either sql or file.")
        return self


class ExpectedColumn(Settings):
    type: TypeField | None = None
    """The type that the column should have. Another type gives a warning."""
    required: bool = False
    """Fail the build if the column is missing. Otherwise a missing column gives a warning."""


class ForeignKey(Settings):
    column: str
    """The column whose values must be in the parent table, unless they are null."""
    references: ColumnReference
    """The parent's table and column, such as `customers.id`."""


Expected = Annotated[
    ExpectedColumn, BeforeValidator(type_shorthand, json_schema_input_type=ExpectedColumn | TypeField | None)
]


class LoadTable(Settings):
    name: TableName
    """The table of a transform or a source. For a source's table, only `primary_key` and `indexes` apply."""
    columns: dict[str, Expected] = Field(default_factory=dict)
    """The columns that the table should have, each with its type or its settings."""
    primary_key: Names = ()
    """The columns that identify a row."""
    not_null: Names = ()
    """The columns that must have a value in every row."""
    foreign_keys: tuple[ForeignKey, ...] = ()
    """A list of columns that refer to another table. Each is checked and indexed."""
    indexes: tuple[Names, ...] = ()
    """A list of indexes to create. Each is a column, or a list of columns."""


class Load(Settings):
    tables: tuple[LoadTable, ...] = ()
    """A list with one entry for each table."""
