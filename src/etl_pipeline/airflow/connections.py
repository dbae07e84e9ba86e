"""`conn_id`s resolved by Airflow, inside a task or from the command line."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from etl_pipeline.errors import ConfigError

if TYPE_CHECKING:
    import psycopg


class AirflowConnections:
    """Airflow is imported only when a connection is asked for."""

    def postgres(self, conn_id: str) -> psycopg.Connection[Any]:
        try:
            from airflow.providers.postgres.hooks.postgres import PostgresHook
            from airflow.sdk.exceptions import AirflowNotFoundException
        except ImportError:
            raise ConfigError(
                "target.conn_id needs Airflow: pip install apache-airflow-providers-postgres"
            ) from None
        try:
            connection: psycopg.Connection[Any] = PostgresHook(conn_id).get_conn()
        except AirflowNotFoundException:
            raise ConfigError(
                f'Airflow has no connection "{conn_id}". Add it, or set AIRFLOW_CONN_{conn_id.upper()}.'
            ) from None
        return connection
