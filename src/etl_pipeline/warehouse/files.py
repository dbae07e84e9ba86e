"""What the ledger knows of a source's files, and what follows from it for a new delivery."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from etl_pipeline.batches import Delivery


class FileStatus(StrEnum):
    #: Seen, and not loaded: its batch is running, failed or died.
    PENDING = "PENDING"
    LOADED = "LOADED"
    #: Its content came under another name too.
    REPEAT = "REPEAT"
    #: It loaded, and a changed file of the same name took the place of its rows.
    WITHDRAWN = "WITHDRAWN"


@dataclass(frozen=True)
class KnownFile:
    file: str
    fingerprint: str
    status: FileStatus
    stamp: str
    delivered_at: datetime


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

    def first_delivery(self, fingerprint: str) -> datetime | None:
        return min((each.delivered_at for each in self._by_content[fingerprint]), default=None)

    def has_loaded(self, delivery: Delivery) -> bool:
        return any(each.status is FileStatus.LOADED for each in self._by_content[delivery.fingerprint])

    def was_withdrawn(self, delivery: Delivery) -> bool:
        """Whether this is a copy of content that was replaced. Under its own name it may come back."""
        withdrawn = [
            each.file
            for each in self._by_content[delivery.fingerprint]
            if each.status is FileStatus.WITHDRAWN
        ]
        return bool(withdrawn) and delivery.file not in withdrawn

    def has_changed(self, delivery: Delivery, *, since: datetime | None = None) -> bool:
        """Whether a file of this name has loaded with other content, first seen after `since` if given."""
        return any(
            each.status is FileStatus.LOADED
            and each.fingerprint != delivery.fingerprint
            and (since is None or each.delivered_at > since)
            for each in self._by_name[delivery.file]
        )
