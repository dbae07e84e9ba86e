"""High-water marks, on a SQL source, an API and files."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.spooled import SpooledRun
from tests.project import UPSTREAM, counts

MODES = [{"key": "id"}, {"key": "id", "mode": "insert"}, {}]
every_mode = pytest.mark.parametrize("mode", MODES, ids=["upsert", "insert", "append"])


def feed(project, lookback=0, **settings):
    project.upstream("create table events (id integer, at text, n integer)")
    columns = {"at": "timestamp"} | settings.pop("columns", {})
    return project.configure(
        **UPSTREAM, columns=columns, incremental={"column": "at", "lookback": lookback}, **settings
    )


def add(project, *rows):
    values = ", ".join(str(row).replace("None", "null") for row in rows)
    project.upstream(f"insert into events values {values}")
    return project.run()


def ids(project):
    return sorted(project.values("id"))


@every_mode
def test_a_later_row_that_ties_with_the_mark_loads_once(project, mode):
    first = add(feed(project, **mode), (1, "2024-01-01 09:00", 0), (2, "2024-01-01 10:00", 0))
    assert first.watermark == "2024-01-01T10:00:00+00:00"
    assert counts(add(project, (3, "2024-01-01 10:00", 0))) == {"read": 2, "inserted": 1, "unchanged": 1}
    again = project.run()
    assert (again.status, again.watermark, ids(project)) == ("skipped", first.watermark, [1, 2, 3])
    assert project.sql("select mark from pipeline_watermarks") == [(first.watermark,)]


def test_equal_rows_with_no_key_are_separate_facts_in_overlapping_windows(project):
    same = (1, "2024-01-01 10:00", 0)
    add(feed(project), same, same)
    assert counts(add(project, same)) == {"read": 3, "inserted": 1, "unchanged": 2}
    assert ids(project) == [1, 1, 1]


@every_mode
def test_a_row_that_commits_late_loads_once_inside_the_lookback(project, mode):
    mark = add(feed(project, "10m", **mode), (1, "2024-01-01 10:00", 0)).watermark
    late = add(project, (2, "2024-01-01 09:51", 0), (3, "2024-01-01 09:49", 0))
    assert (counts(late), late.watermark) == ({"read": 2, "inserted": 1, "unchanged": 1}, mark)
    add(project, (4, "2024-01-01 10:01", 0))
    assert ids(project) == [1, 2, 4]


@every_mode
def test_null_cursors_and_bad_rows_are_not_multiplied_by_reruns(project, mode):
    rows = [(1, None, 0), (2, "soon", 0), (3, "2024-01-02", "x"), (4, "2024-01-01", 0)]
    assert counts(add(feed(project, "5d", **mode), *rows)) == {"read": 4, "inserted": 2, "quarantined": 2}
    for day in (3, 4, 5):
        assert counts(add(project, (day + 2, f"2024-01-0{day}", 0))) == {
            "read": day + 2,
            "inserted": 1,
            "unchanged": day + 1,
        }
    add(project, (8, None, 0))
    assert (ids(project), len(project.rejects())) == ([1, 4, 5, 6, 7, 8], 2)


def test_a_bad_copy_of_a_key_that_is_read_again_stays_one_open_reject(project):
    add(feed(project, "9d", key="id"), (1, "2024-01-01", 0), (1, "2024-01-01", "x"))
    for day in (2, 3, 4):
        add(project, (day, f"2024-01-0{day}", 0))
    assert [each["status"] for each in project.rejects()] == ["quarantined"]


@every_mode
def test_a_row_that_a_relaxed_rule_lets_in_resolves_its_reject(project, mode):
    add(
        feed(project, columns={"n": {"required": True}}, **mode),
        (1, "2024-01-01", 0),
        (2, "2024-01-02", None),
    )
    add(project.configure(columns={"at": "timestamp"}), (3, "2024-01-03", 0))
    assert (ids(project), project.rejects()[0]["status"]) == ([1, 2, 3], "resolved")


@every_mode
def test_the_mark_does_not_follow_a_date_in_2062(project, mode):
    first = add(feed(project, **mode), (1, "2024-01-01", 0), (2, "2062-01-01", 0))
    assert first.watermark == "2024-01-01T00:00:00+00:00"
    assert "2062-01-01T00:00:00+00:00, in the future" in first.all_warnings[0]
    add(project, (3, "2024-01-02", 0))
    assert ids(project) == [1, 2, 3]


def test_the_mark_does_not_run_even_an_hour_ahead(local):
    now = datetime.now(UTC)
    first = add(feed(local), (1, str(now + timedelta(hours=1)), 0), (2, "2024-01-01", 0))
    add(local, (3, str(now), 0))
    assert (first.all_warnings, ids(local)) == ([], [1, 2, 3])


@pytest.mark.parametrize("kind", ["timestamp", "date"])
def test_a_row_from_the_future_can_be_corrected(project, kind):
    add(feed(project, key="id", columns={"at": kind}), (1, "2062-01-01", 0))
    project.upstream("update events set at = '2026-01-01', n = 1")
    assert (project.run().counts.updated, project.values("n")) == (1, [1])


def test_time_zones_change_neither_the_rows_nor_the_mark(project, monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    monkeypatch.setenv("PGTZ", "America/Los_Angeles")
    time.tzset()
    try:
        assert add(feed(project), (1, "2024-01-01T12:00+02:00", 0)).watermark == "2024-01-01T10:00:00+00:00"
        later = add(
            project,
            (2, "2024-01-01T11:00Z", 0),
            (3, "2024-01-01 10:30:00", 0),
            (4, "2024-01-01T11:59+02:00", 0),
        )
    finally:
        monkeypatch.undo()
        time.tzset()
    assert (later.watermark, ids(project)) == ("2024-01-01T11:00:00+00:00", [1, 2, 3])


def test_a_cursor_in_local_time_is_compared_in_its_zone(local):
    feed(local, columns={"at": {"type": "timestamp", "timezone": "America/New_York"}})
    assert (
        add(local, (0, "2024-01-01 09:00", 0), (1, "2024-01-01 10:00", 0)).watermark
        == "2024-01-01T15:00:00+00:00"
    )
    assert counts(add(local, (2, "2024-01-01 11:00", 0))) == {"read": 2, "inserted": 1, "unchanged": 1}


def test_a_run_with_no_rows_leaves_the_mark(project):
    mark = add(feed(project), (1, "2024-01-01", 0)).watermark
    project.upstream("delete from events")
    result = project.run()
    assert (result.status, result.watermark, ids(project)) == ("skipped", mark, [1])


@pytest.mark.parametrize(
    ("kind", "values", "lookback", "mark", "reread"),
    [
        ("integer", [-3, 8, 9, 10], 1, "10", 2),
        ("date", ["2024-01-01", "2024-01-02", "2024-01-03"], "1h", "2024-01-03", 2),
        ("text", ["2024-01-01 10:00", "2024-01-01T10:00:00.5"], 0, "2024-01-01T10:00:00.500000+00:00", 1),
    ],
)
def test_each_kind_of_cursor(project, kind, values, lookback, mark, reread):
    project.upstream(f"create table events (id integer, At {kind})")
    project.configure(**UPSTREAM, incremental={"column": "at", "lookback": lookback})
    assert add(project, *enumerate(values)).watermark == mark
    assert counts(add(project, (9, values[-1]))) == {"read": reread + 1, "inserted": 1, "unchanged": reread}


@pytest.mark.parametrize(
    ("incremental", "advice"),
    [
        ("word", "Declare columns.word as integer, date or timestamp"),
        ({"column": "id", "lookback": "1h"}, "must be a number"),
        ({"column": "at", "lookback": 5}, "must be a duration"),
        ("gone", 'no column matches "gone"'),
    ],
)
def test_a_cursor_that_cannot_work_is_named(local, incremental, advice):
    assert advice in local.refusal("id,at,word\n1,2024-01-01,a\n", incremental=incremental)


def test_another_cursor_starts_afresh_and_doubles_nothing(project):
    add(feed(project), (5, "2024-01-01", 0), (1, "2024-01-02", 0))
    result = add(project.configure(incremental="id"), (2, "2023-01-01", 0))
    assert (result.watermark, ids(project)) == ("5", [1, 2, 5])


@every_mode
def test_a_backfill_reads_its_window_and_leaves_the_mark(project, mode):
    mark = add(feed(project, **mode), (1, "2024-01-02", 0), (2, "2024-01-09", 0)).watermark
    project.upstream(
        "insert into events values (3, '2024-01-01', 0), (4, '2024-01-03', 0), (5, null, 0), (6, '2024-02-01', 0)"
    )
    assert counts(project.backfill("2024-01-01", "2024-01-03")) == {"read": 2, "inserted": 1, "unchanged": 1}
    assert counts(project.backfill("2024-01-01", "2024-01-03")) == {"read": 2, "unchanged": 2}
    assert project.backfill("2024-02-01", "2024-02-02").watermark == mark
    assert ids(project) == [1, 2, 3, 6]


def test_a_backfill_never_brings_back_an_older_version(project):
    mark = add(feed(project, key="id"), (1, "2024-01-09", 2)).watermark
    project.upstream("insert into events values (1, '2024-01-01', 1)")
    result = project.backfill("2024-01-01", "2024-01-02")
    assert (counts(result), result.watermark, project.values("n")) == (
        {"read": 1, "superseded": 1},
        mark,
        [2],
    )


def test_an_integer_cursor_cannot_be_backfilled(local):
    add(feed(local).configure(incremental="id"), (1, "2024-01-01", 0))
    assert "A backfill is a span of time" in local.backfill("2024-01-01", "2024-01-02").error


@every_mode
def test_a_slow_run_moves_no_mark_back_and_doubles_nothing(project, mode):
    feed(project, **mode).upstream("insert into events values (1, '2024-01-01', 0), (2, '2024-01-01', 'x')")
    slow = SpooledRun.start(project.job(), RunOptions())
    mark = add(project, (3, "2024-01-02", 0)).watermark
    assert (slow.load().watermark, ids(project), len(project.rejects())) == (mark, [1, 3], 1)


def test_a_slow_reading_of_a_whole_table_does_not_undo_a_later_one(project):
    add(feed(project, key="id").configure(incremental=None), (1, "2024-01-01", 0))
    project.upstream("update events set n = 1")
    slow = SpooledRun.start(project.job(), RunOptions())
    project.upstream("update events set n = 0")
    add(project, (2, "2024-01-01", 0))
    assert (slow.load().counts.superseded, project.values("n")) == (1, [0, 0])


def test_a_table_that_changes_back_ends_as_it_is(project):
    add(feed(project, key="id").configure(incremental=None), (1, "2024-01-01", 0))
    for n in (1, 0):
        project.upstream(f"update events set n = {n}")
        assert (project.run().counts.updated, project.values("n")) == (1, [n])


def test_a_full_refresh_resets_the_mark_and_a_failed_one_leaves_all_as_it_was(project):
    mark = add(feed(project), (1, "2024-01-01", 0), (2, "2024-01-09", 0)).watermark
    project.upstream("delete from events where id = 2; update events set n = 'x'")
    failed = project.run(full_refresh=True)
    assert (failed.status, failed.watermark, ids(project), project.rejects()) == ("failed", mark, [1, 2], [])
    project.upstream("update events set n = 0")
    assert (project.run(full_refresh=True).watermark, ids(project)) == ("2024-01-01T00:00:00+00:00", [1])


def test_a_dry_run_leaves_the_mark(project):
    mark = add(feed(project), (1, "2024-01-01", 0)).watermark
    project.upstream("insert into events values (2, '2024-01-02', 0)")
    result = project.run(dry_run=True)
    assert (result.counts.inserted, result.watermark, ids(project)) == (1, mark, [1])


class TestFiles:
    def test_with_no_cursor_a_late_row_and_a_correction_load(self, project):
        project.load("id,at,n\n1,2024-01-05,1\n", key="id", order_by="at")
        project.load("id,at,n\n1,2024-01-05,2\n2,2024-01-01,1\n")
        assert project.rows("id, n") == [(1, 2), (2, 1)]

    def test_rows_behind_the_mark_are_counted_and_shown_and_a_backfill_loads_them(self, project):
        project.load("id,at\n1,2024-01-05\n", incremental="at")
        result = project.load("id,at\n2,2024-01-01\n3,2024-01-06\n")
        assert counts(result) == {"read": 2, "inserted": 1, "behind_mark": 1}
        assert "1 row behind the mark, 2024-01-05" in result.all_warnings[0]
        assert "behind mark" in result.report.read_text()
        filled = project.backfill("2024-01-01", "2024-01-06")
        assert (counts(filled), filled.passed_over) == ({"read": 2, "inserted": 1, "unchanged": 1}, 1)
        assert (ids(project), project.run().status) == ([1, 2, 3], "skipped")

    def test_a_backfill_does_not_count_a_file_as_loaded(self, project):
        project.configure(incremental="at").put("1.csv", "id,at\n1,2024-01-01\n2,2024-01-02\n")
        project.backfill("2024-01-01", "2024-01-02")
        assert counts(project.run()) == {"read": 2, "inserted": 1, "unchanged": 1}

    def test_exports_that_repeat_the_earlier_ones_load_each_row_once(self, project):
        exports = ["id,n\n1,1\n2,1\n2,1\n2,x\nshort\n", "id,n\n1,1\n2,1\n2,1\n2,x\nshort\n2,1\n3,1\n"]
        for export in exports:
            project.load(export, incremental="id", columns={"n": "integer"})
        assert (ids(project), len(project.rejects())) == ([1, 2, 2, 2, 3], 2)
        assert counts(project.run(full_refresh=True)) == {
            "read": 12,
            "inserted": 5,
            "unchanged": 5,
            "quarantined": 2,
        }

    def test_a_file_that_grows_needs_no_further_setting(self, project):
        project.load("id\n1\n2\n", "all.csv", path="in/all.csv", incremental="id")
        assert counts(project.load("id\n1\n2\n3\n", "all.csv")) == {
            "read": 3,
            "inserted": 1,
            "unchanged": 1,
            "behind_mark": 1,
        }

    def test_a_file_that_failed_is_held_to_the_mark_that_it_first_met(self, project):
        project.load("id\n1\n", incremental="id", new_columns="fail")
        project.put("a.csv", "id,extra\n2,x\n")
        project.refusal("id\n3\n", "b.csv")
        assert project.configure(new_columns="add").run().watermark == "3"
        assert ids(project) == [1, 2, 3]


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        ("alter table events drop column v", {}, "there is no column for v"),
        ("alter table events rename column v to w", {}, "there is no column for v"),
        (
            "",
            {"columns": {"at": {"type": "timestamp", "timezone": "Asia/Tokyo"}}},
            "the settings have changed",
        ),
    ],
)
def test_keyless_rows_that_are_now_read_otherwise_do_not_load_twice(project, change, settings, cause):
    project.upstream(
        "create table events (id integer, v text, at datetime); insert into events values (1, 'a', '2025-01-01 10:00:00')"
    )
    project.configure(**UPSTREAM, incremental="id").run()
    project.upstream(f"{change}; insert into events (id) values (2)")
    assert cause in project.configure(**settings).run().error
    assert (project.run(full_refresh=True).status, project.values("id")) == ("succeeded", [1, 2])


def test_a_database_column_of_another_type_is_held_and_not_forced(project):
    project.upstream("create table events (id integer); insert into events values (12)")
    project.configure(**UPSTREAM, key="id").run()
    project.upstream("drop table events; create table events (id text); insert into events values ('12.0')")
    assert "change id from integer to text" in project.run().error
    project.migrate()
    assert (project.run().status, sorted(project.values("id"))) == ("succeeded", ["12", "12.0"])


def test_initial_is_where_the_first_run_a_lookback_and_a_full_refresh_start(project):
    project.configure(key="id", incremental={"column": "id", "initial": 5, "lookback": 10})
    assert "behind the mark, 5" in project.load("id\n4\n5\n").all_warnings[0]
    project.load("id\n3\n6\n")
    assert project.values("id") == [5, 6]
    assert (project.run(full_refresh=True).watermark, project.values("id")) == ("6", [5, 6])


def test_an_initial_of_another_type_is_refused(local):
    assert "incremental.initial is" in local.refusal(
        "id\n1\n", incremental={"column": "id", "initial": "2025-01-01"}
    )


def test_a_variable_that_cannot_be_set_is_a_warning(local):
    result = local.load("id\n1\n", incremental={"column": "id", "variable": "mark"})
    assert (result.watermark, "Variable mark did not get the mark" in result.warnings[0]) == ("1", True)
