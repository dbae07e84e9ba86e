"""The operators' queries and the dashboard's, on a ledger that has something for each to find."""

import json
import re

import pytest

from tests.project import ROOT

GRAFANA = {
    r"\$pipeline": "'test'",
    r"\$__timeFilter\((\w+)\)": r"\1 between now() - interval '7 days' and now()",
    r"\$__timeGroupAlias\((\w+), \$__interval\)": r'floor(extract(epoch from \1) / 600) * 600 as "time"',
}


def fill(project):
    project.load("id,n\n1,1\n2,x\n", key=["id"], columns={"n": "integer"}, lake="lake")
    project.refusal("other\n1\n")
    return project


def test_each_operators_query_finds_rows(project):
    fill(project)
    found = {
        file.stem: project.sql(file.read_text())
        for file in (ROOT / "include" / "sql" / "operations").glob("*.sql")
    }
    assert len(found) == 8 and all(found.values())
    assert found["reconciliation"] == [("test", "feed", 2, 1, 0, 1, 0)]
    assert 'no column matches "id"' in found["failing_files"][0][-1]


def test_each_of_the_dashboards_queries_finds_rows(new_project):
    project = fill(new_project("postgresql"))
    dashboard = json.loads((ROOT / "include" / "grafana" / "dashboard.json").read_text())
    queries = {panel["title"]: panel["targets"][0]["rawSql"] for panel in dashboard["panels"]}
    found = {}
    for title, query in (queries | {"variable": dashboard["templating"]["list"][1]["query"]}).items():
        for macro, expansion in GRAFANA.items():
            query = re.sub(macro, expansion, query)
        [found[title]] = project.sql(query)
    assert (
        found["Sources whose latest run failed"]
        == found["Open rejects"]
        == found["Rejected in 24 hours"]
        == (1,)
    )
    assert found["Error rate"][1:] == ("test / feed", pytest.approx(50))
