"""What a source that is queried is asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from etl_pipeline.config import Source
from etl_pipeline.model.batches import Window
from etl_pipeline.model.connections import Connections
from etl_pipeline.storage import Store


@dataclass(frozen=True)
class Reading:
    source: Source
    window: Window
    connections: Connections
    #: Opens a folder that every worker shares, for what must outlast the run.
    shared_store: Callable[[], Store]
    #: Read just enough to learn the columns.
    is_trial: bool = False
