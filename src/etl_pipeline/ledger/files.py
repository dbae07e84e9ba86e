"""`pipeline_files`: each name and content that a source has seen, and what follows for a new delivery."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum
from functools import cache

from etl_pipeline.config.dated import DatedPath
from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.batches import Delivery, Rename

#: Stands for the batch of a file whose rows an adopted table had already.
ADOPTED = "adopted"

#: Part of the stamp of an archive's member: `<the archive's stamp> of <the number of members read>`.
_OF = " of "

_KEY = ["fingerprint", "file", "pipeline", "source"]


class FileStatus(StrEnum):
    #: Seen, and not loaded: its batch is running, failed or died.
    PENDING = "PENDING"
    LOADED = "LOADED"
    #: Its content came under another name too.
    REPEAT = "REPEAT"
    #: It loaded, and a later content of the same file took the place of its rows.
    WITHDRAWN = "WITHDRAWN"
    #: It loaded, and its run was undone.
    UNDONE = "UNDONE"


@dataclass(frozen=True)
class KnownFile:
    file: str
    fingerprint: str
    status: FileStatus
    stamp: str
    delivered_at: datetime
    #: The source's mark when this content was first seen.
    mark: str | None
    batch_id: str | None
    renamed_to: str | None = None
    #: Where `after_load` has put it, or its archive.
    moved_to: str | None = None

    @property
    def is_member(self) -> bool:
        return _OF in self.stamp

    @property
    def name(self) -> str:
        """The file's name today. Its rows keep `file`, the name under which they loaded."""
        return self.renamed_to or self.file


def member_stamp(archive_stamp: str, members: int) -> str:
    return f"{archive_stamp}{_OF}{members}"


class FileHistory:
    """A source's known files, in memory, to tell a new delivery from a repeat, a rename or a correction.

    With `dated_path`, equal content under two dates is two deliveries.
    """

    def __init__(self, known: Iterable[KnownFile] = (), dated_path: str | None = None) -> None:
        self.known, self.dated_path = list(known), dated_path
        self.date_of = cache(lambda file: DatedPath(dated_path).date_of(file) if dated_path else None)
        self._by_name: dict[str, list[KnownFile]] = defaultdict(list)
        self._by_content: dict[str, list[KnownFile]] = defaultdict(list)
        self._members: dict[str, list[KnownFile]] = defaultdict(list)
        for each in self.known:
            if each.is_member:
                self._members[each.stamp.partition(_OF)[0]].append(each)
            for name in {each.file, each.name}:
                self._by_name[name].append(each)
            self._by_content[each.fingerprint].append(each)

    def untouched(self, file: str, stamp: str) -> list[KnownFile]:
        """The record of a file that has not been touched since it was last seen, or none."""
        return [each for each in self._by_name[file] if (each.file, each.stamp) == (file, stamp)][:1]

    def held_by(self, file: str, stamp: str) -> list[KnownFile]:
        """The records of an unchanged file: its own, or those of an archive's members. Empty if unknown."""
        members = [each for each in self._members.get(stamp, ()) if f"{each.file}/".startswith(f"{file}/")]
        if members and all(each.stamp == member_stamp(stamp, len(members)) for each in members):
            return sorted(members, key=lambda each: each.delivered_at)
        return self.untouched(file, stamp)

    def __contains__(self, fingerprint: object) -> bool:
        return bool(self._by_content.get(str(fingerprint)))

    def copies(self, file: str, fingerprint: str, *states: FileStatus) -> list[KnownFile]:
        """The records of the same delivery, under any name: all, or those in these states."""
        return [
            each
            for each in self._by_content[fingerprint]
            if self.date_of(each.file) in (None, self.date_of(file)) and each.status in (states or FileStatus)
        ]

    def contents(self, name: str, *states: FileStatus) -> list[KnownFile]:
        """What the file that has this name today has held, whatever it was called then."""
        return [each for each in self._by_name[name] if each.name == name and each.status in states]

    def entry(self, delivery: Delivery) -> KnownFile | None:
        found = self._by_content[delivery.fingerprint]
        return next((each for each in found if each.file == delivery.file), None)

    def renames(self, present: Sequence[Delivery]) -> list[Rename]:
        """The loaded files that now have another name.

        `present` is every file of the source. A copy that was seen beside its original is no rename.
        """
        held = {each.file: each.fingerprint for each in present}
        moved: dict[KnownFile, str] = {}
        for delivery in sorted(present, key=lambda each: bool(self.entry(each))):
            for known in self.copies(delivery.file, delivery.fingerprint, FileStatus.LOADED):
                is_vacated = held.get(known.name) != known.fingerprint and not self.entry(delivery)
                if is_vacated or known.name not in held:
                    moved.setdefault(known, delivery.file)
        for name in (name for name in held if not self.contents(name, FileStatus.LOADED)):
            # This file was a copy of a loaded one. It has changed since, and the original is gone.
            for copy in self.contents(name, FileStatus.REPEAT):
                for known in self.copies(name, copy.fingerprint, FileStatus.LOADED):
                    if known.name not in held:
                        moved.setdefault(known, name)
        return [Rename(fingerprint=each.fingerprint, old=each.name, new=name) for each, name in moved.items()]

    def may_be_renamed(self, delivery: Delivery) -> bool:
        """Whether a rename that nobody has noticed would change what this delivery replaces, now or later."""
        if self.has_loaded(delivery):
            return not self.entry(delivery)
        return bool(self.contents(delivery.file, FileStatus.LOADED, FileStatus.REPEAT))

    def after(self, renames: Iterable[Rename]) -> FileHistory:
        names = {(each.fingerprint, each.old, FileStatus.LOADED): each.new for each in renames}
        found = ((each, names.get((each.fingerprint, each.name, each.status))) for each in self.known)
        return FileHistory(
            (replace(each, renamed_to=name) if name else each for each, name in found), self.dated_path
        )

    def has_loaded(self, delivery: Delivery) -> bool:
        return bool(self.copies(delivery.file, delivery.fingerprint, FileStatus.LOADED))

    def has_loaded_content(self, fingerprint: str) -> bool:
        """Under any name and date."""
        return any(each.status is FileStatus.LOADED for each in self._by_content[fingerprint])

    def was_undone(self, delivery: Delivery) -> bool:
        undone = self.copies(delivery.file, delivery.fingerprint, FileStatus.UNDONE)
        return bool(undone) and not self.has_loaded(delivery)

    def was_withdrawn(self, delivery: Delivery) -> bool:
        """Whether this is a copy of content that was replaced. Under its own name it may come back."""
        names = [each.name for each in self.copies(delivery.file, delivery.fingerprint, FileStatus.WITHDRAWN)]
        return bool(names) and delivery.file not in names and not self.has_loaded(delivery)

    def replaced_by(self, delivery: Delivery) -> list[KnownFile]:
        """The other contents of this file whose rows are in the table."""
        loaded = self.contents(delivery.file, FileStatus.LOADED)
        return [each for each in loaded if each.fingerprint != delivery.fingerprint]


class FileStore(SourceRecords):
    def history(self, like: Delivery | None = None, dated_path: str | None = None) -> FileHistory:
        """Every known file, or those with a content that this delivery's name has or had."""
        return FileHistory(self._find(like), dated_path)

    def record_load(self, delivery: Delivery, batch_id: str) -> None:
        self._record(delivery, status=FileStatus.LOADED.value, batch_id=batch_id, renamed_to=None)

    def note(self, delivery: Delivery, status: FileStatus) -> None:
        """Record a file that has been seen. One that has ever loaded keeps its status."""
        known = self.history(delivery).entry(delivery)
        if known and known.status not in (FileStatus.PENDING, FileStatus.REPEAT):
            self._record(delivery, status=known.status.value, delivered_at=known.delivered_at)
        elif delivery.fingerprint:
            self._record(delivery, status=status.value)

    def restore(self, known: KnownFile, status: FileStatus | None = None) -> None:
        """Write a record back, with its own status or another. A rename or a move since it was read stays."""
        row = asdict(known) | {"status": (status or known.status).value}
        stated = {name: row[name] for name in row if row[name] or name not in ("renamed_to", "moved_to")}
        self.put("pipeline_files", _KEY, **stated)

    @sql
    def rename(self, moved: Rename) -> None: ...
    @sql
    def record_move(self, known: KnownFile, to: str) -> None: ...
    @sql
    def latest_awaited(self, moment: datetime) -> datetime | None:
        """The latest delivery time before `moment` of a file that is pending, or whose load was undone."""

    @sql
    def record_undo(self, batch_id: str) -> None: ...
    @sql
    def forget_loaded(self) -> None: ...
    @sql
    def _find(self, like: Delivery | None) -> list[KnownFile]: ...

    def _record(self, delivery: Delivery, **state: object) -> None:
        row = delivery.model_dump(include={"file", "fingerprint", "stamp", "delivered_at"})
        row |= {"moved_to": delivery.origin} if delivery.is_moved else {}
        self.put("pipeline_files", _KEY, **row | state, mark=delivery.window.mark)
