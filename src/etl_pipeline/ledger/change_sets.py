"""The changes to a table that wait for its destinations, and `pipeline_deliveries`: how far each has got."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from pydantic import Json

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.types import TypeField
from etl_pipeline.model.value import Value

_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


class StoredChangeSet(Value):
    """Delete some rows, or with `replaces` all, and then insert others."""

    #: When it was made, in microseconds since 1970. Another ledger is unlikely to give the same number.
    number: int = 0
    #: The number of the change set before it.
    previous: int | None = None
    replaces: bool = False
    #: The version of the table's schema.
    version: int = 0
    #: The folder of its files. With none, the destination takes all of the table's rows as they are by then.
    folder: str | None = None
    types: dict[str, TypeField] = {}  # noqa: RUF012
    #: How many stored chunks hold the values to delete by, and how many hold the rows to insert.
    deletes: int = 0
    rows: int = 0

    @property
    def made_at(self) -> datetime:
        return _EPOCH + self.number * _TICK


class Position(Value):
    destination: str
    #: A digest of where the table is. Another means that the destination has to start again.
    address: str = ""
    #: The number of the last change set that the destination has, and the run that delivered it.
    change_set: int = 0
    run_id: str = ""
    #: Why its last delivery failed.
    error: str | None = None


class ChangeSetLog(SourceRecords):
    """A table's latest change set stays, also once every destination has it."""

    def add(self, table: str, change_set: StoredChangeSet) -> StoredChangeSet:
        previous = self._latest(table)
        number = max((self.now - _EPOCH) // _TICK, (previous or 0) + 1)
        numbered = change_set.model_copy(update={"number": number, "previous": previous})
        self.put(
            "_pipeline_change_sets", (), table_name=table, number=number, content=numbered.model_dump_json()
        )
        return numbered

    def positions(self, table: str) -> dict[str, Position]:
        return {each.destination: each for each in self._positions(table)}

    def set_position(self, table: str, position: Position) -> None:
        key = ["pipeline", "source", "table_name", "destination"]
        self.put("pipeline_deliveries", key, table_name=table, **dict(position))

    def forget(self, table: str) -> None:
        """Call it when the table changes and no change set is stored.

        A destination that is added later then gets the whole table.
        """
        if self._latest(table):
            for name in ("_pipeline_change_sets", "pipeline_deliveries"):
                self._forget(name, table)

    @sql
    def all(self, table: str) -> list[Json[StoredChangeSet]]:
        """In their order."""

    @sql
    def ledger_began(self) -> datetime:
        """When the ledger was created. This tells it from another that has the same pipeline and source."""

    @sql
    def drop_before(self, table: str, number: int) -> None: ...
    @sql
    def _latest(self, table: str) -> int | None: ...
    @sql
    def _positions(self, table: str) -> list[Position]: ...
    @sql
    def _forget(self, records: str, table: str) -> None: ...
