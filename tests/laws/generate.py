"""Random cases. Few keys and few values make copies collide, and most steps build on the ones before."""

from dataclasses import replace

from tests.laws.cases import (
    BAD,
    FUTURE,
    AddParent,
    Case,
    Dismiss,
    Fix,
    Put,
    Remove,
    Rename,
    Replay,
    Row,
    Run,
    Settings,
    Undo,
    change_files,
    date_of,
)

MODES = {"upsert": 6, "history": 6, "append": 4, "insert": 2, "replace": 2}
ACTIONS = {
    "deliver": 10,
    "rename": 1.5,
    "remove": 0.3,
    "run": 0.5,
    "path": 1,
    "backfill": 1,
    "refresh": 1.5,
    "parent": 3,
    "fix": 3.5,
    "replay": 1,
    "dismiss": 1.2,
    "undo": 2,
}


def weighted(random, weights):
    return random.choices(list(weights), list(weights.values()))[0]


def any_settings(random, modes=tuple(MODES)):
    def chance(share):
        return random.random() < share

    mode = weighted(random, {name: MODES[name] for name in modes})
    key = mode != "append" and (mode != "replace" or chance(0.5))
    deletes = weighted(random, {None: 4, "marker": 3, "absent": 3}) if mode in ("upsert", "history") else None
    sql = chance(0.15)
    cursor = mode != "replace" and deletes != "absent" and (chance(0.7 if sql else 0.3) or (sql and not key))
    reads_whole_files = mode == "append" and not cursor
    return Settings(
        mode=mode,
        key=key,
        sql=sql,
        dated=not sql and chance(0.4),
        order_by=key and mode != "insert" and chance(0.15 if cursor else 0.5),
        cursor=cursor,
        lookback=random.choice([0, 1, 3]) if cursor else 0,
        v_type=weighted(random, {"integer": 2, "timestamp": 2, "date": 1}),
        on_changed_file=weighted(random, {"replace": 4, None: 1, "append": 1}) if reads_whole_files else None,
        deletes=deletes,
        hard=bool(deletes) and mode == "upsert" and chance(0.5),
        references=chance(0.2),
        unique=chance(0.15),
        max_reject_rate=40 if chance(0.12) else None,
        mask=random.choice(["id", "n"]) if chance(0.15) else None,
        lake=chance(0.2),
        allow_empty=chance(0.3),
        no_header=not sql and chance(0.15),
    )


def any_row(random, settings):
    versions = {1: 4, 2: 4, 3: 4, 4: 2, None: 1, FUTURE: (3 if settings.cursor else 1) * settings.has_times}
    row = Row(
        id=weighted(random, {1: 10, 2: 6, 3: 3, None: 0.7}),
        n=weighted(random, {1: 5, 2: 4, 3: 3 * settings.unique, BAD: 2.5}),
        v=weighted(random, versions) if settings.has_version else None,
        p=weighted(random, {1: 4, 2: 3, 3: 1, None: 1}) if settings.references else None,
    )
    if settings.deletes == "marker" and random.random() < 0.3:
        return row._replace(n=random.choice([None, None, row.n]), op="d")
    return row


class Sequence:
    """Builds up steps, and knows which files they leave."""

    def __init__(self, random, settings, **weights):
        self.random, self.settings, self.weights = random, settings, ACTIONS | weights
        self.steps, self.files, self.contents = [], {}, []

    def grow(self, actions):
        for _ in range(actions):
            possible = {name: weight * self._makes_sense(name) for name, weight in self.weights.items()}
            getattr(self, weighted(self.random, possible) if self.files else "deliver")()
        return self

    def case(self, **options):
        return Case(self.settings, tuple(self.steps), options)

    def add(self, step):
        self.steps.append(step)
        change_files(self.files, step)

    def _makes_sense(self, action):
        """A factor for the action's weight. It favours what could otherwise be seen only in long sequences."""
        settings, rows = self.settings, [row for content in self.contents for row in content]
        may_have_rejects = settings.unique or any(
            row.n == BAD or not row.id or (row.p or 0) > 1 for row in rows
        )
        can_backfill = settings.has_times if settings.cursor else settings.dated
        return {
            "rename": (not settings.sql) * (3 if settings.mode == "append" else 0.5),
            "path": (not settings.sql) * (3 if Undo() in self.steps else 0.7),
            "backfill": can_backfill * (2 if settings.cursor else 1),
            "refresh": 0.1 if settings.mode == "history" else 1,
            "parent": settings.references,
            "fix": may_have_rejects,
            "replay": may_have_rejects,
            "dismiss": may_have_rejects,
        }.get(action, 1)

    def any_name(self):
        random, settings = self.random, self.settings
        letters = (
            {"a": 6, "b": 1} if settings.is_snapshot or settings.dated else {"a": 3, "b": 2, "c": 2, "d": 1}
        )
        return f"{random.randint(1, 4) if settings.dated else ''}{weighted(random, letters)}"

    def any_rows(self, name):
        """New rows, an earlier content as it was, or one that has been edited or has grown."""
        random, how = self.random, weighted(self.random, {"new": 5, "same": 1.5, "edited": 2, "grown": 2})
        if random.random() < (0.2 if self.settings.allow_empty else 0.03):
            return ()
        if how == "new" or not self.contents:
            return tuple(any_row(random, self.settings) for _ in range(random.randint(1, 4)))
        if how == "same":
            return random.choice(self.contents)
        rows = list(self.files.get(name) or random.choice(self.contents))
        if (how == "edited" and rows) or len(rows) == 4:
            del rows[random.randrange(len(rows))]
        return (*rows, any_row(random, self.settings))

    def put(self, name=None):
        name = name or self.any_name()
        self.contents.append(self.any_rows(name))
        self.add(Put(name, self.contents[-1]))

    def deliver(self):
        for _ in range(weighted(self.random, {1: 6, 2: 1})):
            self.put()
        getattr(
            self,
            weighted(
                self.random,
                {"run": 12, "backfill": self._makes_sense("backfill"), "path": 0.3 * (not self.settings.sql)},
            ),
        )()

    def rename(self):
        """Half of them are rotations: a new file takes the old name."""
        old, new = self.random.choice(sorted(self.files)), self.any_name()
        if date_of(old) and self.random.random() < 0.7:
            new = old[0] + self.random.choice("bc")
        if new != old:
            self.add(Rename(old, new))
        if self.random.random() < 0.3:
            self.run()
        if self.random.random() < 0.7:
            self.put(self.random.choice([old, old, new]))
        self.run()

    def remove(self):
        self.add(Remove(self.random.choice(sorted(self.files))))
        self.run()

    def run(self, **options):
        ignores_gates = self.random.random() < (0.3 if self.settings.max_reject_rate else 0.05)
        lost_commit = weighted(self.random, {None: 14, 1: 1, 2: 0.5})
        self.add(Run(ignore_gates=ignores_gates, lost_commit=lost_commit, **options))

    def path(self):
        self.run(path=self.random.choice(sorted(self.files)))

    def backfill(self):
        first = self.random.randint(1, 4)
        self.run(backfill=(first, first + self.random.randint(0, 2)))

    def refresh(self):
        self.run(full_refresh=True, force=self.random.random() < 0.8)

    def parent(self):
        self.add(AddParent(weighted(self.random, {2: 3, 3: 1})))

    def fix(self):
        random, settings = self.random, self.settings
        changes = {"n": weighted(random, {1: 2, 2: 2, 5: 4, BAD: 1})}
        if random.random() < 0.3:
            changes["id"] = random.randint(1, 3)
        if settings.references and random.random() < 0.5:
            changes["p"] = random.choice([1, 1, 2])
        if settings.has_version and random.random() < 0.15:
            changes["v"] = random.randint(1, 4)
        self.add(Fix(random.randrange(3), changes))

    def replay(self):
        self.add(Replay())

    def dismiss(self):
        self.add(Dismiss(self.random.randrange(3)))

    def undo(self):
        self.add(Undo())


def without_lost_commits(steps):
    return tuple(replace(step, lost_commit=None) if isinstance(step, Run) else step for step in steps)
