"""Files that are moved away once they have loaded, and files that are due."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.ledger.files import FileStore
from etl_pipeline.steps.health import due
from etl_pipeline.steps.monitor import watch
from etl_pipeline.storage import open_store
from etl_pipeline.storage.disk import Disk
from tests.bank import zipped
from tests.monitor.test_alerts import Hook
from tests.servers import http_server
from tests.steps.test_listing import day

MOVES = {"after_load": {"move_to": "done"}}


def files(project, folder):
    found = (project.root / folder).rglob("[!.]*")
    return sorted(str(each.relative_to(project.root / folder)) for each in found if each.is_file())


@pytest.mark.parametrize(
    ("origin", "archive"),
    [("sftp", None), ("s3", None), ("gcs", None), ("azure", None), ("sftp", "s3"), ("disk", "gcs")],
)
def test_a_loaded_file_is_moved_and_a_full_refresh_still_finds_it(local, new_folder, origin, archive):
    path, conn_id = new_folder(origin)
    to, to_conn_id = new_folder(archive) if archive else (path, None)
    store, done = (
        open_store(*each, AirflowConnections())
        for each in [(path, local.root, conn_id), (to, local.root, to_conn_id or conn_id)]
    )
    store.put("in/a/1.csv", b"id\n1\n")
    store.put("in/a/bad.csv", b"other\nx\n")
    local.configure(
        path=f"{path}/in/*/*.csv",
        conn_id=conn_id,
        key="id",
        after_load={"move_to": f"{to}/done", "conn_id": to_conn_id},
    ).run()
    assert (store.list("in/a"), done.get("done/a/1.csv")) == (["bad.csv"], b"id\n1\n")
    store.remove("in/a/bad.csv")
    assert local.run(full_refresh=True).error is None
    assert local.rows("id, _source_file") == [(1, f"{path}/in/a/1.csv")]
    for each in (store, done):
        each.filesystem.close()


def test_a_name_that_comes_every_day_overwrites_nothing(project):
    project.configure(path="in/today.csv", key="id", **MOVES)
    for content in ("id,v\n1,a\n2,a\n", "id,v\n2,b\n3,b\n", "id,v\n3,c\n4,c\n"):
        project.load(content, "today.csv")
    loaded = project.rows(order="id")
    assert (len(files(project, "done")), files(project, "in"), project.run().status) == (3, [], "skipped")
    for _ in range(2):
        assert project.run(full_refresh=True).error is None
        assert project.rows(order="id") == loaded == [(1, "a"), (2, "b"), (3, "c"), (4, "c")]


def test_a_corrected_file_and_an_undone_one_stay_out_of_a_refresh(local):
    local.configure(on_changed_file="replace", **MOVES)
    for content in ("id\n1\n", "id\n2\n"):
        local.load(content, "a.csv")
    local.undo(local.load("id\n3\n", "b.csv"))
    assert (local.run(full_refresh=True).error, local.values("id")) == (None, [2])
    assert (local.cli("run", "--path", "b.csv").exit_code, local.values("id")) == (0, [2, 3])
    (local.root / "done" / "b.csv").unlink()
    assert "are now gone" in local.run(full_refresh=True).error


def test_one_path_brings_the_whole_of_a_moved_snapshot(local):
    local.put("a.csv", "id\n1\n")
    local.undo(local.load("id\n2\n", "b.csv", mode="replace", **MOVES))
    assert (local.cli("run", "--path", "a.csv").exit_code, local.values("id")) == (0, [1, 2])


def test_one_path_finds_the_undone_one_of_several_files_of_that_name(local):
    runs = [local.load(f"id\n{day}\n", "a.csv", on_changed_file="append", **MOVES) for day in (1, 2, 3)]
    local.undo(runs[1])
    assert (local.cli("run", "--path", "a.csv").exit_code, sorted(local.values("id"))) == (0, [1, 2, 3])


def test_a_source_may_not_move_anothers_files(local):
    local.with_sections({"other": {"type": "csv", "path": "in/*.csv"}}).configure(**MOVES)
    assert "the files that other reads too" in local.cli("check").output


def test_an_archive_moves_once_all_its_files_have_loaded(local):
    local.configure(path="in", key="id", marker="{name}.ok", after_load={"move_to": "in/done"})
    local.put("a.zip.ok", "")
    local.refusal(zipped({"1.csv": "id\n1\n", "2.csv": "ident\n2\n"}), "a.zip")
    assert files(local, "in") == ["a.zip", "a.zip.ok"]
    local.load(zipped({"1.csv": "id\n1\n", "2.csv": "id\n2\n"}), "a.zip")
    assert (files(local, "in"), local.run().status) == (["done/a.zip"], "skipped")
    assert (local.run(full_refresh=True).error, local.values("id")) == (None, [1, 2])


def test_a_dry_run_moves_nothing_and_an_erasure_names_the_moved_file(local, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a long secret")
    local.put("1.csv", "id\n1\n2\n")
    local.configure(**MOVES).run(dry_run=True)
    assert files(local, "in") == ["1.csv"]
    local.run()
    assert local.json("erase", "--where", "id=1", "--yes")["sources"]["feed"]["source_files"] == [
        "done/1.csv"
    ]


def test_a_date_whose_file_has_moved_is_not_waited_for_again(local):
    local.configure(path="in/{{ ds }}.csv", wait_for="1h", **MOVES).put("2024-01-01.csv", "id\n1\n")
    local.run()
    again = day(local, 1)
    assert (again.error, again.warnings, files(local, "done")) == (None, [], ["2024-01-01.csv"])


class Killed(BaseException):
    pass


@pytest.mark.parametrize("mode", ["append", "replace"])
@pytest.mark.parametrize("step", range(1, 7))
def test_a_run_that_dies_while_it_moves_loses_and_doubles_nothing(local, monkeypatch, mode, step):
    local.configure(mode=mode, **MOVES)
    local.put("1.csv", "id\n1\n"), local.put("2.csv", "id\n2\n")
    steps = count(1)

    def fatal(real):
        def call(self, first, *others):
            if not str(first).startswith(("reports", "data_docs")) and next(steps) == step:
                raise Killed
            return real(self, first, *others)

        return call

    with monkeypatch.context() as patch, pytest.raises(Killed):
        for owner, name in ((FileStore, "record_move"), (Disk, "put"), (Disk, "remove_file")):
            patch.setattr(owner, name, fatal(getattr(owner, name)))
        local.run()
    assert (local.run().status, local.values("id")) == ("skipped", [1, 2])
    assert (files(local, "in"), files(local, "done")) == ([], ["1.csv", "2.csv"])
    assert (local.run(full_refresh=True).counts.inserted, local.values("id")) == (2, [1, 2])
    local.load("id\n3\n", "1.csv" if mode == "replace" else "3.csv")
    assert local.values("id") == ([3] if mode == "replace" else [1, 2, 3])


def test_a_move_that_fails_leaves_the_rows_loaded_and_the_run_red(local):
    (local.root / "done").write_text("a file is in the way")
    assert "not all moved" in local.refusal("id\n1\n", **MOVES)
    (local.root / "done").unlink()
    assert (local.run().error, local.values("id"), files(local, "done")) == (None, [1], ["1.csv"])


def set_clock(monkeypatch, moment):
    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return moment

    monkeypatch.setattr(due, "datetime", Clock)


def test_a_business_days_file_that_is_overdue_raises_an_alert(local, monkeypatch):
    """3 and 6 April 2026 are Good Friday and Easter Monday."""
    settings = {
        "schedule": "0 6 * * *",
        "schedule_timezone": "Europe/Berlin",
        "due": {"within": "1h", "calendar": "ECB"},
    }
    local.configure(path="in/{{ run_date }}.csv", **settings).load("id\n2\n", "2026-04-02.csv")
    with http_server() as server:
        local.with_sections(alerts=(hook := Hook(server)).urls)

        def alerts_at(moment):
            set_clock(monkeypatch, datetime.fromisoformat(f"2026-04-{moment}+02:00"))
            watch(local.job().environment)
            return hook.take()

        assert [alerts_at(each) for each in ("03 09:00", "05 09:00", "06 09:00", "07 06:59")] == [[]] * 4
        assert alerts_at("07 07:01") == ["critical: overdue"]
        assert (
            local.json("status")[0]["problem"]
            == "The file for 2026-04-07 was due by 2026-04-07 07:00 CEST, and has not loaded."
        )
        assert alerts_at("07 08:00") == []
        local.load("id\n7\n", "2026-04-07.csv")
        assert hook.take() == ["critical: overdue recovered"]


def test_a_holiday_owes_no_file_and_is_not_waited_for(local):
    local.configure(path="in/{{ ds }}.csv", schedule="0 2 * * *", wait_for="1h", due={"calendar": "DE-BY"})
    assert [day(local, number).status for number in (1, 2)] == ["skipped", "failed"]
    assert [each[:10] for each in local.json("status")[0]["missing_dates"]] == ["2024-01-02"]


def test_with_no_date_in_its_name_any_file_of_that_day_will_do(local, monkeypatch):
    local.load("id\n1\n", schedule="0 0 * * *", due={"within": "0s"})
    assert local.json("status")[0]["health"] == "ok"
    set_clock(monkeypatch, datetime.now(UTC) + timedelta(days=1))
    assert local.json("status")[0]["health"] == "overdue"
