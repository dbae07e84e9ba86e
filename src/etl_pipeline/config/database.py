"""The settings of a source that stands for a whole database."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ByteSize, Field

from etl_pipeline.config.fields import Names, Settings, TableName

_Prefix = Annotated[str, Field(pattern=r"^([A-Za-z]\w{0,39})?$"), AfterValidator(str.lower)]


class DatabaseSettings(Settings):
    tables: Names = ("*",)
    """The tables to copy, as names or patterns such as "sales.*". Omitted: all."""
    exclude: Names = ()
    """The tables to leave out."""
    table_prefix: _Prefix | None = None
    """What the name of each copy starts with. Omitted: the source's name and _."""
    changes: Literal["compare", "log"] = "compare"
    """compare reads each table whole. log reads only the rows that the database's log names."""
    slot: TableName | None = None
    """The name of PostgreSQL's replication slot and publication. Omitted: made from the source's."""
    max_log_size: ByteSize = ByteSize(5 * 10**9)
    """How much of its log PostgreSQL may hold for the slot before that raises an alert."""
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)
    """By table: any of a source's settings, such as columns, expect or mode."""
