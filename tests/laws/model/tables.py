"""What a batch's good rows do to the table, in each mode but history."""

from collections import Counter
from dataclasses import dataclass, replace

from tests.laws.model.versions import Copy, group, is_older, newest


def split_known(copies, stored, value):
    """Those that were read before, and the others.

    A file's nth copy of a value is known if `stored` has n of them, or an earlier file of the batch has.
    """
    counted, known, others = Counter(stored), [], []
    for of_one_file in group(copies, lambda each: each.delivery.number):
        seen = Counter()
        for each in of_one_file:
            seen[value(each)] += 1
            (known if seen[value(each)] <= counted[value(each)] else others).append(each)
        counted |= seen
    return known, others


class Facts:
    """Rows that are only ever added, or withdrawn whole: append, insert and replace with no key."""

    def __init__(self, settings):
        self.settings, self.copies = settings, []

    def write(self, copies):
        self.copies += copies
        return Counter(inserted=len(copies))

    def withdraw(self, file_ids):
        self.copies = [each for each in self.copies if each.delivery.file_id not in file_ids]

    def live(self):
        return list(self.copies)

    def rows(self):
        return [(each.row, each.delivery.name, each.line) for each in self.copies]


@dataclass(frozen=True)
class Entry:
    """All that is known of a key."""

    #: The newest copy or delete event. None once a snapshot has lacked the key.
    latest: Copy | None
    #: The copy that the table's row came from. A soft delete leaves it there.
    stored: Copy | None

    @property
    def is_live(self):
        return bool(self.latest) and not self.latest.is_delete


class NewestRows:
    """One row for each key: upsert, and replace with a key."""

    def __init__(self, settings):
        self.settings, self.entries = settings, {}

    def write(self, copies, takes_credit, unmoved):
        """With `takes_credit`, an unchanged row gets the lineage of the newer delivery."""
        counts = Counter()
        for of_one_key in group(copies):
            counts["superseded"] += len(of_one_key) - 1
            copy = newest(self.settings, of_one_key)
            counts[self._write_one(copy, takes_credit, moves=copy not in unmoved)] += 1
        return counts

    def _write_one(self, copy, takes_credit, moves):
        entry = self.entries.get(copy.key, Entry(None, None))
        is_stale = entry.latest and is_older(self.settings, copy, entry.latest)
        if entry.latest and entry.latest.row == copy.row:
            if moves and not is_stale:
                stored = copy if takes_credit and entry.is_live else entry.stored
                self.entries[copy.key] = Entry(copy, stored)
            return "unchanged"
        if is_stale:
            return "superseded"
        if copy.is_delete:
            self.entries[copy.key] = Entry(copy, None if self.settings.hard else entry.stored)
            return "deleted"
        self.entries[copy.key] = Entry(copy, copy)
        return "updated" if entry.is_live else "inserted"

    def keep_only(self, keys):
        """Delete the keys that a snapshot lacks, and say how many they were."""
        absent = {key: entry for key, entry in self.entries.items() if entry.is_live and key not in keys}
        for key, entry in absent.items():
            self.entries[key] = Entry(None, None) if self.settings.hard else replace(entry, latest=None)
        return len(absent)

    def live(self):
        return [each.stored for each in self.entries.values() if each.is_live]

    def rows(self):
        entries = [each for each in self.entries.values() if each.stored]
        return [(each.stored.row, "live" if each.is_live else "deleted") for each in entries]
