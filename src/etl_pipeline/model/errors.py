"""The ways a run goes wrong. Each message is written for the user, and shown without a traceback."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher, get_close_matches

ALLOW_EMPTY = "If the source can be empty, set allow_empty: true."


class PipelineError(Exception):
    """The base of the package's errors. Unless it is a `TransientError`, a retry will fail too."""

    exit_code = 1


class ConfigError(PipelineError):
    """The pipeline file, a suite or a command's arguments are wrong."""

    exit_code = 2


class BatchError(PipelineError):
    """One batch cannot load. The run's other batches still do."""


class IncompleteReadError(BatchError):
    """How any reader says that it did not reach the end. Nothing loads or is deleted, and the mark stays."""

    def __init__(self, name: str, evidence: str, advice: str) -> None:
        super().__init__(f"{name}: the read is incomplete, since {evidence}. {advice}")


class OvertakenError(BatchError):
    """Another run has loaded since this one read all of the source."""


class GateError(BatchError):
    """A batch is past one of its source's limits, and needs a person to look."""

    def __init__(self, finding: str, gate: str) -> None:
        super().__init__(
            f"halted, since {finding}. If that is right, raise gates.{gate}, or run with --ignore-gates "
            "(in Airflow, the ignore_gates param)."
        )
        self.finding, self.gate = finding, gate


class TransientError(PipelineError):
    """A server or a disk failed in a way that may pass. The only kind that Airflow retries."""


class LockError(TransientError):
    """Another session held a lock for longer than we wait."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append that offers the nearest known word, or nothing when none is near."""
    word = word.lower()
    nearest = next((each for each in get_close_matches(word, list(known)) if _is_slip(word, each)), None)
    return f' Did you mean "{nearest}"?' if nearest else ""


def _is_slip(typed: str, meant: str) -> bool:
    """Short words share most of their letters by chance, as `auth` and `path` do, so they must be closer."""
    if SequenceMatcher(None, typed, meant).ratio() >= 0.8 or sorted(typed) == sorted(meant):
        return True
    has_one_wrong_letter = len(typed) == len(meant) and sum(map(str.__ne__, typed, meant)) == 1
    return has_one_wrong_letter and typed[0] == meant[0]


def listed(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
