"""What `plan` decides and the later steps carry out. All of it travels as JSON in the work area."""

from __future__ import annotations

import hashlib
from datetime import datetime

from pydantic import BaseModel, ConfigDict

from etl_pipeline.config.types import TypeField


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Column(Value):
    """A column of the table, as the ledger pins it."""

    name: str
    type: TypeField
    #: The header that fed it when it was added; None for a computed column.
    header: str | None = None


class Header(Value):
    """What a reader finds at the top of a file."""

    names: tuple[str, ...]
    #: Where the header stands, for messages. None in a format that names each value.
    line: int | None = None
    #: None in a format whose numbers and dates have types of their own.
    delimiter: str | None = None
    #: How many fields a delimited row has, counting empty ones past the last name.
    width: int = 0
    sheet: str | None = None
    #: Each column's type, in a format that states them.
    types: tuple[TypeField | None, ...] = ()
    warnings: tuple[str, ...] = ()


class Delivery(Value):
    """One file, with the content that it had when the run listed it."""

    #: The name in lineage and messages: relative to the project root, where the file is under it.
    file: str
    size: int
    #: Changes whenever the content may have, so that a known file is not hashed again.
    stamp: str
    fingerprint: str
    #: When this content was first seen. Of two copies of a key, the later delivery wins.
    delivered_at: datetime
    header: Header = Header(names=())
    #: The column that each header feeds; None for one that is left out.
    feeds: tuple[str | None, ...] = ()


class Batch(Value):
    """What commits in one transaction: one file, or all the files of a run that replaces the table."""

    id: str
    deliveries: tuple[Delivery, ...]
    table: str
    replaces_table: bool = False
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
    def fingerprint(self) -> str:
        first, *others = sorted(delivery.fingerprint for delivery in self.deliveries)
        return hashlib.sha256("".join([first, *others]).encode()).hexdigest() if others else first


class RunOptions(Value):
    dry_run: bool = False
    full_refresh: bool = False
    #: Go on with a full refresh although files that once loaded are gone.
    force: bool = False
    #: Read only this one of the source's files.
    path: str | None = None
    #: Airflow's id for the run, and its data interval.
    dag_run_id: str | None = None
    interval_start: datetime | None = None
    interval_end: datetime | None = None


class Plan(Value):
    run_id: str
    started_at: datetime
    options: RunOptions
    batches: tuple[Batch, ...] = ()
    #: Skipped files for the ledger to note, so that they are not hashed again.
    repeats: tuple[Delivery, ...] = ()
    #: How many listed files are not in `batches`.
    skipped_files: int = 0
    warnings: tuple[str, ...] = ()
    #: Set when the run cannot go on at all.
    error: str | None = None
