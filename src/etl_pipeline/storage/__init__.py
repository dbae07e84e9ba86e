"""Disk, S3 and SFTP. A `Store` is a folder that we write to, and a `Place` holds a source's files."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.storage.disk import DiskStore


class Store(Protocol):
    """Names are relative, with / between their parts. A failure that may pass is a `TransientError`."""

    def put(self, name: str, content: bytes | Path) -> None:
        """Write atomically: a reader sees the whole file or none of it."""

    def claim(self, name: str, content: bytes) -> bool:
        """Create the file unless it exists. Of several concurrent callers, exactly one gets True."""

    def copy(self, name: str, to: str) -> bool:
        """False if there is no such file."""

    def get(self, name: str) -> bytes | None:
        """None if there is no such file."""

    def list(self, folder: str) -> list[str]:
        """What is directly in a folder, files and folders alike, in order, and without the folder's name."""

    def remove(self, name: str) -> None:
        """A file, or a folder with all that it holds."""

    def locate(self, name: str) -> Path | str:
        """The path or URL, for messages and links."""


def open_store(folder: str, root: Path, conn_id: str | None, connections: Connections) -> Store:
    if not folder.startswith("s3://"):
        return DiskStore(root / folder)
    try:
        from etl_pipeline.storage.bucket import BucketStore
    except ImportError:
        raise ConfigError(f"{folder} needs: pip install apache-airflow-providers-amazon") from None
    return BucketStore(folder, conn_id, connections)
