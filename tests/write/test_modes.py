from decimal import Decimal

import pytest

from tests.project import counts


def test_upsert_inserts_updates_and_leaves_the_unchanged_alone(project):
    first = project.load("id,v\n1,a\n2,b\n", key="id")
    second = project.load("id,v\n1,a\n2,B\n3,c\n")
    assert counts(second) == {"read": 3, "inserted": 1, "updated": 1, "unchanged": 1}
    assert project.rows("id, v, _source_file, _source_line, _pipeline_run_id") == [
        (1, "a", "in/1.csv", 2, first.run_id),
        (2, "B", "in/2.csv", 3, second.run_id),
        (3, "c", "in/2.csv", 4, second.run_id),
    ]


@pytest.mark.parametrize("table_exists", [False, True])
def test_of_two_copies_in_a_batch_the_newer_wins_and_then_the_later_line(project, table_exists):
    project.configure(key=["id", "part"], order_by="at", columns={"id": "integer", "at": "date"})
    if table_exists:
        project.load("id,part,at,v\n")
    result = project.load(
        "id,part,at,v\n1,x,2025-02-01,new\n1,x,2025-01-01,old\n1,x,,none\n1,y,2025-01-01,a\n1,y,2025-01-01,b\n"
    )
    assert project.values("v") == ["new", "b"]
    assert counts(result) == {"read": 5, "inserted": 2, "superseded": 3}


def test_an_older_version_never_overwrites_a_newer_one(project):
    project.load("id,at,v\n1,2025-01-01T12:00:00.5Z,new\n2,2025-01-01T12:00:00Z,a\n", key="id", order_by="at")
    result = project.load("id,at,v\n1,2025-01-01T13:00:00+01:00,old\n2,2025-01-01T12:00:00Z,b\n")
    assert project.values("v") == ["new", "b"]
    assert counts(result) == {"read": 2, "updated": 1, "superseded": 1}


def test_redelivering_an_original_does_not_undo_its_correction(project):
    project.load("id,v\n1,wrong\n", "day.csv", key="id")
    project.load("id,v\n1,right\n", "day.csv")
    assert project.try_load("id,v\n1,wrong\n", "day.csv").status == "skipped"
    assert project.values("v") == ["right"]


def test_a_file_that_failed_does_not_overtake_later_deliveries_when_it_loads(project):
    project.load("id,v\n1,a\n2,a\n", key="id", new_columns="fail")
    project.refusal("id,v,extra\n1,b,\n2,b,\n3,b,\n")
    assert counts(project.try_load("id,v\n1,a\n2,c\n")) == {"read": 2, "updated": 1, "unchanged": 1}
    assert counts(project.configure(new_columns="add").run()) == {"read": 3, "inserted": 1, "superseded": 2}
    assert project.rows("id, v", order="id") == [(1, "a"), (2, "c"), (3, "b")]


def test_files_load_in_the_order_of_their_names(local):
    for name in ["day10.csv", "day2-fixed.csv", "day2.csv"]:
        local.put(name, f"id,v\n1,{name}\n")
    loaded = [batch.file for batch in local.configure(key="id").run().batches]
    assert loaded == ["in/day2.csv", "in/day2-fixed.csv", "in/day10.csv"]


def test_a_null_in_part_of_the_key_never_grows_the_table(project):
    project.load("a,b\n1,\n1,x\n", key=["a", "b"])
    project.load("a,b\n1,x\n1,\n")
    assert project.rows() == [(1, "x")]
    assert project.codes() == [(2, "MISSING_VALUE"), (3, "MISSING_VALUE", "DUPLICATE_FAILURE")]


def test_a_bad_row_that_comes_again_is_a_repeat_though_a_fix_has_changed_its_key(project):
    project.load("id,n\n1,x\n3,3\n", key="id", columns={"n": "integer"})
    project.fix(project.rejects()[0]["id"], "id=2", exit_code=1)
    counts = project.load("id,n\n1,x\n4,4\n").counts
    assert (counts.quarantined, counts.condemned) == (0, 1)


def test_in_insert_mode_a_corrected_file_adds_only_the_correction(project):
    columns = {
        "quantity": "integer",
        "price": "decimal(18,2)",
        "amount": {"type": "decimal(18,2)", "compute": "quantity * price"},
    }
    positive = {"type": "expect_column_values_to_be_between", "column": "quantity", "min_value": 1}
    original = "id,quantity,price\nT1,2,1.10\nT2,-1,5.00\nT3,1,0.20\n"
    first = project.load(original, "day.csv", mode="insert", key="id", columns=columns, expect=[positive])
    second = project.load(original.replace("-1", "1"), "day.csv")

    assert counts(first) == {"read": 3, "inserted": 2, "quarantined": 1}
    assert counts(second) == {"read": 3, "inserted": 1, "condemned": 2}
    assert project.rows("id, amount", "id") == [("T1", Decimal("2.2")), ("T2", 5), ("T3", Decimal("0.2"))]
    assert [(each["raw"], each["status"], each["reasons"][0]["code"]) for each in project.rejects()] == [
        ("T2,-1,5.00", "resolved", "EXPECTATION_FAILED"),
        ("T1,2,1.10", "condemned", "DUPLICATE_KEY"),
        ("T3,1,0.20", "condemned", "DUPLICATE_KEY"),
    ]


def test_in_insert_mode_the_first_copy_in_a_batch_stays(project):
    project.load("id,v\n1,a\n1,b\n", mode="insert", key="id")
    assert (project.values("v"), project.codes()) == (["a"], [(3, "DUPLICATE_KEY")])


def test_append_keeps_identical_rows_and_never_condemns_them(project):
    project.load("v\n1\n1\nx\n", columns={"v": "integer"})
    assert counts(project.load("v\n1\nx\n")) == {"read": 2, "inserted": 1, "quarantined": 1}
    assert project.values("v") == [1, 1, 1]


def test_a_changed_file_in_append_asks_what_it_means(project):
    project.load("v\n1\n", "day.csv")
    assert "on_changed_file" in project.refusal("v\n2\n", "day.csv")
    project.configure(on_changed_file="append").run()
    assert project.values("v") == [1, 2]


def test_replacing_a_file_withdraws_its_rows_and_resolves_its_rejects(project):
    project.load("v\n9\n", "other.csv", on_changed_file="replace")
    project.load("v\n1\nx\n", "day.csv")
    assert project.load("v\n1\n2\n", "day.csv").removed == 1
    assert project.try_load("v\n1\nx\n", "copy of the original.csv").status == "skipped"
    assert (project.values("v"), project.rejects()[0]["status"]) == ([1, 2, 9], "resolved")


def test_replace_skips_only_its_latest_load(project):
    project.configure(path="in/all.csv")
    statuses = [project.try_load(f"v\n{value}\n", "all.csv").status for value in "AABA"]
    assert statuses == ["succeeded", "skipped", "succeeded", "succeeded"]
    assert project.values("v") == ["A"]


def test_replace_loads_all_its_files_or_none_and_keeps_views(project):
    project.put("a.csv", "id\n1\n")
    project.load("id\n2\n", "b.csv", mode="replace", key="id")
    project.sql("create view seen as select id from t")
    project.put("a.csv", "id\n3\n")
    project.refusal("other\nx\n", "b.csv")
    assert project.sql("select id from seen order by id") == [(1,), (2,)]
    assert counts(project.load("id\n3\n4\n", "b.csv")) == {"read": 3, "inserted": 2, "superseded": 1}
    assert project.sql("select id from seen order by id") == [(3,), (4,)]


@pytest.mark.parametrize("empty", ["", "v\n", "v\nnot a number\n"])
def test_a_delivery_with_no_good_rows_never_empties_a_table(project, empty):
    project.load("v\n1\n", "all.csv", path="in/all.csv")
    assert "all.csv" in project.refusal(empty, "all.csv")
    assert project.values("v") == [1]


def test_a_renamed_file_that_then_changes_is_a_changed_file(project):
    project.load("v\n1\n2\n", "a.csv")
    (project.root / "in" / "a.csv").rename(project.root / "in" / "b.csv")
    project.run()
    assert "on_changed_file" in project.refusal("v\n1\n2\n3\n", "b.csv")
    project.configure(on_changed_file="replace").run()
    assert project.values("v") == [1, 2, 3]


def test_a_file_overwritten_with_loaded_content_says_that_its_rows_stay(local):
    local.load("v\nwrong\n", "a.csv", on_changed_file="replace")
    local.load("v\nright\n", "b.csv")
    assert "its earlier rows were not replaced" in local.try_load("v\nright\n", "a.csv").all_warnings[0]


def test_replace_is_not_skipped_for_a_file_that_was_only_appended(project):
    project.load("v\n1\n")
    project.load("v\n2\n")
    (project.root / "in" / "1.csv").unlink()
    project.configure(mode="replace").run()
    assert project.values("v") == [2]


@pytest.mark.parametrize("rows", ["1,09/03/2026\n", "1,9\n2,n/a\n"])
def test_order_by_is_text_only_where_it_is_declared_so(local, rows):
    assert "Declare columns.v" in local.refusal(f"id,v\n{rows}", key="id", order_by="v")
    assert local.configure(columns={"v": "text"}).run().status == "succeeded"


def test_with_no_key_a_day_that_equals_an_earlier_one_is_skipped_with_a_warning(local):
    local.configure(path="in/{{ ds }}.csv")
    for day, quantity in enumerate([10, 20, 10], 1):
        local.put(f"2026-03-0{day}.csv", f"id,n\n1,{quantity}\n")
    [warning] = local.backfill("2026-03-01", "2026-03-04").all_warnings
    assert "2026-03-03.csv was skipped, since another file had the same content" in warning


def test_a_first_file_that_fails_pins_nothing_for_the_next(local):
    local.put("0.csv", "id,v\n")
    assert local.try_load("id,v\n1,2025-01-01\n", key="id", order_by="v").counts.inserted == 1
    assert local.run().status == "succeeded"


@pytest.mark.parametrize("mode", ["append", "upsert", "insert", "history", "replace"])
def test_columns_may_be_called_true_and_false(project, mode):
    project.load("id,True,False\n1,0,30\n", "a.csv", mode=mode, key=[] if mode == "append" else ["id"])
    project.load("id,True,False\n1,7,0\n2,0,5\n", "b.csv")
    first = [(1, 0, 30)] * (mode in ("append", "insert", "history"))
    assert project.rows() == [*first, *[(1, 7, 0)] * (mode != "insert"), (2, 0, 5)]
