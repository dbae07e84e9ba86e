"""Which dates of a dated path a DAG run reads."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.spooled import SpooledRun


@pytest.fixture
def daily(local):
    return local.configure(path="in/{{ ds }}.csv", columns={"day": "integer"})


def deliver(project, *days, month="2024-01"):
    for day in days:
        project.put(f"{month}-{day:02}.csv", f"day\n{day}\n")


def run(project, day, trigger="scheduled", *, days=1, start=None, **options):
    start = start or datetime(2024, 1, day, 2, tzinfo=UTC)
    interval = {"interval_start": start, "interval_end": start + timedelta(days=days)}
    return SpooledRun.start(
        project.job(), RunOptions(trigger=trigger, dag_run_id="run", **interval, **options)
    ).load()


def test_a_halted_day_stays_owed_and_a_trigger_with_ignore_gates_loads_it(daily):
    daily.configure(gates={"max_reject_rate": "10%"}).put("2024-01-03.csv", "day\n3\nx\n")
    deliver(daily, 2, 9)
    assert "ignore_gates" in run(daily, 3, "backfill").error
    assert "2024-01-03.csv" in run(daily, 9).error
    assert run(daily, 5, "manual", ignore_gates=True).status == "skipped"
    assert run(daily, 10, "manual", is_for_now=True, ignore_gates=True).error is None
    assert (sorted(daily.values("day")), run(daily, 10).status) == ([3, 9], "skipped")


def test_a_day_that_failed_on_the_command_line_is_owed_too(daily):
    daily.put("2024-01-03.csv", "other\nx\n")
    assert daily.configure(key="day").run().status == "failed"
    deliver(daily, 3)
    run(daily, 9)
    assert daily.values("day") == [3]


def test_a_day_whose_file_never_came_is_owed(daily):
    assert "waits for one" in run(daily.configure(wait_for="1s"), 3, "backfill").error
    deliver(daily, 2, 3, 9)
    run(daily, 9)
    assert daily.values("day") == [3, 9]


def test_with_no_schedule_a_trigger_loads_the_waiting_days_or_the_chosen_one(daily):
    deliver(daily, 1, 2, 3)
    run(daily, 2, "manual", days=0, has_timetable=False)
    assert daily.values("day") == [2]
    run(daily, 9, "manual", days=0, has_timetable=False, is_for_now=True)
    assert daily.values("day") == [1, 2, 3]


def test_mondays_run_waits_for_mondays_file(daily):
    deliver(daily.configure(path="in/{{ run_date }}.csv", wait_for="1s"), 5)
    assert "waits for one" in run(daily, 5, days=3).error
    deliver(daily, 8)
    assert (run(daily, 5, days=3).error, daily.values("day")) == (None, [8])


@pytest.mark.parametrize(("placeholder", "offset"), [("ds", 0), ("run_date", 1)])
@pytest.mark.parametrize(("month", "day"), [(3, 29), (3, 30), (10, 26), (10, 27)])
def test_dates_are_those_of_the_schedules_zone_when_its_clocks_change(daily, placeholder, offset, month, day):
    daily.configure(path=f"in/{{{{ {placeholder} }}}}.csv", schedule_timezone="Europe/Berlin")
    deliver(daily, *range(25, 32), month=f"2025-{month:02}")
    run(daily, day, start=datetime(2025, month, day, tzinfo=ZoneInfo("Europe/Berlin")))
    assert daily.values("day") == [day + offset]


def test_a_path_cannot_hold_both_kinds_of_date(daily):
    assert "not both" in daily.configure(path="{{ ds }}/{{ run_date }}.csv").cli("status").stderr


def test_a_shard_that_a_cleared_run_no_longer_has_is_no_work(daily):
    planned = SpooledRun.start(daily.job(), RunOptions())
    planned.extract(0)
    planned.validate(0)
    assert planned.load().status == "skipped"


def test_a_full_refresh_goes_back_to_an_older_snapshot_only_by_force(local):
    local.configure(path="in/{{ ds }}.csv", mode="replace").put("2025-01-01.csv", "n\n1\n")
    local.load("n\n2\n", "2025-01-02.csv")
    (local.root / "in" / "2025-01-02.csv").unlink()
    assert ("its files are gone" in local.run(full_refresh=True).error, local.values("n")) == (True, [2])
    assert (local.run(full_refresh=True, force=True).error, local.values("n")) == (None, [1])
