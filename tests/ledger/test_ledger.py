import json
import subprocess
import sys
import time

import pytest

from etl_pipeline import ConfigError
from tests.project import counts
from tests.servers import PASSWORD, free_port


def test_the_ledger_records_each_run_and_batch(project):
    project.put("bad.csv", "")
    first = project.try_load("v\n1\n\nx\n", "good.csv", columns={"v": "integer"})
    (project.root / "in" / "bad.csv").unlink()
    second = project.run()
    numbers = "rows_read, rows_inserted, rows_quarantined, rows_passed_over"
    assert project.sql(f"select run_id, status, {numbers} from pipeline_runs order by start_time") == [
        (first.run_id, "FAILED", 2, 1, 1, 1),
        (second.run_id, "SKIPPED", 0, 0, 0, 0),
    ]
    assert project.sql(f"select file, status, {numbers} from pipeline_batches order by file") == [
        ("in/bad.csv", "FAILED", 0, 0, 0, 0),
        ("in/good.csv", "SUCCEEDED", 2, 1, 1, 1),
    ]
    assert project.sql("select version from pipeline_format") == [(1,), (2,)]


def test_every_row_carries_its_lineage(project):
    result = project.load("v\na\n")
    lineage = "_source_file, _source_line, _pipeline_run_id, _transform_steps, _extracted_at, _row_hash"
    # The hash is stored, so a release that changed its recipe would see every row as changed.
    assert project.rows(lineage) == [
        (
            "in/1.csv",
            2,
            result.run_id,
            "type",
            str(result.started_at),
            "9d2b5cd55c8cc6eac38a1de79928311d23a57cd854db6983b43718f188f89330",
        )
    ]


def test_lineage_is_exact_whatever_a_file_is_called_and_is_not_lent_to_other_rows(project):
    names = ["it's \\ $1 ?1.csv", "z'); --\\.csv"]
    for number, name in enumerate(names):
        project.load(f"id\n{number}\n", name, key="id")
    project.sql("insert into t (id) values (2)")
    assert project.rows("_source_file", order="id") == [*((f"in/{name}",) for name in names), (None,)]


@pytest.mark.parametrize("others", [0, 12_000])
def test_a_batch_of_any_size_resolves_just_the_rejects_that_it_corrects(project, others):
    columns = {"id": "text", "n": "integer", "at": "integer"}
    project.load("id,n,at\na|b,x,2\nlater,x,9\nabsent,x,2\n", key="id", order_by="at", columns=columns)
    project.load("id,n,at\na|b,1,2\nlater,1,3\n" + "".join(f"{at},1,1\n" for at in range(others)))
    assert project.states() == ["resolved", "quarantined", "quarantined"]


@pytest.mark.parametrize("settings", [{}, {"mode": "insert"}, {"mode": "history"}, {"incremental": "n"}])
def test_columns_may_have_the_names_that_the_ledger_and_its_queries_use(project, settings):
    names = "pipeline,source,status,cause,file,line,row_key,row_hash,delivered_at,id,place,copy,kind,run,hash"

    def load(*rows):
        lines = "".join(f"{key}," * 15 + f"{n}\n" for key, n in rows)
        return project.load(f"{names},n\n{lines}", key=names.split(","), columns={"n": "integer"}, **settings)

    load(("a", "x"), ("b", "x"), ("c", 1), ("c", 1))
    load(("a", 2), ("c", 2))
    project.fix(2, "n=2")
    assert project.states()[:2] == ["resolved", "resolved"]
    assert sorted(set(project.values("source"))) == ["a", "b", "c"]


def test_content_that_has_loaded_is_skipped_under_any_name(project):
    project.load("v\n1\n")
    result = project.try_load("v\n1\n", "renamed.csv")
    assert (result.status, result.skipped_files, project.values("v")) == ("skipped", 2, [1])


def test_a_file_that_lacks_a_header_fails_alone_and_loads_once_the_settings_are_mended(project):
    project.put("a.csv", "OrderNo,Total\n1,5\n")
    project.put("b.csv", "order_id,total\n2,6\n")
    result = project.configure(columns={"order_id": {"type": "integer", "required": True}}).run()
    assert result.error.startswith(
        'in/a.csv, line 1: no column matches "order_id" (found: OrderNo, Total). Set columns.order_id.from'
    )
    assert (project.rows(), project.rejects()) == ([(2, 6)], [])

    project.configure(columns={"order_id": {"type": "integer", "required": True, "from": "OrderNo"}})
    assert counts(project.run()) == {"read": 1, "inserted": 1}
    assert project.rows() == [(1, 5), (2, 6)]


def test_a_row_that_fails_again_is_condemned_and_its_original_stays_open(project):
    project.load("id,n\n1,x\nbroken\n", key="id", columns={"n": "integer"})
    assert counts(project.load("id,n\n1,x\nbroken\n2,y\n")) == {"read": 3, "quarantined": 1, "condemned": 2}
    assert [each["status"] for each in project.rejects()] == ["quarantined"] * 3 + ["condemned"] * 2


def test_only_a_version_that_is_no_older_resolves_a_reject(project):
    project.load("id,at,n\n1,10,x\n", key="id", order_by="at", columns={"n": "integer"})
    assert project.load("id,at,n\n1,9,1\n").resolved == 0
    assert project.load("id,at,n\n1,10,1\n").resolved == 1
    [(history,)] = project.sql("select cast(history as text) from pipeline_rejects")
    assert [event.get("note") for event in json.loads(history)] == [None, "a corrected row loaded"]


def test_rows_that_the_database_drops_in_silence_stop_the_commit(project):
    project.load("v\n1\n", columns={"v": "integer"})
    if project.url:
        project.sql("create rule swallow as on insert to t where new.v = 2 do instead nothing")
    else:
        project.sql(
            "create trigger swallow before insert on t when new.v = 2 begin select raise(ignore); end"
        )
    assert "3 rows were read, but the database accounts for 2" in project.refusal("v\n2\n3\nx\n")
    assert (project.values("v"), project.rejects()) == ([1], [])


def test_a_dry_run_gives_the_real_counts_and_stores_nothing(project):
    project.put("1.csv", "id,v\n1,a\n")
    project.put("2.csv", "id,v\n1,b\n,c\n")
    dry = project.configure(key="id").run(dry_run=True)
    assert not (project.root / "var" / "warehouse.db").exists()
    assert not project.has_table()
    assert counts(dry) == counts(project.run()) == {"read": 3, "inserted": 1, "updated": 1, "quarantined": 1}

    project.put("3.csv", "id,v,w\n1,c,d\n")
    assert counts(project.run(dry_run=True)) == {"read": 1, "updated": 1}
    assert (project.rows(), project.sql("select count(*) from pipeline_runs")) == ([(1, "b")], [(1,)])


def test_a_full_refresh_applies_a_change_of_type_and_key(project):
    project.load("id,v\n1,7\n", key="id")
    project.sql("create index by_v on t (v)")
    error = project.refusal("id,v\n1,007\n", key=["id", "v"], columns={"v": "text"})
    assert "change the key from (id) to (id, v)" in error
    assert project.run(full_refresh=True).status == "succeeded"
    assert project.rows() == [(1, "7"), (1, "007")]
    assert project.load("id,v\n1,7\n2,7\n").counts.unchanged == 1
    project.sql("drop index by_v")


def test_a_full_refresh_names_the_files_that_are_gone(project):
    project.load("v\n1\n")
    project.load("v\n2\nx\n")
    (project.root / "in" / "1.csv").unlink()
    assert "in/1.csv" in project.run(full_refresh=True).error
    assert project.values("v") == [1, 2]
    assert counts(project.run(force=True)) == {"read": 2, "inserted": 1, "quarantined": 1}
    assert [each["status"] for each in project.rejects()] == ["resolved", "quarantined"]
    assert (project.values("v"), project.run().status) == ([2], "skipped")


def test_a_table_that_is_not_ours_is_left_alone(project):
    project.sql("create table t (v text)")
    assert "has no record of it" in project.refusal("v\na\n", mode="replace")


def test_a_table_has_one_owning_source(project):
    project.load("v\na\n")
    project.file = project.file.rename(project.file.with_name("other.yaml"))
    assert 'belongs to "feed" of the pipeline "test"' in project.run().error


def test_a_dropped_table_is_not_refilled_in_part(project):
    project.load("v\n1\n")
    project.sql("drop table t")
    assert "full refresh" in project.refusal("v\n2\n")
    project.run(full_refresh=True)
    assert project.values("v") == [1, 2]


def test_a_ledger_from_a_later_release_is_refused(project):
    project.load("v\n1\n")
    project.sql("update pipeline_format set version = 99 where version = 1")
    with pytest.raises(ConfigError, match="format 99"):
        project.run()


def test_postgres_can_use_a_schema_of_its_own(new_project):
    project = new_project("postgresql")
    project.target["schema"] = "raw"
    project.load("v\n1\n")
    assert project.sql("select v, (select count(*) from raw.pipeline_runs) from raw.t") == [(1, 1)]


@pytest.mark.parametrize("fault", ["password", "port", "unescaped"])
def test_a_connection_that_fails_never_shows_the_password(new_project, postgres, fault):
    project = new_project("postgresql")
    project.target["url"] = {
        "password": project.url.replace(PASSWORD, f"{PASSWORD}x"),
        "port": project.url.replace(str(postgres.port), str(free_port())),
        "unescaped": project.url.replace(PASSWORD, f"%{PASSWORD}"),
    }[fault]
    result = project.configure().cli("run", "--json", "--verbose")
    assert result.exit_code == (2 if fault == "unescaped" else 1)
    assert "Error: " in result.output
    assert PASSWORD not in result.output


def start(project):
    command = [sys.executable, "-m", "etl_pipeline", "-c", project.file, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def test_runs_at_once_load_each_row_once(project):
    for day in range(4):
        project.put(f"{day}.csv", "v\n" + f"{day}\n" * 5_000)
    outputs = [json.loads(process.communicate()[0]) for process in [start(project) for _ in range(3)]]
    assert sum(output["sources"]["feed"]["inserted"] for output in outputs) == 20_000
    assert {output["status"] for output in outputs} == {"succeeded"}
    assert project.sql("select count(*) from t") == [(20_000,)]


def test_a_killed_run_leaves_nothing_partial_and_the_next_one_closes_it(project):
    project.load("v\n0\n")
    project.put("2.csv", "v\n1\n")
    project.put("3.csv", "v\n" + "2\n" * 600_000)
    running = "select 1 from pipeline_batches where status = 'RUNNING' and file = 'in/3.csv'"
    with start(project) as process:
        while process.poll() is None and not project.sql(running):
            time.sleep(0.01)
        process.kill()
    assert project.sql("select count(*) from t") == [(2,)]

    assert project.run().counts.inserted == 600_000
    runs = project.sql("select status, rows_inserted from pipeline_runs order by start_time")
    assert runs == [("SUCCEEDED", 1), ("FAILED", 1), ("SUCCEEDED", 600_000)]
    assert not project.sql(running)


def test_another_table_is_not_filled_with_only_the_later_files(project):
    project.load("v\n1\n", table="old")
    assert "lacks what was loaded into old" in project.refusal("v\n2\n", table="t")
    project.run(full_refresh=True)
    assert project.values("v") == [1, 2]


def test_a_full_refresh_leaves_a_corrected_reject_resolved(project):
    project.load("id,n\n1,bad\n", key="id", columns={"n": "integer"})
    project.load("id,n\n1,1\n")
    project.run(full_refresh=True)
    assert {reject["status"] for reject in project.rejects()} == {"resolved"}
