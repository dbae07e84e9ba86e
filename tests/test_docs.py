import json
import re
import subprocess
import sys

import click
import jsonschema
import pytest
import yaml
from pydantic import TypeAdapter

from etl_pipeline import load_pipeline
from etl_pipeline.cli import main
from scripts.generate_reference import GENERATED, sections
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


def commands(command=main):
    yield command
    for inner in getattr(command, "commands", {}).values():
        yield from commands(inner)


@pytest.mark.parametrize("name", GENERATED)
def test_what_is_generated_from_the_code_is_current(name):
    is_current = (DOCS / name).read_text() == GENERATED[name]()
    assert is_current, "Run scripts/generate_reference.py."


def test_every_setting_has_a_description():
    fields = {(each.path, key): field for each in sections().values() for key, field in each.fields.items()}
    assert [place for place, field in fields.items() if not field.description] == []


def test_every_command_and_option_has_a_help_text():
    options = [each for command in commands() for each in command.params if isinstance(each, click.Option)]
    assert [each for each in [*commands(), *options] if not each.help] == []


def test_each_default_that_an_editor_offers_is_the_real_one_as_a_pipeline_file_spells_it():
    for model, section in sections().items():
        properties = SCHEMA["$defs"].get(model.__name__, SCHEMA)["properties"]
        for key, field in section.fields.items():
            if "default" in properties[key]:
                setting = TypeAdapter(field.rebuild_annotation())
                assert setting.validate_python(properties[key]["default"]) == field.default, key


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


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The build is strict: a dead link or anchor fails it, and so does a page that the navigation lacks."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", folder]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder


def test_the_site_builds_and_loads_nothing_from_another_host(site):
    pages = "".join(page.read_text() for page in site.rglob("*.html"))
    assert re.findall(r'<(?:script|link|img|iframe)\b[^>]*="(?:https?:)?//[^>]*>', pages) == []


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_the_links_of_the_pages_outside_the_site_lead_somewhere(name, site):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", (ROOT / name).read_text()):
        assert (ROOT / path).exists(), path
        if anchor:
            page = (site / path.removeprefix("docs/")).with_suffix(".html")
            assert f'id="{anchor}"' in page.read_text(), (path, anchor)
