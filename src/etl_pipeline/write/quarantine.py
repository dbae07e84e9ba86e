"""A batch's bad rows: staging them, storing them in the ledger, and resolving the rejects that it mends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import polars as pl

from etl_pipeline.databases.database import Encoded, TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.rejects import event
from etl_pipeline.model import limits
from etl_pipeline.model.rejects import Code, Reason, Selection, State
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import FIELDS, FILE, LINE, ORIGINAL_HASH, RAW, REASONS, ROW_HASH, SEALED
from etl_pipeline.model.types import BOOLEAN, INTEGER, TEXT
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.stage import FEW_ROWS, Stage
from etl_pipeline.write.strategies import strategy_for
from etl_pipeline.write.strategies.base import PARENTS

STAGED_REJECTS = "_staged_rejects"
#: The title of the rule that a reason is about. It is stored in a column of its own, to count and filter by.
_RULE = r',"rule":"(?:[^"\\]|\\.)*"'


@dataclass(frozen=True)
class StoredRejects:
    counts: Counts
    #: How often those rows have failed, all told.
    attempts: int
    resolved: int = 0
    fixes_taken_back: int = 0
    #: The runs whose open rejects stand for copies that this batch condemns.
    runs_met: set[str] = field(default_factory=set)


class Quarantine:
    """Use it inside the batch's transaction."""

    #: Its temporary tables.
    scratch: ClassVar[Sequence[str]] = (STAGED_REJECTS,)

    def __init__(self, ledger: Ledger, plan: WritePlan) -> None:
        self.database, self.pipeline, self.source = ledger.database, ledger.pipeline, ledger.source
        self.plan = plan
        self.rejects = replace(ledger.rejects, undoable_run=plan.run_id if plan.is_undoable else None)
        types = plan.types
        #: The column whose value is kept as a reject's version.
        self.version = plan.order.own if plan.key else None
        self._types = {name: types[name] for name in [*plan.key, *plan.order.terms] if name != plan.order.own}
        self._types |= {name: types[name] for name in plan.key} | {FILE: TEXT, ROW_HASH: TEXT}
        self._types |= dict.fromkeys([RAW, FIELDS, REASONS, SEALED], TEXT)
        self._copied = [name for name in self._types if name not in (REASONS, SEALED)]
        self._copied += [SEALED] * plan.source.is_sealed
        self._types |= dict.fromkeys(["_cause", "_rules", "_missing_parent"], TEXT)
        self._types |= dict.fromkeys(["_condemned", "_is_known"], BOOLEAN)
        self._types["_version"] = types[self.version] if self.version else TEXT
        definition = TableDefinition(self.database.sql_types(self._types))
        self.database.create(STAGED_REJECTS, definition, temporary=True)

    def encode(self, rejects: pl.DataFrame) -> Encoded:
        """Rejects, ready to be copied into STAGED_REJECTS."""

        def mentions(field: str, value: str) -> pl.Expr:
            # Quotes inside a message are escaped, so this can match nothing but the field itself.
            return pl.col(REASONS).str.contains(f'"{field}":"{value}"', literal=True)

        kinds = pl.col(REASONS).str.extract_all(r'"code":"\w+","column":(?:null|"[^"]*")')
        cause = kinds.list.unique(maintain_order=True).list.join("; ").str.replace_all(',"column":"', " in ")
        cause = cause.str.replace_all('"code":|,"column":null|"', "")
        marks = {"_cause": cause, "_condemned": mentions("code", Code.DUPLICATE_KEY)}
        titles = (
            pl.col(REASONS)
            .str.extract_all(_RULE)
            .list.join("")
            .str.replace_all(',"rule":', ",", literal=True)
        )
        marks["_rules"] = pl.when(titles != "").then("[" + titles.str.slice(1) + "]")
        marks[REASONS] = pl.col(REASONS).str.replace_all(_RULE, "")
        if self.version:
            # A version that is itself at fault says nothing about which copy is newer.
            marks["_version"] = pl.when(~mentions("column", self.version)).then(self.version)
        if references := [name for name in self.plan.source.references if name in self.plan.types]:
            # ORPHAN comes after a row's other faults, if it has any.
            first = cause.str.split("; ").list.first()
            marks["_missing_parent"] = pl.coalesce(
                pl.when(first == f"{Code.ORPHAN} in {name}").then(pl.col(name).cast(pl.String))
                for name in references
            )
        if ORIGINAL_HASH in rejects:  # A fix that now fails is filed under the record that was delivered.
            rejects = rejects.with_columns(pl.coalesce(ORIGINAL_HASH, ROW_HASH).alias(ROW_HASH))
        return self.database.encode(rejects.select(*self._copied, **marks), self._types)

    def complete(self) -> None:
        """Call it once the rejects are copied. Their keys and versions are compared with the stage's."""
        native = self.plan.native_columns
        compared = [each for name, each in native.items() if name in self.plan.key]
        if self.version in native:
            compared.append(native[self.version].model_copy(update={"name": "_version"}))
        self.database.convert(STAGED_REJECTS, compared)

    def store(self, stage: Stage) -> StoredRejects:
        """Store the batch's rejects, and resolve those that it replaces or corrects. Classify it first."""
        plan, replaced, taken_back = self.plan, 0, 0
        if plan.takes_fixes_back:
            taken_back = self._resolve(self.rejects.fix_ids(), "a full refresh took the fix back")
        if plan.batch.replaces_table or plan.replaces_files:
            note = "its file was replaced" if plan.replaces_files else "the table was replaced"
            replaced = self._resolve(self._replaced_ids(), note)
        if plan.source.parent and plan.is_delivery:
            replaced += self._resolve(self._dropped_ids(PARENTS), "its parent no longer has it")
        # In a batch of several files, a reject and its correction may come together.
        may_correct = (plan.key or plan.source.rereads) and (
            len(plan.batch.deliveries) > 1 or self._count_awaited()
        )
        stored = self._write()
        corrected = self._resolve_corrected(stage) if may_correct else 0
        return replace(stored, resolved=replaced + stored.resolved + corrected, fixes_taken_back=taken_back)

    def _write(self) -> StoredRejects:
        """Copy the staged rejects into the ledger. One that is there already is `unchanged`."""
        plan, runs = self.plan, set()
        reads_again = plan.source.rereads or plan.batch.replaces_table or plan.replaces_files
        if plan.batch.is_compared and plan.source.reads_files:  # Each was stored when its file loaded.
            known = self._mark_all_known()
        else:
            known = self._mark_known() if reads_again or plan.batch.is_compared else 0
        if plan.source.rereads and plan.source.reads_files and plan.meets_rows:
            known += self._mark_resolved_known()
        if known and plan.source.children:  # They may have changed, and a fix must load the latest.
            self._renew_records()
        repeat = Reason(code=Code.DUPLICATE_FAILURE, column=None, message="the same row has failed before")
        if plan.key and self._condemn_repeats(repeat):
            runs = set(filter(None, self._runs_repeated()))
        counts = Counts(
            quarantined=self._insert("quarantined", self._event("load")),
            condemned=self._insert("condemned", self._event("load")),
            unchanged=known,
        )
        if counts.rejected:
            self._count_stored()
            self._group_stored()
        return StoredRejects(counts, counts.rejected, runs_met=runs)

    def _count_awaited(self) -> int:
        """How many stored rejects a corrected row could resolve."""
        causes = self.rejects.search.counts(self.source)
        return sum(each.rejects for each in causes if each.is_awaited)

    def _resolve_corrected(self, stage: Stage) -> int:
        """Resolve the open rejects whose key has a staged row that came later, and is no older."""
        if is_materialized := stage.rows > FEW_ROWS and stage.rows > self._count_awaited():
            # There are fewer rejects than staged rows. In a table of their own, the planner can count them.
            self.database.create_as("_awaited", self._awaited())
            self.database.analyze("_awaited", ["row_key"])
        source = self.plan.source
        keeps_orphans = strategy_for(source).keeps_versions and not source.is_snapshot
        ids = self._corrected_ids(stage.name, is_materialized, keeps_orphans)
        resolved = self._resolve(ids, "a corrected row loaded")
        if is_materialized:
            self.database.drop("_awaited")
        return resolved

    def failures(self) -> Sql:
        """The stored rejects for which this batch was a failed attempt."""
        return self._as_text(
            self.rejects.ids(Selection(run_id=self.plan.run_id, batch_id=self.plan.batch.id))
        )

    def earlier_attempts(self) -> Sql | None:
        """The file, line, attempts and history of those of the batch's rows that were rejects."""
        return None

    def _resolve(self, ids: Sql, note: str) -> int:
        return self.rejects.close(ids, "resolved", self._event("load", note), drops_edits=True)

    def _event(self, action: str, note: str | None = None) -> str:
        return event(action, run_id=self.plan.run_id, by=self.plan.by, note=note)

    @sql
    def _mark_all_known(self) -> int: ...
    @sql
    def _mark_known(self) -> int: ...
    @sql
    def _mark_resolved_known(self) -> int: ...
    @sql
    def _condemn_repeats(self, reason: Reason) -> int: ...
    @sql
    def _runs_repeated(self) -> set[str | None]: ...
    @sql
    def _insert(self, status: State, entry: str) -> int: ...
    @sql
    def _count_stored(self) -> None: ...
    @sql
    def _group_stored(self) -> None: ...
    @sql
    def _replaced_ids(self) -> Sql: ...
    @sql
    def _dropped_ids(self, parents: str) -> Sql: ...
    @sql
    def _renew_records(self) -> None: ...
    @sql
    def _awaited(self) -> Sql: ...
    @sql
    def _corrected_ids(self, stage: str, is_materialized: bool, keeps_orphans: bool) -> Sql: ...
    @sql
    def _as_text(self, ids: Sql) -> Sql: ...


def quarantine_for(ledger: Ledger, plan: WritePlan) -> Quarantine:
    return (RetryQuarantine if plan.retries else Quarantine)(ledger, plan)


class RetryQuarantine(Quarantine):
    """For a batch whose rows are stored rejects, which are brought up to date where they are."""

    scratch = (STAGED_REJECTS, "_retried", "_attempts")

    def _write(self) -> StoredRejects:
        retries = self.plan.retries
        assert retries
        asked = [True] * len(retries.asked) + [False] * len(retries.unasked)
        ids = pl.DataFrame({"id": [*retries.asked, *retries.unasked], "is_asked": asked})
        ids = ids.with_columns(has_edit=pl.col("id").is_in(retries.edited))
        self.database.create_from("_retried", ids, dict.fromkeys(ids.columns, BOOLEAN) | {"id": INTEGER})
        self.database.analyze(STAGED_REJECTS, [FILE, LINE])
        self.database.create_as("_attempts", self._attempts())
        passed = self.rejects.close(self._passed_ids(), "resolved", self._event("replay", "it passed"))
        reason = Reason(
            code=Code.MAX_ATTEMPTS, column=None, message=f"it has failed {limits.MAX_ATTEMPTS} times"
        )
        with self.rejects.changing(self._failed_ids(with_new_causes=True)):
            self._fail_again(self._event("replay", "it failed again"))
            exhausted = self._condemn_exhausted(reason, limits.MAX_ATTEMPTS)
        failed, duplicates, attempts = self._count_attempts()
        counts = Counts(quarantined=failed - duplicates - exhausted, condemned=duplicates + exhausted)
        return StoredRejects(counts, attempts, passed)

    def failures(self) -> Sql:
        return self._as_text(self._failed_ids(with_new_causes=False))

    @sql
    def earlier_attempts(self) -> Sql: ...
    @sql
    def _attempts(self) -> Sql: ...
    @sql
    def _passed_ids(self) -> Sql: ...
    @sql
    def _failed_ids(self, *, with_new_causes: bool) -> Sql: ...
    @sql
    def _fail_again(self, entry: str) -> None: ...
    @sql
    def _condemn_exhausted(self, reason: Reason, most: int) -> int: ...
    @sql
    def _count_attempts(self) -> tuple[int, int, int]: ...
