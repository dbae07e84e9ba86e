"""The tables of a `database` source, and how far each has followed the database's log."""

from __future__ import annotations

from etl_pipeline.model.value import Value

#: A place in a database's log. Later ones compare as greater.
Position = tuple[int, ...]
#: A row's key as text, in the order of `SourceTable.key`.
Key = tuple[str, ...]


class TablePlace(Value):
    schema_name: str
    table_name: str

    @property
    def label(self) -> str:
        return f"{self.schema_name}.{self.table_name}"


class SourceTable(TablePlace):
    #: Its name as a source, such as app.orders. Once given, it stays.
    source: str
    #: The columns of its primary key, as the database spells them.
    key: tuple[str, ...] = ()
    is_dropped: bool = False

    @property
    def database_name(self) -> str:
        """The name of the `database` source that it belongs to: `app` for app.orders."""
        return self.source.partition(".")[0]

    @property
    def short_name(self) -> str:
        """Its name within that source: `orders` for app.orders."""
        return self.source.partition(".")[2]


class Checkpoint(Value):
    """A table's copy has every change that was committed before `position`."""

    position: Position
    #: A fingerprint of what can change the table's rows without logging them, such as its columns.
    shape: str


class TableRead(Value):
    """How one run reads a table."""

    #: Where its copy is once the rows have loaded. None if it does not follow the log.
    checkpoint: Checkpoint | None = None
    #: The keys that have changed, or None to read all of the table's rows.
    keys: tuple[Key, ...] | None = None
