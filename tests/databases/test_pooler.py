"""Behind a real PgBouncer."""

from contextlib import contextmanager

import psycopg
import pytest

from tests.conftest import need
from tests.servers import pgbouncer, program


@pytest.fixture
def pooled(new_project, postgres):
    @contextmanager
    def start(*settings):
        need(program("pgbouncer"), "PgBouncer is not installed")
        project = new_project("postgresql")
        with pgbouncer(postgres, *settings) as url_of:
            yield project, url_of(project.url.rpartition("/")[2])

    return start


def open_sessions(url, count):
    connections = [psycopg.connect(url) for _ in range(count)]
    for each in connections:
        each.execute("select 1")
    for each in connections:
        each.commit()
        each.close()


@pytest.mark.parametrize(
    ("settings", "idle"),
    [
        (["pool_mode=transaction"], 0),
        (["pool_mode=transaction"], 3),
        (["pool_mode=transaction", "default_pool_size=1"], 0),
        (["pool_mode=transaction", "server_round_robin=1"], 2),
        (["pool_mode=statement"], 0),
    ],
)
def test_a_pool_that_shares_sessions_is_refused_before_anything_is_set(pooled, settings, idle):
    with pooled(*settings) as (project, url):
        open_sessions(url, idle)
        project.target = {"url": url, "schema": "raw"}
        project.configure().put("1.csv", "id\n1\n")
        for command in ("check", "run"):
            done = project.cli(command)
            assert (done.exit_code, "pool_mode = session" in done.output) == (2, True)
        with psycopg.connect(url, autocommit=True) as other:
            assert "raw" not in other.execute("show search_path").fetchone()[0]
        assert project.sql("select 1 from pg_locks where locktype = 'advisory'") == []


@pytest.mark.parametrize("size", [1, 5])
def test_a_pool_of_whole_sessions_works(pooled, size):
    with pooled("pool_mode=session", f"default_pool_size={size}") as (project, url):
        project.target = {"url": url}
        project.load("id\n1\n")
    assert project.values("id") == [1]


def test_a_source_may_be_behind_any_pool(pooled, local):
    with pooled("pool_mode=transaction", "default_pool_size=1") as (upstream, url):
        upstream.sql("create table events as select 7 as id")
        assert local.configure(type="sql", url=url, source_table="events").run().error is None
        with psycopg.connect(url, autocommit=True) as other:
            assert other.execute("show cursor_tuple_fraction").fetchone() == ("0.1",)
    assert local.values("id") == [7]
