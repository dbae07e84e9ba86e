"""Records, their lines, and those that are malformed."""

import pytest

from etl_pipeline.model import limits
from tests.project import counts


def test_ragged_rows_are_rejects_with_their_text(project):
    result = project.load("id,v\n1,a,extra\n2,b\n3\n")
    assert project.rows() == [(2, "b")]
    assert project.codes() == [(2, "MALFORMED_ROW"), (4, "MALFORMED_ROW")]
    assert [reject["raw"] for reject in project.rejects()] == ["1,a,extra", "3"]
    assert counts(result) == {"read": 3, "inserted": 1, "quarantined": 2}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_physical(local, end):
    result = local.load('id,t,n\n1,"a\nb",5\n\n2,c,oops\n'.replace("\n", end), columns={"n": "integer"})
    assert local.codes() == [(5, "BAD_TYPE")]
    assert local.rows("t, _source_line") == [(f"a{end}b", 2)]
    assert result.passed_over == 1


@pytest.mark.parametrize("later", ["c", '"c"'])
def test_an_unclosed_quote_swallows_nothing(local, later):
    local.load(f'id,v\n1,"open\n2,b\n3,{later}\n')
    assert local.rows() == [(2, "b"), (3, "c")]
    assert [(each["line"], each["raw"]) for each in local.rejects()] == [(2, '1,"open')]


def test_any_number_of_lines_whose_outer_quotes_were_cut_off_are_rejected_one_by_one(local):
    result = local.load("id,v\n" + '1,a\n2,b\nx","y\n' * 20_000 + '3,"c\nd"\n')
    assert (result.counts.inserted, result.counts.quarantined) == (40_001, 20_000)
    assert local.rows("v, _source_line")[-1] == ("c\nd", 60_002)


def test_many_records_may_have_line_breaks_in_adjacent_fields(local):
    local.load("v,w\n" + '"a\nb","c\nd"\n' * 2_000)
    assert local.rows() == [("a\nb", "c\nd")] * 2_000


def test_a_quote_inside_a_bare_field_is_text(local):
    local.load('id,v\n1,12" pipe\n2,b\n')
    assert local.values("v") == ['12" pipe', "b"]


def test_text_after_a_closing_quote_is_not_glued_on(local):
    local.load('id,v\n1,"Big" pipe\n2,b\n')
    assert local.codes() == [(2, "MALFORMED_ROW")]


def test_quoting_can_be_switched_off(local):
    local.load('id,v\n1,"Big" pipe\n', quote=None)
    assert local.values("v") == ['"Big" pipe']


def test_a_byte_order_mark_is_not_part_of_a_name(local):
    local.load('\ufeff"id",v\n1,a\n', key="id")
    assert local.columns()[:2] == ["id", "v"]


def test_padding_goes_unless_it_is_quoted(local):
    local.load('id, v ,w\n 1 ,\t a b , " c, d " \n')
    assert local.rows() == [(1, "a b", " c, d ")]


def test_a_long_field_loads_whole(project):
    project.load(f"id,v\n1,{'x' * 200_000}\n")
    assert project.values("v") == ["x" * 200_000]


@pytest.mark.parametrize("row", ["2," + "x" * 2_000, '2,"open\n' + "3,b\n" * 50_000])
def test_a_row_past_the_limit_is_refused_by_its_line(local, monkeypatch, row):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 1_000)
    assert "line 3: the row is longer than the limit of 1,000" in local.refusal(f"id,v\n1,a\n{row}\n")


def test_a_nul_is_quarantined_and_its_reject_is_stored(project):
    project.load("id,v\n1,a\0b\n2,b\n", key="v")
    assert project.rows() == [(2, "b")]
    assert (project.codes(), project.rejects()[0]["raw"]) == ([(2, "BAD_TYPE")], "1,a\u2400b")


def test_text_that_means_something_to_copy_or_sql_stays_text(project):
    values = ["\\.", "\\N", "'; drop table t; --", "%s $1 ?1 {{ x }}", "NULL"]
    project.load("v\n" + "\n".join(values) + "\n", name="it's 100% $1.csv", delimiter=",")
    assert project.rows("v, _source_file") == [(value, "in/it's 100% $1.csv") for value in values]


def test_a_header_alone_is_zero_rows_and_zero_bytes_is_an_error(project):
    result = project.load("id,v\n")
    untyped = (
        "in/1.csv has no value for id, v, and such a column stays text. "
        "If it is to hold numbers or times, declare it."
    )
    assert (result.counts.read, result.all_warnings) == (0, [untyped, "in/1.csv has no rows."])
    assert "in/2.csv: the file is empty" in project.refusal("")
