"""A team's own Great Expectations project runs as it is, and gets its results back."""

import json
import shutil
from itertools import count

import great_expectations as gx
import pytest

from etl_pipeline.model import limits
from tests.gx_project import IN_PLUGINS_FOLDER, MOST, assert_same_failing_rows, make_project
from tests.project import ROOT, counts

AT_MOST = {"type": "expect_column_values_to_be_between", "column": "n", "max_value": {"$PARAMETER": "most"}}
SMALL = AT_MOST | {"max_value": 5}
_numbers = count()


def with_plugin(project, code):
    """Under a name that no other test has imported."""
    name = f"plugin_{next(_numbers)}"
    (project.root / f"{name}.py").write_text(code)
    return project.with_sections(plugins=[name])


def with_gx_folder(project):
    (project.root / "gx").mkdir()
    shutil.copy(ROOT / "great_expectations" / "great_expectations.yml", project.root / "gx")
    return project.root / "gx" / "uncommitted" / "validations"


def test_the_same_rows_fail_as_in_great_expectations_and_it_renders_the_result(project, monkeypatch):
    theirs = make_project(project)
    monkeypatch.setattr(limits, "CHUNK_BYTES", 4_000)
    assert "has no value" in project.cli("check").output
    assert project.cli("check", "--suite-parameter", f"most={MOST}").exit_code == 0
    assert project.cli("run", "--suite-parameter", f"most={MOST}").exit_code == 0
    assert_same_failing_rows(project, theirs)
    assert max(map(len, theirs)) > 200

    context = gx.get_context(mode="file", project_root_dir=project.root)
    [key] = context.validation_results_store.list_keys()
    result = context.validation_results_store.get(key)
    assert (result.suite_name, result.success) == ("shop.orders", False)
    assert sorted(each.result["unexpected_count"] for each in result.results) == sorted(map(len, theirs))
    context.build_data_docs()
    site = project.root / "gx" / "uncommitted" / "data_docs" / "local_site"
    [page] = site.glob("validations/shop/orders/*/*/*.html")
    assert page.name in (site / "index.html").read_text()
    [ours] = project.root.glob(f"var/data_docs/*/feed/*/{page.name}")
    for shown in (page.read_text(), ours.read_text()):
        assert "Rush" in shown
        assert "the customer is known" in shown
        assert "Traceback" not in shown


def test_the_run_wins_over_the_source_and_the_source_over_the_suite(local):
    local.put_suite("s", [AT_MOST])
    file = local.root / "great_expectations" / "expectations" / "s.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"suite_parameters": {"most": 1}}))
    local.put("1.csv", "n\n1\n2\n3\n4\n")

    def loaded(*flags):
        return local.json("run", "--dry-run", *flags)["sources"]["feed"]["inserted"]

    local.configure(suite="s")
    assert loaded() == 1
    local.configure(suite_parameters={"most": 2})
    assert (loaded(), loaded("--suite-parameter", "most=3")) == (2, 3)
    local.configure(suite=None, expect=[AT_MOST])
    assert loaded() == 2


@pytest.mark.parametrize(
    "rule",
    [
        {"type": "unexpected_rows_expectation", "unexpected_rows_query": {"$PARAMETER": "code"}},
        SMALL | {"row_condition": {"$PARAMETER": "code"}},
    ],
)
def test_whoever_starts_a_run_cannot_give_it_code(local, rule):
    local.put("1.csv", "n\n1\n")
    local.configure(expect=[rule], suite_parameters={"code": "n > 0"})
    done = local.cli("run", "--suite-parameter", "code=n > 1")
    assert done.exit_code == 1
    assert "is code, so only the suite or the pipeline file can give it" in done.output


SQL_ONLY = """
from great_expectations.expectations.expectation import QueryExpectation

class ExpectQueriedThing(QueryExpectation):
    metric_dependencies = ("query.table",)

    def _validate(self, metrics, runtime_configuration=None, execution_engine=None):
        return {"success": True}
"""


@pytest.mark.parametrize(
    ("code", "rule", "words"),
    [
        ("import not_installed", SMALL, "cannot be imported: ModuleNotFoundError"),
        ("def broken(:", SMALL, "cannot be imported: SyntaxError"),
        ("", {"type": "expect_something_of_ours"}, "name its module under plugins"),
        (SQL_ONLY, {"type": "expect_queried_thing"}, "has no function for pandas"),
    ],
)
def test_a_plugin_that_cannot_be_used_fails_the_check_and_the_run(local, code, rule, words):
    with_plugin(local, code).configure(expect=[rule])
    assert words in local.cli("check", "--offline").output
    assert words in local.refusal("n\n1\n")
    assert not local.has_table()


def test_a_module_in_the_projects_plugins_folder_is_imported_and_its_tests_are_not(local):
    plugins = local.root / "great_expectations" / "plugins"
    plugins.mkdir(parents=True)
    (plugins / "test_ours.py").write_text("raise RuntimeError")
    local.load("n\n1\n", expect=[SMALL])
    (plugins / "half_written.py").write_text("raise RuntimeError('not yet')")
    assert "half_written cannot be imported: RuntimeError: not yet" in local.refusal("n\n2\n")


def test_a_replay_gives_a_custom_expectation_the_rest_of_the_batch(project):
    rule = {"type": "expect_column_values_to_be_near_median", "column": "n", "within": 2}
    with_plugin(project, IN_PLUGINS_FOLDER).load("n\n1\n2\n3\n90\n", expect=[rule])
    project.cli("rejects", "replay", "1")
    assert project.states() == ["quarantined"]
    project.fix(1, "n=4")
    assert project.values("n") == [1, 2, 3, 4]


def test_suites_are_found_where_the_project_says(local):
    with_gx_folder(local)
    settings = local.root / "gx" / "great_expectations.yml"
    settings.write_text(
        settings.read_text().replace("base_directory: expectations/", "base_directory: suites/")
    )
    (local.root / "gx" / "suites").mkdir()
    (local.root / "gx" / "suites" / "s.json").write_text(json.dumps({"expectations": [SMALL]}))
    assert counts(local.load("n\n1\n9\n", suite="s"))["quarantined"] == 1


def test_results_are_pruned_with_the_reports_and_a_dry_run_stores_none(local, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_RUNS", 2)
    store = with_gx_folder(local)
    (theirs := store / "feed" / "nightly" / "20260101T000000.000000Z" / "b.json").parent.mkdir(parents=True)
    theirs.write_text("{}")
    runs = [local.load(f"n\n{n}\n", expect=[SMALL]).run_id for n in range(3)]
    assert {file.parts[-3] for file in store.rglob("*.json")} == {"nightly", *runs[1:]}
    local.put("more.csv", "n\n4\n")
    local.run(dry_run=True)
    assert {file.parts[-3] for file in store.rglob("*.json")} == {"nightly", runs[2]}


def test_the_results_of_a_project_that_cannot_be_written_go_beside_the_reports(local):
    with_gx_folder(local).parent.write_text("A file, where a folder should be.")
    result = local.load("n\n9\n1\n", expect=[SMALL])
    [file] = local.root.glob(f"var/validations/feed/{result.run_id}/*/*.json")
    assert json.loads(file.read_text())["results"][0]["result"]["partial_unexpected_list"] == ["9"]
    assert not result.all_warnings


def test_stored_results_hold_no_masked_value_even_if_the_mask_comes_later(local, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret")
    store = with_gx_folder(local)
    local.load("n\n987654\n1\n", expect=[SMALL])
    assert "987654" in next(store.rglob("*.json")).read_text()
    local.configure(columns={"n": {"type": "integer", "mask": "hash"}}).run(full_refresh=True)
    [file] = store.rglob("*.json")
    assert "987654" not in file.read_text()
