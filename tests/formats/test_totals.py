import pytest

from etl_pipeline.model import limits

TABLE = "item,note,n,currency\na,x,10,EUR\nb,y,20,EUR\n"
ENDINGS = [
    "Total,,30,",
    "TOTAL:,,30,EUR",
    "Total EUR,,30,",
    "Total (2 items),2,30,",
    ",Total amount,30,",
    ",,30,",
    "Total,-,30 EUR,",
]
GROUPED = "item,n\na,1\nb,2\nSubtotal,3\nc,4\nC TOTAL,4\nGrand Total,7\n"


@pytest.fixture(autouse=True, params=[1, 2**20])
def chunk_bytes(request, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", request.param)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_last_row_of_totals_is_a_reject_that_names_the_setting(local, ending):
    result = local.load(f"{TABLE}{ending}\n,,,\nMade by the till\n")
    assert (local.values("n"), result.all_warnings) == ([10, 20], [])
    assert local.codes() == [(4, "MALFORMED_ROW"), (6, "MALFORMED_ROW")]
    assert "totals: skip" in local.messages()[0]


@pytest.mark.parametrize(
    "ending", ["Colgate Total,,30,", "Total,Paris office,30,EUR", ",,31,", ",2025-01-03,30,"]
)
def test_a_last_row_that_only_resembles_totals_loads(local, ending):
    result = local.load(f"{TABLE}{ending}\n", totals="skip")
    assert (result.counts.inserted, result.all_warnings) == (3, [])


def test_several_rows_of_totals_may_be_a_category_so_they_load_with_a_warning(local):
    result = local.load(GROUPED)
    [warning] = result.all_warnings
    assert (result.counts.inserted, "line 4" in warning, "totals: skip" in warning) == (6, True, True)


@pytest.mark.parametrize(
    ("content", "values", "skipped"),
    [
        (GROUPED, [1, 2, 4], 3),
        (GROUPED.replace("Grand Total", ""), [1, 2, 4], 3),
        ("item;n\na;1.000,00\nb;2,00\n;1.002,00\n", [1000, 2], 1),
    ],
)
def test_totals_are_passed_over_on_request(local, content, values, skipped):
    result = local.load(content, totals="skip")
    assert (local.values("n"), local.codes(), result.all_warnings) == (values, [], [])
    assert result.batches[0].findings.passed_over == {"totals": skipped}


def test_totals_are_data_on_request(local):
    result = local.load(f"{TABLE}Total,,30,EUR\n", totals="load")
    assert (local.values("n"), result.all_warnings) == ([10, 20, 30], [])
