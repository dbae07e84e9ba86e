"""OAuth2, POST, paging from the last record, the rate limit and the circuit breaker."""

import json
from itertools import pairwise

import pytest

from tests.servers import PASSWORD


@pytest.fixture
def shop(local, vendor):
    vendor.orders = [{"id": number, "at": number} for number in range(7)]
    return local.configure(**vendor.settings)


def written(project):
    return b"".join(each.read_bytes() for each in (project.root / "var").rglob("*") if each.is_file())


def test_a_token_is_renewed_in_the_middle_of_a_run(shop, vendor, caplog):
    caplog.set_level("INFO")
    vendor.uses = 3
    assert (shop.run().error, shop.values("id")) == (None, list(range(7)))
    assert len(vendor.asked("/token")) == 2
    assert [json.loads(each.body).get("after") for each in vendor.asked("/search")] == [None, 1, 3, 5, 5]
    assert not any(
        secret in text
        for secret in (b"access-", PASSWORD.encode())
        for text in (written(shop), caplog.text.encode())
    )


def test_a_token_is_renewed_before_it_expires_and_requests_keep_to_the_rate(shop, vendor):
    vendor.lifetime = 1
    shop.configure(rate_limit="3/s").run()
    times = [each.at for each in vendor.asked("/search")]
    assert len(times) == 4 and len(vendor.asked("/token")) > 1
    assert sum(later - earlier for earlier, later in pairwise(times)) > 0.8


def test_a_refresh_token_that_the_server_replaces_is_kept_for_the_next_run(shop, vendor):
    vendor.refresh_token = "refresh-0"
    auth = vendor.settings["auth"] | {"refresh_token": "refresh-0", "in": "body"}
    assert [shop.configure(auth=auth).run().error for _ in range(3)] == [None] * 3
    assert b"refresh-" not in written(shop)
    vendor.refresh_token = "refresh-new"
    error = shop.run().error
    assert "invalid_grant. The grant has expired" in error and "refresh-" not in error
    assert shop.configure(auth=auth | {"refresh_token": "refresh-new"}).run().error is None


def test_the_client_comes_from_a_connection_and_only_the_token_endpoint_sees_it(shop, vendor, add_connection):
    extra = {"token_url": "/token", "scope": "read"}
    add_connection(
        "shop",
        {
            "conn_type": "http",
            "host": vendor.server.url,
            "login": "shop",
            "password": PASSWORD,
            "extra": extra,
        },
    )
    assert shop.configure(conn_id="shop", url="/orders/search", auth={"type": "oauth2"}).run().error is None
    assert b"scope=read" in vendor.asked("/token")[0].body
    assert not any("token_url" in each.headers for each in vendor.server.requests)


@pytest.mark.parametrize(
    ("auth", "failing", "message"),
    [
        ({"client_secret": "mistyped"}, {}, "answered invalid_client. Check auth.client_id"),
        ({}, {"/token": 404}, "gave no token"),
        ({}, {"/token": 503}, "the token endpoint is down"),
        ({}, {"/orders/search": 401}, "answered 401"),
    ],
)
def test_a_refused_login_is_named_and_not_shown(shop, vendor, auth, failing, message):
    vendor.failing = failing
    error = shop.configure(auth=vendor.settings["auth"] | auth).run().error
    assert message in error and "mistyped" not in error and PASSWORD not in error


def test_the_cursor_and_the_page_go_into_the_body(local, api, monkeypatch):
    monkeypatch.setenv("TEAM", 'a"b')
    api.answer = lambda request: [{"id": 5}] * (json.loads(request.body)["page"]["number"] == 1)
    body = {"team": "${TEAM}", "share": 0.5, "filters": [{"op": ">="}]}
    incremental = {"column": "id", "param": "filters.0.value", "initial": "3"}
    paging = {"type": "page", "param": "page.number", "in": "body"}
    local.configure(
        type="api", url=api.url, method="POST", body=body, paging=paging, incremental=incremental
    ).run()
    assert json.loads(api.requests[-1].body) == {
        "team": 'a"b',
        "share": 0.5,
        "filters": [{"op": ">=", "value": 3}],
        "page": {"number": 2},
    }
    assert local.values("id") == [5]


def test_paging_from_the_last_record_ends_at_an_empty_page_and_never_guesses(local, api):
    api.answer = lambda request: [
        {"id": each} for each in range(int(request.params.get("after", -1)) + 1, 3)
    ][:1]
    local.configure(
        type="api", url=api.url, paging={"type": "cursor", "param": "after", "next": "[-1].id"}
    ).run()
    assert local.values("id") == [0, 1, 2]
    assert (
        "the read is incomplete"
        in local.configure(paging={"type": "cursor", "next": "[-1].ident"}).run().error
    )


def test_a_body_is_not_sent_on_to_another_host(shop, vendor):
    vendor.server.answer = lambda request: (307, {"Location": "http://127.0.0.1:9/"}, "")
    assert "leads to another host" in shop.configure(auth=None).run().error


def test_the_circuit_opens_shows_in_health_and_closes_after_a_trial(project, vendor):
    vendor.orders, vendor.failing = [{"id": 1}], {"/orders/search": 503}
    project.configure(**vendor.settings, circuit_breaker={"failures": 2, "wait": "1h"})
    assert all("answered 503" in project.run().error for _ in range(2))
    vendor.server.requests.clear()
    assert "circuit breaker is open" in project.run().error and not vendor.server.requests
    assert project.json("status")[0]["health"] == "circuit_open"

    def an_hour_later():
        project.sql("update _pipeline_outages set failed_at = '2020-01-01 00:00:00+00:00'")
        return project.run().error

    assert "answered 503" in an_hour_later() and "circuit breaker is open" in project.run().error
    vendor.failing = {}
    assert (an_hour_later(), project.json("status")[0]["health"]) == (None, "ok")
