"""What `plan` decides and the later steps carry out. All of it travels as JSON in the work area."""

from __future__ import annotations

import hashlib
from datetime import datetime
from typing import Literal

from pydantic import Json

from etl_pipeline.model import limits
from etl_pipeline.model.results import Spellings
from etl_pipeline.model.tables import Checkpoint
from etl_pipeline.model.types import TEXT, ColumnType, Kind, TypeField
from etl_pipeline.model.value import Value

UNQUOTED = "+unquoted"


class TableColumn(Value):
    """A column of an adopted table, as the database has it. We never change its type."""

    name: str
    sql_type: str
    #: The pipeline's column type that is nearest to `sql_type`.
    type: TypeField
    #: Other kinds of value that the column can store unchanged, such as dates in a timestamp column.
    also_holds: tuple[Kind, ...] = ()
    #: In a database that keeps times as text: the type that a sample of the column's values has.
    looks_like: TypeField | None = None
    #: How such times are written: what stands between the date and the time, and after the time.
    time_spelling: tuple[str, str] | None = None
    #: Whether its times have no zone, so that nothing says in which one they are.
    lacks_zone: bool = False
    #: The SQL type to which our staged values must be cast before they meet its own.
    cast_to: str | None = None

    # What a value must keep to, beyond `type`.
    is_required: bool = False
    max_length: int | None = None
    #: The size of an integer or a float, if it has fewer than 64 bits.
    bits: int | None = None
    second_decimals: int | None = None
    labels: tuple[str, ...] | None = None
    pattern: str | None = None


class Column(Value):
    """A column of the table, as the ledger pins it."""

    name: str
    type: TypeField
    #: The header that fed it when it was added; None for a computed column.
    header: str | None = None
    #: How it is masked. `hash` is followed by `Secret.mark`, since another secret gives other hashes. In a
    #: JSON source it ends in UNQUOTED, unless strings were masked with their quotes, as in ledger format 1.
    mask: str | None = None
    #: False for a column that the target does not store, with `table: null`.
    in_table: bool = True
    #: Set in an adopted table that has the column.
    adopted: TableColumn | None = None
    #: The target's own type for it, in place of the one that `type` stands for.
    sql_type: str | None = None

    @property
    def stored_type(self) -> ColumnType:
        return TEXT if self.mask else self.type

    @property
    def native(self) -> TableColumn | None:
        """The column as the database has it, if it was adopted or has a `sql_type`."""
        if self.adopted or not self.sql_type:
            return self.adopted
        return TableColumn(name=self.name, sql_type=self.sql_type, type=self.type, cast_to=self.sql_type)


class Header(Value):
    """What a reader finds at the top of a file."""

    names: tuple[str, ...]
    #: Where the header stands, for messages. None in a format that names each value.
    line: int | None = None
    #: None in a format whose numbers and dates have types of their own.
    delimiter: str | None = None
    #: How many fields a delimited row has, with empty ones past the last name. In fixed_width, characters.
    width: int = 0
    sheet: str | None = None
    #: Whether a workbook's serial numbers count the days from 1904, and not from 1900.
    counts_from_1904: bool = False
    #: In JSON: the folded names of masked columns whose strings keep their quotes. See `Column.mask`.
    quoted: tuple[str, ...] = ()
    #: Each column's type, in a format that states them.
    types: tuple[TypeField | None, ...] = ()
    #: For each header, the source database's own type, if the copy's column is to have it too.
    sql_types: dict[str, str] = {}  # noqa: RUF012
    warnings: tuple[str, ...] = ()


class Window(Value):
    """The cursors that a run reads: from `start`, and before `end`. A date counts as its midnight in UTC."""

    start: int | datetime | None = None
    #: Set in a backfill only.
    end: datetime | None = None
    #: The mark that `start` follows from.
    mark: str | None = None
    is_of_dates: bool = False


class Delivery(Value):
    """One file as it was when the run listed it, or one answer of a database or an API."""

    #: The name in lineage and messages: relative to the project root, where the file is under it.
    file: str
    size: int
    #: Changes whenever the content may have, so that a known file is not hashed again.
    stamp: str
    fingerprint: str
    #: When this content was first seen. Of two copies of a key, the later delivery wins.
    delivered_at: datetime
    #: The date in its path.
    dated: datetime | None = None
    modified: datetime | None = None
    #: The stored file that holds it, where that is not `file`: its archive, or where `after_load` put it.
    held_in: str | None = None
    is_member: bool = False
    is_moved: bool = False
    window: Window = Window()
    #: For a table that follows its database's log: how far the copy is once this has loaded.
    checkpoint: Checkpoint | None = None
    header: Header = Header(names=())
    #: The column that each header feeds; None for one that is left out.
    feeds: tuple[str | None, ...] = ()
    #: Once it has loaded: how the file turned out to spell its numbers and dates.
    spellings: Spellings | None = None

    @property
    def origin(self) -> str:
        return self.held_in or self.file


class Replay(Value):
    """Rejects of an earlier batch, which are tried again."""

    batch_id: str
    run_id: str
    #: The ids of the rejects that somebody asked to replay, and of those that are only tried with them.
    asked: tuple[int, ...] = ()
    unasked: tuple[int, ...] = ()
    #: The ids in `asked` whose rejects have been edited since they were last tried.
    edited: tuple[int, ...] = ()


class Fix(Value):
    """An edited reject that has loaded. The edit applies whenever its record is read again."""

    id: int
    batch_id: str
    file: str
    #: The hash of the record as it was delivered, before the edit.
    row_hash: str
    fields: Json[dict[str, str | None]]
    sealed: str | None
    #: The file that it came in, whose spelling of numbers and dates its values have.
    delivery: Delivery | None = None


class Erased(Value):
    """Keyed digests of what these columns held in rows that have been erased."""

    #: The columns' names. `(RAW,)` stands for any record's text, and `(MALFORMED,)` for a malformed record's.
    columns: tuple[str, ...]
    digests: frozenset[str]


class Rename(Value):
    """A loaded file that has moved."""

    fingerprint: str
    old: str
    new: str


class Batch(Value):
    """What commits in one transaction: one file, or all the files of a run that replaces the table."""

    id: str
    deliveries: tuple[Delivery, ...]
    table: str
    #: Whether it stands for the whole table: a snapshot, or a full refresh.
    replaces_table: bool = False
    #: In a child's batch: whether its parent's has deleted rows, whose children must go too.
    has_lost_parents: bool = False
    replay: Replay | None = None
    #: Whether it is all of the source's rows, read again to be compared with the table.
    is_compared: bool = False
    #: `fixes` and `erased` are looked up just before it is validated, and never part of a stored plan.
    fixes: tuple[Fix, ...] = ()
    erased: tuple[Erased, ...] = ()
    columns: tuple[Column, ...] = ()
    warnings: tuple[str, ...] = ()
    #: Set when planning already shows that the batch cannot load.
    error: str | None = None

    @property
    def label(self) -> str:
        first, *others = self.deliveries
        return f"{first.file} and {len(others)} more" if others else first.file

    @property
    def size(self) -> int:
        return sum(delivery.size for delivery in self.deliveries)

    @property
    def is_small(self) -> bool:
        """Whether it is likely to be one chunk, so that no two steps could work on it at once."""
        return self.size <= limits.CHUNK_BYTES // 4

    @property
    def dated(self) -> datetime | None:
        return max((delivery.dated for delivery in self.deliveries if delivery.dated), default=None)

    @property
    def moment(self) -> datetime:
        """The time that a snapshot stands for."""
        return self.dated or max(delivery.delivered_at for delivery in self.deliveries)

    @property
    def fingerprint(self) -> str:
        first, *others = sorted(delivery.fingerprint for delivery in self.deliveries)
        return hashlib.sha256("".join([first, *others]).encode()).hexdigest() if others else first


class LakeFile(Value):
    batch_id: str
    run_id: str
    #: Its place in the lake.
    name: str
    #: Set if all its rows are of one file, and may be withdrawn with it.
    source_file: str | None = None
    #: Set only for a run's marker file: this batch's share of the run's metrics, as JSON.
    metrics: str | None = None
    #: Where it should be. A replaced file is `parked` while the run that replaced it can be undone.
    wanted: Literal["published", "parked", "gone"] = "published"


class RunOptions(Value):
    dry_run: bool = False
    full_refresh: bool = False
    #: With `full_refresh`: what it reads is compared with the table, and only the differences are written.
    compares: bool = False
    #: Go on with a full refresh although files that once loaded are gone.
    force: bool = False
    ignore_gates: bool = False
    #: Read only this one of the source's files.
    path: str | None = None
    trigger: Literal["manual", "scheduled", "backfill", "replay", "asset_triggered"] = "manual"
    #: Who asked for a replay.
    by: str | None = None
    #: Airflow's id for the run.
    dag_run_id: str | None = None
    #: Airflow's data interval, or --from and --to.
    interval_start: datetime | None = None
    interval_end: datetime | None = None
    #: Whether it was triggered for the present moment, and not for a date that somebody chose.
    is_for_now: bool = False
    #: Whether Airflow can schedule the run's DAG, which is otherwise only triggered.
    has_timetable: bool = True
    #: Read just enough to learn the columns.
    is_trial: bool = False

    @property
    def rebuilds(self) -> bool:
        return self.full_refresh and not self.compares

    @property
    def is_backfill(self) -> bool:
        return self.trigger == "backfill"


class Plan(Value):
    run_id: str
    started_at: datetime
    options: RunOptions
    batches: tuple[Batch, ...] = ()
    #: Skipped files for the ledger to note, so that they are not hashed again.
    repeats: tuple[Delivery, ...] = ()
    renames: tuple[Rename, ...] = ()
    #: The source's path, where the date in it makes equal content a delivery of its own.
    dated_path: str | None = None
    #: The dates for which a file should have come, and those whose files had all loaded before.
    due_dates: tuple[datetime, ...] = ()
    skipped_dates: tuple[datetime, ...] = ()
    #: How many listed files are not in `batches`.
    skipped_files: int = 0
    warnings: tuple[str, ...] = ()
    #: The mark when the run was planned.
    mark: str | None = None
    #: The time of fresh data that a later batch of the run is known to bring.
    newest: datetime | None = None
    #: An error that fails the run even if its batches load, and whether a retry may succeed.
    error: str | None = None
    is_transient: bool = False
