"""`_pipeline_actions`: the console's submitted forms, so that none is acted on twice."""

from __future__ import annotations

from datetime import datetime

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.value import Value


class Action(Value):
    action_id: str
    #: None while it is under way.
    outcome: str | None


class ActionLog(SourceRecords):
    @sql
    def claim(self, action_id: str) -> int:
        """1 for the first to claim it, and else 0."""

    @sql
    def find(self, action_id: str) -> Action | None: ...
    @sql
    def finish(self, action_id: str, outcome: str) -> None: ...
    @sql
    def release(self, action_id: str) -> None: ...
    @sql
    def expire(self, before: datetime) -> None: ...
