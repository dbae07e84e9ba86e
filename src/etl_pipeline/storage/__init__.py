"""Disk, S3, GCS, Azure and SFTP behind one interface, `FileSystem`. A `Store` is a folder of ours on one."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name

from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.storage.disk import Disk
from etl_pipeline.storage.filesystem import FileSystem
from etl_pipeline.storage.store import Store

#: By scheme: the class, which is imported when it is first used, and the Airflow provider that it needs.
_REMOTE = {
    "abfs": ("azure:AzureBlobs", "microsoft-azure"),
    "abfss": ("azure:AzureBlobs", "microsoft-azure"),
    "gs": ("gcs:Gcs", "google"),
    "s3": ("s3:S3", "amazon"),
    "sftp": ("sftp:Sftp", "sftp"),
}


def open_filesystem(path: str, root: Path, conn_id: str | None, connections: Connections) -> FileSystem:
    """Open the file system that holds `path`. On disk, a relative path starts at `root`."""
    if "://" not in path:
        return Disk(root)
    if (scheme := path.partition("://")[0]) not in _REMOTE:
        raise ConfigError(f"{scheme}:// is not supported. Use a folder, or {':// or '.join(_REMOTE)}://.")
    name, provider = _REMOTE[scheme]
    try:
        remote = resolve_name(f"{__name__}.{name}")
    except ImportError:
        raise ConfigError(f"{path} needs: pip install apache-airflow-providers-{provider}") from None
    filesystem: FileSystem = remote(path, conn_id, connections)
    return filesystem


def open_store(folder: str, root: Path, conn_id: str | None, connections: Connections) -> Store:
    if "://" not in folder:
        return Store.on_disk(root / folder)
    return Store(open_filesystem(folder, root, conn_id, connections), folder.rstrip("/") + "/")


__all__ = ["FileSystem", "Store", "open_filesystem", "open_store"]
