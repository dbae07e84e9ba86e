import socket
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from etl_pipeline.model.health import WORST_FIRST
from etl_pipeline.operations.undo import undo
from tests.console.conftest import follow, press

pytestmark = [pytest.mark.airflow, pytest.mark.xdist_group("browser")]

BUILD = "etl-modelled-warehouse-transforms"
DAYS = [datetime.now(UTC).date() - timedelta(days=back) for back in (4, 3, 2, 1)]


@pytest.fixture(scope="module")
def ran(site):
    """The DAG runs, which go on side by side."""
    site.put("modelled", "n\n1\n")
    for day, rows in zip(DAYS, ["1,1\n", "2,2\n3,x\n", None, "4,4\n"], strict=True):
        if rows:
            site.put("days", f"id,n\n{rows}", f"{day}.csv")
    site.airflow.unpause(BUILD)
    site.trigger("unconnected"), site.trigger("modelled")
    site.airflow.backfill("days", from_date=f"{DAYS[0]}T00:00:00Z", to_date=f"{DAYS[2]}T00:00:00Z")
    counts = {"unconnected": 1, "modelled": 1, BUILD: 1, "days": 4}
    return {dag_id: site.airflow.ended_runs(dag_id, count) for dag_id, count in counts.items()}


def row_of(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def test_a_broken_file_has_a_row_with_its_line_and_mistake(site, visit):
    whole = site.file("breaks").read_text()
    site.file("breaks").write_text("sources:\n  breaks:\n    type: csv\n    pth: x.csv\n")
    try:
        for place in (row_of(visit("/"), "breaks.yaml"), visit("/dags/breaks").get_by_role("main")):
            expect(place).to_contain_text("breaks.yaml, line 4")
            expect(place).to_contain_text("pth")
        expect(visit("/", "narrow").get_by_role("main")).not_to_contain_text("breaks")
    finally:
        site.file("breaks").write_text(whole)


def test_a_failure_in_plan_shows_with_its_cause_and_leads_to_the_dag_run(ran, visit):
    page = visit("/")
    expect(row_of(page, "unconnected").locator(".problem")).to_contain_text(["failed"])
    expect(row_of(page, "unconnected")).to_contain_text("absent")
    follow(row_of(page, "unconnected"), "See the DAG run")
    expect(page.get_by_text(ran["unconnected"][0]["dag_run_id"]).first).to_be_visible()


def test_a_calendar_shows_the_days_that_a_backfill_did_not_load(ran, visit):
    page = visit("/")
    expect(row_of(page, "days")).to_contain_text(f"Not loaded: {DAYS[2]} (missing), {DAYS[1]} (halted).")
    follow(row_of(page, "days"), "See the calendar")
    for day, state in zip(DAYS, ["loaded", "halted", "missing", "loaded"], strict=True):
        expect(page.get_by_label(f"{day}: {state}")).to_be_visible()
    expect(page.get_by_text(f"For {DAYS[0]}")).to_be_visible()


def test_a_failed_transform_has_a_row_its_real_trigger_and_an_error_in_its_log(site, ran, visit):
    page = visit("/?text=modelled")
    expect(row_of(page, "transforms").locator(".problem .badge")).to_have_text(["failed"])
    expect(row_of(page, "modelled")).to_contain_text("The transforms failed")
    follow(row_of(page, "transforms"), "transforms")
    expect(page.get_by_text("asset triggered")).to_be_visible()
    log = site.airflow.get(f"dags/{BUILD}/dagRuns/{ran[BUILD][0]['dag_run_id']}/taskInstances/build/logs/1")
    assert {line["level"] for line in log["content"] if "does not exist" in line["event"]} == {"error"}


def test_an_unmatched_path_a_paused_dag_and_an_undone_load_are_listed_worst_first(site, visit):
    site.run("unmatched"), site.load("paused", "n\n1\n")
    undo(site.environment("undone"), site.load("undone", "n\n1\n").run_id, "someone")
    page = visit("/")
    expect(row_of(page, "unmatched")).to_contain_text("No file has ever been ready at")
    expect(row_of(page, "paused")).to_contain_text("Its DAG, paused, is paused.")
    expect(row_of(page, "undone")).to_contain_text("Every load has been undone")
    listed = page.locator("td:nth-child(2)").all_inner_texts()
    ranks = [WORST_FIRST.index(each.split()[0]) for each in listed]
    assert ranks == sorted(ranks) and len(set(ranks)) > 2
    follow(page, "empty 2")
    expect(page.locator("td:first-child a")).to_have_text(["undone", "unmatched"])
    page.get_by_label("Filter").fill("UNDO")
    press(page, "Filter")
    expect(page.locator("td:first-child a")).to_have_text(["undone"])


def test_a_target_that_hangs_holds_up_no_other_row(site, visit):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site.configure("breaks", {"url": f"postgresql://etl@127.0.0.1:{silent.getsockname()[1]}/etl"})
        try:
            page = visit("/")
            expect(row_of(page, "breaks")).to_contain_text("has not answered yet")
            page.reload()  # On a busy machine, the other target's first answer may have been late too.
            expect(page.get_by_text("has not answered yet")).to_have_count(1)
        finally:
            site.configure("breaks")


def test_a_user_sees_only_the_dags_that_their_role_allows(visit):
    expect(visit("/", "narrow").locator("td:first-child a")).to_have_text(["masked_later"])
    expect(visit("/dags/days", "narrow").get_by_role("main")).to_contain_text("Your role does not allow")
