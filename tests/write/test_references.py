import pytest

from etl_pipeline.model import limits
from tests.project import counts


@pytest.fixture
def child(project):
    project.put("parents.txt", "id\n1\n2\n")
    return project.with_sections({"parents": {"type": "csv", "path": "in/parents.txt"}})


@pytest.mark.parametrize("kind", ["integer", "text"])
def test_an_orphan_is_quarantined_with_all_its_reasons(child, kind):
    columns = {"parent": {"type": kind, "references": "parents.id"}, "n": "integer"}
    result = child.load("parent,n\n1,1\n,2\n3,3\n4,x\n", columns=columns)
    assert counts(result) == {"read": 4, "inserted": 2, "quarantined": 2}
    assert child.codes() == [(4, "ORPHAN"), (5, "BAD_TYPE", "ORPHAN")]
    assert child.sql("select raw, fields from pipeline_rejects where line = 4") == [
        ("3,3", '{"parent":"3","n":"3"}')
    ]
    assert child.messages()[0] == '"3" is not in parents.id'


def test_a_child_waits_for_a_parent_that_has_never_loaded(child):
    child.put("1.csv", "parent\n1\n")
    result = child.configure(columns={"parent": {"references": "parents.id"}}).run(sources=["feed"])
    assert (result.is_transient, "has not loaded" in result.error, child.rejects()) == (True, True, [])


def test_the_parent_may_be_any_table(project):
    project.sql("create table countries (code text)")
    project.sql("insert into countries values ('NA')")
    project.load("c\nNA\nXX\n", columns={"c": {"references": "countries.code"}})
    assert project.codes() == [(3, "ORPHAN")]
    assert 'Did you mean "code"' in project.refusal("c\nDE\n", columns={"c": {"references": "countries.cod"}})


def test_a_row_may_refer_to_another_of_its_own_source(project, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 8)
    project.load("id,boss\n2,1\n1,\n3,9\n4,3\n", key="id", columns={"boss": {"references": "feed.id"}})
    project.load("id,boss\n5,2\n")
    assert (project.values("id"), project.codes()) == ([2, 1, 5], [(4, "ORPHAN"), (5, "ORPHAN")])


@pytest.mark.parametrize("mode", ["upsert", "insert", "history"])
@pytest.mark.parametrize("parents", ["19", "91"], ids=["orphan last", "orphan first"])
def test_an_orphan_beats_no_other_copy_of_its_key(child, mode, parents):
    unique = [{"type": "expect_column_values_to_be_unique", "column": "id"}]
    settings = {
        "mode": mode,
        "key": "id",
        "columns": {"parent": {"references": "parents.id"}},
        "expect": unique,
    }
    result = child.load("id,parent\n" + "".join(f"1,{each}\n" for each in parents), **settings)
    assert (counts(result), child.rows()) == ({"read": 2, "inserted": 1, "quarantined": 1}, [(1, 1)])
    assert [rule.success for rule in result.batches[0].findings.rules] == [True]
