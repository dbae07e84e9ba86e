import html
import re

from etl_pipeline.model import limits

MARKUP = "<img src=x onerror=alert(1)>$column"
IN_SET = {"type": "expect_column_values_to_be_in_set", "column": "v", "value_set": ["ok"]}


def pages(project):
    return {file: file.read_text() for file in (project.root / "var").rglob("*.html")}


def test_the_report_shows_where_the_rows_went_and_why(local):
    page = local.load("id,v\n1,ok\n2,bad\n\n3\n", expect=[IN_SET]).report.read_text()
    text = " ".join(re.sub(r"<[^>]+>", " ", page).split())
    assert "WARNING" in text
    assert "3 read = 1 inserted 2 quarantined" in text
    assert "EXPECTATION_FAILED v 1 1.csv, line 3:" in text
    assert "Lines passed over as blank: 1" in text


def test_each_validated_batch_gets_data_docs_even_if_it_failed(local):
    local.put("good.csv", "v\nok\n")
    result = local.try_load(
        "v\nok\nbad\n", "halted.csv", expect=[IN_SET, {"type": "expect_table_row_count_to_equal", "value": 1}]
    )
    good, halted = (next(local.root.rglob(f"{batch.id}.html")).read_text() for batch in result.batches)
    assert "Succeeded" in good
    assert all(
        words in halted
        for words in ["Nothing was loaded", "values must belong to this set", "<b>1</b> unexpected"]
    )


def test_markup_in_cells_headers_and_file_names_stays_text(local):
    distinct = {
        "type": "expect_column_distinct_values_to_be_in_set",
        "column": "v",
        "value_set": [MARKUP * 2],
    }
    rules = [IN_SET | {"description": MARKUP, "notes": MARKUP}, distinct | {"severity": "info"}]
    local.load("v\nok\n", expect=rules)
    local.load(f"v,{MARKUP}\n{MARKUP},1\n", f"{MARKUP}.csv")
    found = pages(local)
    assert not [file for file, page in found.items() if "<img" in page]
    assert sum("&lt;img src=x onerror=alert(1)&gt;$column" in page for page in found.values()) >= 4


def test_pages_need_no_network_and_every_link_leads_somewhere(local):
    local.load("v\nbad\n", expect=[IN_SET])
    links = [
        (file, link)
        for file, page in pages(local).items()
        for link in re.findall(r'(?:href|src)="([^"]*)"', page)
    ]
    assert len(links) >= 6
    assert [link for file, link in links if not (file.parent / link).is_file()] == []


def test_history_is_bounded(local, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_RUNS", 2)
    results = [local.load(f"v\n{number}x\n", expect=[IN_SET]) for number in range(4)]
    assert [result.report.exists() for result in results] == [False, False, True, True]
    assert re.findall(r"in/\d\.csv", results[-1].data_docs.read_text()) == ["in/4.csv", "in/3.csv"]
    assert len(list(results[-1].data_docs.parent.glob("*/index.html"))) == 2


def words(page):
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]+>", " ", page, flags=re.S)).split())


def test_the_report_has_loss_nulls_duplicates_mismatches_orphans_steps_and_trends(local):
    (local.root / "parents.csv").write_text("id\n1\n")
    parents = {"parents": {"type": "csv", "path": "parents.csv"}}
    quality = {"null_threshold": 30, "duplicate_check_keys": {"feed": "mail"}}
    local.with_sections(parents, quality=quality).load(
        "id,n,p,mail\n0,1,1,z\n", key=["id"], columns={"n": "integer", "p": {"references": "parents.id"}}
    )
    local.put("2.csv", "id,n,p,mail\n1,1,1,a\n1,1,1,a\n2,N/A,1,a\n3,1.5,1,\n4,1,9,\n")
    assert local.cli("run", "-r", local.root / "report.html").exit_code == 0
    text = words((local.root / "report.html").read_text())
    for expected in [
        "feed in/*.csv csv 4 5 1 0 0 80.0% WARNING",
        "Extract PASS 5 rows Validate WARNING 3 rejected, 1 column often empty Gates PASS",
        "mail text 2 40.0% Over the threshold of 30%",
        "Every column 1 0 2.csv, line 3: 1, 1, 1, a",
        "mail 2 up to 2",
        'List "N/A" in cleaning.null_synonyms',
        "Declare n as a decimal",
        'p parents.id 1 2.csv, line 6: "9" is not in parents.id',
        "Rows latest 5, most 5",
    ]:
        assert expected in text


def test_pages_can_live_on_s3(local, bucket, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_RUNS", 2)
    local.with_sections(storage={"reports": f"{bucket.url}/quality", "conn_id": "landing"})
    last = [local.load(f"v\n{number}x\n", expect=[IN_SET]) for number in range(3)][-1]
    keys = [each["Key"] for each in bucket.client.list_objects_v2(Bucket=bucket.name)["Contents"]]
    assert sum("/reports/" in key for key in keys) == 2
    assert {last.report, last.data_docs} <= {f"{bucket.url}/{key}" for key in keys}
    index = bucket.client.get_object(Bucket=bucket.name, Key="quality/data_docs/index.html")
    assert (index["ContentType"], b"in/3.csv" in index["Body"].read()) == ("text/html", True)
    assert pages(local) == {}


def test_a_halted_batch_counts_in_the_trend_and_its_commonest_values_are_of_all_rows(local):
    local.configure(expect=[IN_SET], gates={"max_reject_rate": "50%"})
    local.load("v\n" + "ok\n" * 95 + "bad\n" * 5)
    local.load("v\n" + "ok\n" * 99 + "bad\n")
    result = local.try_load("v\n" + "ok\n" * 20 + "XXX\n" * 30 + "YYY\n" * 150)
    text = words(result.report.read_text())
    assert "Rejected latest 90.0%" in text
    assert "90.0% 180 of 200 YYY × 150 XXX × 30" in text


def test_a_warning_rule_has_its_rate_in_each_run(local):
    local.configure(expect=[IN_SET | {"severity": "warning"}])
    *_, last = (local.load("v\n" + "ok\n" * (10 - bad) + "no\n" * bad) for bad in (0, 2, 9))
    assert "From the oldest run: 0.0%, 20.0%, 90.0%" in last.report.read_text()


def test_the_null_threshold_decides_a_columns_badge(local):
    for threshold, is_over in ((60, False), (40, True)):
        local.with_sections(quality={"null_threshold": threshold})
        page = local.load(f"id,v\n{threshold},\n2,a\n").report.read_text()
        assert ("Over the threshold" in page, bool(re.search("badge (FAIL|WARNING)", page))) == (
            is_over,
            is_over,
        )
