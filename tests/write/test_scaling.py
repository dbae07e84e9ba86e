"""Work grows no faster than the job. It is counted in SQLite's own instructions, so no clock is involved."""

import sqlite3

import pytest

from tests.project import counts


@pytest.fixture
def work(monkeypatch):
    """`work(action)` runs it, and returns how many hundreds of instructions SQLite took."""
    connect, ticks = sqlite3.connect, []

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: ticks.append(None), 100)
        return connection

    def work(action):
        ticks.clear()
        action()
        return len(ticks)

    monkeypatch.setattr(sqlite3, "connect", counting)
    return work


def lines(numbers, value):
    return "id,v\n" + "".join(f"{number},{value}\n" for number in numbers)


@pytest.mark.parametrize("settings", [{}, {"key": "id"}], ids=str)
def test_replaying_rejects_that_fail_again_takes_linear_work(new_project, work, settings):
    def replaying(rejects):
        project = new_project().configure(
            columns={"v": "integer"}, gates={"max_reject_rate": "100%"}, **settings
        )
        project.load(lines(range(rejects), "bad"))
        return work(project.replay)

    assert replaying(2000) < 5 * replaying(500)


@pytest.mark.parametrize(
    "settings",
    [
        {"incremental": "id"},
        {},
        {"key": "id"},
        {"key": "id", "mode": "insert"},
        {"key": "id", "mode": "history"},
    ],
    ids=str,
)
def test_ten_new_rows_take_no_more_work_in_a_larger_table(new_project, work, settings):
    def adding_to(rows):
        project = new_project()
        project.load(lines(range(rows), 1), **settings)
        project.load(lines([rows], 1))
        project.put("new.csv", lines(range(rows + 1, rows + 11), 1))
        results = []
        taken = work(lambda: results.append(project.run()))
        assert counts(results[0]) == {"read": 10, "inserted": 10}
        return taken

    assert adding_to(20_000) < 1.5 * adding_to(2_000)


def test_a_key_with_many_versions_that_are_all_sent_again_takes_linear_work(new_project, work):
    def sending(versions):
        project = new_project().configure(path="in/{{ ds }}.csv", mode="history", key="v", order_by="id")
        for day in (1, 2, 3):
            project.put(f"2026-01-0{day}.csv", lines(range(versions + day), "key"))
        return work(project.run)

    assert sending(2000) < 5 * sending(500)
