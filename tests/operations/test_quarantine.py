"""A change does what the person who made it saw."""

import csv
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from etl_pipeline.model.errors import ConfigError
from etl_pipeline.model.rejects import Selection
from etl_pipeline.operations import quarantine
from etl_pipeline.operations.once import once

NUMBERS = {"id": "integer", "n": "integer"}


def test_an_edit_of_a_row_that_has_changed_since_it_was_read_is_refused(project):
    project.load("id,n\n1,1\nx,y\n", columns=NUMBERS)
    project.fix(1, "id=2", exit_code=1)
    with pytest.raises(ConfigError, match="this row has changed"):
        quarantine.fix(project.job(), {1: {"id": "3", "n": "2"}}, "second", revisions={1: 0})
    quarantine.fix(project.job(), {1: {"n": "2"}}, "second", revisions={1: 1})
    assert project.rows() == [(1, 1), (2, 2)]


@pytest.mark.parametrize(("choice", "n", "state"), [("keep", 1, "dismissed"), ("newer", 2, "resolved")])
def test_a_fix_onto_a_loaded_key_needs_a_choice(project, choice, n, state):
    project.load("id,n\n7,1\nx,2\n", columns=NUMBERS, key="id")
    refused = project.cli("rejects", "fix", 1, "id=007")
    assert refused.exit_code == 2
    assert "That row: id='7', n='1'" in refused.stderr and "The fix: id='007', n='2'" in refused.stderr
    [(stored,)] = project.sql("select fields from pipeline_rejects")
    assert (project.rows(), json.loads(stored)["id"]) == ([(7, 1)], "x")
    project.fix(1, "id=007", "--on-conflict", choice)
    assert (project.rows(), project.states()) == ([(7, n)], [state])


def test_a_fix_that_keeps_its_key_needs_no_choice(project):
    project.load("id,n\n1,1\n", columns=NUMBERS, key="id")
    project.load("id,n\n1,x\n2,2\n")
    assert project.fix(1, "id=01", "n=5")["updated"] == 1


def edit_sheet(project, *rows):
    file = project.root / "sheet.csv"
    project.cli("rejects", "export", file)
    with file.open(encoding="utf-8-sig", newline="") as opened:
        found = [each | changes for each, changes in zip(csv.DictReader(opened), rows, strict=True)]
    with file.open("w", newline="") as opened:
        writer = csv.DictWriter(opened, found[0])
        writer.writeheader()
        writer.writerows(found)
    return file


def test_a_sheet_that_gives_two_rejects_one_key_needs_a_choice(project):
    project.load("id,n\n1,1\nx,2\ny,3\n", columns=NUMBERS, key="id")
    file = edit_sheet(project, {"id": "5"}, {"id": "5"})
    assert "Reject 2 would get the key of the row from in/1.csv, line 3" in (
        project.cli("rejects", "import", file).stderr
    )
    assert project.rows() == [(1, 1)]
    project.json("rejects", "import", file, "--on-conflict", "keep")
    assert (project.rows(), project.states()) == ([(1, 1), (5, 2)], ["resolved", "dismissed"])


def test_a_malformed_record_is_edited_as_text(project):
    project.load('id;note\n1;a\n2;"b\nc";surplus\n3;d;e\n')
    refused = project.cli("rejects", "fix", 1, "--raw", '2;"b\nc";surplus')
    assert (refused.exit_code, "3 fields" in refused.stderr) == (2, True)
    project.fix(1, "--raw", '2;"b\nc;surplus"')
    project.json("rejects", "import", edit_sheet(project, {"_raw": '3;"d;e"'}))
    assert project.rows() == [(1, "a"), (2, "b\nc;surplus"), (3, "d;e")]


def test_malformed_json_is_edited_as_text(local):
    local.load('{"id": 1, "a": {"b": "x"}}\n{"id": 2, "a": {"b": y}}\n', type="json", path="in/*.jsonl")
    assert local.cli("rejects", "fix", 1, "--raw", '{"id": 2').exit_code == 2
    local.fix(1, "--raw", '{"id": 2, "a": {"b": "x"}}')
    first, second = local.rows()
    assert second == (2, first[1])


def test_a_dismissal_is_taken_back_as_its_message_says(project):
    project.load("n\n1\nx\ny\nz\n", columns={"n": "integer"})
    project.json("rejects", "dismiss", 1)
    said = project.cli("rejects", "dismiss", "--source", "feed").stdout
    assert "Dismissed 2 open rejects" in said
    flags = re.search(r"reopen with: (.*)", said)[1].split()
    assert project.json("rejects", "reopen", *flags) == {"reopened": 2, "replaced": 0}
    assert project.states() == ["dismissed", "quarantined", "quarantined"]
    assert project.json("status")[0]["open_rejects"] == 2


def test_a_reject_whose_table_was_replaced_is_not_reopened(project):
    project.load("n\n1\nx\n", "1.csv", columns={"n": "integer"}, mode="replace")
    project.json("rejects", "dismiss", 1)
    project.load("n\n2\n", "1.csv")
    assert project.json("rejects", "reopen", 1) == {"reopened": 0, "replaced": 1}


def test_a_bulk_action_is_refused_if_its_count_has_changed(project):
    project.load("n\n1\nx\ny\n", columns={"n": "integer"})
    with pytest.raises(ConfigError, match="now match 2 rejects, not 1"):
        quarantine.dismiss(project.job(), Selection(), "someone", None, expected=1)
    assert project.states() == ["quarantined"] * 2


def test_rejects_are_selected_by_rule_and_by_file_in_an_export_too(project):
    rules = [
        {"type": "expect_column_values_to_be_between", "column": "n", "max_value": 5},
        {"type": "expect_column_values_to_not_be_in_set", "column": "n", "value_set": [3]},
    ]
    project.put("acme_1.csv", "n\n1\n9\n3\n")
    project.load("n\n1\n8\n", "zenith_1.csv", expect=rules)

    def selected(*flags):
        file = project.root / "sheet.csv"
        project.cli("rejects", "export", file, *flags)
        with file.open(encoding="utf-8-sig", newline="") as opened:
            exported = [row["n"] for row in csv.DictReader(opened)]
        assert exported == [each["raw"] for each in project.json("rejects", "list", *flags)]
        return exported

    assert selected("--rule", "BETWEEN") == ["9", "8"]
    assert selected("--file", "acme_*") == ["9", "3"]
    assert selected("--file", "acme_*", "--rule", "between") == ["9"]


def test_an_action_that_is_sent_twice_at_once_happens_once(project):
    project.load("n\n1\n")
    done, has_begun, may_end = [], threading.Event(), threading.Event()

    def change():
        with project.job().environment.locked("feed"):
            has_begun.set()
            may_end.wait(30)
            done.append(1)
        return "outcome"

    with ThreadPoolExecutor() as pool:
        first = pool.submit(once, project.job(), "form", change)
        has_begun.wait(30)
        second = pool.submit(once, project.job(), "form", change)
        may_end.set()
    assert (first.result(), second.result(), done) == ("outcome", "outcome", [1])


def test_an_action_that_was_refused_can_be_sent_again(project):
    def refuse():
        raise ConfigError("Not now.")

    with pytest.raises(ConfigError):
        once(project.job(), "form", refuse)
    assert once(project.job(), "form", lambda: "done") == "done"
