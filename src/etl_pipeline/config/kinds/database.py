"""`type: database`: many tables of a database, each of which becomes a `sql` source."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ByteSize, Field

from etl_pipeline.config.fields import (
    Names,
    TableName,
)
from etl_pipeline.config.kinds.sql import WithSqlConnection

#: These settings differ from table to table, so a database takes them only under `overrides`.
OF_ONE_TABLE = ("table", "key", "columns")

_Prefix = Annotated[str, Field(pattern=r"^([A-Za-z]\w{0,39})?$"), AfterValidator(str.lower)]


class DatabaseSettings(WithSqlConnection):
    tables: Names = ("*",)
    """The tables to copy, as names or patterns such as `"sales.*"`. See
    [A whole database](../guides/database.md)."""
    exclude: Names = ()
    """The tables to leave out, as names or patterns."""
    table_prefix: _Prefix | None = None
    """What the name of each copy starts with. By default it is the source's name and an underscore."""
    changes: Literal["compare", "log"] = "compare"
    """How a run finds changes. `compare` reads each table whole. `log` reads only the rows that the
    database's [replication log](../guides/database.md#following-the-log) names."""
    slot: TableName | None = None
    """The name of PostgreSQL's replication slot and publication. By default it starts with
    `etl_pipeline_<source>`."""
    max_log_size: ByteSize = ByteSize(5 * 10**9)
    """How much log PostgreSQL may hold for the slot before the `log_held` alert is raised."""
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)
    """Settings for single tables, under each table's name, such as `{orders: {mode: history}}`. It takes any
    setting of a source apart from the connection and the schedule."""
