"""Opens a session with the database that a source's `url` or `conn_id` names."""

from __future__ import annotations

from urllib.parse import parse_qsl, unquote, urlsplit

from etl_pipeline.config import Source
from etl_pipeline.config.variables import expand
from etl_pipeline.model.connections import Connections, Login
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.sources.sql.session import Session


def connect(source: Source, connections: Connections) -> Session:
    url = expand(source.url.get_secret_value()) if source.url else ""
    login = connections.login(source.conn_id) if source.conn_id else _login(url)
    copies_tables = source.loader.is_database
    if login.kind in ("postgres", "postgresql"):
        from etl_pipeline.sources.sql.postgres import PostgresSession

        return PostgresSession(url, source.conn_id, connections, copies_tables=copies_tables)
    if login.kind in ("mysql", "mariadb"):
        try:
            from etl_pipeline.sources.sql.mysql import MysqlSession
        except ImportError:
            raise ConfigError("MySQL and MariaDB need: pip install pymysql") from None
        return MysqlSession(login, copies_tables=copies_tables)
    if login.kind == "sqlite":
        from etl_pipeline.sources.sql.sqlite import SqliteSession

        return SqliteSession(source.root / (login.host or login.database or ""), copies_tables=copies_tables)
    raise ConfigError(f"{source.loader.setting}: the database must be postgresql, mysql, mariadb or sqlite.")


def _login(url: str) -> Login:
    kind, _, rest = url.partition("://")
    kind = kind.partition("+")[0].lower()
    if kind not in ("mysql", "mariadb"):
        return Login(kind, database=unquote(rest.removeprefix("/")) if kind == "sqlite" else None)
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
        sign_in = (unquote(parts.username or ""), unquote(parts.password or ""), unquote(parts.path[1:]))
        return Login(
            kind, parts.hostname, parts.port, *sign_in, dict(parse_qsl(parts.query, keep_blank_values=True))
        )
    except ValueError:
        raise ConfigError(
            f"url must be {kind}://user:password@host:3306/database, with any @, / or % in the password "
            "percent-encoded."
        ) from None
