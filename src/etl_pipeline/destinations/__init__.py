"""Where rows go besides the target. The target decides, and a destination only applies that."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol

from etl_pipeline.model.errors import ConfigError

if TYPE_CHECKING:
    from etl_pipeline.config.destination import DestinationSettings
    from etl_pipeline.destinations.table import Table
    from etl_pipeline.ledger import Ledger
    from etl_pipeline.model.connections import Connections

#: By type. Any other is a warehouse. Each is imported when it is first used.
_TABLES = {"delta": "delta:DeltaTable", "iceberg": "iceberg:IcebergTable"}


class Destination(Protocol):
    """The lake, or a `Replica` of one table."""

    @property
    def label(self) -> str:
        """For messages."""

    def publish(self, ledger: Ledger) -> None:
        """Catch up with the ledger, under its lock. It may be cut short at any point, and called again."""


def open_table(settings: DestinationSettings, name: str, root: Path, connections: Connections) -> Table:
    try:
        kind = resolve_name(f"{__name__}.{_TABLES.get(settings.type, 'warehouse:WarehouseTable')}")
    except ImportError:
        raise ConfigError(f"{settings.type} needs: pip install 'etl-pipeline[{settings.type}]'") from None
    table: Table = kind(settings, name, root, connections)
    return table
