"""How the core reaches what Airflow keeps, such as connections, without importing Airflow."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import paramiko
    import psycopg
    import requests


@dataclass(frozen=True)
class Login:
    """Where a database is, and how to sign in."""

    kind: str
    host: str | None = None
    port: int | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    database: str | None = None
    options: dict[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class DagState:
    is_paused: bool = False
    #: The id of its latest run that failed, dry runs aside, and when that ended.
    failed_run: str | None = None
    failed_at: datetime | None = None


class Connections(Protocol):
    """Each method raises `ConfigError` for an unknown id. The caller closes what it is given."""

    def login(self, conn_id: str) -> Login: ...

    def postgres(self, conn_id: str) -> psycopg.Connection[Any]: ...

    def s3(self, conn_id: str | None) -> Any:
        """A boto3 client. With no id, it has boto3's usual credentials."""

    def cloudwatch(self, conn_id: str | None) -> Any:
        """A boto3 client for CloudWatch, which gives up soon if it gets no answer."""

    def gcs(self, conn_id: str | None) -> Any:
        """A `google.cloud.storage.Client`. With no id, that of google_cloud_default."""

    def azure(self, conn_id: str | None) -> Any:
        """A `BlobServiceClient`. With no id, that of wasb_default."""

    def bucket_login(self, scheme: str, conn_id: str | None) -> dict[str, str]:
        """Credentials for a library that opens a bucket itself, under the names of Rust's object_store."""

    def ssh(self, conn_id: str, host: str | None) -> paramiko.SSHClient:
        """A client that is signed in to a server with a known key. A `host` must be the connection's."""

    def http(self, conn_id: str) -> tuple[requests.Session, str]:
        """A session with the connection's auth, headers and params, and its base URL."""

    def variable(self, name: str) -> str | None: ...

    def set_variable(self, name: str, value: str | None) -> None: ...

    def dag_states(self, dag_ids: Collection[str]) -> dict[str, DagState]:
        """The state of each of these DAGs, leaving out any that Airflow is not known to have."""


def as_boolean(option: object) -> bool | None:
    """An option of a URL or a connection as true or false, or None if it is neither."""
    word = str(option).lower()
    if word in ("true", "yes", "on", "1"):
        return True
    return False if word in ("false", "no", "off", "0") else None
