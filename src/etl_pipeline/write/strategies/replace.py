"""`replace`: each delivery takes the place of the table's rows. A replayed reject joins them."""

from __future__ import annotations

from etl_pipeline.config import Source
from etl_pipeline.write.changes import ChangeSet
from etl_pipeline.write.strategies.append import Append
from etl_pipeline.write.strategies.upsert import Upsert


class Replace(Upsert, Append):
    replaces_table = True
    only_adds_rows = False

    @classmethod
    def withdraws_files(cls, source: Source) -> bool:
        return False

    def classify(self) -> ChangeSet:
        return Upsert.classify(self) if self.plan.key else Append.classify(self)

    def create_indexes(self) -> None:
        """None, since no later delivery is compared with the rows."""
