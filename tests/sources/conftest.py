import itertools
import sqlite3
from contextlib import closing

import psycopg
import pymysql
import pytest

from etl_pipeline.model import limits
from tests.project import UPSTREAM
from tests.servers import PASSWORD, http_server
from tests.vendor import Vendor

_numbers = itertools.count()


class Upstream:
    def __init__(self, request, project):
        self.kind, name = request.param, f"upstream_{next(_numbers)}"
        if self.kind == "postgres":
            server = request.getfixturevalue("postgres")
            server.execute(f"create database {name}")
            server.execute(f"alter database {name} set timezone = 'Asia/Tokyo'")
            server.execute(f"alter database {name} set datestyle = 'German'")
            self.url = server.url(name)
            self.connection = psycopg.connect(self.url, autocommit=True)
        elif self.kind == "mysql":
            port = request.getfixturevalue("mariadb")
            self.url = f"mysql://etl:{PASSWORD}@127.0.0.1:{port}/{name}"
            self.connection = pymysql.connect(
                host="127.0.0.1", port=port, user="etl", password=PASSWORD, autocommit=True
            )
            self.sql(f"create database {name}", f"use {name}", "set sql_mode = 'ANSI_QUOTES'")
        else:
            self.url = f"sqlite:///{project.root}/upstream.db"
            self.connection = sqlite3.connect(project.root / "upstream.db", isolation_level=None)
        project.configure(**UPSTREAM | {"url": self.url})

    def sql(self, *statements):
        with closing(self.connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)


@pytest.fixture(params=["postgres", "mysql", "sqlite"])
def upstream(request, target):
    made = Upstream(request, target)
    yield made
    made.connection.close()


@pytest.fixture
def target(new_project):
    return new_project("postgresql")


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(limits, "FIRST_BACKOFF_SECONDS", 0.05)
    with http_server() as server:
        yield server


@pytest.fixture
def vendor(api):
    return Vendor(api)
