"""The part of `load` that takes a new mask to what earlier runs have left: rejects, errors and pages."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

import polars as pl

from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.masks import mask
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.masking import ClearValues
from etl_pipeline.ledger.rejects import event
from etl_pipeline.model.batches import Plan
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.rows import REDACTED, ROW_HASH
from etl_pipeline.steps.job import Job


def mask_earlier_values(job: Job, run: Plan, fresh: Collection[str], ledger: Ledger) -> None:
    """Call it in the batch's transaction, before its rejects are stored. `fresh` are the new masks."""
    if not ledger.history.runs(1, before=run.started_at):
        return
    source, secret = job.source, Secret()
    stored = ClearValues(ledger.database, ledger.pipeline, ledger.source)
    past = 0
    while page := stored.rejects(past, only_unsealed=not fresh):
        past = page[-1]["id"]
        rows = pl.DataFrame(
            [_hidden(each, source.masks if each["sealed"] is None else fresh, secret) for each in page],
            schema_overrides={"fields": pl.String},
        )
        # A source that had a mask already has its hashes as HMACs.
        hmacs = mask(rows.select(pl.col("row_hash").alias(ROW_HASH)), {}, secret)[ROW_HASH]
        was_clear = pl.Series([each["sealed"] is None for each in page])
        stored.overwrite(
            rows.with_columns(row_hash=hmacs.zip_with(was_clear, rows["row_hash"])),
            drops_key=not source.masks.keys().isdisjoint(source.key),
            drops_parent=not source.masks.keys().isdisjoint(source.references),
        )
    if not (past or fresh):
        return
    stored.drop_undo_data()
    for table in ("pipeline_runs", "pipeline_batches"):
        stored.hide_errors(table, source.masks)
    if not run.options.dry_run:
        job.environment.archive(source.name).remove_pages()


def _hidden(reject: dict[str, Any], columns: Collection[str], secret: Secret) -> dict[str, Any]:
    fields, reasons, history = (
        json.loads(reject[name] or "null") for name in ("fields", "reasons", "history")
    )
    sealed = (
        reject["sealed"]
        or secret.seal(json.dumps({"raw": reject["raw"], "fields": fields}).encode()).decode()
    )
    shown = fields and json.dumps(
        {name: value and (REDACTED if name in columns else value) for name, value in fields.items()},
        ensure_ascii=False,
    )
    for reason in reasons:
        if not set((reason["column"] or "").split(", ")).isdisjoint(columns):
            rule = reason["code"] == Code.EXPECTATION_FAILED and reason["message"].rpartition(" fails ")[2]
            reason["message"] = f"the masked value fails {rule}" if rule else "the masked value was rejected"
    for entry in history:
        if entry["action"] == "edit" and any(f'{name} = "' in entry.get("note", "") for name in columns):
            entry["note"] = REDACTED
    return reject | {
        "raw": shown or REDACTED,
        "fields": shown,
        "sealed": sealed,
        "reasons": json.dumps(reasons),
        "history": json.dumps([*history, json.loads(event("mask"))]),
    }
