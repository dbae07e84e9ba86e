"""One batch, or one replay, against all that commits with it: the table, the rejects and the mark."""

from collections import Counter

from tests.laws.cases import BAD, FUTURE
from tests.laws.model.history import History
from tests.laws.model.quarantine import Quarantine
from tests.laws.model.tables import Facts, NewestRows, split_known
from tests.laws.model.versions import Copy, group, is_from_the_future, newest


class BatchError(Exception):
    """Nothing of the batch loads."""


def new_table(settings):
    if settings.mode == "history":
        return History(settings)
    return NewestRows(settings) if settings.key and settings.mode != "insert" else Facts(settings)


class Target:
    def __init__(self, settings):
        self.settings, self.table, self.quarantine = settings, new_table(settings), Quarantine(settings)
        self.mark, self.batches = None, 0
        self.good = []  # Every good copy that has been delivered.

    def load(self, batch, run, parents, takes_credit):
        settings, quarantine = self.settings, self.quarantine
        if batch.must_fail:
            raise BatchError
        if run.full_refresh:
            quarantine.take_fixes_back()
        copies, behind = self._read(batch)
        counts = Counter(read=len(copies) + behind, behind_mark=behind)
        good, bad, beaten = self._judge(copies, parents, neighbours=[])
        if settings.sql and settings.cursor and run.full_refresh and not run.force:
            self._refuse_to_lose_purged_rows(good, bad)
        may_replace = bool(good) or (settings.allow_empty and not counts["read"])
        counts["removed"] += self._delete_replaced(batch, run, may_replace)
        self._move_mark(good, run)
        if settings.deletes == "absent":
            counts["removed"] += self._delete_absent(copies, batch, run)
        self.good += good
        keys = () if takes_credit or batch.is_whole else quarantine.keys_read_again(bad, batch)
        unmoved = [
            each
            for each in good
            if each.key in keys and not (each.is_delete or is_from_the_future(settings, each))
        ]
        written, good = self._write(good, beaten, bad, takes_credit, unmoved)

        self.batches += 1
        quarantine.resolve_replaced(batch)
        rejected, read_again = quarantine.store(bad, batch, self.batches)
        quarantine.resolve_corrected(good, read_again)
        limit = None if run.ignore_gates else settings.max_reject_rate
        if limit and 100 * rejected["quarantined"] > limit * len(copies):
            raise BatchError
        return counts + written + rejected

    def replay(self, rejects, parents, is_asked):
        """Replay rejects of one earlier batch. Those that only a rule across rows keeps out come along."""
        settings, (number, deliveries) = self.settings, rejects[0].batch
        asked = {id(each) for each in rejects}
        rejects = [
            each
            for each in self.quarantine.rejects
            if id(each) in asked
            or (
                each.batch[0] == number
                and each.status == "quarantined"
                and "EXPECTATION_FAILED" in each.codes
            )
        ]
        copies = sorted((each.copy for each in rejects), key=lambda each: each.arrival)
        loaded = [each for each in self.table.live() if each.delivery.number in deliveries]
        is_hidden = settings.mask == "n" or (settings.mask and settings.key)
        good, bad, beaten = self._judge(copies, parents, neighbours=[] if is_hidden else loaded)
        counts, good = self._write(good, beaten, bad, takes_credit=False, since=copies[-1].delivery.number)
        counts["read"] = len(copies)
        for each in rejects:
            if failure := self.quarantine.settle(each, bad.get(each.copy), is_asked and id(each) in asked):
                counts[failure] += 1
        self.quarantine.resolve_corrected(good)
        return counts

    def _read(self, batch):
        """The copies that are this batch's to judge, and how many more are behind the mark."""
        first_line = 1 if self.settings.sql else 2
        copies = [
            Copy(delivery, line, row, row)
            for delivery in batch.deliveries
            for line, row in enumerate(delivery.rows, first_line)
        ]
        behind = 0
        if batch.window:
            copies = [each for each in copies if batch.window[0] <= (each.row.v or 0) <= batch.window[1]]
        elif (start := batch.deliveries[0].start) is not None:
            behind = sum((each.row.v or start) < start for each in copies)
            copies = [each for each in copies if (each.row.v or start) >= start]
        return list(self.quarantine.with_fixes(copies, batch)), behind

    def _faults(self, copy, parents):
        settings, row = self.settings, copy.row
        faults = {
            "MISSING_VALUE": (settings.key and row.id is None)
            or (copy.is_delete and settings.has_version and row.v is None),
            "BAD_TYPE": row.n == BAD and not copy.is_delete,
            "ORPHAN": settings.references and row.p not in (None, *parents) and not copy.is_delete,
        }
        return tuple(code for code, applies in faults.items() if applies)

    def _judge(self, copies, parents, neighbours):
        """The good copies, the codes of the bad ones, and those that lost to a copy which then broke the rule."""
        settings = self.settings
        bad = {each: codes for each in copies if (codes := self._faults(each, parents))}
        good = judged = [each for each in copies if each not in bad]
        if not settings.unique:
            return good, bad, []
        if settings.key:
            judged = [
                each[0] if settings.mode == "insert" else newest(settings, each) for each in group(good)
            ]
        judged = [each for each in judged if not each.is_delete]
        keys = {each.key for each in judged} if settings.key else ()
        values = Counter(
            each.row.n for each in judged + [each for each in neighbours if each.key not in keys]
        )
        failed = [each for each in judged if each.row.n is not None and values[each.row.n] > 1]
        bad |= dict.fromkeys(failed, ("EXPECTATION_FAILED",))
        good = [each for each in good if each not in bad]
        has_one_copy = settings.key and (settings.mode != "history" or settings.deletes == "absent")
        beaten = [each for each in good if has_one_copy and each.key in {each.key for each in failed}]
        return [each for each in good if each not in beaten], bad, beaten

    def _refuse_to_lose_purged_rows(self, good, bad):
        oldest = min((each.row.v for each in good if each.row.v), default=0)
        keys = {each.key for each in [*good, *bad]} if self.settings.key else ()
        if any(each.row.v and each.row.v < oldest and each.key not in keys for each in self.table.live()):
            raise BatchError

    def _delete_replaced(self, batch, run, may_replace):
        stored = len(self.table.rows())
        if batch.replaced_files:
            self.table.withdraw(batch.replaced_files)
        elif run.full_refresh or self.settings.mode == "replace":
            self.table, self.mark = new_table(self.settings), None
        removed = stored - len(self.table.rows())
        if not may_replace and (removed or (batch.is_whole and stored)):
            raise BatchError
        return removed

    def _move_mark(self, good, run):
        if self.settings.cursor and not run.backfill:
            cursors = {self.mark, *(each.row.v for each in good if not each.is_fixed)}
            self.mark = max(cursors - {None, FUTURE if self.settings.has_times else None}, default=None)

    def _delete_absent(self, copies, batch, run):
        keys = {each.key for each in copies}
        if None in keys and not run.ignore_gates:
            return 0
        if self.settings.mode == "history":
            self.table.note_snapshot(batch.deliveries[0], keys)
            return 0
        return self.table.keep_only(keys)

    def _write(self, good, beaten, bad, takes_credit, unmoved=(), since=0):
        """Returns the counts, and the copies that can resolve a reject. Repeated keys are added to `bad`.

        If one of `unmoved` is unchanged, it keeps its place before or after the rejects of its key.
        """
        settings, table = self.settings, self.table
        if not isinstance(table, Facts):
            if settings.mode == "history":
                counts, kept = table.write(good, unmoved)
            else:
                counts, kept = (
                    table.write(good, takes_credit, unmoved),
                    [newest(settings, each) for each in group(good)],
                )
            return counts + Counter(superseded=len(beaten)), kept
        known, fresh = [], sorted(good, key=lambda each: each.arrival)
        if self.quarantine.rereads:
            stored = [each.row for each in table.live() if each.delivery.number > since]
            known, fresh = split_known(fresh, stored, lambda each: each.row)
        if settings.mode == "insert":
            bad |= dict.fromkeys(beaten, ("DUPLICATE_KEY",))
            taken = {each.key for each in table.live()}
            for each in fresh:
                if each.key in taken:
                    bad[each] = ("DUPLICATE_KEY",)
                taken.add(each.key)
            fresh = [each for each in fresh if each not in bad]
        return table.write(fresh) + Counter(unchanged=len(known)), fresh
