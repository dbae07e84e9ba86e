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
    """Each of the tables is in one of the two, by its name as a source."""

    #: What stands for its definition. See `Checkpoint.shape`.
    shapes: dict[str, str] = field(default_factory=dict)
    #: Why the log cannot be used for it.
    obstacles: dict[str, str] = field(default_factory=dict)


class Changes:
    """The keys that have changed in each table, from its position until `end`."""

    def __init__(self, since: Mapping[str, Position | None], end: Position) -> None:
        #: Every transaction before it can be seen by a query that starts now.
        self.end = end
        #: A table that is not here has to be read whole.
        self.keys: dict[str, set[Key]] = {name: set() for name, position in since.items() if position}
        #: The tables for which `end` does not hold yet, with the reason.
        self.unsettled: dict[str, str] = {}
        self.warnings: list[str] = []
        self._since, self._count = since, 0

    def wants(self, table: str | None, at: Position) -> bool:
        return table in self.keys and at >= (self._since[table] or ())

    def add(self, table: str, key: Key | None) -> None:
        """None for a key that cannot be read."""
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
        """For the tables whose positions the log no longer reaches."""
        if lost := [name for name in self.keys if is_lost(self._since[name] or ())]:
            self.read_whole(*lost)
            self.warnings.append(f"{len(lost):,} of the tables are read whole, since {cause}")

    @property
    def start(self) -> Position | None:
        return min((self._since[name] or () for name in self.keys), default=None)


class Log(ABC):
    """Call `faults`, `follow` and `read` in this order."""

    @abstractmethod
    def faults(self) -> list[str]:
        """Each setting or grant that the server lacks, with the statement that mends it."""

    @abstractmethod
    def obstacles(self, tables: Sequence[SourceTable]) -> dict[str, str]:
        """Why the log cannot be used for some of these. It changes nothing."""

    def cautions(self) -> list[str]:
        """What following the log does to the application, and only somebody else can mend."""
        return []

    @abstractmethod
    def follow(self, tables: Sequence[SourceTable], *, dry_run: bool) -> FollowedTables:
        """Have the server log these tables for us, and no others."""

    @abstractmethod
    def read(self, since: Mapping[str, Position | None]) -> Changes:
        """For followed tables. It acknowledges nothing."""

    def acknowledge(self, position: Position) -> None:
        """Let the server drop its log before this."""

    def held_bytes(self) -> int:
        """How much of its log the server keeps for us."""
        return 0

    def drop(self) -> list[str]:
        """Remove what `follow` made on the server. Returns what that was."""
        return []


def wait_until_ended(open_transactions: Callable[[], set[_Transaction]]) -> set[_Transaction]:
    """Wait for those that there are now to end. Returns the ones that have not, after a few seconds."""
    deadline, left = time.monotonic() + limits.LOG_WAIT_SECONDS, open_transactions()
    while left and time.monotonic() < deadline:
        time.sleep(0.05)
        left &= open_transactions()
    return left
