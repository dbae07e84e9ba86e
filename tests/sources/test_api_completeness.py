"""An API is read to its end, or the run fails."""

import pytest

from tests.sources.answers import ROWS, in_turn, read

CURSOR = {"type": "cursor", "next": "after"}
IDS = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("header", "path"),
    [
        ('</b>; rel="next last"', "/b"),
        ('</b>; REL="Next"', "/b"),
        ('</b>; title="a=1; b, <c>"; rel=next', "/b"),
        ('</b;v=1,2>; rel="next"', "/b;v=1,2"),
        ('</a>; title="\\"; rel=next"; rel=prev,</b> ; crossorigin ; rel = next', "/b"),
        ('</a>; rel=prev; rel=next, </c>; rel=next; anchor="/other", </b>; rel=next', "/b"),
        ("/b; rel='next'", "/b"),
    ],
)
def test_every_form_of_a_link_header_is_followed(local, api, header, path):
    read(local, api, in_turn((200, {"Link": header}, ROWS[:2]), ROWS[2:]), paging={"type": "link"})
    assert (local.values("id"), api.requests[1].path) == (IDS, path)


@pytest.mark.parametrize(
    "paging", [{"type": "page"}, {"type": "offset"}, CURSOR], ids=lambda each: each["type"]
)
def test_an_empty_page_that_has_more_is_not_the_end(local, api, paging):
    pages = in_turn(
        {"data": ROWS[:2], "has_more": True, "after": "a"},
        {"data": [], "has_more": True, "after": "b"},
        {"data": ROWS[2:], "has_more": False},
        {"data": [], "has_more": False},
    )
    result = read(local, api, pages, root_key="data", paging=paging, incremental="id")
    assert (local.values("id"), result.watermark) == (IDS, "5")


@pytest.mark.parametrize(("key", "values"), [("goes_on", ["yes", "false"]), ("is_last", [False, True])])
def test_a_stated_flag_ends_the_read(local, api, key, values):
    pages = in_turn({"data": ROWS[:2], key: values[0]}, {"data": ROWS[2:], key: values[1]}, (404, {}, ""))
    read(local, api, pages, root_key="data", paging={"type": "page", "more": key})
    assert local.values("id") == IDS


@pytest.mark.parametrize("paging", [{"type": "page"}, CURSOR], ids=lambda each: each["type"])
@pytest.mark.parametrize("last", [{}, {"kind": "rows", "count": 0}, {"result": {}}, (204, {}, "")])
def test_a_last_page_may_omit_its_empty_list(local, api, paging, last):
    pages = in_turn({"kind": "rows", "result": {"data": ROWS}, "after": "a"}, last)
    assert read(local, api, pages, root_key="result.data", paging=paging).counts.inserted == 5


SOME = {"data": ROWS[:3]}
INCOMPLETE = {
    "no paging": (None, [SOME | {"next": "a"}], "Set paging"),
    "odata": (None, [SOME | {"@odata.nextLink": "a"}], "further pages"),
    "salesforce": (None, [SOME | {"done": False}], '"done"'),
    "nested token": (None, [SOME | {"_links": {"next": {"href": "/b"}}}], '"_links.next"'),
    "link header": (None, [(200, {"Link": '</b>; rel="next last"'}, SOME)], "Link header"),
    "misspelt next": ({"type": "cursor", "next": "nxet"}, [SOME | {"next": "a"}], "Check paging.next"),
    "link in the body": ({"type": "link"}, [SOME | {"next": "/b"}], "further pages"),
    "link is an object": ({"type": "link", "next": "next"}, [SOME | {"next": {"href": "/b"}}], "next.href"),
    "token runs out": (
        CURSOR,
        [SOME | {"after": "a"}, {"data": [], "after": None, "has_more": True}],
        "has_more",
    ),
    "offset stays empty": ({"type": "offset"}, [SOME, {"data": [], "has_more": True}], "offset=3"),
    "data and errors": (None, [SOME | {"errors": [{"message": "busy"}]}], '"errors"'),
    "errors for data": (CURSOR, [SOME | {"after": "a"}, {"data": None, "errors": ["busy"]}], '"errors"'),
    "not ok": ({"type": "page"}, [SOME, {"data": [], "ok": False}], '"ok"'),
    "timed out": (None, [SOME | {"incomplete_results": True}], '"incomplete_results"'),
    "stated errors": ({"errors": "faults"}, [SOME | {"faults": 1}], '"faults"'),
    "a message for data": ({"type": "page"}, [SOME, {"message": "slow down"}], 'one key "data"'),
    "total": ({"type": "page"}, [SOME | {"meta": {"total": 5}}, {"data": []}], "3 records were read"),
    "total header": (None, [(200, {"X-Total-Count": "5"}, SOME)], "X-Total-Count"),
    "range header": (None, [(200, {"Content-Range": "0-2/5"}, SOME)], "Content-Range"),
    "total pages": (None, [SOME | {"totalPages": 2}], "totalPages"),
    "stated total": ({"total": "hits"}, [SOME | {"hits": "5"}], '"hits" says 5'),
    "misspelt total": ({"total": "hist"}, [SOME | {"hits": 5}], "no such key"),
}


@pytest.mark.parametrize(("paging", "pages", "words"), INCOMPLETE.values(), ids=INCOMPLETE)
@pytest.mark.parametrize("settings", [{}, {"key": "id", "deletes": {"absent": True, "action": "hard"}}])
def test_an_incomplete_read_fails_and_deletes_nothing(local, api, settings, paging, pages, words):
    read(local, api, in_turn({"data": ROWS}), root_key="data", **settings)
    result = read(local, api, in_turn(*pages), paging=paging)
    assert (result.status, local.values("id")) == ("failed", IDS)
    assert words in result.error


def test_an_incomplete_read_leaves_the_mark(project, api):
    read(project, api, in_turn({"data": ROWS[:1]}), root_key="data", incremental="id")
    result = read(project, api, in_turn({"data": ROWS[3:], "total": 4}))
    assert (result.status, result.watermark, project.values("id")) == ("failed", "1", [1])


def test_a_record_that_came_twice_does_not_make_up_the_total(local, api):
    pages = in_turn({"data": ROWS[:3], "total": 5}, {"data": ROWS[2:4]}, {"data": []})
    settings = {"key": "id", "deletes": {"absent": True}, "paging": {"type": "offset"}}
    assert "4 records were read" in read(local, api, pages, root_key="data", **settings).error


@pytest.mark.parametrize(
    ("setting", "around"),
    [("total", {"total": 900}), ("more", {"next": "Monday"}), ("errors", {"error": "none"})],
)
def test_the_advice_turns_one_check_off(local, api, setting, around):
    page = in_turn({"data": ROWS} | around)
    assert f"set paging.{setting}: null" in read(local, api, page, root_key="data").error
    assert read(local, api, page, paging={setting: None}).counts.inserted == 5


@pytest.mark.parametrize(
    "around",
    [
        {"next": None, "total": 5, "errors": [], "error": 0, "ok": True, "total_pages": 1},
        {"has_more": False, "next_cursor": "for-the-next-poll"},
        {"account": {"total": 900, "next": "Monday", "status": "failed"}},
        {"total": 12.5, "next_cursor": 0, "links": {"next": {"href": None}}},
    ],
)
def test_keys_that_show_no_gap_fail_nothing(local, api, around):
    result = read(local, api, in_turn({"data": ROWS} | around), root_key="data")
    assert (result.all_warnings, result.counts.inserted) == ([], 5)
