"""What the logs of PostgreSQL and MySQL have in common.

A log only says which keys have changed. Their rows are then read from the table, like those of the first
load, so values have one path. Whenever the log cannot say, the table is read whole.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from etl_pipeline.model import limits
from etl_pipeline.model.tables import Key, Position, SourceTable

_Transaction = TypeVar("_Transaction")


@dataclass
class FollowedTables:
    """The result of `Log.follow`. Each table is in one of the two mappings, under its name as a source."""

    #: For each followed table, a text that changes when its definition does. See `Checkpoint.shape`.
    shapes: dict[str, str] = field(default_factory=dict)
    #: For each other table, why the log cannot be used.
    obstacles: dict[str, str] = field(default_factory=dict)


class Changes:
    """The keys that have changed in each table, from its position until `end`."""

    def __init__(self, since: Mapping[str, Position | None], end: Position) -> None:
        #: Every transaction before this position is visible to a query that starts now.
        self.end = end
        #: A table that is not here has to be read whole.
        self.keys: dict[str, set[Key]] = {name: set() for name, position in since.items() if position}
        #: The tables for which `end` does not hold yet, with the reason.
        self.unsettled: dict[str, str] = {}
        self.warnings: list[str] = []
        self._since, self._count = since, 0

    def wants(self, table: str | None, at: Position) -> bool:
        """Whether a change to `table` at this position is new, and its keys are still being collected."""
        return table in self.keys and at >= (self._since[table] or ())

    def add(self, table: str, key: Key | None) -> None:
        """Record a changed key. None means that the key could not be read, so the table is read whole."""
        if key is None:
            self.read_whole(table)
        elif (keys := self.keys.get(table)) is not None and key not in keys:
            keys.add(key)
            self._count += 1
            if self._count > limits.MAX_CHANGED_KEYS:
                self.read_whole(max(self.keys, key=lambda name: len(self.keys[name])))

    def read_whole(self, *tables: str) -> None:
        for table in tables:
            self._count -= len(self.keys.pop(table, ()))

    def read_whole_if_lost(self, is_lost: Callable[[Position], bool], cause: str) -> None:
        """Read whole, with a warning, each table whose position the log no longer reaches."""
        if lost := [name for name in self.keys if is_lost(self._since[name] or ())]:
            self.read_whole(*lost)
            self.warnings.append(f"{len(lost):,} of the tables are read whole, since {cause}")

    @property
    def start(self) -> Position | None:
        return min((self._since[name] or () for name in self.keys), default=None)


class Log(ABC):
    """A database's change log. Call `faults`, `follow` and `read` in this order."""

    @abstractmethod
    def faults(self) -> list[str]:
        """Each setting or grant that the server lacks, with the statement that fixes it."""

    @abstractmethod
    def obstacles(self, tables: Sequence[SourceTable]) -> dict[str, str]:
        """For each table that cannot follow the log, the reason. It changes nothing on the server."""

    def cautions(self) -> list[str]:
        """Warnings of harm that following the log does to the application, which we cannot fix ourselves."""
        return []

    @abstractmethod
    def follow(self, tables: Sequence[SourceTable], *, dry_run: bool) -> FollowedTables:
        """Have the server log these tables for us, and no others."""

    @abstractmethod
    def read(self, since: Mapping[str, Position | None]) -> Changes:
        """The keys that changed in each followed table since its position. It acknowledges nothing."""

    def acknowledge(self, position: Position) -> None:
        """Let the server drop its log before `position`."""

    def held_bytes(self) -> int:
        """How much of its log the server keeps for us."""
        return 0

    def drop(self) -> list[str]:
        """Remove what `follow` made on the server. Returns what that was."""
        return []


def wait_until_ended(open_transactions: Callable[[], set[_Transaction]]) -> set[_Transaction]:
    """Wait a few seconds for the transactions that are open now to end. Returns those that have not."""
    deadline, left = time.monotonic() + limits.LOG_WAIT_SECONDS, open_transactions()
    while left and time.monotonic() < deadline:
        time.sleep(0.05)
        left &= open_transactions()
    return left
