"""The whole model: it takes the same steps as the product, and predicts what each reports and leaves."""

from collections import Counter
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace

from tests.laws import cases
from tests.laws.cases import Outcome, Reject, State, change_files, in_order
from tests.laws.model.origins import RefusedError, origin_for
from tests.laws.model.target import BatchError, Target
from tests.laws.model.versions import group

KEPT_REPLACEMENTS = 3


class LostCommitError(Exception):
    pass


@dataclass
class PastRun:
    target: Target  # As the run found it.
    origin: object
    replacements: int  # How often the table has been replaced, from this run on.


class Model:
    def __init__(self, settings):
        self.settings, self.files, self.parents = settings, {}, {1}
        self.origin, self.target = origin_for(settings), Target(settings)
        self.has_table, self.runs = False, []
        self.commits_until_loss = 0

    def apply(self, step):
        """The step's `Outcome`, or None if it runs nothing."""
        quarantine = self.target.quarantine
        self.commits_until_loss = getattr(step, "lost_commit", None) or 0
        match step:
            case cases.Run():
                return self._run(step)
            case cases.AddParent():
                self.parents.add(step.key)
                return self._outcome("succeeded", Counter())
            case cases.Fix():
                reject = quarantine.pick(step.nth, lambda each: each.is_awaited)
                return reject and self._replay_by_hand([reject], step.changes)
            case cases.Replay():
                waiting = [each for each in quarantine.rejects if each.status == "quarantined"]
                return self._replay_by_hand(waiting) if waiting else None
            case cases.Dismiss():
                if reject := quarantine.pick(step.nth, lambda each: each.status == "quarantined"):
                    reject.status = "dismissed"
            case cases.Undo():
                return self._undo() if self.runs else None
            case _:
                change_files(self.files, step)
        return None

    def state(self):
        table = self.target.table
        rejects = [
            Reject(
                each.copy.delivery.name, each.copy.line, each.status, each.attempts, tuple(sorted(each.codes))
            )
            for each in self.target.quarantine.rejects
        ]
        live = in_order(each.row for each in table.live())
        return State(live, in_order(table.rows()), self.target.mark, in_order(rejects))

    def predicts(self, step):
        """False where the docs leave the result open."""
        if isinstance(step, cases.Undo):  # Only the last few replacements of a table are sure to be kept.
            return not self.runs or self.runs[-1].replacements <= KEPT_REPLACEMENTS
        if isinstance(step, cases.Fix) and not self._is_dated:
            reject = self.target.quarantine.pick(step.nth, lambda each: each.is_awaited)
            return not (reject and self._moves_onto_a_resent_row(reject.copy, step.changes))
        return True

    @property
    def _is_dated(self):
        """Whether an earlier date may still load."""
        return self.settings.dated and (self.settings.mode == "history" or not self.settings.is_snapshot)

    def _moves_onto_a_resent_row(self, copy, changes):
        row, good = copy.row._replace(**changes), self.target.good
        later = [each for each in good if each.key == row.id and each.arrival > copy.arrival]
        was_resent = any(
            one.row == other.row and one.arrival < other.arrival for one in good for other in later
        )
        return self.settings.key and (row.id, row.v) != (copy.row.id, copy.row.v) and was_resent

    def _run(self, run):
        try:
            batches = self._plan(run)
        except RefusedError:
            return Outcome("failed", {}, {})
        before, counts, committed = deepcopy((self.target, self.origin)), Counter(), []
        try:
            for batch in batches:
                with suppress(BatchError):
                    counts += self._load(batch, run)
                    committed.append(batch)
        except LostCommitError:
            return Outcome("failed", dict(counts), {})
        finally:
            if committed:
                self._remember(before, replacements=sum(each.is_whole for each in committed))
        return self._outcome(
            "failed" if committed != batches else "succeeded" if batches else "skipped", counts
        )

    def _plan(self, run):
        settings = self.settings
        if run.full_refresh and settings.mode == "history" and self.target.table.rows():
            raise RefusedError
        batches = self.origin.plan(self.files, run, self.target.mark)
        if not (settings.sql and batches) or batches[0].deliveries[0].rows or not self.has_table:
            return batches
        if batches[0].is_whole and self.target.table.rows() and not settings.allow_empty:
            raise RefusedError
        return batches if batches[0].is_whole else []

    def _load(self, batch, run):
        takes_credit = self._is_dated or self.origin.awaits_one_before(batch.deliveries[0])
        target = deepcopy(self.target)
        counts = target.load(batch, run, self.parents, takes_credit)
        self._commit(target)
        self.origin.commit(batch)
        return counts

    def _commit(self, target):
        self.commits_until_loss -= 1
        if self.commits_until_loss == 0:
            raise LostCommitError
        self.target, self.has_table = target, True

    def _replay_by_hand(self, rejects, changes=None):
        before = deepcopy((self.target, self.origin))
        for each in rejects if changes else ():
            each.copy, each.is_edited = replace(each.copy, row=each.copy.row._replace(**changes)), True
            each.has_untried_edit = True
        return self._outcome("succeeded", self._replay(rejects, before, is_asked=True))

    def _replay(self, rejects, before, is_asked):
        """The rejects of each earlier batch are a batch of their own."""
        places = {id(each): place for place, each in enumerate(self.target.quarantine.rejects)}
        counts = Counter()
        with suppress(LostCommitError):
            for of_one_batch in group(rejects, lambda each: each.batch):
                target = deepcopy(self.target)
                own = [target.quarantine.rejects[places[id(each)]] for each in of_one_batch]
                replayed = target.replay(own, self.parents, is_asked)
                self._commit(target)
                counts += replayed
        if counts:
            self._remember(before)
        return counts

    def _outcome(self, status, counts):
        """Every run ends by replaying the orphans whose parents have arrived."""
        orphans = [
            each
            for each in self.target.quarantine.rejects
            if (each.status, each.codes) == ("quarantined", ("ORPHAN",)) and each.copy.row.p in self.parents
        ]
        replayed = (
            self._replay(orphans, deepcopy((self.target, self.origin)), is_asked=False) if orphans else {}
        )
        return Outcome(status, dict(counts), dict(replayed))

    def _remember(self, before, replacements=0):
        self.runs.append(PastRun(*before, 0))
        for each in self.runs:
            each.replacements += replacements

    def _undo(self):
        run, now = self.runs.pop(), self.target.quarantine.rejects
        self.origin.undo(run.origin)
        self.target = run.target
        self.target.quarantine.rejects = [
            latest if latest.status == "dismissed" else earlier
            for earlier, latest in zip(run.target.quarantine.rejects, now, strict=False)
        ]
        return Outcome("undone", {}, {})
