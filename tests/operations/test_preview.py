"""`etl-pipeline preview`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ORDERS = "id,day,n,kind\n1,2026-01-01,1,a\n2,2026-01-02,5,a\n3,2026-01-03,20,b\n4,2026-01-04,30,c\n5,2026-01-05,x,a\n"


def between(**bounds):
    return {"type": "expect_column_values_to_be_between", "column": "n", **bounds}


def query(text):
    return {"type": "unexpected_rows_expectation", "unexpected_rows_query": text, "description": "a query"}


def preview(project, *flags, **settings):
    return project.configure(**settings).json("preview", *flags)["sources"]["feed"]


def by_rule(found):
    return {
        each["rule"]: each["not_judged"] or (each["newly_failing"], each["newly_passing"])
        for each in found["rules"]
    }


@pytest.fixture
def loaded(project):
    project.load(ORDERS, key="id", columns={"n": "integer"}, expect=[between(max_value=10)])
    return project


def test_it_says_what_a_changed_rule_would_do_and_a_full_refresh_then_does_that(loaded):
    assert by_rule(preview(loaded)) == {"n: expect_column_values_to_be_between(max_value=10)": (0, 0)}
    found = preview(loaded, expect=[between(min_value=2, max_value=25)])
    assert [found[name] for name in ("loaded", "rejects", "newly_failing", "newly_passing")] == [2, 3, 1, 1]
    [rule] = found["rules"]
    assert (rule["newly_failing"], rule["newly_passing"]) == (1, 1)
    assert [(each["file"], each["line"]) for each in rule["failing_samples"] + rule["passing_samples"]] == [
        ("in/1.csv", 2),
        ("in/1.csv", 4),
    ]
    assert "1.csv, line 2:" in Path(found["report"]).read_text()
    assert loaded.values("id") == [1, 2]
    loaded.run(full_refresh=True)
    assert loaded.values("id") == [2, 3]


def test_a_reject_passes_only_if_no_other_rule_takes_it(loaded):
    found = preview(loaded, expect=[query("select * from {batch} where kind = 'c' or id = 1")])
    assert (found["newly_failing"], found["newly_passing"]) == (1, 1)
    assert by_rule(found) == {
        "a query": (1, 0),
        "n: expect_column_values_to_be_between(max_value=10)": (0, 2),
    }


def test_a_warning_rule_counts_its_rows_and_quarantines_none(loaded):
    found = preview(loaded, "--fail-above", "0", expect=[between(max_value=2, severity="warning")])
    assert (found["newly_failing"], found["newly_passing"], found["rules"][0]["newly_failing"]) == (0, 2, 1)


def test_a_new_cleaning_setting_shows_in_the_rejects_that_it_mends(loaded):
    found = preview(loaded, cleaning={"null_synonyms": ["x"]})
    assert (found["newly_passing"], by_rule(found)["BAD_TYPE in n"]) == (1, (0, 1))


def test_a_rule_across_rows_sees_one_file_at_a_time_with_its_rejects(loaded):
    loaded.load("id,day,n,kind\n6,2026-01-06,1,d\n7,2026-01-07,20,d\n8,2026-01-08,1,a\n")
    found = preview(loaded, expect=[{"type": "expect_column_values_to_be_unique", "column": "kind"}])
    assert (found["newly_failing"], found["newly_passing"]) == (3, 2)


def test_mostly_has_the_meaning_that_the_source_gives_it(loaded):
    assert preview(loaded, expect=[between(min_value=2, mostly=0.7)])["newly_failing"] == 1
    assert preview(loaded, within_mostly="load")["newly_failing"] == 0
    assert preview(loaded, expect=[between(min_value=2, mostly=0.8)])["newly_failing"] == 1


def test_a_window_goes_by_the_cursor_or_else_by_the_time_of_delivery(loaded):
    def seen(*flags):
        found = preview(loaded, *flags)
        return found["loaded"], found["rejects"]

    assert (seen("--from", "2020-01-01"), seen("--to", "2020-01-01")) == ((2, 3), (0, 0))
    loaded.configure(incremental="day")
    assert seen("--from", "2026-01-02", "--to", "2026-01-04") == (1, 1)


@pytest.mark.parametrize(("limit", "exit_code"), [("0", 1), ("1", 0), ("49.9%", 1), ("50%", 0), ("many", 2)])
def test_a_threshold_fails_the_command(local, limit, exit_code):
    local.load("n\n1\n2\n")
    assert (
        local.configure(expect=[between(min_value=2)]).cli("preview", "--fail-above", limit).exit_code
        == exit_code
    )


def test_a_rule_that_it_cannot_judge_is_named_and_its_rejects_do_not_count_as_passing(local, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret")
    kinds = {"type": "expect_column_values_to_be_in_set", "column": "kind", "value_set": ["a"]}
    local.load(ORDERS, columns={"n": "integer", "kind": {"mask": "hash"}}, expect=[kinds])
    rules = [
        kinds | {"value_set": ["a", "b"]},
        {"type": "expect_column_values_to_match_regex", "column": "day", "regex": "^2"},
        {"type": "expect_table_row_count_to_equal", "value": 5},
        between(max_value=1, column="twice"),
        query("select * from {batch} where n > 1"),
    ]
    columns = local.settings["columns"] | {"twice": {"type": "integer", "compute": "n * 2"}}
    found = preview(local, expect=rules, columns=columns)
    assert [str(each).split(",")[0] for each in by_rule(found).values()] == [
        "kind is masked",
        "it judges how the file wrote the value",
        "it is about a batch as it was delivered",
        "twice is not in t",
        "(1",
    ]
    assert found["newly_passing"] == 0
    assert "not judged, since kind is masked" in local.cli("preview").output


@pytest.mark.parametrize("rule", [between(column="nope", min_value=1), query("select nope from {batch}")])
def test_a_rule_that_cannot_run_is_an_error(loaded, rule):
    done = loaded.configure(expect=[rule]).cli("preview")
    assert (done.exit_code, "nope" in done.output) == (2, True)


def test_it_does_not_wait_for_a_load_and_sees_nothing_of_it(loaded):
    loaded.configure(expect=[query("select * from {batch} where n < 9")])
    with loaded.job().environment.locked("feed") as ledger, ledger.database.transaction(keep=False):
        ledger.database.command("delete from t")
        with ThreadPoolExecutor() as pool:
            assert pool.submit(preview, loaded).result(60)["newly_failing"] == 2


def test_before_the_first_load_it_makes_no_database(local):
    assert "Nothing has loaded" in local.configure(expect=[between(min_value=1)]).cli("preview").output
    assert not (local.root / "var").exists()
