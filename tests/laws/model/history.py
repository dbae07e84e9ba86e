"""History: each key's versions follow from all the events that have ever loaded for it."""

from collections import Counter
from dataclasses import dataclass

from tests.laws.cases import NOW
from tests.laws.model.versions import Copy, group, is_older, newest, oldest_first, version


@dataclass(frozen=True, eq=False)
class Event:
    time: float
    copy: Copy | None  # None: a snapshot lacked the key.

    @property
    def row(self):
        """None for an event that ends the key."""
        return self.copy.row if self.copy and not self.copy.is_delete else None


def place_of(delivery):
    return delivery.date or 0, delivery.snapshot


def versions_in(timeline):
    """Each version as its events, and the position of the first of them."""
    found = []
    for position, event in enumerate(timeline):
        if event.row and position and timeline[position - 1].row == event.row:
            found[-1][0].append(event)
        elif event.row:
            found.append(([event], position))
    return found


class History:
    def __init__(self, settings):
        self.settings, self.events = settings, []
        self.snapshots = []  # A delivery of each, and the keys that it had.

    def write(self, copies, unmoved):
        """Returns the counts, and the copies that were kept."""
        counts, all_kept = Counter(), []
        for of_one_key in group(copies):
            key, kept = of_one_key[0].key, self._worth_keeping(of_one_key)
            counts["superseded"] += len(of_one_key) - len(kept)
            starts = [events[0] for events, _ in versions_in(self._timeline(key))]
            new = [Event(self._time(each), each) for each in kept]
            self.events += new
            timeline = self._timeline(key)
            for event in new:
                counts[outcome := self._count(event, timeline, new, starts)] += 1
                if outcome == "unchanged" and event.copy in unmoved:
                    self.events.remove(event)
            all_kept += kept
        return counts, all_kept

    def note_snapshot(self, delivery, keys):
        self.snapshots.append((delivery, keys))

    def live(self):
        current = [versions_in(each)[-1] for each in self._timelines() if each[-1].row]
        return [events[0].copy for events, _ in current]

    def rows(self):
        found = []
        for timeline in self._timelines():
            times = [min(each.time for each in timeline[position:]) for position in range(len(timeline))]
            for events, first in versions_in(timeline):
                found.append((events[0].row, times[first], [*times, None][first + len(events)]))
        return found

    def _worth_keeping(self, copies):
        settings = self.settings
        if settings.deletes != "absent":
            return [
                newest(settings, each) for each in group(copies, lambda each: version(settings, each)[:-1])
            ]
        copy = newest(settings, copies)
        earlier = self._timeline(copy.key, up_to=place_of(copy.delivery))
        if not (settings.order_by and earlier and earlier[-1].row):
            return [copy]
        in_force = versions_in(earlier)[-1][0][0].copy
        return [] if copy.row != in_force.row and is_older(settings, copy, in_force) else [copy]

    def _time(self, copy):
        settings = self.settings
        if settings.has_times and copy.row.v and settings.deletes != "absent":
            return copy.row.v + 0.5 * (settings.v_type == "timestamp")
        return copy.delivery.date or NOW

    def _timelines(self):
        return [self._timeline(key) for key in {each.copy.key for each in self.events}]

    def _timeline(self, key, up_to=None):
        events = [each for each in self.events if each.copy.key == key]
        ranked = oldest_first(self.settings, [each.copy for each in events])
        ranks = {id(copy): rank for rank, copy in enumerate(ranked)}
        events.sort(key=lambda each: ranks[id(each.copy)])
        if self.settings.deletes != "absent":
            return events
        placed = [
            (place_of(delivery), Event(delivery.date or NOW, None))
            for delivery, keys in self.snapshots
            if key not in keys
        ]
        placed += [(place_of(each.copy.delivery), each) for each in events]
        placed.sort(key=lambda each: each[0])
        return [event for place, event in placed if not up_to or place <= up_to]

    @staticmethod
    def _count(event, timeline, new, starts):
        """`starts` are the events at which the key's versions began before the batch."""
        position = timeline.index(event)
        before = timeline[position - 1] if position else None
        if before and before.copy and before.copy.row == event.copy.row:
            return "unchanged"
        is_late = any(each not in new for each in timeline[position:])
        follows_a_version = bool(before and before.row)
        if event.copy.is_delete:
            return "superseded" if is_late and not follows_a_version else "deleted"
        [own] = [events for events, first in versions_in(timeline) if first == position]
        if any(each in starts for each in own):
            return "updated"
        return "inserted" if is_late or not follows_a_version else "updated"
