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
    #: The rows go whose values in these columns are those of one of its rows. No two are equal, or null.
    deletes: pl.DataFrame | None
    #: With exactly the columns of `types`. It can be called more than once.
    rows: Callable[[], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class TableState:
    """What a destination says of a table that exists."""

    #: None for one that is not ours.
    owner: str | None
    #: That of the last change that it has.
    number: int | None = None
    columns: Mapping[str, pl.DataType] | None = None
    partitions: Sequence[str] = ()


class Table(ABC):
    """Call its methods inside `errors`."""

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
        """All of it or none, and with it its number. New columns are added. Only `replaces` creates it."""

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
            if each.period and (not types[each.column].is_time or each.name in types):
                raise BatchError(
                    f"partition_by: {each.period} needs a date or a timestamp, and no column {each.name}."
                )

    def about_erased_rows(self) -> str | None:
        """Where rows that were deleted can still be read, and how to end that."""
        return None

    def close(self) -> None: ...

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Closes it at the end. The libraries' errors are of many kinds, and any of them may pass."""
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
        """Keep what these have of secrets out of messages."""
        is_secret = re.compile("secret|password|token|key|credential", re.IGNORECASE).search
        self._secrets |= {
            " ".join(str(value).split()) for name, value in options.items() if value and is_secret(name)
        }


def dtypes(types: Types) -> dict[str, pl.DataType]:
    return {name: dtype(kind) for name, kind in types.items()}


def to_arrow(rows: pl.DataFrame) -> pa.Table:
    return rows.to_arrow(compat_level=pl.CompatLevel.oldest())


def rebatch(frames: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """In frames of at least this many bytes, but for the last. None is empty."""
    waiting: list[pl.DataFrame] = []
    for frame in (each for each in frames if each.height):
        waiting.append(frame)
        if sum(each.estimated_size() for each in waiting) >= size:
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)
