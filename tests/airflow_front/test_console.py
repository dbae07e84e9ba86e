"""Who may see and change what, with the tables in PostgreSQL and the reports on S3."""

import html
import json
import os
import re
from types import SimpleNamespace
from unittest import mock
from urllib.parse import urljoin

import pytest
import requests

from tests.airflow_front.conftest import api_server, wait_for
from tests.project import Project
from tests.servers import Bucket

pytestmark = [pytest.mark.airflow, pytest.mark.xdist_group("console")]

MARKUP = "<img src=x onerror=alert(1)>\"'"
RULE = {"type": "expect_column_values_to_be_in_set", "column": "v", "value_set": ["ok"]}


@pytest.fixture(scope="module")
def console(tmp_path_factory, postgres, s3):
    postgres.execute("create database console")
    project, bucket = (
        Project(tmp_path_factory.mktemp("console"), postgres.url("console")),
        Bucket(s3, "console"),
    )
    bucket.put("private.html", "private")
    bucket.client.close()
    project.target = {"conn_id": "warehouse"}
    other = {"type": "csv", "path": "other.csv", "dag_id": "other", "columns": {"n": "integer"}}
    (project.root / "other.csv").write_text("n\n1\n" + "".join(f"x{number}\n" for number in range(60)))
    project.with_sections({"other": other}, storage={"reports": bucket.url, "conn_id": "landing"})
    connections = {"AIRFLOW_CONN_WAREHOUSE": project.url, "AIRFLOW_CONN_LANDING": json.dumps(s3)}
    quoted = MARKUP.replace('"', '""')
    with mock.patch.dict(os.environ, connections):
        project.load(
            f'v,"{quoted}"\nok,1\n"{quoted}",2\n{MARKUP},3,4\n', f"{MARKUP}.csv", dag_id="feed", expect=[RULE]
        )
        project.refusal("", f"{MARKUP}-empty.csv")
        project.cli("rejects", "dismiss", "--reason", "MALFORMED_ROW", "--note", MARKUP)
        with api_server(project.root, "feed") as server:
            root = f"{server.url}/etl-pipeline"
            # On a busy machine, the first answer of the target comes too late for its page.
            wait_for(lambda: "has not answered yet" not in server.narrow.get(f"{root}/").text)
            yield SimpleNamespace(**vars(server), root=root, project=project)


def crawl(session, start):
    """Every page of the console that links lead to."""
    pages, waiting = {}, [start]
    while waiting:
        if (url := waiting.pop().partition("#")[0]) not in pages and "/etl-pipeline/" in url:
            pages[url] = page = session.get(url)
            assert page.status_code == 200, url
            waiting += [
                urljoin(page.url, html.unescape(link)) for link in re.findall(r'href="([^"]*)"', page.text)
            ]
    return pages


def forms(page):
    found = re.findall(
        r'method="post" action="([^"]*)">\s*<input type="hidden" name="csrf" value="([^"]*)"', page.text
    )
    return {urljoin(page.url, html.unescape(action)): token for action, token in found}


def test_every_page_needs_a_login_and_shows_markup_as_text(console):
    pages = crawl(console.narrow, f"{console.root}/")
    assert {requests.get(url).status_code for url in pages} == {401}
    pages = {url: page for url, page in pages.items() if not url.endswith(".json")}
    assert [url for url, page in pages.items() if "<img" in page.text] == []
    assert all("default-src 'none'" in page.headers["Content-Security-Policy"] for page in pages.values())
    marked = " ".join(url for url, page in pages.items() if "&lt;img src=x" in page.text)
    for kind in (r"/etl-pipeline/ ", "/feed ", "/rejects ", r"/rejects/\d", "/reports/", "/data_docs/"):
        assert re.search(kind, f"{marked} "), kind


def test_another_dags_pages_are_forbidden_and_its_source_is_not_listed(console):
    others = [url for url in crawl(console.viewer, f"{console.root}/") if "/dags/other" in url]
    assert len(others) > 60
    assert {console.narrow.get(url).status_code for url in others} == {403}
    assert [each["source"] for each in console.narrow.get(f"{console.root}/sources.json").json()] == ["feed"]
    report = next(url for url in others if "/reports/" in url)
    reject = next(url for url in others if re.search(r"/rejects/\d", url))
    for url in (report, reject):
        assert console.narrow.get(url.replace("/dags/other", "/dags/feed")).status_code == 404


@pytest.mark.parametrize(
    "name",
    [
        "private.html",
        "%2e%2e/x.html",
        "reports/test/feed/%2e%2e/%2e%2e/%2e%2e/private.html",
        "data_docs/test/feed/runs.json",
        "%2fprivate.html",
    ],
)
def test_no_file_is_served_from_outside_the_reports(console, name):
    request = console.admin.prepare_request(requests.Request("GET", f"{console.root}/dags/feed/pages/"))
    request.url += name
    assert console.admin.send(request).status_code == 404


def test_a_change_needs_the_right_to_run_the_dag_and_a_token(console):
    found = {
        url: token
        for page in crawl(console.admin, f"{console.root}/dags/other").values()
        for url, token in forms(page).items()
    }
    kinds = {
        re.sub(r".*/(\w+).*", r"\1", url): (url, token) for url, token in found.items() if "/other/" in url
    }
    assert set(kinds) == {"fix", "dismiss", "replay", "undo"}
    assert forms(console.viewer.get(f"{console.root}/dags/other/rejects/confirm/dismiss")) == {}
    before = console.project.sql("select * from pipeline_rejects order by id")
    for url, token in kinds.values():
        assert requests.post(url, {"csrf": token}).status_code == 401
        assert console.viewer.post(url, {"csrf": token}).status_code == 403
        assert console.admin.post(url, {"csrf": "guess"}).status_code == 403
    assert console.project.sql("select * from pipeline_rejects order by id") == before

    def submit(page, action, **fields):
        [(url, token)] = [
            each
            for each in forms(console.admin.get(f"{console.root}/dags/other{page}")).items()
            if action in each[0]
        ]
        return console.admin.post(url, {"csrf": token} | fields).text

    assert "Dismissed 11 rejects" in submit("/rejects/confirm/dismiss?text=x1", "/dismiss", note="noise")
    assert "Replayed 49: 49 quarantined" in submit("/rejects/confirm/replay?cause=BAD_TYPE+in+n", "/replay")
    [(run_id,)] = console.project.sql(
        "select run_id from pipeline_runs where source = 'other' and rows_inserted = 1"
    )
    assert "Rows: 1 removed" in submit(f"/runs/{run_id}/undo", "/undo")
    events = console.admin.get(f"{console.url}/api/v2/assets/events").json()["asset_events"]
    assert [event["extra"] for event in events] == [{"undone_run_id": run_id}]
