"""The example, in the Airflow that `make up` starts, through a browser."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.airflow_front.conftest import browser_of, deployment, wait_for
from tests.project import ROOT

pytestmark = pytest.mark.airflow

DAG_ID = "etl-transactions-sqlite-daily"


@pytest.fixture
def ui(tmp_path, empty_airflow_database):
    """An Airflow that has the examples, and one broken file beside them."""
    for folder in ("dags", "include", "great_expectations"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "dags" / "pipelines" / "broken.yaml").write_text("sources:\n  a: {type: csv, pth: x.csv}\n")
    with deployment(tmp_path, empty_airflow_database) as airflow:
        yield airflow


@pytest.fixture
def page(chromium):
    with browser_of(chromium) as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(90_000)
        yield page


def test_a_dag_triggered_in_the_ui_goes_green_and_its_reject_is_mended_there(page, ui, tmp_path):
    url, get = ui.url, ui.get
    page.goto(url)
    page.locator("input[name=username]").fill("admin")
    page.locator("input[name=password]").fill(ui.password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Dags", exact=True).first.wait_for()

    wait_for(lambda: get("dags")["total_entries"] == 6)
    page.goto(f"{url}/dags")
    expect(page.get_by_text("etl-config-error-broken.yaml")).to_be_visible(timeout=60_000)
    page.screenshot(path=tmp_path / "dags.png")

    page.goto(f"{url}/dags/{DAG_ID}")
    page.get_by_test_id("trigger-dag-button").click()
    form = page.get_by_role("dialog")
    expect(form.get_by_text("Rebuild the table from all")).to_be_visible(timeout=60_000)
    page.screenshot(path=tmp_path / "trigger.png")
    form.get_by_role("button", name="Trigger").click()

    # Triggering unpauses the DAG, so its latest scheduled interval runs too.
    assert {run["run_type"]: run["state"] for run in ui.ended_runs(DAG_ID, 2)} == {
        "manual": "success",
        "scheduled": "success",
    }
    assert get("importErrors")["total_entries"] == 0
    assert get("assets/events")["asset_events"][0]["extra"]["inserted"] == 294
    page.reload()
    page.get_by_text("publish").first.wait_for()
    page.screenshot(path=tmp_path / "run.png")

    page.goto(f"{url}/dags/{DAG_ID}")
    page.get_by_role("link", name="Quality").click()
    tab = page.frame_locator("iframe")
    tab.get_by_role("link", name="Report").click()
    expect(tab.get_by_text("Where the rows went")).to_be_visible()
    tab.get_by_role("link", name="Data Docs").click()
    tab.get_by_role("link", name="2026-03-02.csv").click()
    expect(tab.get_by_text("values must belong to this set")).to_be_visible()
    page.screenshot(path=tmp_path / "data_docs.png")

    page.reload()
    tab.get_by_role("link", name="Rejects", exact=True).click()
    expect(tab.locator("mark", has_text="EURO")).to_be_visible()
    page.screenshot(path=tmp_path / "rejects.png")
    tab.get_by_role("link", name="Fix #1").click()
    tab.get_by_label("currency").fill("EUR")
    tab.get_by_role("button", name="Save and replay").click()
    expect(tab.get_by_role("status")).to_have_text("Replayed 1: 1 inserted.", timeout=90_000)
    expect(tab.get_by_role("cell", name="admin")).to_have_count(2)
    page.screenshot(path=tmp_path / "fixed.png")
    with closing(sqlite3.connect(tmp_path / "var" / "warehouse.db")) as warehouse:
        found = warehouse.execute(
            "select currency, _source_line from transactions where transaction_id = 'T020012'"
        )
        assert found.fetchall() == [("EUR", 13)]

    [first, *_] = get(f"dags/{DAG_ID}/dagRuns?order_by=start_date")["dag_runs"]
    page.goto(f"{url}/dags/{DAG_ID}/runs/{first['dag_run_id']}/tasks/load/details")
    page.get_by_role("link", name="Quality report").click()
    expect(page.get_by_text("Source summary")).to_be_visible()
    page.screenshot(path=tmp_path / "report.png")
