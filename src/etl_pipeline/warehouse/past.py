"""What a source's earlier runs say, for gates, trends and health. It only reads."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from etl_pipeline.model.results import Counts, PastRun
from etl_pipeline.warehouse.ledger import Ledger

_RECENT = 30
_RENAMED = {"started_at": "start_time", "ended_at": "end_time"}
_FIELDS = [name for name in PastRun.model_fields if name != "counts"]


@dataclass(frozen=True)
class Past:
    ledger: Ledger

    def runs(
        self,
        limit: int = _RECENT,
        *,
        before: datetime | None = None,
        prefix: str | None = None,
        with_rows: bool = False,
        deliveries: bool = False,
    ) -> list[PastRun]:
        """The newest first. `prefix` is the start of an id, and `deliveries` leaves out replays."""
        return self._runs(limit, before=before, prefix=prefix, with_rows=with_rows, deliveries=deliveries)

    def latest_success(self) -> PastRun | None:
        """The latest run that left the source up to date."""
        return next(iter(self._runs(1, to_catch_up=True)), None)

    def loaded_under_other_settings(self, config_hash: str) -> bool:
        return any(stored != config_hash for (stored,) in self._ask("past.latest_settings"))

    def has_decimal_commas(self) -> bool:
        return bool(self._ask("past.spelled", like='%"decimal_mark":","%'))

    def first_run(self) -> datetime:
        return self.ledger.database.to_time(self._ask("past.first_run")[0][0])

    def rejected_since(self, moment: datetime) -> int:
        return int(self._ask("past.rejected_since", since=moment)[0][0] or 0)

    def volumes(self, *, is_whole: bool) -> list[int]:
        return [rows for (rows,) in self._ask("past.volumes", is_whole=is_whole, limit=_RECENT)]

    def newest_data(self) -> datetime | None:
        return self._moment("past.newest_data")

    def latest_undo(self) -> datetime | None:
        return self._moment("past.latest_undo")

    def awaits_a_person(self) -> bool:
        """Whether a load was undone, and nobody has run the source by hand since."""
        undone_at = self._moment("past.latest_undo", deliveries=True)
        return undone_at is not None and not self._ask("past.run_by_hand", since=undone_at)

    def errors_since(self, since: datetime, run_id: str, batch_id: str) -> dict[str, int]:
        """The rows quarantined for each code and column to which this batch, stored by now, adds."""
        total, before = Counter[str](), Counter[str]()
        for cause, rows, earlier in self._ask(
            "past.errors_since", since=since, run_id=run_id, batch_id=batch_id
        ):
            for error in () if "DUPLICATE_" in cause else cause.split("; "):
                total[error] += int(rows)
                before[error] += int(earlier)
        return {error: rows for error, rows in total.most_common() if rows > before[error]}

    def _runs(self, limit: int, **conditions: Any) -> list[PastRun]:
        columns = [_RENAMED.get(name, name) for name in _FIELDS]
        columns += [f"rows_{name}" for name in Counts.model_fields]
        return [
            PastRun(
                **dict(zip(_FIELDS, row, strict=False)),
                counts=Counts(**dict(zip(Counts.model_fields, row[len(_FIELDS) :], strict=True))),
            )
            for row in self._ask("past.runs", columns=columns, limit=limit, **conditions)
        ]

    def _moment(self, statement: str, **shape: Any) -> datetime | None:
        [(stored,)] = self._ask(statement, **shape)
        return self.ledger.database.to_time(stored) if stored else None

    def _ask(self, statement: str, **shape: Any) -> list[tuple[Any, ...]]:
        unset = dict.fromkeys(["with_rows", "before", "prefix", "to_catch_up", "deliveries"])
        return self.ledger.database.query(statement, **unset | self.ledger.owner | shape)
