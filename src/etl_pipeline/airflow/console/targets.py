"""Asking several targets for their ledgers' facts at once, so that a slow one holds up no other."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from etl_pipeline.airflow.console.request_context import environment_for
from etl_pipeline.airflow.console.subjects import Subject
from etl_pipeline.steps.health import Facts, owners_for, read_facts

with suppress(ImportError):  # Import it now, so that the second it takes is not a target's waiting time.
    import airflow.providers.postgres.hooks.postgres  # noqa: F401

#: An answer that came too late for its own page is shown on the next, for so long.
_KEPT = timedelta(minutes=5)
_NO_ANSWER = "Its target has not answered yet. Load this page again in a moment."


@dataclass(frozen=True)
class Answer:
    facts: Facts
    #: When it was asked for, if that was for an earlier page. None for a fresh answer.
    as_of: datetime | None = None


@dataclass
class _Question:
    #: The answer to the same question when it was last asked.
    earlier: Answer | None
    asked_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    started: float = field(default_factory=time.monotonic)
    facts: Future[Facts] = field(default_factory=Future)


_questions: dict[Hashable, _Question] = {}
_lock = threading.Lock()


def ask_targets(subjects: Sequence[Subject], seconds: float) -> list[Answer]:
    """An answer for each subject. One connection serves all that have the same target."""
    targets = [_target_of(each) for each in subjects]
    alike: dict[Hashable, list[Subject]] = defaultdict(list)
    for target, subject in zip(targets, subjects, strict=True):
        alike[target].append(subject)
    questions, answers = {target: _ask(target, own) for target, own in alike.items()}, {}
    for target, question in questions.items():
        is_done, _ = wait([question.facts], question.started + seconds - time.monotonic())
        answers[target] = (
            Answer(question.facts.result()) if is_done else question.earlier or Answer(_NO_ANSWER)
        )
    return [answers[target] for target in targets]


def _target_of(subject: Subject) -> Hashable:
    pipeline = subject.pipeline
    return pipeline.sqlite_file if pipeline.target.type == "sqlite" else pipeline.target


def _ask(target: Hashable, subjects: Sequence[Subject]) -> _Question:
    """While a question is open it is not asked again, so a target that hangs does not use up the threads."""
    owners = owners_for((each.pipeline, each.name) for each in subjects)
    key = target, owners
    with _lock:
        for old, question in list(_questions.items()):
            if question.facts.done() and (
                question.facts.exception() or question.asked_at < datetime.now(UTC) - _KEPT
            ):
                del _questions[old]
        if (last := _questions.get(key)) and not last.facts.done():
            return last
        question = _questions[key] = _Question(Answer(last.facts.result(), last.asked_at) if last else None)

    def answer() -> None:
        try:
            question.facts.set_result(read_facts(environment_for(subjects[0].pipeline), owners))
        except Exception as error:
            question.facts.set_exception(error)

    threading.Thread(target=answer, daemon=True).start()
    return question
