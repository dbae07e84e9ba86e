import json
import re
import subprocess
import sys

import jsonschema
import pytest
import yaml

from etl_pipeline import load_pipeline
from etl_pipeline.cli import main
from tests.project import ROOT

DOCS = ROOT / "docs"
SCHEMA = json.loads((DOCS / "pipeline.schema.json").read_text())
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
EXAMPLES = [
    text
    for page in PAGES
    for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
    if "sources:" in text
]


def test_the_json_schema_is_current():
    assert (
        json.loads(subprocess.check_output([sys.executable, ROOT / "scripts" / "json_schema.py"])) == SCHEMA
    )


@pytest.mark.parametrize("text", [*EXAMPLES, (ROOT / "benchmarks" / "pipeline.yaml").read_text()])
def test_the_examples_load_and_fit_the_json_schema(text, local):
    local.put_suite("orders", [])
    local.file.write_text(text)
    assert load_pipeline(local.file).sources
    jsonschema.validate(yaml.safe_load(text), SCHEMA)


@pytest.mark.parametrize("wrong", [{"pth": "x"}, {"columns": {"a": "intger"}}, {"mode": "merge"}])
def test_the_json_schema_catches_a_slip(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"sources": {"s": {"type": "csv", "path": "x"} | wrong}}, SCHEMA)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_its_heading(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_key_is_documented():
    keys = {key for model in [SCHEMA, *SCHEMA["$defs"].values()] for key in model.get("properties", ())}
    assert [key for key in keys if f"`{key}`" not in (DOCS / "reference/pipeline-file.md").read_text()] == []


def test_every_command_and_flag_is_documented():
    def words(command):
        yield from (flag for parameter in command.params for flag in parameter.opts if flag.startswith("--"))
        for name, inner in getattr(command, "commands", {}).items():
            yield from [name, *words(inner)]

    assert [word for word in words(main) if word not in (DOCS / "reference/commands.md").read_text()] == []


def test_the_file_in_the_bank_guide_loads_as_it_says(local):
    settings, content = re.findall(r"```\w*\n(.*?)```", (DOCS / "guides" / "bank.md").read_text(), re.S)[:2]
    source = yaml.safe_load(settings)["sources"]["statement"]
    local.load(content, **{key: source[key] for key in ("type", "records", "trailer", "columns")})
    assert [str(each) for each in local.values("amount")] == ["123.45", "-0.05"]
