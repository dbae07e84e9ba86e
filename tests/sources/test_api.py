"""HTTP APIs as sources."""

import base64
import json
import time
from decimal import Decimal

import pytest

from etl_pipeline.model import limits
from tests.project import counts
from tests.servers import PASSWORD, free_port, http_server
from tests.sources.answers import ROWS, in_turn, read


def part(request, param, first=0, scale=1):
    start = (int(request.params.get(param, first)) - first) * scale
    return ROWS[start : start + 2], start + 2 if start + 2 < len(ROWS) else None


@pytest.mark.parametrize(
    ("paging", "answer"),
    [
        ({"type": "page"}, lambda r: {"data": part(r, "page", 1, 2)[0]}),
        ({"type": "page", "param": "p", "start": 0}, lambda r: {"data": part(r, "p", 0, 2)[0] or None}),
        ({"type": "offset"}, lambda r: {"data": part(r, "offset")[0]}),
        (
            {"type": "cursor", "next": "meta.next"},
            lambda r: {"data": part(r, "cursor")[0], "meta": {"next": part(r, "cursor")[1]}},
        ),
        (
            {"type": "link", "next": "next"},
            lambda r: {"data": part(r, "at")[0], "next": (n := part(r, "at")[1]) and f"/rows?at={n}&size=2"},
        ),
        (
            {"type": "link"},
            lambda r: (
                200,
                {"Link": f'<?at={n}&size=2>; rel="next"'} if (n := part(r, "at")[1]) else {},
                {"data": part(r, "at")[0]},
            ),
        ),
    ],
    ids=["page", "page from 0", "offset", "cursor", "link", "link header"],
)
def test_each_kind_of_paging_gives_every_row(local, api, paging, answer):
    result = read(local, api, answer, paging=paging, root_key="data", params={"size": 2})
    assert (result.all_warnings, local.rows("id, _source_line")) == ([], [(n, n) for n in range(1, 6)])
    assert {request.params["size"] for request in api.requests} == {"2"}


def test_an_empty_page_with_a_next_token_is_not_the_end(local, api):
    pages = in_turn(
        {"data": ROWS[:1], "next": "a"}, {"data": [], "next": "b+/="}, {"data": ROWS[1:2], "next": None}
    )
    read(local, api, pages, root_key="data", paging={"type": "cursor", "next": "next"})
    assert (local.values("id"), api.requests[-1].params) == ([1, 2], {"cursor": "b+/="})


@pytest.mark.parametrize(
    "paging", [{"type": "page"}, {"type": "cursor", "next": "next"}, {"type": "link", "next": "next"}]
)
def test_pages_that_never_end_load_nothing(local, api, paging):
    result = read(local, api, in_turn({"data": ROWS, "next": "/again"}), root_key="data", paging=paging)
    assert ("Check paging.param" in result.error, local.has_table(), len(api.requests)) == (True, False, 2)


def test_empty_pages_with_ever_new_tokens_are_a_loop(local, api, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EMPTY_PAGES", 3)
    result = read(
        local,
        api,
        lambda _: {"data": [], "next": len(api.requests)},
        root_key="data",
        paging={"type": "cursor", "next": "next"},
    )
    assert "in a loop" in result.error


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({"data": ROWS}, "Set root_key: data"),
        ("<html>", "not valid JSON"),
        ((404, {}, ""), "answered 404"),
        ((403, {}, ""), "the credentials"),
    ],
)
def test_an_answer_that_cannot_be_used_is_not_asked_for_again(local, api, body, advice):
    result = read(local, api, in_turn(body))
    assert (advice in result.error, result.is_transient, len(api.requests)) == (True, False, 1)


def test_numbers_keep_their_digits_and_a_record_that_is_no_object_is_a_reject(new_project, api):
    project = new_project("postgresql")
    read(
        project,
        api,
        in_turn('[{"n": 0.10000000000000000001,\n "t": "a  b"}, 7]'),
        columns={"n": "decimal(38,20)"},
    )
    assert (project.rows(), project.codes()) == (
        [(Decimal("0.10000000000000000001"), "a  b")],
        [(2, "MALFORMED_ROW")],
    )


def test_retry_after_is_obeyed_and_the_rows_load_once(local, api):
    result = read(
        local, api, in_turn((429, {"Retry-After": "1"}, ""), (200, {"Content-Length": 99}, "[{"), ROWS)
    )
    assert (counts(result), len(api.requests)) == ({"read": 5, "inserted": 5}, 3)
    assert api.requests[1].at - api.requests[0].at >= 1


@pytest.mark.parametrize(
    ("failure", "tries"),
    [
        ((429, {}, ""), 3),
        ((403, {"Retry-After": "0"}, ""), 3),
        ((403, {"X-RateLimit-Remaining": "0"}, ""), 3),
        ((503, {}, ""), 3),
        ((429, {"Retry-After": "86400"}, ""), 1),
    ],
)
def test_a_server_that_keeps_failing_leaves_the_table_and_the_mark(project, api, failure, tries):
    read(project, api, in_turn(ROWS[:1], []), incremental="id", paging={"type": "page"})
    api.requests.clear()
    result = read(project, api, in_turn(ROWS, failure))
    assert (result.is_transient, result.watermark, project.values("id"), len(api.requests)) == (
        True,
        "1",
        [1],
        1 + tries,
    )


def test_a_silent_server_times_out(local, api):
    result = read(local, api, lambda _: time.sleep(1.5 * (len(api.requests) == 1)) or ROWS, timeout="1s")
    assert (result.counts.inserted, len(api.requests)) == (5, 2)


def test_a_secret_in_the_url_reaches_no_message_and_no_lineage(local, api, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setenv("TOKEN", PASSWORD)
    read(local, api, in_turn(ROWS), url=f"{api.url}/rows?key={PASSWORD}", headers={"X-Key": "${TOKEN}"})
    assert (api.requests[0].headers["X-Key"], local.values("_source_file")[0]) == (
        PASSWORD,
        f"{api.url}/rows",
    )
    failed = read(local, api, None, url=f"http://me:{PASSWORD}@127.0.0.1:{free_port()}/rows?key=${{TOKEN}}")
    assert "refused" in failed.error
    assert PASSWORD not in caplog.text + failed.report.read_text() + str(
        local.sql("select * from pipeline_runs")
    )


@pytest.mark.parametrize(
    ("login", "authorization"),
    [("me", "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()), (None, f"Bearer {PASSWORD}")],
)
@pytest.mark.parametrize("way", ["redirect", "link"])
def test_a_connections_credentials_go_to_its_own_host_alone(
    local, api, add_connection, login, authorization, way
):
    extra = {"X-Key": PASSWORD, "params": {"key": PASSWORD}}
    add_connection(
        "shop", {"conn_type": "http", "host": api.url, "login": login, "password": PASSWORD, "extra": extra}
    )
    with http_server() as other:
        other.answer = in_turn(ROWS)
        onward = (
            (302, {"Location": other.url}, "")
            if way == "redirect"
            else (200, {"Link": f"<{other.url}>; rel=next"}, [])
        )
        settings = {
            "conn_id": "shop",
            "url": "v1/rows",
            "headers": {"X-Own": PASSWORD},
            "paging": {"type": "link"},
        }
        assert (
            read(local, api, in_turn((301, {"Location": "/moved"}, ""), onward), **settings).counts.inserted
            == 5
        )
        assert local.configure(url=other.url).cli("run").exit_code == 2
    for request, path in zip(api.requests, ["/v1/rows", "/moved"], strict=True):
        assert (request.path, request.params, request.headers["Authorization"]) == (
            path,
            {"key": PASSWORD},
            authorization,
        )
        assert request.headers["X-Key"] == request.headers["X-Own"] == PASSWORD
    [away] = other.requests
    assert (away.params, "Authorization" in away.headers, PASSWORD in str(away.headers)) == ({}, False, False)


def test_a_file_url_is_read_and_a_server_cannot_point_to_one(local, api):
    file = local.put("rows.json", json.dumps(ROWS))
    assert "request failed" in read(local, api, in_turn((302, {"Location": file.as_uri()}, ""))).error
    assert read(local, api, None, url=file.as_uri()).counts.inserted == 5
    assert read(local, api, None, url="file://in/rows.json").status == "skipped"


@pytest.mark.parametrize(
    ("value", "column", "param_format", "sent"),
    [
        (
            "2024-01-05T12:00:00+02:00",
            "timestamp",
            None,
            ["2024-01-05T10:00:00Z", "2024-01-01T00:00:00Z", "2024-01-02T06:00:00Z"],
        ),
        ("2024-01-05", None, None, ["2024-01-05", "2024-01-01", "2024-01-03"]),
        ("2024-01-05T00:00:00.5Z", "timestamp", "epoch_seconds", ["1704412800", "1704067200", "1704175200"]),
    ],
)
def test_the_mark_and_a_backfills_window_are_parameters(local, api, value, column, param_format, sent):
    incremental = {"column": "at", "param": "since", "end_param": "until", "param_format": param_format}
    read(
        local,
        api,
        in_turn([{"at": value}]),
        incremental=incremental,
        columns={"at": column},
        params={"since": "start"},
    )
    local.run()
    assert local.backfill("2024-01-01", "2024-01-02T06:00").passed_over == 1
    assert [each.params for each in api.requests] == [
        {"since": "start"},
        {"since": sent[0]},
        {"since": sent[1], "until": sent[2]},
    ]


def test_usgs_earthquakes_in_pages(project, api, public_data):
    [file] = (public_data / "usgs-earthquakes").glob("*json")
    features = json.loads(file.read_text())["features"]

    def answer(request):
        since, offset = int(request.params.get("updatedafter", 0)), int(request.params["offset"])
        return {
            "features": [each for each in features if each["properties"]["updated"] >= since][
                offset : offset + 250
            ]
        }

    columns = {"properties_updated": {"type": "timestamp", "format": "epoch_milliseconds"}}
    incremental = {"column": "properties.updated", "param": "updatedafter"}
    first = read(
        project,
        api,
        answer,
        root_key="features",
        paging={"type": "offset"},
        key="id",
        columns=columns,
        incremental=incremental,
    )
    assert (counts(first), first.watermark) == (
        {"read": 1_707, "inserted": 1_707},
        "2018-02-07T01:45:04.877000+00:00",
    )
    assert sum(project.values("properties_mag")) == Decimal("2616.39")
    assert counts(project.run()) == {"read": 1, "unchanged": 1}
    assert api.requests[-1].params["updatedafter"] == "1517967904877"


def test_a_password_that_breaks_the_url_is_not_quoted(local):
    done = local.configure(type="api", url=f"http://me:{PASSWORD}/x@127.0.0.1:{free_port()}/").cli("run")
    assert (done.exit_code, PASSWORD in done.output) == (2, False)


def test_an_array_is_json_as_it_is_in_a_file(local, api):
    read(local, api, in_turn([{"tags": ["a"]}]))
    assert local.types() == {"tags": "json"}


def test_a_parameter_is_sent_as_it_is_written(local, api):
    read(local, api, in_turn(ROWS), params={"v": 1.0, "all": True, "n": 0})
    assert api.requests[0].params == {"v": "1.0", "all": "true", "n": "0"}


def test_a_mark_is_sent_in_the_zone_that_its_format_spells_out(local, api):
    at = {"type": "timestamp", "format": "%Y-%m-%dT%H:%M:%SZ", "timezone": "Asia/Tokyo"}
    page = in_turn([{"at": "2025-01-31T12:00:00Z"}])
    read(local, api, page, columns={"at": at}, incremental={"column": "at", "param": "since"})
    assert (local.run().watermark, api.requests[-1].params) == (
        "2025-01-31T12:00:00+00:00",
        {"since": "2025-01-31T12:00:00Z"},
    )
