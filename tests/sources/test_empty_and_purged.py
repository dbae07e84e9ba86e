"""A source that has no rows, or has dropped its old ones."""

import pytest

from tests.project import UPSTREAM
from tests.sources.answers import ROWS, in_turn, read

TWELVE = "create table events (id integer); insert into events values " + ", ".join(
    f"({n})" for n in range(12)
)


@pytest.mark.parametrize("settings", [{}, {"key": "id", "deletes": {"absent": True, "action": "hard"}}])
def test_an_emptied_source_empties_the_table_only_if_that_is_allowed(project, settings):
    project.upstream(TWELVE)
    project.configure(**UPSTREAM, **settings).run()
    project.upstream("delete from events")
    assert "set allow_empty: true" in project.run().error
    emptied = project.configure(allow_empty=True).run()
    assert (emptied.removed, project.rows(), project.run().status) == (12, [], "skipped")
    project.undo(emptied)
    assert len(project.rows()) == 12


def test_a_file_of_only_a_header_may_empty_the_table_and_one_of_bad_rows_may_not(project):
    project.load("n\n1\n", "a.csv", mode="replace")
    assert "set allow_empty: true" in project.refusal("n\n", "a.csv")
    assert "no good rows" in project.refusal("n\nx\n", "a.csv", allow_empty=True)
    project.load("n\n", "a.csv")
    assert project.rows() == []
    project.load("n\n2\n", "a.csv")
    assert project.values("n") == [2]


def test_an_api_may_be_empty_from_the_start_and_again(local, api):
    assert (
        read(local, api, in_turn([]), allow_empty=True).status == "skipped"
    )  # Nothing says what its columns are.
    assert (read(local, api, in_turn([]), columns={"id": "integer"}).error, local.rows()) == (None, [])
    assert read(local, api, in_turn(ROWS)).counts.inserted == 5
    assert (read(local, api, in_turn([])).removed, local.rows()) == (5, [])


@pytest.mark.parametrize("settings", [{}, {"key": "id", "incremental": "at"}])
def test_a_source_that_starts_empty_gets_its_table(upstream, target, settings):
    upstream.sql("create table events (id integer, at date)")
    assert (target.configure(**settings).run().error, target.types()) == (
        None,
        {"id": "integer", "at": "date"},
    )
    assert target.run().error is None
    upstream.sql("insert into events values (1, '2025-01-31')")
    assert (target.run().error, target.rows()) == (None, [(1, "2025-01-31")])


def test_no_table_is_made_while_a_type_has_to_be_inferred(local):
    local.upstream("create table events (id integer, at text)")
    assert (local.configure(**UPSTREAM, incremental="at").run().status, local.has_table()) == (
        "skipped",
        False,
    )


@pytest.mark.parametrize("key", [[], ["id"]])
def test_a_full_refresh_drops_rows_that_the_source_has_purged_only_by_force(project, key):
    project.upstream(TWELVE)
    project.configure(**UPSTREAM, incremental="id", key=key).run()
    project.upstream("delete from events where id < 3")
    assert "would lose 3 rows" in project.run(full_refresh=True).error
    assert (project.run(full_refresh=True, force=True).error, len(project.rows())) == (None, 9)


def test_rows_that_were_updated_or_deleted_here_and_there_are_no_purge(project):
    project.upstream(
        "create table events (id integer, v integer); insert into events values (1, 1), (2, 2), (3, 3)"
    )
    project.configure(**UPSTREAM, incremental="v", key="id").run()
    project.upstream("update events set v = 4 where id = 1; delete from events where id = 3")
    assert (project.run(full_refresh=True).error, project.rows(order="id")) == (None, [(1, 4), (2, 2)])
