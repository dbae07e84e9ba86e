"""`conn_id`s resolved by Airflow, inside a task or from the command line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from etl_pipeline.airflow import metadata
from etl_pipeline.model.connections import Login
from etl_pipeline.model.errors import ConfigError

if TYPE_CHECKING:
    import paramiko
    import psycopg
    import requests


class AirflowConnections:
    """Airflow is imported only when a connection is asked for."""

    variable = staticmethod(metadata.variable)
    set_variable = staticmethod(metadata.set_variable)
    dag_states = staticmethod(metadata.dag_states)

    def __init__(self) -> None:
        # By service and id, since such a client is slow to create.
        self._clients: dict[tuple[str, str | None], Any] = {}

    def login(self, conn_id: str) -> Login:
        with _resolving(conn_id, "apache-airflow"):
            from airflow.sdk import BaseHook

            found = BaseHook.get_connection(conn_id)
        address = (found.host, found.port, found.login, found.password, found.schema)
        return Login(found.conn_type or "", *address, found.extra_dejson)

    def postgres(self, conn_id: str) -> psycopg.Connection[Any]:
        with _resolving(conn_id, "apache-airflow-providers-postgres"):
            from airflow.providers.postgres.hooks.postgres import PostgresHook

            connection: psycopg.Connection[Any] = PostgresHook(conn_id).get_conn()
        return connection

    def s3(self, conn_id: str | None) -> Any:
        if ("s3", conn_id) not in self._clients:
            with self._aws(conn_id):
                from airflow.providers.amazon.aws.hooks.s3 import S3Hook

                self._clients["s3", conn_id] = S3Hook(aws_conn_id=conn_id).get_conn()
        return self._clients["s3", conn_id]

    def gcs(self, conn_id: str | None) -> Any:
        if ("gcs", conn_id := conn_id or "google_cloud_default") not in self._clients:
            with _resolving(conn_id, "apache-airflow-providers-google"), _unusable(conn_id):
                from airflow.providers.google.cloud.hooks.gcs import GCSHook

                self._clients["gcs", conn_id] = GCSHook(gcp_conn_id=conn_id).get_conn()
        return self._clients["gcs", conn_id]

    def azure(self, conn_id: str | None) -> Any:
        if ("azure", conn_id := conn_id or "wasb_default") not in self._clients:
            with _resolving(conn_id, "apache-airflow-providers-microsoft-azure"), _unusable(conn_id):
                from airflow.providers.microsoft.azure.hooks.wasb import WasbHook

                self._clients["azure", conn_id] = WasbHook(wasb_conn_id=conn_id).get_conn()
        return self._clients["azure", conn_id]

    def bucket_login(self, scheme: str, conn_id: str | None) -> dict[str, str]:
        if not conn_id:  # The library then looks where its cloud's own tools do.
            return {}
        login = self.login(conn_id)
        if scheme == "s3":
            with self._aws(conn_id):
                from airflow.providers.amazon.aws.hooks.s3 import S3Hook

                keys, client = S3Hook(aws_conn_id=conn_id).get_credentials(), self.s3(conn_id)
            found = {
                "access_key_id": keys.access_key,
                "secret_access_key": keys.secret_key,
                "session_token": keys.token,
            }
            found |= {"region": client.meta.region_name, "endpoint": login.options.get("endpoint_url")}
        elif scheme == "gs":
            key = login.options.get("keyfile_dict")
            found = {"service_account_key": json.dumps(key) if isinstance(key, dict) else key}
            found |= {"service_account_path": login.options.get("key_path")}
        else:
            service = self.azure(conn_id)
            address, _, signature = service.url.partition("?")
            found = {
                "account_name": service.account_name,
                "endpoint": address.rstrip("/"),
                "sas_token": signature,
            }
            found |= {"account_key": getattr(service.credential, "account_key", None)}
            if tenant := login.options.get("tenant_id"):
                found |= {"tenant_id": tenant, "client_id": login.user, "client_secret": login.password}
        return {name: str(value) for name, value in found.items() if value}

    def cloudwatch(self, conn_id: str | None) -> Any:
        with self._aws(conn_id):
            from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook

            short_timeouts = {"connect_timeout": 5, "read_timeout": 10, "retries": {"total_max_attempts": 2}}
            return AwsBaseHook(
                aws_conn_id=conn_id, client_type="cloudwatch", config=short_timeouts
            ).get_conn()

    def _aws(self, conn_id: str | None) -> AbstractContextManager[None]:
        if conn_id not in (None, "aws_default"):
            # Fail on a misspelled conn_id here: the hook would silently fall back to boto3's default
            # credentials.
            self.login(str(conn_id))
        return _resolving(conn_id or "aws", "apache-airflow-providers-amazon")

    def ssh(self, conn_id: str, host: str | None) -> paramiko.SSHClient:
        with _resolving(conn_id, "apache-airflow-providers-sftp"):
            from etl_pipeline.airflow.ssh import CheckingHook

            try:
                hook = CheckingHook(conn_id)
            except ValueError as error:
                raise ConfigError(f'The connection "{conn_id}" cannot be used: {error}') from None
        if host and host.lower() != hook.remote_host.lower():
            raise ConfigError(
                f'path names the host {host}, and the connection "{conn_id}" has {hook.remote_host}. '
                "Write sftp:///folder/file to leave the host to the connection."
            )
        hook.conn_retry_attempts = 1  # Airflow retries the task. An older provider tries three times anyway.
        hook.conn_timeout = hook.conn_timeout or 30
        client: paramiko.SSHClient = hook.get_conn()
        return client

    def http(self, conn_id: str) -> tuple[requests.Session, str]:
        with _resolving(conn_id, "apache-airflow-providers-http"):
            from etl_pipeline.airflow.http import open_session

            return open_session(conn_id)


@contextmanager
def _resolving(conn_id: str, package: str) -> Iterator[None]:
    try:
        from airflow.sdk.exceptions import AirflowNotFoundException

        try:
            with metadata.saved_connections():
                yield
        except AirflowNotFoundException:
            raise ConfigError(
                f'Airflow has no connection "{conn_id}". Add it, or set AIRFLOW_CONN_{conn_id.upper()}.'
            ) from None
    except ImportError:
        raise ConfigError(f'The connection "{conn_id}" needs: pip install {package}') from None


@contextmanager
def _unusable(conn_id: str) -> Iterator[None]:
    """Turn a hook's error into a `ConfigError` without its message, which may quote the secret key."""
    from airflow.sdk.exceptions import AirflowException, AirflowNotFoundException

    try:
        yield
    except AirflowNotFoundException:
        raise
    except (AirflowException, ValueError, OSError) as error:
        raise ConfigError(
            f'The connection "{conn_id}" cannot be used: {type(error).__name__}. Check its key and extras.'
        ) from None
