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
    """The table that it builds."""
    sql: str | None = None
    """One SELECT statement, in the target's dialect."""
    file: str | None = None
    """A file in include/sql/ that holds the statement."""
    destinations: Names | None = None
    """Those of the pipeline's that get its table. Omitted: all."""
    type: str = ""
    """A label, such as join or aggregation."""
    description: str = ""
    """Shown on the DAG's page."""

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
    """Another type gives a warning."""
    required: bool = False
    """Without the column, the build fails. Otherwise there is a warning."""


class ForeignKey(Settings):
    column: str
    """Each of its values that is not null must have a parent."""
    references: ColumnReference
    """The parent, as table.column."""


Expected = Annotated[
    ExpectedColumn, BeforeValidator(type_shorthand, json_schema_input_type=ExpectedColumn | TypeField | None)
]


class LoadTable(Settings):
    name: TableName
    """A transform's table, or a source's."""
    columns: dict[str, Expected] = Field(default_factory=dict)
    """The columns that the table should have, and their types."""
    primary_key: Names = ()
    """The columns that identify a row."""
    not_null: Names = ()
    """The columns that must have a value."""
    foreign_keys: tuple[ForeignKey, ...] = ()
    """The columns that point to another table. Each is indexed."""
    indexes: tuple[Names, ...] = ()
    """Each is a column, or a list of columns."""


class Load(Settings):
    tables: tuple[LoadTable, ...] = ()
    """Keys, constraints and indexes, by table."""
