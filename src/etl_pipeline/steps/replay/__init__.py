"""Replay: rejects go through `validate` and `load` again, each with its own file, line and version."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

import polars as pl

from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.masks import mask
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.batches import Batch, Column, Delivery, Plan, Replay, RunOptions, Window
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rejects import Selection, StoredReject
from etl_pipeline.model.results import Findings, RunResult
from etl_pipeline.model.rows import FILE, LINE, MALFORMED, PASSED_OVER, RAW, REJECT_ID
from etl_pipeline.model.text import counted
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load import load_locked
from etl_pipeline.steps.load.runs import new_result
from etl_pipeline.steps.plan.pinning import declared_columns, with_sql_types
from etl_pipeline.steps.replay.groups import companions
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate import suite_runner_for, validate
from etl_pipeline.steps.validate.each_row import RowChecker, TextOf
from etl_pipeline.steps.validate.evidence import clear_fields, clear_record
from etl_pipeline.steps.validate.fixes import Fixes
from etl_pipeline.steps.validate.neighbours import find_neighbours
from etl_pipeline.steps.work_area import temporary
from etl_pipeline.write.adopted import fit_columns


def replay(job: Job, ledger: Ledger, selection: Selection, by: str | None) -> RunResult:
    """Hold the source's lock. With nobody as `by`, it does not count as an attempt.

    The rejects of each earlier batch are one batch. Those that cannot be replayed are left, with a warning.
    """
    options = RunOptions(trigger="replay", by=by)
    plan = Plan(run_id=job.run_id, started_at=datetime.now(UTC), options=options)
    with temporary(job):
        rejects = _SpooledRejects(job, ledger)
        for page in ledger.rejects.search.pages(selection):
            rejects.add(page, is_asked=by is not None)
        batches = [rejects.batch(batch_id) for batch_id in list(rejects.groups)]
        plan = plan.model_copy(update={"batches": tuple(batches), "warnings": tuple(rejects.warnings())})
        result = new_result(job, plan)
        if batches:
            load_locked(job, plan, rejects.rows_of, ledger, result)
    return result


def typed_rows(job: Job, ledger: Ledger, rejects: Sequence[StoredReject]) -> Iterator[pl.DataFrame]:
    """These rejects as the table would have them, each with its `REJECT_ID`. Nothing is stored."""
    with temporary(job):
        gathered = _SpooledRejects(job, ledger)
        gathered.add(rejects, is_asked=False)
        ids = {(each.batch_id, each.file, each.line): each.id for each in rejects}
        for batch, rows in gathered.typed():
            assert batch.replay
            found = [ids[batch.replay.batch_id, file, line] for file, line in rows.select(FILE, LINE).rows()]
            yield rows.with_columns(pl.Series(REJECT_ID, found, pl.Int64))


def columns_of(job: Job, ledger: Ledger) -> tuple[Column, ...]:
    """Those that a replay has: the table's, as the pipeline file now declares them."""
    latest = ledger.schemas.latest(job.source.table)
    if not latest.has_table:
        raise BatchError(f"The table {job.source.table} is gone. Run a full refresh to load it again.")
    unmasked = (column.model_copy(update={"mask": None}) for column in latest.pinned.columns)
    columns = Schema.of([*unmasked, *declared_columns(job.source, latest.pinned.columns)], ()).columns
    return fit_columns(job.source, latest.pinned, with_sql_types(job.source, columns, {}))


@dataclass
class _Group:
    """The rejects of one earlier batch."""

    run_id: str
    asked: list[int] = field(default_factory=list)
    unasked: list[int] = field(default_factory=list)
    edited: list[int] = field(default_factory=list)
    spools: dict[str, Spool] = field(default_factory=dict)
    #: By file, the columns in which a reject has a value.
    filled: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


class _SpooledRejects:
    """Rejects as the text that `extract` would give, on disk."""

    def __init__(self, job: Job, ledger: Ledger) -> None:
        self._job, self._ledger, self._columns = job, ledger, columns_of(job, ledger)
        self._fed = [column.name for column in self._columns if column.header is not None]
        self._secret = Secret() if job.source.is_sealed else None
        self.groups: dict[str, _Group] = {}
        self._unsplit = 0

    def add(self, page: Iterable[StoredReject], *, is_asked: bool) -> None:
        rows: dict[tuple[str, str], list[list[object]]] = defaultdict(list)
        for reject in (each for each in page if each.can_be_replayed):
            if (fields := clear_fields(reject, self._secret)) is None:
                self._unsplit += 1
                continue
            group = self.groups.setdefault(reject.batch_id, _Group(reject.run_id))
            (group.asked if is_asked else group.unasked).append(reject.id)
            group.edited += [reject.id] * (is_asked and reject.has_untried_edit)
            group.filled[reject.file].update(name for name in fields if fields[name] is not None)
            raw = clear_record(reject, self._secret) if self._job.source.children else reject.raw
            rows[reject.batch_id, reject.file].append([reject.line, raw, *map(fields.get, self._fed)])
        schema = {LINE: pl.Int64(), **dict.fromkeys([RAW, *map(str, range(len(self._fed)))], pl.String())}
        nothing = dict.fromkeys([MALFORMED, PASSED_OVER], pl.lit(None, pl.String))
        for (batch_id, file), values in rows.items():
            spools = self.groups[batch_id].spools
            spool = spools.setdefault(file, Spool.on_disk(self._job.scratch / uuid4().hex, self._job.source))
            spool.add(pl.DataFrame(values, schema, orient="row").with_columns(**nothing))

    def batch(self, batch_id: str) -> Batch:
        group, originals = self.groups[batch_id], self._ledger.runs.deliveries(batch_id)
        batch = self._batch(batch_id, originals)
        taken = {*group.asked, *group.unasked}
        for page in companions(self._job, self._ledger, batch):
            self.add((each for each in page if each.id not in taken), is_asked=False)
        return self._batch(batch_id, originals)

    def rows_of(self, batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        assert batch.replay
        text_of = self._text_of(batch.replay.batch_id)
        # Fetched here, since the chunks are asked for on another thread.
        beside = find_neighbours(self._job, batch, self._ledger, suite_runner_for(self._job, batch))
        return (chunk for chunk in validate(self._job, batch, text_of, findings, beside))

    def typed(self) -> Iterator[tuple[Batch, pl.DataFrame]]:
        """The rows as the table would have them, with no rule run. A value that does not fit is null."""
        source = self._job.source
        for batch_id in self.groups:
            batch = self._batch(batch_id, self._ledger.runs.deliveries(batch_id))
            checker = RowChecker(self._job, batch, None, Findings())
            for delivery in batch.deliveries:
                for rows in checker.check_file(delivery, self._text_of(batch_id), Fixes(source, ())):
                    yield (
                        batch,
                        mask(rows, source.masks, self._secret) if self._secret and source.masks else rows,
                    )

    def _text_of(self, batch_id: str) -> TextOf:
        return lambda delivery: self.groups[batch_id].spools[delivery.file].read()

    def warnings(self) -> Iterator[str]:
        if self._unsplit:
            yield f"{counted(self._unsplit, 'malformed row')} could not be replayed. Fix each one first."

    def _batch(self, batch_id: str, originals: Sequence[Delivery]) -> Batch:
        group = self.groups[batch_id]

        def as_spooled(delivery: Delivery) -> Delivery:
            present = {*delivery.feeds, *group.filled[delivery.file]}
            feeds = tuple(name if name in present else None for name in self._fed)
            return delivery.model_copy(update={"feeds": feeds, "window": Window()})

        ids = {"asked": tuple(group.asked), "unasked": tuple(group.unasked), "edited": tuple(group.edited)}
        return Batch(
            id=str(uuid4()),
            deliveries=tuple(as_spooled(each) for each in originals if each.file in group.spools),
            table=self._job.source.table,
            replay=Replay(batch_id=batch_id, run_id=group.run_id, **ids),
            columns=self._columns,
        )
