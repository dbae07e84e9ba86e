"""A bank's file that a webhook announces, an API with children, Python and SurrealDB, under a real scheduler."""

import hmac
import json
import time
from decimal import Decimal
from urllib.parse import quote

import pytest
import requests
from playwright.sync_api import expect

from etl_pipeline.airflow.connections import AirflowConnections
from tests.application import Application, with_two_tables
from tests.bank import STATEMENT, record, statement, zipped
from tests.console.conftest import follow, press
from tests.copies import rows_in
from tests.servers import PASSWORD, http_server
from tests.sources.test_children import CHILDREN, order
from tests.sources.test_surrealdb import PEOPLE, change
from tests.vendor import Vendor

pytestmark = [pytest.mark.airflow, pytest.mark.xdist_group("browser")]


def call(site, body=b"{}", *, source="bank", secret=PASSWORD * 2, at=None):
    sent_at = str(int(at or time.time()))
    signature = hmac.new(secret.encode(), f"{sent_at}.".encode() + body, "sha256").hexdigest()
    headers = {"X-Timestamp": sent_at, "X-Signature": f"sha256={signature}"}
    return requests.post(f"{site.server.url}/etl-pipeline/webhooks/{source}/{source}", body, headers=headers)


def states(site, dag_id, run_id):
    return {each["state"] for each in site.airflow.ended_tasks(dag_id, run_id).values()}


def test_a_signed_request_starts_the_run_that_loads_a_banks_file_from_azure_and_moves_it_to_gcs(
    site, gpg, new_folder, azure
):
    (landing, _), (archive, _) = new_folder("azure"), new_folder("gcs")
    for conn_id, found in {
        "azure": azure,
        "gcs": {"conn_type": "google_cloud_platform", "extra": {"is_anonymous": True, "project": "dummy"}},
    }.items():
        site.airflow.call(
            "POST",
            "connections",
            connection_id=conn_id,
            conn_type=found["conn_type"],
            extra=json.dumps(found["extra"]),
        )
    container = AirflowConnections().azure("azure").get_container_client(landing.split("/")[2])
    container.upload_blob(
        "top/1.zip", zipped({"1.txt.pgp": gpg.encrypt(statement(record(1, 150), record("x", 1)))})
    )
    moved = {
        "after_load": {"move_to": archive, "conn_id": "gcs"},
        "decrypt": gpg.settings | {"signer": gpg.signer},
    }
    site.configure("bank", **STATEMENT | {"path": f"{landing}/*.zip", "conn_id": "azure"} | moved)

    assert call(site).status_code == 409
    site.airflow.unpause("bank")
    refused = [
        call(site, secret="other"),
        call(site, at=time.time() - 400),
        call(site, source="keyed"),
        call(site, b" " * (2**20 + 1)),
        requests.post(f"{site.server.url}/etl-pipeline/webhooks/bank/bank"),
    ]
    assert [each.status_code for each in refused] == [401, 401, 404, 413, 401]
    assert site.airflow.get("dags/bank/dagRuns")["total_entries"] == 0

    body, now = b'{"conf": {"dry_run": true}, "dry_run": true}', time.time()
    first, again = (call(site, body, at=now) for _ in range(2))
    assert (first.status_code, again.json()) == (202, first.json())
    assert states(site, "bank", first.json()["dag_run_id"]) == {"success"}
    assert (site.sql("select id, amount from bank"), site.rejects("bank")) == (
        [(1, Decimal("1.5"))],
        [("quarantined",)],
    )
    assert list(container.list_blob_names()) == []
    assert [each.name for each in AirflowConnections().gcs("gcs").list_blobs(archive.split("/")[2])] == [
        "top/1.zip"
    ]
    assert [call(site, each).status_code for each in (b"2", b"3")] == [202, 429]


def test_an_apis_children_load_in_its_dag_and_have_pages_of_their_own(site, visit):
    with http_server() as server:
        vendor = Vendor(server)
        vendor.orders, vendor.refunds = [order(1, a=1, b="x"), order(2), order(3)], {"3": [{"why": "late"}]}
        site.configure("vendor", **vendor.settings, path=None, children=CHILDREN)
        assert states(site, "vendor", site.trigger("vendor")) == {"success"}
    events = site.airflow.get("assets/events?source_dag_id=vendor")["asset_events"]
    assert sorted(each["name"] for each in events) == [
        f"warehouse.vendor{each}" for each in ("", "_lines", "_refunds")
    ]
    page = visit("/?dag=vendor")
    follow(page, "vendor.lines")
    follow(page, "Rejects")
    expect(page.get_by_text("is not an integer").first).to_be_visible()
    page.goto(f"{page.url}/{site.rejects('vendor.lines', 'id')[0][0]}")
    page.get_by_label("n", exact=True).fill("2")
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("1 inserted")
    assert site.sql("select vendor_id, sku, n from vendor_lines order by 2") == [(1, "a", 1), (1, "b", 2)]


def test_python_and_surrealdb_sources_run_as_dags(site):
    code = site.project.put_code("""
        def rows(window):
            yield {"n": "1 kg"}

        def mend(frame):
            return frame.with_columns(frame["n"].str.strip_suffix(" kg"))
    """)
    change(site.project, "create person:1 set n = 2")
    site.configure("coded", type="python", path=None, call=f"{code}:rows", clean=f"{code}:mend")
    site.configure("surreal", **PEOPLE, path=None)
    for name, run_id in {name: site.trigger(name) for name in ("coded", "surreal")}.items():
        assert states(site, name, run_id) == {"success"}
    assert site.sql("select n from coded union all select n from surreal") == [(1,), (2,)]


def test_a_database_is_one_dag_with_a_task_and_pages_for_each_table_and_is_verified(site, visit, postgres):
    app = with_two_tables(Application(site.project, postgres), loads=False)
    site.project.file.unlink()
    rule = {"type": "expect_column_values_to_be_in_set", "column": "v", "value_set": ["x", "y"]}
    overrides = {"a": {"expect": [rule]}, "keyless": {"mode": "history"}}
    site.configure("shop", url=app.url, changes="log", overrides=overrides)

    def run(dag_id):
        run_id = site.trigger(dag_id)
        site.airflow.ended_tasks(dag_id, run_id)
        found = site.airflow.get(f"dags/{dag_id}/dagRuns/{quote(run_id)}/taskInstances")["task_instances"]
        events = site.airflow.get(f"assets/events?source_run_id={quote(run_id)}")["asset_events"]
        return (
            site.airflow.get(f"dags/{dag_id}/dagRuns/{quote(run_id)}")["state"],
            {each["rendered_map_index"]: each["state"] for each in found if each["map_index"] >= 0},
            sorted(each["name"].removeprefix("warehouse.shop_") for each in events),
        )

    app.sql("create table keyless (v int)", "insert into a values (4, 'bad')")
    states = {"shop.a": "success", "shop.b": "success", "shop.keyless": "failed"}
    assert run("shop") == ("failed", states, ["*", "a", "b"])
    site.configure("shop", url=app.url, changes="log", overrides=overrides, exclude="keyless")
    app.sql("delete from b where id = 1")
    assert run("shop") == ("success", {"shop.b": "success"}, ["*", "b"])
    assert run("shop") == ("success", {}, [])

    page = visit("/dags/shop")
    follow(page, "shop.a")
    follow(page, "Rejects")
    page.goto(f"{page.url}/{site.rejects('shop.a', 'id')[0][0]}")
    page.get_by_label("v", exact=True).fill("y")
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("1 inserted")

    app.sql("update a set v = 'y' where id = 1")
    site.sql("delete from shop_b where id = 2")
    assert run("etl-shop-warehouse-verify") == ("failed", {}, ["*", "a"])
    app.close()


def test_a_destination_has_its_asset_event_once_its_rows_are_there(site):
    def run():
        run_id = site.trigger("copied")
        site.airflow.ended_tasks("copied", run_id)
        events = site.airflow.get(f"assets/events?source_run_id={quote(run_id)}")["asset_events"]
        state = site.airflow.get(f"dags/copied/dagRuns/{quote(run_id)}")["state"]
        return state, sorted(each["name"] for each in events)

    (obstacle := site.project.root / "late").write_text("A file is where the folder should be.")
    site.put("copied", "n\n1\n")
    assert run() == ("failed", ["prompt.copied", "warehouse.copied"])
    obstacle.unlink()
    assert run() == ("success", ["late.copied"])
    assert rows_in(site.project, "delta", "n", "copied") == [(1,)]
