"""What the ledger knows of a source's files, and what follows from it for a new delivery."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from etl_pipeline.model.batches import Delivery


class FileStatus(StrEnum):
    #: Seen, and not loaded: its batch is running, failed or died.
    PENDING = "PENDING"
    LOADED = "LOADED"
    #: Its content came under another name too.
    REPEAT = "REPEAT"
    #: It loaded, and a changed file of the same name took the place of its rows.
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


class FileHistory:
    def __init__(self, known: Iterable[KnownFile] = ()) -> None:
        self.known = list(known)
        self._by_name: dict[str, list[KnownFile]] = defaultdict(list)
        self._by_content: dict[str, list[KnownFile]] = defaultdict(list)
        for each in self.known:
            self._by_name[each.file].append(each)
            self._by_content[each.fingerprint].append(each)

    def fingerprint(self, file: str, stamp: str) -> str | None:
        """The fingerprint of a file that has not been touched since it was last seen."""
        return next((each.fingerprint for each in self._by_name[file] if each.stamp == stamp), None)

    def entry(self, delivery: Delivery) -> KnownFile | None:
        return next(
            (each for each in self._by_content[delivery.fingerprint] if each.file == delivery.file), None
        )

    def first_delivery(self, fingerprint: str) -> KnownFile | None:
        return min(self._by_content[fingerprint], key=lambda each: each.delivered_at, default=None)

    def has_loaded(self, delivery: Delivery) -> bool:
        return any(each.status is FileStatus.LOADED for each in self._by_content[delivery.fingerprint])

    def was_undone(self, delivery: Delivery) -> bool:
        states = {each.status for each in self._by_content[delivery.fingerprint]}
        return FileStatus.UNDONE in states and FileStatus.LOADED not in states

    def was_withdrawn(self, delivery: Delivery) -> bool:
        """Whether this is a copy of content that was replaced. Under its own name it may come back."""
        withdrawn = [
            each.file
            for each in self._by_content[delivery.fingerprint]
            if each.status is FileStatus.WITHDRAWN
        ]
        return bool(withdrawn) and delivery.file not in withdrawn

    def loaded_before(self, delivery: Delivery) -> str | None:
        """If this file had other content that is in the table, the name under which that loaded."""
        earlier = [each for each in self._by_name[delivery.file] if each.fingerprint != delivery.fingerprint]
        if any(each.status is FileStatus.LOADED for each in earlier):
            return delivery.file
        renamed = (each.fingerprint for each in earlier if each.status is FileStatus.REPEAT)
        originals = (each for content in renamed for each in self._by_content[content])
        return next((each.file for each in originals if each.status is FileStatus.LOADED), None)

    def has_changed_since(self, delivery: Delivery, moment: datetime) -> bool:
        """Whether this file has loaded with content that was first seen after `moment`."""
        return any(
            each.status is FileStatus.LOADED
            and each.delivered_at > moment
            and each.fingerprint != delivery.fingerprint
            for each in self._by_name[delivery.file]
        )
