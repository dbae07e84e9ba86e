"""Bringing one destination's copy of a table up to the ledger's latest change set."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Protocol

from etl_pipeline.destinations.table import Change, Table, TableState, dtypes
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.change_sets import Position, StoredChangeSet
from etl_pipeline.model.errors import BatchError, PipelineError


class Changes(Protocol):
    """The stored change sets of one table."""

    #: The table's name in the destinations.
    name: str

    def is_at_hand(self, change_set: StoredChangeSet) -> bool:
        """Whether the change set was stored as files, and they still exist."""

    def read(self, change_set: StoredChangeSet) -> Change: ...

    def whole(self, number: int) -> Change:
        """All of the table's rows. Raises `BatchError` if the target does not have their values."""


@dataclass
class Replica:
    destination: str
    table: Table
    changes: Changes
    run_id: str

    @property
    def label(self) -> str:
        return f"The destination {self.destination}"

    def publish(self, ledger: Ledger) -> None:
        """Apply the change sets that the destination lacks.

        It goes by the destination's own record of its last change. The ledger's position is written
        afterwards, so a crash may have left that behind.
        """
        log, name, address = ledger.change_sets, self.changes.name, self.table.address
        change_sets, position = log.all(name), log.positions(name).get(self.destination)
        if not (position and position.address == address):
            position = Position(destination=self.destination, address=address)
        if not change_sets or position.change_set == change_sets[-1].number:
            return
        try:
            with self.table.errors():
                for change in self._due(change_sets, self.held(ledger)):
                    self.table.check(change.types)
                    self.table.apply(change, owner_of(ledger))
                    position = position.model_copy(
                        update={"change_set": change.number, "run_id": self.run_id}
                    )
        except PipelineError as error:
            log.set_position(name, position.model_copy(update={"error": str(error)}))
            raise
        done = {"change_set": change_sets[-1].number, "run_id": self.run_id, "error": None}
        log.set_position(name, position.model_copy(update=done))

    def refill(self, ledger: Ledger) -> None:
        """Send all of the table's rows again, whatever it has."""
        number = ledger.change_sets.all(self.changes.name)[-1].number
        with self.table.errors():
            self.table.apply(self.changes.whole(number), owner_of(ledger))
        position = Position(destination=self.destination, address=self.table.address, change_set=number)
        ledger.change_sets.set_position(self.changes.name, position)

    def held(self, ledger: Ledger) -> TableState | None:
        """Raises `BatchError` for a table that is somebody else's."""
        held = self.table.describe()
        if held and held.owner != owner_of(ledger) and not self._was_sent_by(ledger, held):
            whose = f"belongs to {held.owner}" if held.owner else "was not created by etl-pipeline"
            raise BatchError(
                f"its table {self.table.name} {whose}, so it was left alone. Give the destination another "
                "schema or path, or drop that table if nobody needs its rows."
            )
        return held

    def _was_sent_by(self, ledger: Ledger, held: TableState) -> bool:
        """Whether its last change is this source's, whatever name the source had when it made the table."""
        if not ledger.database.has_table("pipeline_deliveries"):  # `check` sets up no ledger.
            return False
        log, name = ledger.change_sets, self.changes.name
        position = log.positions(name).get(self.destination)
        if not (held.number and position and position.address == self.table.address):
            return False
        return held.number in {position.change_set, *(each.number for each in log.all(name))}

    def _due(self, change_sets: Sequence[StoredChangeSet], held: TableState | None) -> Iterable[Change]:
        at, latest = held and held.number, change_sets[-1].number
        has_layout = held and list(held.partitions) == [each.name for each in self.table.partitions]
        if at == latest and has_layout:
            return []
        # Start at the latest change set that replaces the table, or that follows the destination's last.
        starts = (
            place
            for place, each in reversed(list(enumerate(change_sets)))
            if each.replaces or (at is not None and each.previous == at and has_layout)
        )
        due = change_sets[start:] if (start := next(starts, None)) is not None else []
        if due and all(map(self.changes.is_at_hand, due)) and _only_add_columns(due, held):
            return map(self.changes.read, due)
        return [self.changes.whole(latest)]


def owner_of(ledger: Ledger) -> str:
    is_made = ledger.database.has_table("pipeline_format")
    began = ledger.change_sets.ledger_began().astimezone(UTC) if is_made else "now"
    return f'the source "{ledger.source}" of the pipeline "{ledger.pipeline}" in the ledger of {began}'


def _only_add_columns(due: Sequence[StoredChangeSet], held: TableState | None) -> bool:
    columns = dict(held.columns or {}) if held else {}
    for each in due:
        if not (each.replaces or columns.items() <= dtypes(each.types).items()):
            return False
        columns = dtypes(each.types)
    return True
