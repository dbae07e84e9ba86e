"""The quarantine as one batch sees it: storing its rejects, and resolving earlier ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import polars as pl

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Batch, Plan
from etl_pipeline.model.rejects import Code, Reason, Selection
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import (
    EXTRACTED_AT,
    FIELDS,
    FILE,
    LINE,
    LINEAGE,
    RAW,
    REASONS,
    ROW_HASH,
    SEALED,
    version_columns,
)
from etl_pipeline.model.types import TEXT
from etl_pipeline.warehouse.database import Encoded, Shape
from etl_pipeline.warehouse.desk import Desk, event
from etl_pipeline.warehouse.search import Search

STAGED_REJECTS = "_staged_rejects"
_AWAITED = "_awaited"
_FEW_ROWS = 10_000  # Up to so many, a look-up for each takes too little time to be worth sparing.
_FLAG = ColumnType("boolean")


class Quarantine:
    """Use it inside the batch's transaction."""

    def __init__(self, desk: Desk, source: Source, types: Mapping[str, ColumnType], plan: Plan) -> None:
        self._desk, self._database, self._source, self._plan = desk, desk.ledger.database, source, plan
        self._version = next(iter(version_columns(source)), None)
        #: How many of a replay's own rejects passed.
        self.replayed = 0
        #: The runs whose open rejects stand for copies that this batch condemns.
        self.runs_met: set[str] = set()
        self._references = [name for name in source.references if name in types]
        version_type = types[self._version] if self._version else TEXT
        self._shape: dict[str, Any] = {
            "rejects": STAGED_REJECTS,
            "key": source.key,
            "version": self._version,
            "version_type": version_type,
            "keeps_least": source.keeps_least,
            "rereads": source.rereads,
        }
        columns = {name: types[name] for name in source.key}
        columns |= {name: LINEAGE[name] for name in (FILE, LINE, EXTRACTED_AT, ROW_HASH)}
        columns |= {RAW: TEXT, FIELDS: TEXT, REASONS: TEXT, SEALED: TEXT}
        self._copied = [name for name in columns if name != SEALED or source.masks]
        columns |= {"_cause": TEXT, "_missing_parent": TEXT, "_version": version_type}
        columns |= {"_condemned": _FLAG, "_is_known": _FLAG}
        self._types = columns
        self._database.create(STAGED_REJECTS, Shape(self._database.sql_types(columns)), temporary=True)

    def encode(self, rejects: pl.DataFrame) -> Encoded:
        """Rejects, ready to be copied into STAGED_REJECTS."""

        def mentions(field: str, value: str) -> pl.Expr:
            # Quotes inside a message are escaped, so this can match nothing but the field itself.
            return pl.col(REASONS).str.contains(f'"{field}":"{value}"', literal=True)

        kinds = pl.col(REASONS).str.extract_all(r'"code":"\w+","column":(?:null|"[^"]*")')
        cause = kinds.list.unique(maintain_order=True).list.join("; ").str.replace_all(',"column":"', " in ")
        cause = cause.str.replace_all('"code":|,"column":null|"', "")
        marks = {"_cause": cause, "_condemned": mentions("code", Code.DUPLICATE_KEY)}
        if self._version:
            # A version that is itself at fault says nothing about which copy is newer.
            marks["_version"] = pl.when(~mentions("column", self._version)).then(self._version)
        if self._references:  # Orphans are looked for last, so a row that starts as one has no other fault.
            first = cause.str.split("; ").list.first()
            marks["_missing_parent"] = pl.coalesce(
                pl.when(first == f"{Code.ORPHAN} in {name}").then(pl.col(name).cast(pl.String))
                for name in self._references
            )
        return self._database.encode(rejects.select(*self._copied, **marks), self._types)

    def store(self, batch: Batch) -> Counts:
        """Copy the staged rejects into the ledger. Those of an earlier window are `unchanged`."""
        if batch.replay:
            return self._settle(batch)
        known = self._run("quarantine.mark_known") if self._source.rereads else 0
        if self._source.key:
            repeat = Reason(
                code=Code.DUPLICATE_FAILURE, column=None, message="the same row has failed before"
            )
            if self._run("quarantine.condemn_repeats", reason=repeat.model_dump_json()):
                found = self._database.query(
                    "quarantine.runs_repeated", **self._desk.ledger.owner, **self._shape
                )
                self.runs_met = {run for (run,) in found}
        row = {"history": f"[{self._event('load')}]", "run_id": self._plan.run_id, "batch_id": batch.id}
        quarantined, condemned = (
            self._run("quarantine.store", status=status, **row) for status in ("quarantined", "condemned")
        )
        if quarantined or condemned:
            self._run("quarantine.count_stored")
        return Counts(quarantined=quarantined, condemned=condemned, unchanged=known)

    def attempts(self, batch: Batch, counts: Counts) -> int:
        """How often the batch's rows have failed, all told."""
        if not batch.replay:
            return counts.quarantined + counts.condemned
        return int(self._database.query("quarantine.count_attempts", replay=batch.replay)[0][0])

    def count_awaited(self) -> int:
        """The rejects that a corrected row would resolve."""
        ledger = self._desk.ledger
        causes = Search(ledger.database, ledger.pipeline).causes(Selection(source=ledger.source))
        return sum(each.rejects for each in causes if each.is_awaited)

    def resolve_corrected(self, stage: str, rows: int) -> int:
        """Resolve the open rejects whose key has a good row in `stage`, no older than they are."""
        if not (self._source.key or self._source.rereads):
            return 0
        choice = "quarantine.choose_corrected", "load", "a corrected row loaded"
        if rows <= _FEW_ROWS or rows <= self.count_awaited():
            return self._resolve(*choice, stage=stage, awaited=None)
        # Where they are the fewer they are set apart, so that the planner knows their number.
        self._run("quarantine.gather_awaited", awaited=_AWAITED)
        self._database.analyze(_AWAITED, ["row_key"])
        resolved = self._resolve(*choice, stage=stage, awaited=_AWAITED)
        self._run("table.drop", table=_AWAITED)
        return resolved

    def resolve_replaced(self, file: str | None) -> int:
        """Resolve the open rejects of a file that is being replaced, or of the whole source."""
        note = "its file was replaced" if file else "the table was replaced"
        return self._resolve("quarantine.choose_replaced", "load", note, file=file)

    def _settle(self, batch: Batch) -> Counts:
        """A replay's rejects are in the ledger already, so they are brought up to date there."""
        self.replayed = self._resolve("quarantine.choose_passed", "replay", "it passed", replay=batch.replay)
        message = f"it has failed {limits.MAX_ATTEMPTS} times"
        reason = Reason(code=Code.MAX_ATTEMPTS, column=None, message=message).model_dump_json()
        with self._desk.changing("quarantine.choose_failed", replay=batch.replay, **self._shape):
            self._run(
                "quarantine.fail_again", replay=batch.replay, event=self._event("replay", "it failed again")
            )
            exhausted = self._run("quarantine.condemn_exhausted", reason=reason, most=limits.MAX_ATTEMPTS)
        [(failed, duplicates)] = self._database.query("quarantine.count_staged", **self._shape)
        return Counts(quarantined=failed - duplicates - exhausted, condemned=duplicates + exhausted)

    def _resolve(self, choice: str, action: str, note: str, **shape: Any) -> int:
        closing = {"status": "resolved", "event": self._event(action, note)}
        return self._desk.change(choice, "rejects.close", **self._shape, **closing, **shape)

    def _run(self, statement: str, **shape: Any) -> int:
        return self._desk.run(statement, **self._shape, **shape)

    def _event(self, action: str, note: str | None = None) -> str:
        return event(action, run_id=self._plan.run_id, by=self._plan.options.by, note=note)
