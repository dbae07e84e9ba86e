"""Data Docs: Great Expectations' validation page for each batch, and indexes of them.

Great Expectations composes each page. It is written out with our templates, because its own leave
cell values unescaped and fetch 17 assets from other hosts.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from string import Template
from typing import Any
from urllib.parse import quote

from great_expectations import __version__ as gx_version
from great_expectations.core import (
    ExpectationSuiteValidationResult,
    ExpectationValidationResult,
    RunIdentifier,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.render.renderer import ValidationResultsPageRenderer
from markupsafe import Markup, escape

from etl_pipeline.model.results import BatchResult, RuleResult, RunResult
from etl_pipeline.report.archive import Archive
from etl_pipeline.report.pages import render
from etl_pipeline.storage import Store

_SUMMARY, _RUNS = "summary.json", "runs.json"
_BADGES = {"\u2705": ("PASS", "met"), "\u274c": ("FAIL", "not met"), "\u2757": ("FAIL", "error")}


def write(archive: Archive, run: RunResult, links: Mapping[str, str]) -> str:
    """Returns the name of the source's index."""
    store, folder = archive.store, archive.make_room("data_docs", run)
    pages, links = [], {"Quality report": f"../../../../{quote(archive.entry('reports', run))}", **links}
    for batch in (batch for batch in run.batches if batch.findings.rules):
        rules = batch.findings.rules
        page = {"file": batch.file, "page": f"{batch.id}.html", "status": batch.status, "rules": len(rules)}
        pages.append(page | {"failed": sum(not rule.success for rule in rules)})
        content = render(
            "validation.html", run=run, batch=batch, document=_compose(run, batch), fill=_fill, links=links
        )
        store.put(f"{folder}/{batch.id}.html", content)
    started = f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC"
    summary = {"pipeline": run.pipeline, "source": run.source, "started": started, "dry_run": run.dry_run}
    store.put(f"{folder}/{_SUMMARY}", json.dumps(own := summary | {"pages": pages}).encode())
    store.put(
        f"{folder}/index.html",
        render("validations.html", runs=[own | {"folder": "."}], home="../index.html", links=links),
    )
    _index_source(archive)
    _index_all(store)
    return f"{archive.folder('data_docs')}/index.html"


def _index_source(archive: Archive) -> None:
    """Write the source's index. Run summaries are cached in runs.json, so that each is read once.

    A summary that a concurrent run dropped from the cache is read again.
    """
    store, folder = archive.store, archive.folder("data_docs")
    known = {run["folder"]: run for run in json.loads(store.get(f"{folder}/{_RUNS}") or "[]")}
    runs = []
    for entry in archive.entries("data_docs"):
        if entry not in known and (summary := store.get(f"{folder}/{entry}/{_SUMMARY}")):
            known[entry] = json.loads(summary) | {"folder": entry}
        runs += [known[entry]] if entry in known else []
    store.put(f"{folder}/{_RUNS}", json.dumps(runs).encode())
    store.put(f"{folder}/{_SUMMARY}", json.dumps(runs[0]).encode())
    store.put(f"{folder}/index.html", render("validations.html", runs=runs, home="../../index.html"))


def _index_all(store: Store) -> None:
    pipelines = (name for name in store.list("data_docs") if name != "index.html")
    latest = []
    for folder in (f"{name}/{source}" for name in pipelines for source in store.list(f"data_docs/{name}")):
        if summary := json.loads(store.get(f"data_docs/{folder}/{_SUMMARY}") or "null"):
            latest.append(summary | {"folder": f"{folder}/{summary['folder']}"})
    store.put("data_docs/index.html", render("validations.html", runs=latest))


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
    # Its renderer takes a count of unexpected values to come with their percentage.
    has_share = "unexpected_percent" in rule.result
    result = {name: value for name, value in rule.result.items() if has_share or name != "unexpected_count"}
    return ExpectationValidationResult(rule.success, configuration, result, exception_info=exception)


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
