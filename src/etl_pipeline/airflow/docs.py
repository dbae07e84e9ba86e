"""The Markdown on a DAG's page."""

from __future__ import annotations

import re

from etl_pipeline.config import ColumnSettings, Pipeline, Source

_MODES = {
    "upsert": "the newer copy of a key wins",
    "insert": "the first copy of a key stays, and a repeat is condemned",
    "history": "every version of a key is kept, with the interval in which it held",
    "append": "every row is added",
    "replace": "the table is swapped whole",
}


def describe_source(pipeline: Pipeline, source: Source) -> str:
    file = pipeline.file.relative_to(pipeline.root)
    rules = [f"the suite {_code(source.suite)}"] if source.suite else []
    rules += [_code(expectation["type"]) for expectation in source.expect]
    facts = {
        "Reads": f"{_code(source.label)} ({source.type})",
        "Loads": f"{_code(source.table)} in {pipeline.target.conn_id or pipeline.target.type}",
        "Mode": f"{source.mode}: {_MODES[source.mode]}",
        "Key": ", ".join(map(_code, source.key)),
        "Newer by": _code(source.order_by) if source.order_by else "",
        "Incremental by": _code(source.cursor) if source.cursor else "",
        "Expectations": ", ".join(rules) or "none",
        "Defined in": _code(str(file)),
    }
    if source.is_database:
        facts |= {
            "Mode": f"each table is copied, with changes: {source.changes}",
            "Expectations": ", ".join(rules),
        }
        facts["Settings of their own"] = ", ".join(map(_code, source.overrides))
    columns = [f"- {_code(name)}: {_column(settings)}" for name, settings in source.columns.items()]
    paragraphs = [
        f"### {_text(pipeline.name)}: {_text(source.name)}",
        _text(pipeline.about.description),
        _text(source.description),
        "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items() if fact),
        "\n".join(["#### Declared columns", *columns]) if columns else "",
        "#### When a run is red, or rows are quarantined",
        "The Quality tab has each run's report and Data Docs, and the rejects, which can be mended there. "
        "A failed file loads nothing and is tried again by the next run. From a terminal:",
        _block(f"etl-pipeline rejects list -c {file} --source {source.name}"),
    ]
    return "\n\n".join(filter(None, paragraphs))


def describe_transforms(pipeline: Pipeline) -> str:
    paragraphs = [
        f"### {_text(pipeline.name)}: transforms",
        _text(pipeline.about.description),
        "They are built in this order, in one transaction. If one fails, every table stays as it was.",
    ]
    for transform in pipeline.transforms:
        paragraphs += [
            f"#### {_text(transform.name)}",
            _text(transform.description),
            _block(transform.sql or pipeline.sql(transform)),
        ]
    return "\n\n".join(filter(None, paragraphs))


def describe_watch(pipeline: Pipeline) -> str:
    paragraphs = [f"### {_text(pipeline.name)}: watch", _text(pipeline.about.description)]
    return "\n\n".join(filter(None, paragraphs))


def describe_error(message: str) -> str:
    return (
        f"### This pipeline file cannot be read\n\n{_block(message)}\n\nIts DAGs come back once it is mended."
    )


def _column(settings: ColumnSettings) -> str:
    notes = [str(settings.type or "inferred"), "required" * settings.required]
    return ", ".join(filter(None, [*notes, settings.compute and f"computed as {_code(settings.compute)}"]))


def _text(words: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|!&~])", r"\\\1", words)


def _code(words: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    return f"{fence} {' '.join(words.splitlines())} {fence}"


def _block(words: str) -> str:
    return "\n".join(f"    {line}" for line in words.splitlines())
