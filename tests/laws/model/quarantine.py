"""What becomes of bad rows, and of the fixes that people make to them."""

from collections import Counter
from dataclasses import dataclass, replace

from tests.laws.model.tables import split_known
from tests.laws.model.versions import Copy, is_from_the_future, is_older, version

MAX_ATTEMPTS = 3


@dataclass
class Stored:
    copy: Copy
    codes: tuple[str, ...]
    batch: tuple[int, frozenset]  # The number of the batch that stored it, and those of its deliveries.
    status: str = "quarantined"
    attempts: int = 1
    is_edited: bool = False
    has_untried_edit: bool = False
    #: The key under which a good row finds it.
    key: int | None = None
    is_fix_in_force: bool = False

    @property
    def is_awaited(self):
        return self.status == "quarantined" or (self.status == "condemned" and "MAX_ATTEMPTS" in self.codes)


class Quarantine:
    def __init__(self, settings):
        self.settings, self.rejects = settings, []
        self.rereads = settings.cursor or (settings.sql and settings.key)

    def pick(self, nth, condition):
        found = sorted(
            filter(condition, self.rejects), key=lambda each: (each.copy.delivery.name, each.copy.line)
        )
        return found[nth % len(found)] if found else None

    def with_fixes(self, copies, batch):
        """The nth identical copy of a record that was fixed gets the nth fix, the newest batch's first."""
        everywhere = self.settings.key or self.settings.cursor or self.settings.mode == "replace"
        fixes = [
            each
            for each in sorted(self.rejects, key=lambda each: -each.batch[0])
            if each.is_fix_in_force and (everywhere or each.copy.delivery.file_id in batch.replaced_files)
        ]
        for copy in copies:
            if fix := next((each for each in fixes if each.copy.record == copy.record), None):
                fixes = [each for each in fixes if each is not fix]
                copy = replace(copy, row=fix.copy.row, is_fixed=True)
            yield copy

    def take_fixes_back(self):
        for each in self.rejects:
            each.is_fix_in_force = each.is_edited = False

    def resolve_replaced(self, batch):
        for each in self.rejects:
            is_spared = batch.is_late and each.copy.delivery.date > batch.date
            if each.is_awaited and self._is_replaced(each, batch) and not is_spared:
                each.status = "resolved"

    def store(self, bad, batch, number):
        """`bad` has the codes of each copy. Returns the counts, and the records that were only read again."""
        known, fresh = self._split_stored(bad, batch) if self.rereads else self._split_dismissed(bad, batch)
        failed_before = {
            each.copy.record for each in self.rejects if each.status in ("quarantined", "dismissed")
        }
        counts, origin = (
            Counter(unchanged=len(known)),
            (number, frozenset(each.number for each in batch.deliveries)),
        )
        for copy in fresh:
            reject = Stored(copy, bad[copy], origin, key=copy.key)
            if "DUPLICATE_KEY" in reject.codes:
                reject.status = "condemned"
            elif self.settings.key and copy.record in failed_before:
                reject.status, reject.codes = "condemned", (*reject.codes, "DUPLICATE_FAILURE")
            counts[reject.status] += 1
            self.rejects.append(reject)
        return counts, {each.record for each in known} if self.rereads else set()

    def keys_read_again(self, bad, batch):
        """The keys whose bad copies are all rejects already."""
        known, fresh = self._split_stored(bad, batch) if self.rereads else ([], [])
        return {each.key for each in known} - {each.key for each in fresh}

    def resolve_corrected(self, good, read_again=()):
        for reject in self.rejects:
            is_spared = reject.copy.record in read_again
            if reject.is_awaited and not is_spared and any(self._corrects(each, reject) for each in good):
                reject.status = "resolved"

    def settle(self, reject, codes, is_asked):
        """Record how a replay went, and return the count that a failure goes to."""
        was_edited, reject.has_untried_edit = (
            reject.has_untried_edit,
            reject.has_untried_edit and not is_asked,
        )
        if not codes:
            reject.status, reject.is_fix_in_force = "resolved", reject.is_edited
            return None
        has_changed = was_edited or (reject.status == "quarantined" and sorted(codes) != sorted(reject.codes))
        reject.attempts += is_asked and has_changed
        reject.codes, reject.key, reject.status = codes, reject.copy.key, "quarantined"
        if "DUPLICATE_KEY" in codes:
            reject.status = "condemned"
        elif reject.attempts >= MAX_ATTEMPTS:
            reject.status, reject.codes = "condemned", (*codes, "MAX_ATTEMPTS")
        return reject.status

    def _corrects(self, copy, reject):
        if copy.delivery.number <= reject.copy.delivery.number:
            return False
        if self.settings.is_snapshot and (copy.delivery.date or 0) < (reject.copy.delivery.date or 0):
            return False
        is_orphan = set(reject.codes) - {"MAX_ATTEMPTS"} == {"ORPHAN"}
        if is_orphan and self.settings.mode == "history" and not self.settings.is_snapshot:
            is_same_version = version(self.settings, copy)[:2] == version(self.settings, reject.copy)[:2]
            if not is_same_version or is_from_the_future(self.settings, reject.copy):
                return False
        if self.settings.key:
            return copy.key == reject.key and not is_older(self.settings, copy, reject.copy)
        return self.rereads and copy.row == reject.copy.record

    def _split_stored(self, bad, batch):
        stored = [each.copy.record for each in self.rejects if each.status != "resolved"]
        known, others = split_known(
            sorted(bad, key=lambda each: each.arrival), stored, lambda each: each.record
        )
        resolved = [
            (each.copy.arrival, each.codes)
            for each in self.rejects
            if each.status == "resolved" and not (each.is_edited or batch.is_whole)
        ]
        known += [each for each in others if (each.arrival, bad[each]) in resolved]
        return known, [each for each in others if each not in known]

    def _split_dismissed(self, bad, batch):
        dismissed = Counter(
            each.copy.record
            for each in self.rejects
            if each.status == "dismissed" and self._is_replaced(each, batch)
        )
        known, fresh = [], []
        for copy in sorted(bad, key=lambda each: each.arrival):
            dismissed[copy.record] -= 1
            (known if dismissed[copy.record] >= 0 else fresh).append(copy)
        return known, fresh

    @staticmethod
    def _is_replaced(reject, batch):
        return batch.is_whole or reject.copy.delivery.file_id in batch.replaced_files
