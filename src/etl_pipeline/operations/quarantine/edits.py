"""Turning what a person typed into a reject's new values."""

from __future__ import annotations

import json
from collections.abc import Mapping

from etl_pipeline.config import Source
from etl_pipeline.config.secret import Secret
from etl_pipeline.formats.debezium import record_of
from etl_pipeline.formats.delimited import split_record
from etl_pipeline.formats.fixed_width import split_line
from etl_pipeline.formats.json import split_object
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.rejects import Edit, event
from etl_pipeline.model.errors import BatchError, ConfigError, did_you_mean, listed
from etl_pipeline.model.rejects import StoredReject, showable
from etl_pipeline.model.rows import REDACTED
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.replay import columns_of
from etl_pipeline.steps.validate.evidence import clear_fields, clear_record

#: New values as text, by column, where an empty one is null. Or a malformed record's whole new text.
Changes = Mapping[str, str] | str

_NOT_TEXT = ("excel", "parquet", "sql")


def editable_columns(job: Job, ledger: Ledger) -> list[str]:
    return [column.name for column in columns_of(job, ledger) if column.header is not None]


def editable_text(source: Source, reject: StoredReject) -> str | None:
    """The record, if it is malformed and a form can show it whole."""
    text = reject.raw.replace("\r\n", "\n")
    is_whole = not reject.sealed and "\u2400" not in text and showable(text) == text
    return text if reject.fields is None and source.type not in _NOT_TEXT and is_whole else None


class Editor:
    def __init__(self, job: Job, ledger: Ledger, by: str) -> None:
        self._source, self._ledger, self._by = job.source, ledger, by
        self._names = editable_columns(job, ledger)
        self._secret = Secret() if job.source.is_sealed else None

    def apply(self, reject: StoredReject, changes: Changes) -> Edit:
        """Returns the edit, without storing it. Raises `ConfigError` if the changes do not fit the reject."""
        masks, secret = self._source.masks, self._secret or (Secret() if reject.sealed else None)
        if isinstance(changes, str):
            values = self._split(reject, changes)
        else:
            values = {self._column(name): value or None for name, value in changes.items()}
        before = clear_fields(reject, secret)
        for name in values.keys() & self._source.parent_key if before else ():
            if before and values[name] != before.get(name):
                raise ConfigError(f"{name} is the key of reject {reject.id}'s parent, and cannot be changed.")
        if before is None and (missing := [name for name in self._names if name not in values]):
            raise ConfigError(
                f"Reject {reject.id} could not be split into values, so each column needs one, if only an "
                f"empty one. Missing: {listed(missing, 30)}."
                + " Or give the whole corrected record, with --raw."
                * (self._source.type not in _NOT_TEXT)
            )
        shown = {name: value and (REDACTED if name in masks else value) for name, value in values.items()}
        raw = clear_record(reject, secret)
        clear = json.dumps({"raw": raw, "fields": (before or {}) | values})
        note = ", ".join(f'{name} = "{value or "":.200}"' for name, value in shown.items())
        return Edit(
            id=reject.id,
            fields=json.dumps((reject.fields or {}) | shown),
            sealed=secret.seal(clear.encode()).decode() if secret else None,
            event=event("edit", by=self._by, note=note),
        )

    def _column(self, spelled: str) -> str:
        names = self._names
        if (name := spelled if spelled in names else self._source.refer(spelled)) not in names:
            advice = did_you_mean(name, names) or f" They are: {listed(names, 30)}."
            raise ConfigError(
                f'"{spelled}" is not one of the columns that {self._source.name} reads.{advice}'
            )
        return name

    def _split(self, reject: StoredReject, text: str) -> dict[str, str | None]:
        """A record's values, read as its file was."""
        if reject.fields is not None or self._source.type in _NOT_TEXT:
            raise ConfigError(
                f"Reject {reject.id} is not a malformed line of text. Change its values by column."
            )
        [delivery] = (
            each for each in self._ledger.runs.deliveries(reject.batch_id) if each.file == reject.file
        )
        header, values = delivery.header, dict[str, str | None].fromkeys(self._names)
        try:
            if not self._source.is_json:
                split = split_record if header.delimiter else split_line
                found = zip(delivery.feeds, split(text, header, self._source), strict=False)
                return values | {name: value for name, value in found if name}
            feeds = dict(zip(header.names, delivery.feeds, strict=True))
            record = record_of(text, self._source) if self._source.envelope else text
            for key, value in split_object(record, header, self._source).items():
                if value is not None and (name := feeds[key] if key in feeds else self._column(key)):
                    values[name] = value
        except BatchError as error:
            raise ConfigError(f"Reject {reject.id} was not changed, since {error}") from None
        return values
