import pytest

from tests.project import counts


def test_cleaning_comes_before_typing_and_is_counted(local):
    local.with_sections(
        cleaning={
            "null_synonyms": ["N/A", "-"],
            "text_standardization": [{"column": "Region", "case": "title"}],
        }
    )
    result = local.load('Region,n,note\n" north ",1,n/a\nSOUTH EAST,N/A,"  "\nWest,-,x\n')
    assert local.rows() == [("North", 1, "n/a"), ("South East", None, None), ("West", None, "x")]
    assert result.batches[0].findings.cleaned == {
        "region trimmed": 1,
        "region put in title case": 2,
        "n set to null": 2,
        "note trimmed": 1,
    }


def test_a_source_may_have_its_own_cleaning(local):
    local.with_sections(cleaning={"null_synonyms": ["NA"]}).load("country\nNA\n", cleaning={})
    assert local.values("country") == ["NA"]


@pytest.mark.parametrize("expect", [[], [{"type": "expect_column_values_to_be_unique", "column": "v"}]])
def test_distinct_drops_equal_rows_within_and_across_files(project, expect):
    project.with_sections(deduplication={"feed": {"method": "distinct"}})
    assert counts(project.load("v\n1\n2\n1\n", expect=expect)) == {"read": 3, "inserted": 2, "superseded": 1}
    assert counts(project.load("v\n2\n3\n")) == {"read": 2, "inserted": 1, "superseded": 1}
    assert project.rows("v, _source_line") == [(1, 2), (2, 3), (3, 3)]


@pytest.mark.parametrize("expect", [[], [{"type": "expect_column_values_to_be_unique", "column": "id"}]])
@pytest.mark.parametrize(("direction", "kept"), [("desc", [3, 5]), ("asc", [1, 2])])
def test_a_window_keeps_one_row_for_each_key(project, direction, kept, expect):
    rule = {"method": "window", "partition_by": ["ID"], "order_by": "at", "order_direction": direction}
    project.with_sections(deduplication={"feed": rule}).load("id,at\n1,2\n1,1\n1,3\n1,\n2,4\n", expect=expect)
    project.load("id,at\n1,2\n2,5\n2,2\n")
    assert [at for _, at in project.rows(order="id")] == kept


def test_minor_units_follow_each_currencys_exponent(project):
    rows = [
        "12.34,USD",
        "1200,jpy",
        "1.234,KWD",
        '"-1,000.5",EUR',
        ",EUR",
        "1.005,USD",
        "1.5,JPY",
        "1,ZZZ",
        "1,",
        "x,USD",
    ]
    project.load("\n".join(["amount,currency", *rows]), columns={"amount": "minor_units"})
    assert project.values("amount") == [1234, 1200, 1234, -100050, None]
    causes = [
        "more decimals than USD",
        "more decimals than JPY",
        '"ZZZ" is not',
        "an empty value is not",
        "not an amount",
    ]
    assert all(cause in message for cause, message in zip(causes, project.messages(), strict=True))


def test_minor_units_take_a_fixed_currency_and_feed_formulas(local):
    columns = {
        "price": {"type": "minor_units", "currency": "GBP"},
        "total": {"type": "integer", "compute": "n * price"},
    }
    local.load("n,price\n3,£0.10\n", columns=columns)
    assert local.rows() == [(3, 10, 30)]


def test_minor_units_with_no_currency_name_the_setting(local):
    assert "columns.amount.currency" in local.refusal("amount\n1\n", columns={"amount": "minor_units"})


def test_the_zone_is_kept_on_request(project):
    columns = {
        "at": {"type": "timestamp", "timezone": "Asia/Karachi"},
        "zone": {"type": "text", "compute": "zone(at)"},
    }
    project.load(
        "n,at\n1,2025-05-04 10:00\n2,2025-05-04T10:00:00.5+02:00\n3,2025-05-04 10:00Z\n4,\n", columns=columns
    )
    assert project.values("zone") == ["Asia/Karachi", "+02:00", "UTC", None]
    assert project.values("at")[0] == "2025-05-04 05:00:00+00:00"
