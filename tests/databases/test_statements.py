"""A slip between Python and its SQL is found at import or here, and never in a user's run."""

from pathlib import Path

import pytest
from jinja2 import nodes

import etl_pipeline
from etl_pipeline.databases.statements import TEMPLATES, sql

PACKAGE = Path(etl_pipeline.__file__).parent
NAMES = sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.sql"))
NAMES = [name for name in NAMES if name.startswith(("databases/", "ledger/", "write/"))]


def parse(name):
    return TEMPLATES.parse((PACKAGE / name).read_text())


def test_a_method_and_its_macro_must_have_the_same_name_and_arguments():
    def count(self, relation): ...

    count.__module__ = "etl_pipeline.databases.database"
    with pytest.raises(ImportError, match=r"databases/database.sql has no macro count\(relation\)"):
        sql(count)


@pytest.mark.parametrize("name", NAMES)
def test_a_template_uses_only_names_that_exist(name):
    template = parse(name)
    known = {"this", "db", "bind", "sql", "loop", *TEMPLATES.globals}
    known |= {each.name for each in template.find_all(nodes.Macro)}
    known |= {each.name for each in template.find_all(nodes.Name) if each.ctx != "load"}
    for imported in template.find_all(nodes.FromImport):
        assert set(imported.names) <= {
            each.name for each in parse(imported.template.value).find_all(nodes.Macro)
        }
        known |= set(imported.names)
    assert {each.name for each in template.find_all(nodes.Name)} <= known
