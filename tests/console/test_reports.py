import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.console.conftest import follow, press
from tests.servers import PASSWORD

pytestmark = [pytest.mark.airflow, pytest.mark.xdist_group("browser")]


def test_a_halted_run_counts_and_its_commonest_values_are_of_all_its_rows(site, visit):
    site.load("trend", "v\n" + "ok\n" * 95 + "bad\n" * 5)
    site.load("trend", "v\n" + "ok\n" * 99 + "bad\n")
    site.load("trend", "v\n" + "ok\n" * 20 + "XXX\n" * 30 + "YYY\n" * 150)
    page = visit("/dags/trend")
    expect(page.get_by_text("Rejected latest 90.0%")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="failed")).to_contain_text("200 read")
    follow(page, "Report")
    expect(page.get_by_text("Rejected latest 90.0%")).to_be_visible()
    expect(page.locator(".rules td:last-child div")).to_have_text(["YYY × 150", "XXX × 30"])


def test_a_warning_is_named_with_its_rate_in_each_run(site, visit):
    for bad in (0, 2, 9):
        site.load("warned", "v\n" + "ok\n" * (10 - bad) + "no\n" * bad)
    rule = visit("/dags/warned").get_by_role("row").filter(has_text="be_in_set")
    expect(rule.get_by_role("img")).to_have_accessible_name("From the oldest run: 0.0%, 20.0%, 90.0%")


def test_figures_say_what_they_count_and_the_null_threshold_decides(site, visit):
    site.put("labels", "id,v\n1,\n2,a\n")
    site.load("labels", "id,v\n1,\n2,b\n")
    page = visit("/dags/labels")
    follow(page, "Report")
    summary = page.get_by_role("table").first
    figures = dict(zip(*(summary.locator(tag).all_inner_texts() for tag in ("th", "td")), strict=True))
    shown = [figures[name] for name in ("Rows extracted", "Inserted", "Updated", "Already there", "Status")]
    assert (shown, site.sql("select count(*) from labels")) == (["4", "2", "1", "1", "PASS"], [(2,)])
    expect(page.get_by_role("row").filter(has_text="50.0%")).to_be_visible()
    expect(page.locator(".badge.FAIL, .badge.WARNING")).to_have_count(0)


def test_report_data_docs_console_and_dag_run_lead_to_one_another(site, visit):
    site.load("header", "id,v\n1,ok\n", "earlier.csv")
    site.put("header", "id,v\n2,ok\n", "later.csv")
    dag_run_id = site.trigger("header")
    assert site.airflow.ended_tasks("header", dag_run_id)["load"]["state"] == "success"
    page = visit("/dags/header")
    follow(page, "Report")
    follow(page, "Data Docs")
    expect(page.get_by_role("main")).to_contain_text("later.csv")
    expect(page.get_by_role("main")).not_to_contain_text("earlier.csv")
    follow(page, "Quality report")
    follow(page, "Console")
    expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
    page.go_back()
    follow(page, "DAG run")
    expect(page).to_have_url(f"{site.server.url}/dags/header/runs/{quote(dag_run_id)}")

    failed = site.load("header", "other\n1\n")
    page = visit(f"/dags/header/runs/{failed.run_id}/data-docs")
    expect(page.get_by_role("main")).to_contain_text('no column matches "id"')
    follow(page, "Quality report")
    expect(page.get_by_text("Source summary")).to_be_visible()


@pytest.fixture(scope="module")
def addresses(site):
    """Of each kind of page."""
    site.load("layout", "id,n,v\n1,1,ok\n")
    run = site.load("layout", f"id,n,v\n2,2,ok\n3,{'long' * 60},{'wrong ' * 40}\n4,4,ok,{'surplus' * 30}\n")
    rejects = [f"/rejects/{each}" for (each,) in site.rejects("layout", "id")]
    runs = [f"/runs/{run.run_id}/{kind}" for kind in ("undo", "report", "data-docs")]
    return [
        "/",
        *(f"/dags/layout{each}" for each in ["", "/rejects", "/rejects/confirm/dismiss", *rejects, *runs]),
    ]


@pytest.mark.parametrize(("width", "scheme"), [(1280, "dark"), (768, "light"), (375, "dark")])
def test_every_page_fits_its_window_and_follows_the_colour_scheme(site, visit, addresses, width, scheme):
    page = visit("/", width=width, color_scheme=scheme)
    for address in addresses:
        assert page.goto(f"{site.server.url}/etl-pipeline{address}").ok
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (max(map(int, re.findall(r"\d+", colour))) < 60) == (scheme == "dark"), address


def test_undo_is_in_view_in_airflows_own_tab(site, visit, addresses):
    page = visit("/")
    page.goto(f"{site.server.url}/dags/layout")
    follow(page, "Quality")
    box = page.frame_locator("iframe").get_by_role("link", name="Undo").first.bounding_box()
    assert box["x"] + box["width"] <= 1280


def test_a_link_that_is_opened_while_signed_out_leads_through_the_login_page(visit, addresses):
    page = visit("/dags/layout/rejects?text=long", user=None)
    page.locator("input[name=username]").fill("viewer")
    page.locator("input[name=password]").fill(PASSWORD)
    press(page, "Sign In")
    expect(page.get_by_label("Search")).to_have_value("long")
