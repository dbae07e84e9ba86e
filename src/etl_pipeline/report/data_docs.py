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

from great_expectations.render.renderer import ValidationResultsPageRenderer
from markupsafe import Markup, escape

from etl_pipeline.model.results import RunResult
from etl_pipeline.report import gx_results
from etl_pipeline.report.archive import SUMMARY, Archive
from etl_pipeline.report.pages import render
from etl_pipeline.storage import Store

_RUNS = "runs.json"
_BADGES = {"\u2705": ("PASS", "met"), "\u274c": ("FAIL", "not met"), "\u2757": ("FAIL", "error")}


def write(
    archive: Archive, run: RunResult, suites: Mapping[str, str | None], links: Mapping[str, str]
) -> str:
    """Write a run's Data Docs and validation results. Returns the name of the source's index page.

    `suites` has the name of each batch's suite, by the batch's id.
    """
    store, folder = archive.store, archive.make_room("data_docs", run)
    pages, links = [], {"Quality report": f"../../../../{quote(archive.entry('reports', run))}", **links}
    results = {}
    for batch in (batch for batch in run.batches if batch.findings.rules):
        rules, result = batch.findings.rules, gx_results.suite_result(run, batch, suites[batch.id])
        page = {"file": batch.file, "page": f"{batch.id}.html", "status": batch.status, "rules": len(rules)}
        pages.append(page | {"failed": sum(not rule.success for rule in rules)})
        if not run.dry_run:
            results[gx_results.stored_name(result)] = gx_results.stored_content(result)
        document = ValidationResultsPageRenderer().render(result).to_json_dict()
        content = render("validation.html", run=run, batch=batch, document=document, fill=_fill, links=links)
        store.put(f"{folder}/{batch.id}.html", content)
    own = {"pipeline": run.pipeline, "source": run.source, "dry_run": run.dry_run, "pages": pages}
    own["started"] = f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC"
    own["results"] = sorted({name.rsplit("/", 2)[0] for name in results})
    store.put(f"{folder}/{SUMMARY}", json.dumps(own).encode())
    for name, content in results.items():  # After the summary, by which they are found again.
        archive.put_result(name, content)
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
        if entry not in known and (summary := store.get(f"{folder}/{entry}/{SUMMARY}")):
            known[entry] = json.loads(summary) | {"folder": entry}
        runs += [known[entry]] if entry in known else []
    store.put(f"{folder}/{_RUNS}", json.dumps(runs).encode())
    store.put(f"{folder}/{SUMMARY}", json.dumps(runs[0]).encode())
    store.put(f"{folder}/index.html", render("validations.html", runs=runs, home="../../index.html"))


def _index_all(store: Store) -> None:
    pipelines = (name for name in store.list("data_docs") if name != "index.html")
    latest = []
    for folder in (f"{name}/{source}" for name in pipelines for source in store.list(f"data_docs/{name}")):
        if summary := json.loads(store.get(f"data_docs/{folder}/{SUMMARY}") or "null"):
            latest.append(summary | {"folder": f"{folder}/{summary['folder']}"})
    store.put("data_docs/index.html", render("validations.html", runs=latest))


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
