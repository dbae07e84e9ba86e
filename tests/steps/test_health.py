from datetime import UTC, datetime

from tests.steps.test_dates import deliver, run


def status(project):
    return project.json("status")[0]


def test_a_failure_before_any_batch_is_a_failed_run_with_its_cause(project):
    assert project.configure(path="s3://landing/*.csv", conn_id="absent").cli("run").exit_code != 0
    found = status(project)
    assert (found["health"], "absent" in found["problem"]) == ("failed", True)
    project.settings.pop("conn_id")
    project.load("n\n1\n", path="in/*.csv")
    assert status(project)["health"] == "ok"


def test_days_without_a_file_are_missing_until_they_load(project):
    project.configure(path="in/{{ ds }}.csv", columns={"day": "integer"})
    deliver(project, 1, 3)
    for day in (1, 2, 3):
        run(project, day, "backfill")
    found = status(project)
    assert (found["health"], found["problem"]) == ("missing", "Not loaded: 2024-01-02 (missing).")
    assert list(map(datetime.fromisoformat, found["missing_dates"])) == [datetime(2024, 1, 2, tzinfo=UTC)]
    project.put("2024-01-02.csv", "day\n")
    run(project, 2, "backfill")
    assert status(project)["health"] == "ok"


def test_a_halted_day_is_missing_although_a_later_run_passed(project):
    project.configure(path="in/{{ ds }}.csv", columns={"day": "integer"}, gates={"max_reject_rate": "10%"})
    deliver(project, 1, 3)
    project.put("2024-01-02.csv", "day\n2\nx\n")
    assert [run(project, day, "backfill").status for day in (1, 2, 3)] == ["succeeded", "failed", "succeeded"]
    assert status(project)["problem"] == "Not loaded: 2024-01-02 (halted)."


def test_a_path_that_never_matched_and_an_undone_first_load_are_empty(project):
    project.run()
    assert (status(project)["health"], "in/*.csv" in status(project)["problem"]) == ("empty", True)
    project.undo(project.load("n\n1\n"))
    project.run()
    assert (status(project)["health"], "undone" in status(project)["problem"]) == ("empty", True)
    project.load("n\n2\n")
    assert status(project)["health"] == "ok"


def test_a_failed_transform_shows_on_its_own_row_and_on_its_source(project):
    project.with_sections(transforms=[{"name": "m", "sql": "select absent from t"}]).load("n\n1\n")
    assert (status(project)["health"], "absent" in status(project)["problem"]) == ("behind", True)
    assert "transforms: failed" in project.cli("status").stdout
    project.with_sections(transforms=[{"name": "m", "sql": "select n from t"}]).run()
    assert "transforms: ok" in project.cli("status").stdout
    assert status(project)["health"] == "ok"


def test_every_problem_is_listed_with_the_worst_first(project):
    project.load("n\n1\nx\n", columns={"n": "integer"})
    project.refusal("other\n1\n")
    assert [each["health"] for each in status(project)["problems"]] == ["failed", "rejects"]
