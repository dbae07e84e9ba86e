"""An application's database, and a project that copies it as the source `app`."""

import itertools
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pymysql
import yaml

from tests.servers import PASSWORD

_numbers = itertools.count()


class Application:
    """`server` is a `PostgresServer`, the port of MySQL or MariaDB, or None for SQLite."""

    def __init__(self, project, server, **settings):
        self.project, self.server, self.name = project, server, f"app_{next(_numbers)}"
        self.kind = "mysql" if isinstance(server, int) else "postgres" if server else "sqlite"
        if self.kind == "postgres":
            server.execute(f"create database {self.name}")
            for setting in (
                "timezone = 'Asia/Tokyo'",
                "datestyle = 'German'",
                "intervalstyle = 'sql_standard'",
            ):
                server.execute(f"alter database {self.name} set {setting}")
            self.url = server.url(self.name)
        elif self.kind == "mysql":
            with self.connect(has_database=False) as connection:
                connection.query(f"create database {self.name}")
            self.url = f"mysql://etl:{PASSWORD}@127.0.0.1:{server}/{self.name}"
        else:
            self.url = f"sqlite:///{project.root}/app.db"
        self.connection, self.settings = self.connect(), {"type": "database", "url": self.url}
        self.configure(**settings)

    def connect(self, has_database=True):
        if self.kind == "postgres":
            return psycopg.connect(self.url, autocommit=True, options="-c timezone=UTC -c datestyle=ISO")
        if self.kind == "sqlite":
            return sqlite3.connect(
                self.project.root / "app.db", isolation_level=None, check_same_thread=False
            )
        login = {"host": "127.0.0.1", "port": self.server, "user": "etl", "password": PASSWORD}
        settings = "set sql_mode = 'ANSI_QUOTES', time_zone = '+00:00'"
        return pymysql.connect(
            **login, database=self.name * has_database or None, autocommit=True, init_command=settings
        )

    def close(self):
        with closing(self.connection):
            if self.kind == "postgres":
                self.sql(
                    "select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database()"
                )

    def configure(self, **settings):
        self.settings |= settings
        sections = {"target": self.project.target, "sources": {"app": self.settings} | self.project.others}
        self.project.file.write_text(yaml.safe_dump(sections | self.project.sections, sort_keys=False))
        return self

    def sql(self, *statements, on=None):
        """The rows of the last."""
        with closing((on or self.connection).cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def run(self, **options):
        """It must succeed. Gives, by table, the counts that are not zero."""
        self.result = result = self.project.run_all(**options)
        assert result.status == "succeeded", [
            each.error for each in [*result.databases.values(), *result.runs]
        ]
        return {
            name.removeprefix("app."): {
                what: count for what, count in [*run.counts, ("removed", run.removed)] if count
            }
            for name, run in result.sources.items()
            if run.status == "succeeded"
        }

    @property
    def warnings(self):
        return " ".join(
            warning
            for run in [*self.result.databases.values(), *self.result.runs]
            for warning in run.all_warnings
        )

    def assert_copied(self, *tables):
        """By the two databases' own drivers, with none of the product's code."""
        for table in tables:
            with closing(self.connection.cursor()) as cursor:
                cursor.execute(f'select * from "{table}"')
                columns, rows = ", ".join(f'"{each[0]}"' for each in cursor.description), cursor.fetchall()
            with closing(self.project.connect()) as target:
                copied = target.execute(f"select {columns} from app_{table}").fetchall()
            assert sorted(map(_plain, copied)) == sorted(map(_plain, rows)), table


def with_two_tables(app, loads=True):
    """`a` and `b`, each with the ids 1 to 3."""
    for table in "ab":
        app.sql(
            f"create table {table} (id int primary key, v text)",
            f"insert into {table} values (1, 'x'), (2, 'x'), (3, 'x')",
        )
    if loads:
        app.run()
    return app


def _plain(row):
    def plain(value):
        if isinstance(value, datetime):
            return str(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value)
        if isinstance(value, int | float | Decimal):
            return f"{Decimal(str(+value)).normalize():f}"
        return "\0" if value is None else str(value).removesuffix("+00:00")

    return [plain(value) for value in row]
