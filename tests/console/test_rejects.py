import hmac

import pytest
from playwright.sync_api import expect

from tests.console.conftest import NUMBERS, follow, press
from tests.servers import PASSWORD

pytestmark = [pytest.mark.airflow, pytest.mark.xdist_group("browser")]


@pytest.fixture
def open_reject(site, visit):
    return lambda name, nth=0: visit(f"/dags/{name}/rejects/{site.rejects(name, 'id')[nth][0]}")


def save(page, **values):
    for label, value in values.items():
        page.get_by_label(label, exact=True).fill(value)
    press(page, "Save and replay")
    return page.get_by_role("status")


def test_a_mask_that_is_added_later_hides_the_values_of_old_rejects(site, visit):
    site.load("masked_later", "id,n,email\n1,1,zorro1@example.com\n2,x,zorro2@example.com\n")
    page = visit("/dags/masked_later/rejects", "narrow")
    expect(page.get_by_role("main")).to_contain_text("zorro2")
    site.configure("masked_later", columns=NUMBERS | {"email": {"mask": "hash"}})
    assert site.run("masked_later", full_refresh=True).status == "succeeded"
    for status in ("Quarantined", "Resolved"):
        follow(page, f"{status} ")
        follow(page, "See #")
        assert "zorro" not in page.content()
        follow(page, "Back to the list")
        assert "zorro" not in page.content()


def test_the_second_of_two_editors_reverts_nothing_and_no_hash_is_hashed(site, open_reject):
    site.load("shared", "id,n,email\n1,1,a@example.com\nx,y,b@example.com\n")
    first, second = open_reject("shared"), open_reject("shared")
    expect(save(first, id="2")).to_contain_text("1 quarantined")
    expect(save(second, n="5")).to_contain_text("this row has changed")
    expect(second.get_by_label("id", exact=True)).to_have_value("2")
    expect(second.get_by_label("n", exact=True)).to_have_value("5")
    expect(save(second)).to_contain_text("1 inserted")
    token = hmac.new((PASSWORD * 3).encode(), b"b@example.com", "sha256").hexdigest()
    assert site.sql("select n, email from shared where id = 2") == [(5, token)]


def test_a_fix_onto_a_loaded_key_shows_both_rows_and_asks(site, open_reject):
    site.load("keyed", "id,n\n7,1\nx,2\ny,3\n")
    for nth, choice, n in [(0, "Keep the loaded row", 1), (1, "Replace the loaded row", 3)]:
        page = open_reject("keyed", nth)
        expect(save(page, id="7")).to_contain_text("Nothing was saved yet")
        expect(page.locator(".conflict td")).to_have_text(["id", "7", "7", "n", "1", str(nth + 2)])
        press(page, choice)
        expect(page.get_by_role("status")).to_contain_text("line 2")
        assert site.sql("select id, n from keyed") == [(7, n)]
    assert site.rejects("keyed") == [("dismissed",), ("resolved",)]


def test_a_malformed_record_is_edited_as_text(site, open_reject):
    site.load("malformed", 'id,note\n1,a\n2,"b\nc",surplus\n')
    page = open_reject("malformed")
    expect(page.get_by_label("Record")).to_have_value('2,"b\nc",surplus')
    expect(save(page)).to_contain_text("3 fields")
    expect(save(page, Record='2,"b\nc,surplus"')).to_contain_text("1 inserted")
    assert site.sql("select note from malformed where id = 2") == [("b\nc,surplus",)]

    site.load("json", '{"id": 1, "v": "a"}\n{"id": 2, "v": b}\n', "1.jsonl")
    expect(save(open_reject("json"), Record='{"id": 2, "v": "b"}')).to_contain_text("1 inserted")
    assert site.sql('select v from "json" where id = 2') == [("b",)]


def test_a_replay_that_is_sent_twice_happens_once_and_costs_no_attempt(site, visit):
    site.load("replayed", "id,n\n1,1\n" + "".join(f"{at},x\n" for at in range(40)))
    page = visit("/dags/replayed/rejects")
    follow(page, "Replay all 40")
    # A double click sends the form twice only if the browser is quick, so its twin is sent here.
    form = page.locator("form[method=post]")
    fields = form.evaluate("form => Object.fromEntries(new FormData(form))")
    assert "Replayed 40" in page.request.post(form.evaluate("form => form.action"), form=fields).text()
    page.get_by_role("button", name="Replay 40 rejects").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Replayed 40: 40 quarantined.")
    assert set(site.rejects("replayed", "status, attempts")) == {("quarantined", 1)}
    assert site.sql("select count(*) from pipeline_runs where source = 'replayed'") == [(2,)]


def test_a_bulk_dismissal_asks_first_keeps_the_filter_and_can_be_taken_back_by_keyboard(site, visit):
    site.load("dismissed", "id,n\n1,1\n2,noise\n3,noise\n4,x\n")
    page = visit("/dags/dismissed/rejects?text=noise")
    page.get_by_role("link", name="Dismiss all 2 that match").press("Enter")
    expect(page.get_by_role("heading")).to_have_text("Dismiss 2 rejects?")
    assert site.rejects("dismissed") == [("quarantined",)] * 3
    page.get_by_label("Why").fill("test rows")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Search")).to_have_value("noise")
    assert site.rejects("dismissed") == [("dismissed",), ("dismissed",), ("quarantined",)]
    page.get_by_role("link", name="Take it back").press("Enter")
    page.get_by_role("button", name="Reopen 2 rejects").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Reopened 2 rejects.")
    assert site.rejects("dismissed") == [("quarantined",)] * 3


def test_counts_follow_the_search_and_the_run(site, visit):
    site.load("searched", "id,n\n1,1\n2,Apple\n3,pear\n", "hidden/1.csv")
    run = site.load("searched", "id,n\n4,4\n5,APPLE\n", "hidden/2.csv")
    for query, count in {"": 3, "text=apple": 2, "text=hidden": 0, f"run={run.run_id}": 1}.items():
        page = visit(f"/dags/searched/rejects?{query}")
        expect(page.get_by_role("link", name="Quarantined")).to_have_text(f"Quarantined {count}")
        expect(page.get_by_role("link", name="Fix #")).to_have_count(count)


def test_each_rule_and_each_file_is_a_filter(site, visit):
    site.put("filtered", "n\n1\n9\n3\n", "acme.csv")
    site.load("filtered", "n\n1\n8\n", "zenith.csv")
    page = visit("/dags/filtered/rejects")
    expect(page.get_by_role("group", name="By rule").get_by_role("link")).to_have_count(2)
    follow(page.get_by_role("group", name="By rule"), "between")
    expect(page.locator("mark")).to_have_text(["n8", "n9"])
    follow(page.get_by_role("group", name="By file"), "acme.csv 1")
    expect(page.locator("mark")).to_have_text(["n9"])


def test_a_save_that_is_refused_during_a_load_keeps_what_was_typed(site, open_reject):
    site.load("busy", "id,n\n1,1\n2,x\n")
    page = open_reject("busy")
    with site.environment("busy").locked("busy"):
        expect(save(page, n="42")).to_have_class("notice FAIL")
    expect(page.get_by_label("n", exact=True)).to_have_value("42")
    expect(save(page)).to_contain_text("1 inserted")
    assert site.sql("select n from busy where id = 2") == [(42,)]


def test_undo_names_the_whole_chain_and_says_what_follows(site, visit):
    first, second, third = (site.load("chain", f"id,n\n{at},{at}\n{at + 1},{at}\n") for at in (1, 2, 3))
    page = visit("/dags/chain")
    page.get_by_role("link", name="Undo").last.click()
    expect(page.get_by_role("status")).to_contain_text(f"in this order: {third.run_id}, {second.run_id}")
    follow(page, "Back to the runs")
    for run in (third, second, first):
        follow(page, "Undo")
        press(page, "Take this run back")
        expect(page.get_by_role("status")).to_contain_text(f"undid the run {run.run_id}")
    expect(page.get_by_role("status")).to_contain_text("Later runs will not read its files again")
    assert site.sql("select * from chain") == []
