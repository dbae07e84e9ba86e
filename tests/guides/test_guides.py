"""The guides, followed as they are written.

A page's `sh` blocks run in order, in one shell and an empty folder. Each must print the `text` block that
follows it, or else succeed in silence. Commands that cannot run here stand in `console` blocks, after a `$`.

With UPDATE_GUIDES=1, the `text` blocks are rewritten from what was printed. Read the difference afterwards.
"""

import os
import re

import pytest

from tests.conftest import need
from tests.guides.shell import run_blocks
from tests.project import ROOT
from tests.servers import program

TUTORIAL = ROOT / "docs" / "tutorial.md"
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
EXAMPLE = re.compile(
    r"^```sh\n(?P<commands>[^\0]*?)^```\n(?:(?:(?!```).*\n)*```text\n(?P<shown>[^\0]*?)^```\n)?", re.M
)
VARYING = {
    "run id": r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?<=run )[0-9a-f]{8}\b",
    "time": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC|(?<=--dismissed-at )\S+",
    "time and run id": r"\d{8}T\d{6}\.\d{6}-[0-9a-f]{8}",
    "duration": r"(?<=Lag: ).*",
}
#: The fixture that gives a page what it takes for granted, where that is more than an empty folder.
GIVEN = {
    "api": "shop_api",
    "bank": "bank_keys",
    "database": "app_database",
    "environments": "warehouse",
    "great-expectations": "own_expectations",
    "upgrading": "earlier_release",
}


def examples_in(page):
    """The rest of the tutorial starts Airflow, and is left to tests/test_tutorial.py."""
    return list(EXAMPLE.finditer(page.read_text().partition("## Run it in Airflow")[0]))


@pytest.mark.parametrize("page", [TUTORIAL, *filter(examples_in, GUIDES)], ids=lambda page: page.stem)
def test_a_guide_prints_what_it_shows(page, folder, aliases, tmp_path, request):
    need(program("sqlite3"), "SQLite's command line is not installed")
    if page.stem in GIVEN:
        request.getfixturevalue(GIVEN[page.stem])
    examples = examples_in(page)
    results = run_blocks([each["commands"] for each in examples], folder, tmp_path)
    for real, alias in aliases.items():
        results = [(printed.replace(real, alias), has_failed) for printed, has_failed in results]
    if os.environ.get("UPDATE_GUIDES"):
        _update(page, examples, [printed for printed, _ in results])
        examples = examples_in(page)
    for example, (printed, has_failed) in zip(examples, results, strict=True):
        assert _steady(printed) == _steady(example["shown"] or ""), example["commands"]
        assert example["shown"] or not has_failed, example["commands"]


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_shows_no_output_that_is_not_checked(page):
    rest = EXAMPLE.sub("", page.read_text())
    for language, content in re.findall(r"^```(\w*)\n(.*?)^```$", rest, re.M | re.S):
        assert language in ("console", "yaml", "python", "json", "sql"), content
        assert language != "console" or all(re.match(r"\$ |  ", line) for line in content.splitlines())


def _steady(text):
    for name, pattern in VARYING.items():
        text = re.sub(pattern, f"<{name}>", text)
    return text


def _update(page, examples, outputs):
    text = page.read_text()
    for example, printed in reversed(list(zip(examples, outputs, strict=True))):
        if example["shown"] is not None and _steady(printed) != _steady(example["shown"]):
            text = text[: example.start("shown")] + printed + text[example.end("shown") :]
    page.write_text(text)
