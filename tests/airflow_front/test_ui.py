"""The example, in the Airflow that `make up` starts, through a browser."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.project import ROOT
from tests.servers import free_port

pytestmark = pytest.mark.airflow

DAG_ID = "etl-transactions-sqlite-daily"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def ui(tmp_path):
    """The address and the password of an Airflow that has the examples, and one broken file beside them."""
    for folder in ("dags", "include", "great_expectations"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "dags" / "pipelines" / "broken.yaml").write_text("sources:\n  a: {type: csv, pth: x.csv}\n")
    environment = os.environ | {
        "PORT": str(free_port()),
        "ETL_PIPELINE_VAR": str(tmp_path / "var"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / "dags"),
    }
    command = [sys.executable, ROOT / "scripts" / "local_airflow.py", "up"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            banner = next(line for line in process.stdout if "Sign in" in line)
            yield re.search(r"at (\S+)\. Sign in as admin, with (\S+)\. ", banner).groups()
        finally:
            process.terminate()


@pytest.fixture
def page(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(90_000)
        yield page
        browser.close()


def wait_for(look, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "Airflow took too long"
        time.sleep(2)
    return found


def test_a_dag_triggered_in_the_ui_goes_green_beside_a_broken_file(page, ui, tmp_path):
    url, password = ui
    page.goto(url)
    page.locator("input[name=username]").fill("admin")
    page.locator("input[name=password]").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Dags", exact=True).first.wait_for()

    def get(path):
        return page.request.get(f"{url}/api/v2/{path}").json()

    wait_for(lambda: get("dags")["total_entries"] == 2)
    page.goto(f"{url}/dags")
    expect(page.get_by_text("etl-config-error-broken.yaml")).to_be_visible(timeout=60_000)
    page.screenshot(path=tmp_path / "dags.png")

    page.goto(f"{url}/dags/{DAG_ID}")
    page.get_by_test_id("trigger-dag-button").click()
    form = page.get_by_role("dialog")
    expect(form.get_by_text("Rebuild the table from all")).to_be_visible(timeout=60_000)
    page.screenshot(path=tmp_path / "trigger.png")
    form.get_by_role("button", name="Trigger").click()

    def ended_runs():
        runs = get(f"dags/{DAG_ID}/dagRuns")["dag_runs"]
        ended = all(run["state"] in ("success", "failed") for run in runs)
        return {run["run_type"]: run["state"] for run in runs} if ended and len(runs) == 2 else None

    # Triggering unpauses the DAG, so its latest scheduled interval runs too.
    assert wait_for(ended_runs) == {"manual": "success", "scheduled": "success"}
    assert get("importErrors")["total_entries"] == 0
    assert get("assets/events")["asset_events"][0]["extra"]["inserted"] == 294
    page.reload()
    page.get_by_text("publish").first.wait_for()
    page.screenshot(path=tmp_path / "run.png")
