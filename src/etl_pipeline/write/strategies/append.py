"""`append`: there is no key, and every row is a fact of its own."""

from __future__ import annotations

from collections.abc import Sequence

from etl_pipeline.config import Source
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import EXTRACTED_AT, ROW_HASH
from etl_pipeline.write.changes import ChangeSet
from etl_pipeline.write.strategies.base import Strategy


class Append(Strategy):
    only_adds_rows = True

    @classmethod
    def withdraws_files(cls, source: Source) -> bool:
        return source.reads_files and not (
            source.key or source.incremental or source.on_changed_file == "append"
        )

    def classify(self) -> ChangeSet:
        return self._insert_the_rest(*self._set_repeated_rows_aside())

    def create_indexes(self) -> None:
        if not self.plan.key:
            cursor = self.plan.source.cursor
            self.database.index(self.plan.table, [cursor or EXTRACTED_AT], is_range=not cursor)

    def _set_repeated_rows_aside(self) -> tuple[Counts, set[str]]:
        """Unstage the rows that an earlier window loaded, and with `distinct`, all that equal another row."""
        plan, stage, source = self.plan, self.stage, self.plan.source
        known, superseded, runs = 0, 0, set[str]()
        if source.rereads and (plan.meets_rows or len(plan.batch.deliveries) > 1):
            self.database.analyze(stage.name, [ROW_HASH, *plan.key])
            if plan.meets_rows and not plan.key:
                self._refuse_loading_twice()
            runs = self._runs_in_range() if plan.meets_rows and plan.relies_on_stored_rows else runs
            known = stage.set_aside(self._known_rows())
        if source.is_distinct:
            superseded = stage.set_aside(self._later_copies([ROW_HASH])) if stage.may_have_repeats else 0
            # A file that may be withdrawn cannot stand in for the rows of another.
            if plan.meets_rows and source.on_changed_file != "replace":
                self.database.index(plan.table, [ROW_HASH])
                runs |= self._runs_met([ROW_HASH])
                superseded += stage.set_aside(self._stored_copies([ROW_HASH]))
        return Counts(unchanged=known, superseded=superseded), runs

    def _refuse_loading_twice(self) -> None:
        """Raises `BatchError` if rows that have loaded would look new.

        Without a key, a row is recognised by the hash of its values, which a new column or setting changes.
        """
        plan, added = self.plan, self.plan.schema.added
        stored = [column.name for column in plan.batch.columns if column.name in plan.types]
        if added and self._any_filled_in([name for name in stored if name in added], stored):
            raise BatchError(
                f"rows that have already loaded now have a value in the new column {', '.join(added)}. "
                "Without a key, rows are recognised by their values, so these would load twice. Run a full "
                "refresh, or leave the column out: set new_columns: ignore, and do not declare it."
            )
        absent = [name for name in plan.absent_columns(plan.batch.deliveries[0]) if name in stored]
        if plan.repeats_range and self._any_read_otherwise(absent):
            cause = f"there is no column for {', '.join(absent)}" if absent else "the settings have changed"
            raise BatchError(
                f"rows that have already loaded now have other values, since {cause}. Without a key, rows "
                "are recognised by their values, so these would load twice. Run a full refresh, or set a "
                "key."
            )

    @sql
    def _known_rows(self) -> Sql: ...
    @sql
    def _runs_in_range(self) -> set[str]: ...
    @sql
    def _any_filled_in(self, added: Sequence[str], columns: Sequence[str]) -> bool: ...
    @sql
    def _any_read_otherwise(self, absent: Sequence[str]) -> bool: ...
