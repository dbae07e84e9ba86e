"""Merging a batch's rows into the table, inside the batch's transaction."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rejects import Code, Reason
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import IS_CURRENT, REASONS, ROW_HASH
from etl_pipeline.warehouse import deletes, upsert
from etl_pipeline.warehouse.database import Encoded
from etl_pipeline.warehouse.evolution import SchemaChange
from etl_pipeline.warehouse.quarantine import STAGED_REJECTS, Quarantine
from etl_pipeline.warehouse.stage import Stage
from etl_pipeline.warehouse.written import Written, accepted_lines


@dataclass(frozen=True)
class Merged:
    """What the database reports that it did. `counts.read` is left for the caller to compare."""

    counts: Counts
    #: Stored rows that the batch replaced, or that its snapshot lacks.
    removed: int
    #: Stored rows that were deleted, for a marker or for their absence.
    ended: int
    resolved: int
    warnings: list[str]
    #: For a source with a lake: what it did to the table.
    written: Written | None


class Merge:
    def __init__(self, stage: Stage, change: SchemaChange, quarantine: Quarantine) -> None:
        self._stage, self._change, self._quarantine = stage, change, quarantine
        self._database, self._source = stage.database, stage.source

    def encode(self, chunk: pl.DataFrame) -> dict[str, Encoded]:
        """A chunk of one file's rows, ready for `copy`. Another thread may call it."""
        is_good = chunk[REASONS].is_null()
        parts = {} if is_good.all() else {STAGED_REJECTS: self._quarantine.encode(chunk.filter(~is_good))}
        if is_good.any():
            parts[self._stage.name] = self._stage.encode(chunk, is_good)
        return parts

    def copy(self, encoded: Iterable[dict[str, Encoded]]) -> None:
        for parts in encoded:
            for table, rows in parts.items():
                self._database.copy(table, rows)
        self._stage.complete()

    def finish(self, run_id: str, *, ignore_gates: bool) -> Merged:
        stage, source = self._stage, self._source
        warnings = self._lost_fixes()
        removed, resolved = self._make_way()
        self._change.apply(run_id)
        counts = self._drop_known_rows() + self._set_repeats_aside()
        compares = (
            bool(source.key) and source.mode != "insert" and (stage.meets_rows or bool(source.delete_marker))
        )
        ended = 0
        absent = deletes.absent_keys(stage, ignore_gates=ignore_gates) if compares and source.lake else None
        if compares:
            ended = deletes.end_absent(stage, warnings, ignore_gates=ignore_gates)
            counts += deletes.drop_buried(stage)
            comparison = upsert.compare(stage)
            counts += Counts(superseded=comparison.superseded)

        # In a batch of several files, a reject and its correction may come together.
        may_correct = len(stage.batch.deliveries) > 1 or self._quarantine.count_awaited()
        counts += self._quarantine.store(stage.batch)
        stage.runs_met |= self._quarantine.runs_met
        resolved += self._quarantine.replayed
        resolved += self._quarantine.resolve_corrected(stage.name, stage.rows) if may_correct else 0

        written = None
        if source.lake:
            has_losers = counts.superseded or counts.unchanged or (compares and comparison.unchanged)
            is_whole = not (has_losers or source.mode == "insert" or source.delete_marker)
            written = Written(None if is_whole else accepted_lines(stage, is_upsert=compares), absent)
        if compares:
            events, marked = deletes.end_marked(stage)
            counts, ended = counts + events, ended + marked
            counts += upsert.write(stage, comparison)
        elif stage.is_direct:
            if self._change.after.primary_key:
                stage.run("table.add_key")
            counts += Counts(inserted=stage.ask("table.count")[0][0])
        else:
            counts += Counts(inserted=stage.run("merge.insert"))

        self._index()
        for table in [STAGED_REJECTS, *[stage.name] * (not stage.is_direct)]:
            self._database.execute("table.drop", table=table)
        return Merged(counts, removed + ended * source.is_snapshot, ended, resolved, warnings, written)

    def _lost_fixes(self) -> list[str]:
        if not self._stage.placement.may_reshape or self._change.is_new_table:
            return []
        [(fixed,)] = self._stage.ask("merge.count_fixed")
        warning = (
            f"The full refresh reads the source anew, which takes back the fixes to {fixed:,} of the rows. "
            "Fix those that are quarantined again."
        )
        return [warning] if fixed else []

    def _make_way(self) -> tuple[int, int]:
        """Take out what the batch replaces. Returns the rows removed and the rejects resolved."""
        stage, placement = self._stage, self._stage.placement
        file = placement.replaces_file
        if not (file or stage.batch.replaces_table):
            return 0, 0
        if not (stage.rows or self._change.is_new_table) and stage.ask("merge.any_row", file=file):
            raise BatchError(f"it has no good rows, so it may not replace those in {self._source.table}.")
        removed = 0
        if not self._change.is_new_table and (file or placement.replaces_table):
            stage.keep("withdrawn", file=file)
            removed = stage.run("merge.withdraw", file=file)
        if placement.replaces_table:
            deletes.forget(stage)
        return removed, self._quarantine.resolve_replaced(file)

    def _drop_known_rows(self) -> Counts:
        """Where no upsert would tell, take out the rows that an earlier window brought."""
        stage = self._stage
        if not self._source.rereads or self._source.mode not in ("append", "insert"):
            return Counts()
        if not stage.meets_rows and len(stage.batch.deliveries) == 1:
            return Counts()
        self._database.analyze(stage.name, [ROW_HASH, *self._source.key])
        if stage.meets_rows and not self._source.key:
            self._refuse_to_double()
        if self._source.reads_files:
            stage.meet(key=self._source.key or [ROW_HASH])
        # A replayed row is a fact beside those of its own delivery, unless a later one has brought it mended.
        since = stage.batch.replay and max(each.delivered_at for each in stage.batch.deliveries)
        return Counts(unchanged=stage.run("merge.drop_known", has_rows=stage.meets_rows, since=since))

    def _refuse_to_double(self) -> None:
        """With no key a row is known by its hash, which changes with the way that it is read."""
        stage, source, added = self._stage, self._source, self._change.added

        def stored(names: Iterable[str]) -> list[str]:
            return [name for name in names if name in stage.types]

        older = stored(column.name for column in stage.batch.columns if column.name not in added)
        if added and stage.ask("merge.any_filled_in", added=stored(added), older=older):
            raise BatchError(
                f"rows that have loaded come again with a value in the new column {', '.join(added)}. "
                "With no key they would load twice. Run a full refresh, or leave the column out: "
                "new_columns: ignore does that for one that is not declared."
            )
        if source.reads_files or stage.batch.replay:  # These need not bring the rows of their range again.
            return
        absent = stored(stage.batch.absent_from(stage.batch.deliveries[0], source))
        if stage.ask("merge.any_read_otherwise", absent=absent):
            cause = f"there is no column for {', '.join(absent)}" if absent else "the settings have changed"
            raise BatchError(
                f"rows that have loaded come again with other values, since {cause}. With no key they would "
                "load twice. Run a full refresh, or set a key."
            )

    def _set_repeats_aside(self) -> Counts:
        """Leave one staged row for each key, or with `distinct`, for each content."""
        stage, source = self._stage, self._source
        repeats, superseded = stage.may_have_repeats(), 0
        if source.is_distinct:
            by_content = {"key": [ROW_HASH], "first_wins": True}
            superseded += stage.run("merge.drop_losers", against="batch", **by_content) if repeats else 0
            # A file that may be withdrawn cannot stand in for the rows of another.
            if stage.meets_rows and source.on_changed_file != "replace":
                self._database.index(source.table, [ROW_HASH])
                stage.meet(**by_content)
                superseded += stage.run("merge.drop_losers", against="table", **by_content)
        if source.mode == "insert":
            messages = {"table": "this key has already loaded"}
            messages |= {"batch": "an earlier row of the batch has this key"} if repeats else {}
            stage.meet()
            for against, message in messages.items():
                reason = Reason(code=Code.DUPLICATE_KEY, column=", ".join(source.key), message=message)
                why = {
                    "reasons": f"[{reason.model_dump_json()}]",
                    "cause": f"{reason.code} in {reason.column}",
                }
                if stage.run("merge.reject_losers", against=against, **why):
                    stage.run("merge.drop_losers", against=against)
        elif source.key and repeats:
            superseded += stage.run("merge.drop_losers", against="batch")
        return Counts(superseded=superseded)

    def _index(self) -> None:
        source = self._source
        if source.mode == "append" and source.cursor:
            self._database.index(source.table, [source.cursor])
        if source.mode == "history":
            self._database.index(source.table, source.key, unique_where=IS_CURRENT)
