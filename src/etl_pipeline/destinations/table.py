"""What Delta, Iceberg and the warehouses have in common: a table that takes one change at a time."""

from __future__ import annotations

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa

from etl_pipeline.config.destination import DestinationSettings
from etl_pipeline.config.variables import expand
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, PipelineError, TransientError, did_you_mean
from etl_pipeline.model.rows import dtype
from etl_pipeline.model.types import ColumnType

Types = Mapping[str, ColumnType]


@dataclass(frozen=True)
class Change:
    """Delete some rows, or with `replaces` all, and then insert others."""

    number: int
    types: Types
    replaces: bool
    #: The values to delete by: a stored row is deleted if it equals one of these rows in these columns. They
    #: hold no duplicates and no nulls.
    deletes: pl.DataFrame | None
    #: With exactly the columns of `types`. It can be called more than once.
    rows: Callable[[], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class TableState:
    """What a destination reports about a table that exists."""

    #: The source that loads it, as `owner_of` names it. None for a table that we did not create.
    owner: str | None
    #: The number of the last change that was applied to it.
    number: int | None = None
    columns: Mapping[str, pl.DataType] | None = None
    partitions: Sequence[str] = ()


class Table(ABC):
    """One table in a destination. Call its methods inside `errors`."""

    def __init__(
        self, settings: DestinationSettings, name: str, root: Path, connections: Connections
    ) -> None:
        self.settings, self.name, self.root, self.connections = settings, name, root, connections
        self.partitions = settings.partitions(name)
        self._secrets: set[str] = set()

    @property
    def address(self) -> str:
        """Changes when the settings name another place, or other partitions."""
        settings, catalog = self.settings, self.settings.catalog
        named = [
            expand(catalog[each].get_secret_value()).rpartition("@")[2]
            for each in ("uri", "warehouse")
            if each in catalog
        ]
        place = (settings.type, settings.path, settings.db_schema, settings.conn_id, named, self.partitions)
        return hashlib.sha256(repr(place).encode()).hexdigest()[:16]

    @abstractmethod
    def describe(self) -> TableState | None: ...

    @abstractmethod
    def apply(self, change: Change, owner: str) -> None:
        """Apply the change and record its number, both or neither.

        New columns are added. Only a change with `replaces` creates the table.
        """

    @abstractmethod
    def read(self, types: Types) -> Iterator[pl.DataFrame]:
        """These columns, in Polars' types of its own choice."""

    def check(self, types: Types) -> None:
        """Raises `BatchError` if it cannot hold such columns."""
        for each in self.partitions:
            if each.column not in types:
                raise BatchError(
                    f'partition_by: there is no column "{each.column}".{did_you_mean(each.column, types)}'
                )
            if each.period and not types[each.column].is_time:
                raise BatchError(
                    f"partition_by: {each.period} needs a date or a timestamp, and {each.column} is "
                    f"{types[each.column]}."
                )
            if each.period and each.name in types:
                raise BatchError(
                    f"partition_by: the partition by the {each.period} of {each.column} is named "
                    f"{each.name}, and so is a column of the table. Rename that column."
                )

    def about_erased_rows(self) -> str | None:
        """For a message: where deleted rows can still be read, and how to purge them."""
        return None

    def close(self) -> None: ...

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turns any library's exception into a `TransientError`, and closes the table at the end.

        The libraries raise too many kinds of error to tell which are worth a retry.
        """
        try:
            with closing(self):
                yield
        except PipelineError:
            raise
        except Exception as error:
            message = " ".join(str(error).split())
            for secret in sorted(self._secrets, key=len, reverse=True):
                message = message.replace(secret, "***")
            message = re.sub(r"(?<=://)[^/@\s]*@", "", message)
            raise TransientError(f"{type(error).__name__}: {message:.500}") from None

    def _redact_secrets(self, options: Mapping[str, object]) -> None:
        """Keep the passwords, tokens and keys among these options out of error messages."""
        is_secret = re.compile("secret|password|token|key|credential", re.IGNORECASE).search
        self._secrets |= {
            " ".join(str(value).split()) for name, value in options.items() if value and is_secret(name)
        }


def dtypes(types: Types) -> dict[str, pl.DataType]:
    return {name: dtype(kind) for name, kind in types.items()}


def to_arrow(rows: pl.DataFrame) -> pa.Table:
    return rows.to_arrow(compat_level=pl.CompatLevel.oldest())


def rebatch(frames: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """Join frames until each has at least `size` bytes. The last may be smaller, and none is empty."""
    waiting: list[pl.DataFrame] = []
    for frame in (each for each in frames if each.height):
        waiting.append(frame)
        if sum(each.estimated_size() for each in waiting) >= size:
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)
