import pytest

from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.direct import run_source
from etl_pipeline.steps.spooled import SpooledRun
from tests.project import UPSTREAM


def refusal(project, run):
    done = project.cli("undo", run.run_id[:8])
    assert done.exit_code == 1, done.output
    return done.stderr


@pytest.mark.parametrize("later", ["1,b", "1,a\n3,c"], ids=["overwrote", "relied on"])
def test_undo_is_refused_where_a_later_run_touched_the_same_rows(project, later):
    first, other, second = (project.load(f"id,v\n{rows}\n", key=["id"]) for rows in ("1,a", "2,b", later))
    assert f"Undo first, in this order: {second.run_id}." in refusal(project, first)
    assert project.undo(other)["rows_removed"] == 1
    project.undo(second)
    project.undo(first)
    assert project.rows() == []
    assert "undone already" in refusal(project, first)


def test_undo_is_refused_once_a_reject_of_the_run_has_loaded(project):
    run = project.load("n\n1\nx\n", columns={"n": "integer"})
    assert project.fix(1, "n=2")["run_id"] in refusal(project, run)


def test_undo_is_refused_after_the_retention_and_what_was_kept_goes(project):
    project.load("id,v\n1,a\n", key=["id"])
    run = project.load("id,v\n1,b\n")
    assert "retention.undo" in refusal(project.with_sections(retention={"undo": "0s"}), run)
    assert len(project.sql("select * from _undo_t")) == 1
    project.load("id,v\n1,c\n")
    assert project.sql("select * from _undo_t") == []


def test_a_new_mask_leaves_no_clear_row_to_undo_to(project, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret")
    project.load("id,v\n1,a\n", key=["id"])
    project.load("id,v\n1,b\n")
    refresh = project.configure(columns={"v": {"mask": "redact"}}).run(full_refresh=True)
    assert "change of type, mask or key" in refusal(project, refresh)
    project.load("id,v\n1,c\n")
    assert project.sql("select v from _undo_t") == [("[redacted]",)]


def test_an_undone_file_loads_again_only_on_request(project):
    project.undo(project.load("n\n1\n"))
    project.put("copy.csv", "n\n1\n")
    skipped = project.run()
    assert (skipped.status, "--path" in skipped.warnings[0]) == ("skipped", True)
    assert project.json("run", "--path", project.root / "in" / "1.csv")["sources"]["feed"]["inserted"] == 1
    assert (project.run().all_warnings, project.values("n")) == ([], [1])


def test_an_undone_snapshot_is_not_read_again(project):
    project.put("2.csv", "n\n2\n")
    project.load("n\n1\n", "1.csv", mode="replace")
    (project.root / "in" / "2.csv").unlink()
    project.undo(project.run())
    assert (project.run().status, project.values("n")) == ("skipped", [1, 2])
    assert project.run(full_refresh=True).counts.inserted == 1


def test_undoing_a_window_holds_the_source_until_it_is_run_by_hand(project):
    project.upstream("create table events (id integer); insert into events values (1)")
    project.configure(**UPSTREAM, incremental="id").run()
    project.upstream("insert into events values (2)")
    bad = project.run()
    project.upstream("insert into events values (3)")
    project.run()
    project.upstream("insert into events values (4)")
    planned = SpooledRun.start(project.job(), RunOptions(trigger="scheduled"))
    assert project.undo(bad)["watermark"] == "1"
    assert "was undone after this one was planned" in planned.load().error
    assert run_source(project.job(), RunOptions(trigger="scheduled")).status == "skipped"
    assert project.json("status")[0]["health"] == "held"
    assert project.run().counts.inserted == 2
    project.upstream("insert into events values (5)")
    run_source(project.job(), RunOptions(trigger="scheduled"))
    assert sorted(project.values("id")) == [1, 2, 3, 4, 5]


def test_a_whole_source_is_read_again_after_an_undo_out_of_order(project):
    project.upstream("create table events (id integer)")
    runs = []
    for number in range(3):
        project.upstream(f"insert into events values ({number})")
        runs.append(project.configure(**UPSTREAM, key=["id"]).run())
    project.undo(runs[1])
    assert project.run().counts.inserted == 1


def test_undoing_a_fix_takes_back_its_edit(project):
    project.load("n\n1\nx\n", columns={"n": "integer"})
    project.json("undo", project.fix(1, "n=999")["run_id"])
    assert project.replay()["quarantined"] == 1


def test_rows_behind_a_bad_mark_load_once_it_is_undone(project):
    _, bad, behind = (project.load(f"n\n{n}\n", incremental="n") for n in (1, 9999, 3))
    assert behind.run_id in refusal(project, bad)
    for run in (behind, bad):
        project.undo(run)
    project.json("run", "--path", project.root / "in" / "3.csv")
    assert project.values("n") == [1, 3]


def test_a_reject_that_a_later_copy_points_to_stays(project):
    first, second = (
        project.load(f"id,n\n1,x\n{n},1\n", key=["id"], columns={"n": "integer"}) for n in (2, 3)
    )
    assert second.run_id in refusal(project, first)


def test_a_refusal_names_the_whole_chain_and_success_says_what_follows(project):
    first, second, third = (project.load(f"id,n\n{at},{at}\n{at + 1},{at}\n", key="id") for at in (1, 2, 3))
    assert f"in this order: {third.run_id}, {second.run_id}" in project.cli("undo", first.run_id).stderr
    project.undo(third), project.undo(second)
    assert "will not read its files again" in project.cli("undo", first.run_id).stdout
