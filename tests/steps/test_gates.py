import os
from datetime import UTC, datetime, timedelta

N = {"n": "integer"}


def rows(good, bad, start=0):
    return "id,n\n" + "".join(f"{start + at},{at if at < good else 'x'}\n" for at in range(good + bad))


def aged(hours, key):
    return f"id,at\n{key},{(datetime.now(UTC) - timedelta(hours=hours)).isoformat()}\n"


def test_a_batch_that_is_mostly_bad_is_halted_keeps_its_evidence_and_can_be_let_through(project):
    project.load(rows(1, 99), columns=N)
    project.load(rows(25, 100))
    halted = project.try_load(rows(24, 100))
    assert "100 of its 124 rows would be quarantined, which is over 80%" in halted.error
    assert (len(project.rows()), len(project.rejects())) == (26, 199)
    assert "line 26:" in halted.report.read_text()
    assert project.run(ignore_gates=True).counts.inserted == 24


def test_a_stated_reject_rate_holds_at_any_size_and_ignores_repeats(project):
    project.load(rows(19, 1), columns=N, key=["id"], gates={"max_reject_rate": "5%"})
    assert project.load("id,n\n19,x\n").counts.condemned == 1
    assert "gates.max_reject_rate" in project.refusal(rows(18, 1, 100))


def test_the_breaker_counts_one_error_across_runs_and_within_its_window(project):
    project.load(rows(1, 2), columns=N, key=["id"], gates={"max_same_error": 3})
    project.load(rows(1, 2) + "9,9\n,1\n")  # Two known rows, and another error.
    project.put("3.csv", rows(1, 2, 10))
    for _ in range(2):
        assert "4 rows with BAD_TYPE in n within 1h" in project.run().error
    project.put("3.csv", rows(1, 1, 10))
    assert project.run().status == "succeeded"
    project.load(rows(5, 0, 20))
    project.load(rows(1, 2, 30), gates={"max_same_error": 3, "error_window": "0s"})


def test_a_snapshot_that_brings_the_same_bad_rows_does_not_trip_the_breaker(project):
    for good in (1, 2):
        project.load(f"n\nx\ny\n{good}\n", "1.csv", columns=N, mode="replace", gates={"max_same_error": 2})


def test_stale_data_halts_the_source_until_fresh_data_comes(project):
    project.configure(key=["id"], order_by="at", gates={"freshness": "26h"})
    assert "older than 26h" in project.refusal(aged(30, 1))
    assert project.run().status == "failed"
    assert project.load(aged(1, 2)).counts.inserted == 2
    project.configure(gates={"freshness": "30m"})
    assert "The source is stale" in project.run().warnings[0]
    assert project.json("status")[0]["health"] == "stale"


def test_with_no_time_in_its_rows_a_file_is_as_fresh_as_it_is_new(local):
    os.utime(local.put("1.csv", "n\n1\n"), (1e9, 1e9))
    assert "2001-09-09" in local.configure(gates={"freshness": "1d"}).run().error
    assert local.run(ignore_gates=True).status == "succeeded"


def test_an_odd_volume_only_warns(project):
    sizes = [100, 110, 90, 140, 40, 200]
    found = [project.load(rows(size, 0, 1000 * at)).all_warnings for at, size in enumerate(sizes)]
    assert found == [[]] * 4 + [
        ["in/5.csv: odd volume: 40 rows, where the usual is 110."],
        ["in/6.csv: odd volume: 200 rows, where the usual is 96."],
    ]
