"""Sending each alert once to each address, and then its recovery.

What has been sent is noted in the store of the reports. The ledger would not do, since a target that cannot
be reached is itself an alert.
"""

from __future__ import annotations

import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, SecretStr

from etl_pipeline.config.monitoring import Alerts
from etl_pipeline.config.pipeline import expand
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.monitor.conditions import Condition
from etl_pipeline.monitor.quiet import quiet
from etl_pipeline.storage import Store

_LONGEST = 600  # With its title and its link, it has to fit PagerDuty's 1,024 characters.
_SENDING_SECONDS = 300


class _Note(BaseModel):
    condition: Condition
    #: When somebody began to send it. None once it has been sent, and 0 if that failed.
    sending_since: float | None = None

    @property
    def is_unsent(self) -> bool:
        return self.sending_since is not None and time.time() - self.sending_since > _SENDING_SECONDS


@dataclass(frozen=True)
class Notifier:
    settings: Alerts
    store: Store
    #: Where this source's notes are.
    folder: str
    #: What the alerts are about, and where to read more.
    subject: str
    link: str | None

    def tell(self, conditions: Iterable[Condition]) -> Iterator[str]:
        """Gives a warning for each that could not be sent. The next run or watch tries that again."""
        for condition in (each for each in conditions if each.name not in self.settings.mute):
            for name, url in self._addresses(condition).items():
                try:
                    (self._raise if condition.problem else self._end)(condition, url, name)
                except PipelineError as error:
                    yield f"The alert {condition.name} could not be sent: {error}"

    def unsent(self) -> list[Condition]:
        """Those for an address that has since been changed or removed are left out."""
        notes = {name: note for name in self._names if (note := self._note(name)) and note.is_unsent}
        return [note.condition for name, note in notes.items() if name in self._addresses(note.condition)]

    def _addresses(self, condition: Condition) -> dict[str, SecretStr]:
        """By the names of their notes."""
        return {
            f"{condition.name}-{hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:12]}": url
            for url in (condition.is_critical and self.settings.critical) or self.settings.warning
        }

    @cached_property
    def _names(self) -> list[str]:
        try:
            return self.store.list(self.folder)
        except PipelineError:
            return []

    def _raise(self, condition: Condition, url: SecretStr, name: str) -> None:
        try:
            is_ours = self._claim(condition, name)
        except PipelineError:
            if not condition.is_critical:
                raise
            # What took the notes away may be the very cause, so it is better sent twice than never.
            return self._send(condition, url)
        if is_ours:
            note = _Note(condition=condition, sending_since=0)
            try:
                self._send(condition, url)
                note.sending_since = None
            finally:
                self.store.put(f"{self.folder}/{name}", note.model_dump_json().encode())
        return None

    def _end(self, condition: Condition, url: SecretStr, name: str) -> None:
        if name in self._names and self._claim(condition, f"{name}-end"):
            try:
                if (note := self._note(name)) and not note.is_unsent:
                    self._send(condition, url)
                self.store.remove(f"{self.folder}/{name}")
            finally:
                self.store.remove(f"{self.folder}/{name}-end")

    def _claim(self, condition: Condition, name: str) -> bool:
        """Of several who would send the same at once, one may. Two who retry it at once might both."""
        if note := self._note(name):
            if note.condition.identity == condition.identity and not note.is_unsent:
                return False
            self.store.remove(f"{self.folder}/{name}")
        note = _Note(condition=condition, sending_since=time.time())
        return self.store.claim(f"{self.folder}/{name}", note.model_dump_json().encode())

    def _note(self, name: str) -> _Note | None:
        stored = self.store.get(f"{self.folder}/{name}")
        return _Note.model_validate_json(stored) if stored else None

    def _send(self, condition: Condition, url: SecretStr) -> None:
        kind = "success" if not condition.problem else "failure" if condition.is_critical else "warning"
        body = "\n".join(filter(None, [(condition.problem or "Recovered.")[:_LONGEST], self.link]))
        title = f"{self.subject}: {condition.name.replace('_', ' ')}"
        with quiet("apprise", "urllib3"):
            if not channel(url).notify(body=body, title=title, notify_type=kind, body_format="text"):
                raise PipelineError(f"the {_scheme(url)} address did not take it.")


def channel(url: SecretStr) -> Any:
    """Raises `ConfigError` if Apprise cannot read the address."""
    try:
        import apprise
    except ImportError:
        raise ConfigError("alerts needs: pip install apprise") from None
    address = expand(url.get_secret_value())
    if _scheme(url) == "pagerduty" and "action=" not in address:
        # Or a recovery would open a second incident.
        address += f"{'&' if '?' in address else '?'}action=map"
    with quiet("apprise"):
        found = apprise.Apprise()
        if not found.add([address]):
            raise ConfigError(f"alerts: the {_scheme(url)} address is not one that Apprise can read.")
    return found


def _scheme(url: SecretStr) -> str:
    match = re.match(r"(\w+)://", expand(url.get_secret_value()))
    return match[1].lower() if match else "given"
