"""`insert`: the first copy of a key stays, and each later one is condemned as a duplicate."""

from __future__ import annotations

from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.rejects import Code, Reason
from etl_pipeline.write.changes import ChangeSet
from etl_pipeline.write.strategies.append import Append


class Insert(Append):
    rejects_repeats = True

    def classify(self) -> ChangeSet:
        counts, runs = self._set_repeated_rows_aside()
        key = self.plan.key
        repeats = {"this key has already loaded": self._stored_copies(key)}
        runs |= self._runs_met(key)
        if self.stage.may_have_repeats:
            repeats["an earlier row of the batch has this key"] = self._later_copies(key)
        for message, places in repeats.items():
            if self._reject(places, Reason(code=Code.DUPLICATE_KEY, column=", ".join(key), message=message)):
                self.stage.set_aside(places)
        return self._insert_the_rest(counts, runs)

    @sql
    def _reject(self, places: Sql, reason: Reason) -> int: ...
