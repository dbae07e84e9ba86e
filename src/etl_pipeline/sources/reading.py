"""The arguments of `fetch`, for the sources that are queried: API, SQL, SurrealDB and Python."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from etl_pipeline.config import Source
from etl_pipeline.model.batches import Column, Window
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.tables import TableRead
from etl_pipeline.storage import Store


@dataclass(frozen=True)
class Copying:
    """What `fetch` also needs for one table of a `type: database` source."""

    read: TableRead
    #: Whether the target has PostgreSQL's types.
    keeps_types: bool
    #: The columns that the table's copy has in the target.
    stored: Sequence[Column]
    #: The words in the source's rules and formulas, after `fold`. A column named there must be typed.
    words: Collection[str]
    #: The hash of the source's settings.
    settings: str


@dataclass(frozen=True)
class Reading:
    source: Source
    window: Window
    connections: Connections
    #: Opens a folder that every worker shares, for what must outlast the run.
    shared_store: Callable[[], Store]
    #: Read just enough to learn the columns.
    is_trial: bool = False
    #: For one of a database's tables.
    copying: Copying | None = None
