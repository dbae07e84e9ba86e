"""A whole database: which of its tables are copied, and which of their rows have changed."""

from __future__ import annotations

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.sources.database.log import Log
from etl_pipeline.sources.sql.session import Session


def open_log(
    session: Session, pipeline: Pipeline, source: Source, old_names: tuple[str, str] | None = None
) -> Log:
    """With `old_names`, those of the pipeline and the source, it is the log that they followed."""
    from etl_pipeline.sources.sql.postgres import PostgresSession
    from etl_pipeline.sources.sql.sqlite import SqliteSession

    if isinstance(session, SqliteSession):
        raise ConfigError(f"{source.setting}.changes: SQLite has no log to follow. Set changes: compare.")
    if isinstance(session, PostgresSession):
        from etl_pipeline.sources.database.postgres_log import PostgresLog

        return PostgresLog(session, source, *(old_names or (pipeline.name, source.name)))
    try:
        from etl_pipeline.sources.database.mysql_log import MysqlLog
    except ImportError:
        raise ConfigError("The log of MySQL or MariaDB needs: pip install mysql-replication") from None
    return MysqlLog(session)
