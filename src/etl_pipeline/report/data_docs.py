"""Data Docs: Great Expectations' validation page for each batch, and indexes of them.

Great Expectations composes each page. It is written out with our templates, because its own leave
cell values unescaped and fetch 17 assets from other hosts.
"""

from __future__ import annotations

import json
from pathlib import Path
from string import Template
from typing import Any

from great_expectations import __version__ as gx_version
from great_expectations.core import (
    ExpectationSuiteValidationResult,
    ExpectationValidationResult,
    RunIdentifier,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.render.renderer import ValidationResultsPageRenderer
from markupsafe import Markup, escape

from etl_pipeline.report.archive import run_path
from etl_pipeline.report.pages import write_page, write_whole
from etl_pipeline.results import BatchResult, RuleResult, RunResult

_SUMMARY = "summary.json"
_BADGES = {"\u2705": ("PASS", "met"), "\u274c": ("FAIL", "not met"), "\u2757": ("FAIL", "error")}


def write(root: Path, run: RunResult) -> Path:
    """Returns the index of the run's source."""
    folder = run_path(root, run)
    pages = []
    for batch in (batch for batch in run.batches if batch.findings.rules):
        rules = batch.findings.rules
        page = {"file": batch.file, "page": f"{batch.id}.html", "status": batch.status, "rules": len(rules)}
        pages.append(page | {"failed": sum(not rule.success for rule in rules)})
        write_page(
            folder / f"{batch.id}.html",
            "validation.html",
            run=run,
            batch=batch,
            document=_compose(run, batch),
            fill=_fill,
        )
    started = f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC"
    summary = {"pipeline": run.pipeline, "source": run.source, "started": started, "dry_run": run.dry_run}
    write_whole(folder / _SUMMARY, json.dumps(summary | {"pages": pages}))

    source_folder = folder.parent
    write_page(
        source_folder / "index.html",
        "validations.html",
        runs=_summaries(source_folder),
        home="../../index.html",
    )
    latest = [summary for each in sorted(root.glob("*/*/")) for summary in _summaries(each, root, newest=1)]
    write_page(root / "index.html", "validations.html", runs=latest)
    return source_folder / "index.html"


def _summaries(
    source_folder: Path, seen_from: Path | None = None, newest: int | None = None
) -> list[dict[str, Any]]:
    files = sorted(source_folder.glob(f"*/{_SUMMARY}"), reverse=True)[:newest]
    return [
        json.loads(file.read_bytes())
        | {"folder": file.parent.relative_to(seen_from or source_folder).as_posix()}
        for file in files
    ]


def _compose(run: RunResult, batch: BatchResult) -> dict[str, Any]:
    rules = batch.findings.rules
    passed = sum(rule.success for rule in rules)
    result = ExpectationSuiteValidationResult(
        success=passed == len(rules),
        results=[_as_gx(rule) for rule in rules],
        suite_name=run.source,
        statistics={
            "evaluated_expectations": len(rules),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(rules) - passed,
            "success_percent": 100 * passed / len(rules),
        },
        meta={
            "great_expectations_version": gx_version,
            "expectation_suite_name": run.source,
            "run_id": RunIdentifier(run.run_id, run.started_at),
            "batch_kwargs": {"data_asset_name": batch.file},
        },
    )
    document: dict[str, Any] = ValidationResultsPageRenderer().render(result).to_json_dict()
    return document


def _as_gx(rule: RuleResult) -> Any:
    exception = {
        "raised_exception": bool(rule.error),
        "exception_message": rule.error,
        "exception_traceback": "",
    }
    configuration = ExpectationConfiguration(**rule.expectation)
    return ExpectationValidationResult(rule.success, configuration, rule.result, exception_info=exception)


def _fill(phrase: dict[str, Any]) -> Markup:
    """One of Great Expectations' string templates, with both its words and its values escaped."""
    given = phrase.get("params") or {}
    values = {name: Markup("<b>{}</b>").format(value) for name, value in given.items()}
    badge = Markup('<span class="badge {}">{}</span>').format(
        *_BADGES.get(given.get("markdown_status_icon", ""), ("", ""))
    )
    icons = {"icon": badge, "html_success_icon": ""}
    words = str(escape((phrase.get("template") or "").strip())).replace("\n", "<br>")
    return Markup(Template(words).safe_substitute(values | icons))
