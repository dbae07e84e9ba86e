"""Files that are renamed, come back, or are a part of a snapshot."""

import pytest

from tests.project import counts


@pytest.mark.parametrize("options", [[], ["--path", "in/current.csv"]], ids=["whole run", "one path"])
def test_a_rotated_file_keeps_its_rows(project, options):
    project.load("v\n1\n2\n", "current.csv", on_changed_file="replace")
    (project.root / "in/current.csv").rename(project.root / "in/day1.csv")
    project.put("current.csv", "v\n3\n")
    assert project.json("run", *options)["sources"]["feed"]["removed"] == 0
    assert sorted(project.values("v")) == [1, 2, 3]
    assert (project.run(full_refresh=True).error, sorted(project.values("v"))) == (None, [1, 2, 3])


def test_a_change_to_a_rotated_file_replaces_its_own_rows_alone(project):
    project.load("v\n1\n2\n", "current.csv", on_changed_file="replace")
    (project.root / "in/current.csv").rename(project.root / "in/day1.csv")
    project.load("v\n3\n", "current.csv")
    project.load("v\n1\n20\n", "day1.csv")
    assert sorted(project.values("v")) == [1, 3, 20]


def test_a_copy_of_replaced_content_loads_on_request(project):
    project.load("v\n1\n", "a.csv", on_changed_file="replace")
    project.load("v\n2\n", "a.csv")
    [warning] = project.try_load("v\n1\n", "backup.csv").all_warnings
    assert "copy of content that was replaced: in/backup.csv. To load it, give it as --path" in warning
    assert project.values("v") == [2]
    project.json("run", "--path", "in/backup.csv")
    assert project.values("v") == [2, 1]


@pytest.mark.parametrize("settings", [{"mode": "replace"}, {"key": "v", "deletes": {"absent": True}}])
def test_one_file_of_a_snapshot_brings_the_others_along(project, settings):
    project.put("a.csv", "v\n1\n")
    project.load("v\n2\n", "b.csv", **settings)
    project.put("b.csv", "v\n3\n")
    project.json("run", "--path", "in/b.csv")
    assert project.sql(
        "select v from t" + " where _deleted_at is null" * ("key" in settings) + " order by v"
    ) == [(1,), (3,)]


@pytest.mark.parametrize("runs_daily", [True, False])
def test_with_a_key_a_day_that_equals_an_earlier_one_loads(project, runs_daily):
    project.configure(path="in/{{ ds }}.csv", key="id")
    for day, value in enumerate("ABA", 1):
        project.put(f"2026-03-0{day}.csv", f"id,v\n1,{value}\n")
        if runs_daily or day == 3:
            project.run()
    assert project.values("v") == ["A"]
    assert project.run().status == "skipped"


def test_a_late_day_loses_to_a_later_one_that_changed_nothing(project):
    project.load("id,v\n1,A\n", "2026-03-01.csv", path="in/{{ ds }}.csv", key="id")
    assert counts(project.load("id,v\n1,A\n", "2026-03-03.csv")) == {"read": 1, "unchanged": 1}
    assert counts(project.load("id,v\n1,B\n", "2026-03-02.csv")) == {"read": 1, "superseded": 1}


def test_a_full_refresh_keeps_the_correction_of_a_cursor_from_the_future(project):
    project.load("id,at,v\n1,2062-01-01,typo\n", key="id", incremental="at")
    project.load("id,at,v\n1,2026-01-01,right\n")
    assert (project.run(full_refresh=True).error, project.values("v")) == (None, ["right"])
