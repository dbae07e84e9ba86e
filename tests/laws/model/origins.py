"""Which batches a run reads, from files, from snapshots made of files, or from a database."""

from dataclasses import dataclass, replace

from tests.laws.cases import date_of
from tests.laws.model.versions import Delivery


class RefusedError(Exception):
    """The run fails before it has read anything."""


@dataclass(frozen=True)
class Batch:
    deliveries: tuple[Delivery, ...]
    is_whole: bool = False  # A snapshot, or a full refresh.
    is_late: bool = False  # A snapshot in history, from before the newest one.
    replaced_files: frozenset = frozenset()  # By `file_id`.
    window: tuple[int, int] | None = None  # The first and last cursor of a backfill.
    must_fail: bool = False

    @property
    def date(self):
        return self.deliveries[0].date


class Numbers:
    last = 0

    def take(self):
        self.last += 1
        return self.last


def listed(settings, files, run):
    """The names that a run looks at, in order."""
    if run.path:
        if run.path not in files:
            raise RefusedError
        return [run.path]
    first, last = run.backfill if run.backfill and settings.dated else (None, None)
    return [name for name in sorted(files) if not first or first <= date_of(name) <= last]


def start_of(settings, mark):
    return None if mark is None else mark - settings.lookback


@dataclass(frozen=True)
class Loaded:
    name: str  # Where the file is now.
    file_id: int


class Files:
    """Content loads once, under any name."""

    def __init__(self, settings):
        self.settings, self.numbers = settings, Numbers()
        self.first_seen = {}  # Its number, and the mark that it met.
        self.seen_as = set()
        self.copies = set()  # The names under which content was skipped, each with that content.
        self.loaded = {}
        self.withdrawn = {}  # The name under which it may come back.
        self.undone = set()

    def content(self, name, rows):
        return rows, date_of(name) if self.settings.key else None

    def plan(self, files, run, mark):
        settings, names = self.settings, listed(self.settings, files, run)
        present = {name: self.content(name, files[name]) for name in sorted(files)}
        if len(names) == len(files) or any(self._may_be_renamed(name, present[name]) for name in names):
            self._follow_renames(present)
        wanted = {}
        for name in sorted(names, key=lambda name: not self._has_loaded_as(name, present[name])):
            if self._is_wanted(name, present[name], run):
                wanted.setdefault(present[name], name)
        if run.full_refresh and not run.force and self.loaded.keys() - wanted.keys():
            raise RefusedError
        is_held_to_the_mark = not (run.full_refresh or run.backfill)
        for name in names:
            self.seen_as.add((name, present[name]))
            if wanted.get(present[name]) != name:
                self.copies.add((name, present[name]))
            self.first_seen.setdefault(
                present[name], (self.numbers.take(), mark if is_held_to_the_mark else None)
            )

        deliveries = []
        for content, name in sorted(wanted.items(), key=lambda each: self.first_seen[each[0]][0]):
            number, met = self.first_seen[content]
            start = start_of(settings, min(met, mark)) if is_held_to_the_mark and met and mark else None
            known = [self.loaded[content]] if content in self.loaded else self._loaded_as(name).values()
            file_id = min((each.file_id for each in known), default=self.numbers.take())
            deliveries.append(Delivery(number, name, files[name], date_of(name), file_id, start=start))
        if run.full_refresh:
            return [Batch(tuple(deliveries), is_whole=True)] if deliveries else []
        return [self._batch(each, run) for each in deliveries]

    def commit(self, batch):
        if batch.window:  # Only a part of the file was read.
            return
        contents = {self.content(each.name, each.rows): each for each in batch.deliveries}
        for content, known in list(self.loaded.items()):
            if batch.is_whole and content not in contents:
                del self.loaded[content], self.first_seen[content]
                self.seen_as = {each for each in self.seen_as if each[1] != content}
            elif batch.replaced_files and known.name == batch.deliveries[0].name:
                self.withdrawn[content] = self.loaded.pop(content).name
        for content, delivery in contents.items():
            self.loaded[content] = Loaded(delivery.name, delivery.file_id)
            self.withdrawn.pop(content, None)
            self.undone.discard(content)

    def undo(self, before):
        self.undone |= self.loaded.keys() - before.loaded.keys()
        self.loaded = {content: self.loaded.get(content, known) for content, known in before.loaded.items()}
        self.withdrawn = dict(before.withdrawn)
        self.first_seen |= before.first_seen
        self.seen_as |= before.seen_as

    def awaits_one_before(self, delivery):
        """Whether an earlier delivery may yet load."""
        waiting = self.first_seen.keys() - self.loaded.keys()
        return any(self.first_seen[content][0] < delivery.number for content in waiting)

    def _may_be_renamed(self, name, content):
        """A run that reads only some files looks at the others only for the sake of such a one."""
        if content in self.loaded:
            return (name, content) not in self.seen_as
        return bool(self._loaded_as(name)) or any(name == copy for copy, _ in self.copies)

    def _follow_renames(self, present):
        vacant = [name for name in present if not self._loaded_as(name)]
        for content, known in self.loaded.items():
            if present.get(known.name) != content:
                holders = [name for name in present if present[name] == content]
                unseen = [name for name in holders if (name, content) not in self.seen_as]
                former = [name for name in vacant if (name, content) in self.copies]
                if names := unseen or (holders or former if known.name not in present else []):
                    self.loaded[content] = replace(known, name=names[0])

    def _has_loaded_as(self, name, content):
        return content in self._loaded_as(name)

    def _loaded_as(self, name):
        return {content: known for content, known in self.loaded.items() if known.name == name}

    def _is_wanted(self, name, content, run):
        if content in self.loaded:
            return run.full_refresh or bool(run.backfill and self.settings.cursor)
        return bool(run.path) or (content not in self.undone and self.withdrawn.get(content, name) == name)

    def _batch(self, delivery, run):
        settings = self.settings
        if settings.cursor or settings.mode != "append" or settings.on_changed_file == "append":
            return Batch((delivery,), window=run.backfill if settings.cursor and not settings.dated else None)
        earlier = frozenset(each.file_id for each in self._loaded_as(delivery.name).values())
        return Batch(
            (delivery,), replaced_files=earlier, must_fail=bool(earlier and not settings.on_changed_file)
        )


class Snapshots:
    """All the files, or all those of one date, stand for the whole table."""

    def __init__(self, settings):
        self.settings, self.numbers = settings, Numbers()
        self.first_seen = {}
        self.names = (
            set()
        )  # Those of the latest load, each with its content. An equal file does not take its place.
        self.loads = []  # The date and the contents of each.
        self.places = {}  # The number with which a date's content has loaded.
        self.undone = {}  # The load that is not read again, by date.

    def plan(self, files, run, mark):
        names = listed(self.settings, files, run)
        if run.path:
            names = [name for name in sorted(files) if date_of(name) == date_of(run.path)]
        dates = sorted({date_of(name) for name in names})
        batches = []
        for date in dates if self.settings.mode == "history" else dates[-1:]:
            contents = {}
            is_kept = self.settings.mode == "replace"
            for name in sorted(names, key=lambda name: is_kept and (name, files[name]) not in self.names):
                if date_of(name) == date:
                    contents.setdefault(files[name], name)
            rivals = self.loads if self.settings.mode == "history" else self.loads[-1:]
            is_late = not run.full_refresh and any((loaded or 0) > (date or 0) for loaded, _ in rivals)
            goes_back = self.settings.mode != "history" and any(
                (loaded or 0) > (date or 0) for loaded, _ in rivals
            )
            if run.full_refresh and not run.force and goes_back:
                raise RefusedError
            if run.full_refresh or self._is_wanted((date, frozenset(contents)), is_late, run):
                batches.append(Batch(self._deliveries(contents, date), is_whole=True, is_late=is_late))
        return batches

    def commit(self, batch):
        contents = frozenset(each.rows for each in batch.deliveries)
        for rows in self.loads[-1][1] - contents if self.loads else ():
            self.first_seen.pop(rows, None)
        self.names = {(each.name, each.rows) for each in batch.deliveries}
        places = {(batch.date, each.rows): each.number for each in batch.deliveries}
        self.places = self.places | places if batch.is_late else places
        self.loads.append((batch.date, contents))
        self.undone.pop(batch.date, None)

    def undo(self, before):
        for load in self.loads[len(before.loads) :]:
            self.undone.setdefault(load[0], load)
        self.loads, self.names, self.places = list(before.loads), before.names, before.places
        self.first_seen |= before.first_seen

    def awaits_one_before(self, delivery):
        return False

    def _series(self, date):
        """In history each date has its own latest load. In the other modes there is one for all."""
        return date if self.settings.mode == "history" else None

    def _is_wanted(self, load, is_late, run):
        series = self._series(load[0])
        latest = [each for each in self.loads if self._series(each[0]) == series][-1:]
        if latest == [load] or (is_late and self.settings.mode != "history"):
            return False
        return bool(run.path) or self.undone.get(load[0]) != load

    def _deliveries(self, contents, date):
        snapshot, deliveries = self.numbers.take(), []
        for rows, name in sorted(
            contents.items(), key=lambda each: self.places.get((date, each[0]), snapshot)
        ):
            number = self.numbers.take()
            if self.settings.mode == "replace":  # With deletes.absent, content that comes back is new again.
                number = self.first_seen.setdefault(rows, number)
            deliveries.append(Delivery(number, name, rows, date, snapshot=snapshot))
        return tuple(sorted(deliveries, key=lambda each: each.number))


class Database:
    """An answer is one batch, and is skipped if it equals the latest one."""

    def __init__(self, settings):
        self.settings, self.numbers = settings, Numbers()
        self.latest = None

    def plan(self, files, run, mark):
        rows = [row for name in sorted(files) for row in files[name]]
        window = run.backfill if self.settings.cursor else None
        if window:
            rows = [row for row in rows if row.v and window[0] <= row.v <= window[1]]
        elif mark and not run.full_refresh:
            rows = [row for row in rows if row.v is None or row.v >= start_of(self.settings, mark)]
        is_whole = run.full_refresh or self.settings.is_snapshot
        if tuple(rows) == self.latest and not (run.full_refresh or window):
            return []
        number = self.numbers.take()
        return [Batch((Delivery(number, "sql", tuple(rows), snapshot=number),), is_whole, window=window)]

    def commit(self, batch):
        self.latest = None if batch.window else batch.deliveries[0].rows

    def undo(self, before):
        self.latest = before.latest

    def awaits_one_before(self, delivery):
        return False


def origin_for(settings):
    return (Database if settings.sql else Snapshots if settings.is_snapshot else Files)(settings)
