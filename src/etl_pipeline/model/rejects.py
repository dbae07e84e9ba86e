"""Rejects as people see them, and ways to pick some."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, get_args

from pydantic import BaseModel

from etl_pipeline.model.names import fold
from etl_pipeline.model.value import Value

State = Literal["quarantined", "resolved", "dismissed", "condemned"]
STATES: tuple[State, ...] = get_args(State)

#: For a fix that has another row's key: keep that row and dismiss the reject, or let the newer win.
OnConflict = Literal["keep", "newer"]


class Code(StrEnum):
    MALFORMED_ROW = "MALFORMED_ROW"
    MISSING_VALUE = "MISSING_VALUE"
    BAD_TYPE = "BAD_TYPE"
    EXPECTATION_FAILED = "EXPECTATION_FAILED"
    ORPHAN = "ORPHAN"
    DUPLICATE_KEY = "DUPLICATE_KEY"
    DUPLICATE_FAILURE = "DUPLICATE_FAILURE"
    MAX_ATTEMPTS = "MAX_ATTEMPTS"


class Reason(BaseModel):
    code: str
    column: str | None
    message: str


class Event(BaseModel):
    """An entry in a reject's history."""

    at: datetime
    action: Literal["load", "edit", "replay", "dismiss", "reopen", "mask", "undo"]
    run_id: str | None = None
    by: str | None = None
    note: str | None = None


class Reject(BaseModel):
    id: int
    source: str
    file: str
    line: int
    raw: str
    status: State
    attempts: int
    reasons: list[Reason]

    @property
    def is_open(self) -> bool:
        return self.status == "quarantined"

    @property
    def can_be_replayed(self) -> bool:
        """True for an open reject, and for one that ran out of attempts, if somebody asks for it by id."""
        return self.is_open or (self.status == "condemned" and self.reasons[-1].code == "MAX_ATTEMPTS")


class StoredReject(Reject):
    run_id: str
    batch_id: str
    #: Its values as text, edits included, and masked. None for a record that could not be split.
    fields: dict[str, str | None] | None
    sealed: str | None
    history: list[Event]

    @property
    def bad_columns(self) -> set[str]:
        return {name for each in self.reasons for name in (each.column or "").split(", ")}

    @property
    def revision(self) -> int:
        """Grows whenever its values may have changed."""
        return sum(each.action in ("edit", "mask", "undo") for each in self.history)

    @property
    def has_untried_edit(self) -> bool:
        return next(each.action for each in reversed(self.history) if each.action != "mask") == "edit"

    @property
    def cells(self) -> dict[str, str]:
        """Its values as a form or a sheet shows them. A cell that comes back the same was not edited."""
        return {name: showable(text or "") for name, text in (self.fields or {}).items()}


def showable(text: str) -> str:
    text = text.replace("\r\n", "\n")
    is_lossy = len(text) > 32_000 or re.search(r"[\0-\x08\x0b-\x1f]|_x[0-9A-Fa-f]{4}_", text)
    return "[cannot be shown]" if is_lossy else text


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


class Cause(BaseModel):
    """The rejects that have one state and the same reasons."""

    source: str
    status: State
    #: Such as "BAD_TYPE in quantity; MISSING_VALUE in id".
    cause: str
    rejects: int

    @property
    def is_awaited(self) -> bool:
        """Whether a corrected delivery would resolve them."""
        return self.status == "quarantined" or (self.status == "condemned" and "MAX_ATTEMPTS" in self.cause)


class RejectGroup(Cause):
    """The rejects of one `Cause` that come from one file, and break the same rules."""

    file: str
    stored_rules: str

    @cached_property
    def rules(self) -> list[str]:
        """The rules' titles, such as "amount: expect_column_values_to_not_be_null"."""
        titles: list[str] = json.loads(self.stored_rules)
        return titles


class Selection(Value):
    """Rejects that meet all of the conditions that are given."""

    #: A source's name, or for all of a database's tables, app.*
    source: str | None = None
    ids: tuple[int, ...] | None = None
    #: The greatest id, so that what was stored after somebody looked is left out.
    up_to: int | None = None
    status: State | None = None
    cause: str | None = None
    code: str | None = None
    column: str | None = None
    #: A rule's title, or a part of it.
    rule: str | None = None
    #: A file's path or name, or a glob for them.
    file: str | None = None
    #: When they were closed, which is the same moment for all that one action dismissed.
    closed_at: datetime | None = None
    #: A run's id, or its first characters.
    run_id: str | None = None
    batch_id: str | None = None
    #: Text in the record, or in the name of its file, in any letter case.
    text: str | None = None

    def narrowed(self, **conditions: object) -> Selection:
        return self.model_copy(update=conditions)

    def among(self, groups: Sequence[RejectGroup]) -> list[RejectGroup]:
        """The groups that fit its status, reasons, rule and file."""
        titles = {title for each in groups for title in each.rules}
        part = (self.rule or "").casefold()
        rules = {self.rule} & titles or {title for title in titles if part in title.casefold()}
        files = set(filter(self._admits_file, {each.file for each in groups}))
        causes = set(filter(self.admits, {each.cause for each in groups}))
        return [
            each
            for each in groups
            if self.status in (None, each.status) and each.cause in causes and each.file in files
            if not self.rule or rules.intersection(each.rules)
        ]

    def _admits_file(self, file: str) -> bool:
        names = (file, file_name(file))
        return self.file in (None, *names) or any(
            fnmatchcase(name.casefold(), str(self.file).casefold()) for name in names
        )

    def admits(self, cause: str) -> bool:
        reasons = (part.partition(" in ") for part in cause.split("; "))
        return self.cause in (None, cause) and any(
            self.code in (None, code)
            and (not self.column or fold(self.column) in map(fold, named.split(", ")))
            for code, _, named in reasons
        )
