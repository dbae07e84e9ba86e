"""Sends each alert once to each address, and later its recovery.

What has been sent is recorded in the reports' store. The ledger cannot hold it, because an unreachable target
is itself an alert.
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
from etl_pipeline.config.variables import expand
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.monitor.conditions import Condition
from etl_pipeline.monitor.loggers import silence_loggers
from etl_pipeline.storage import Store

_MAX_MESSAGE_CHARS = 600  # With its title and its link, it has to fit PagerDuty's 1,024 characters.
_SEND_TIMEOUT_SECONDS = 300


class _AlertState(BaseModel):
    condition: Condition
    #: When a process began to send it, in epoch seconds. None once it is sent, and 0 if sending failed.
    sending_since: float | None = None

    @property
    def is_unsent(self) -> bool:
        return self.sending_since is not None and time.time() - self.sending_since > _SEND_TIMEOUT_SECONDS


@dataclass(frozen=True)
class Notifier:
    settings: Alerts
    store: Store
    #: The folder in `store` with this source's alert states.
    folder: str
    #: What the alerts are about, and where to read more.
    subject: str
    link: str | None

    def notify(self, conditions: Iterable[Condition]) -> Iterator[str]:
        """Send alerts and recoveries. Each failure yields a warning, and the next run or watch retries it."""
        for condition in (each for each in conditions if each.name not in self.settings.mute):
            for name, url in self._addresses(condition).items():
                try:
                    (self._send_alert if condition.problem else self._send_recovery)(condition, url, name)
                except PipelineError as error:
                    yield f"The alert {condition.name} could not be sent: {error}"

    def unsent(self) -> list[Condition]:
        """The alerts whose sending failed, except those for an address that is no longer configured."""
        states = {
            name: state for name in self._state_files if (state := self._read_state(name)) and state.is_unsent
        }
        return [state.condition for name, state in states.items() if name in self._addresses(state.condition)]

    def _addresses(self, condition: Condition) -> dict[str, SecretStr]:
        """The URLs that get this condition, by the name of each one's state file."""
        return {
            f"{condition.name}-{hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:12]}": url
            for url in (condition.is_critical and self.settings.critical) or self.settings.warning
        }

    @cached_property
    def _state_files(self) -> list[str]:
        try:
            return self.store.list(self.folder)
        except PipelineError:
            return []

    def _send_alert(self, condition: Condition, url: SecretStr, name: str) -> None:
        try:
            is_ours = self._claim(condition, name)
        except PipelineError:
            if not condition.is_critical:
                raise
            # The store's outage may be what this alert is about, so risk a duplicate and send it anyway.
            return self._send(condition, url)
        if is_ours:
            state = _AlertState(condition=condition, sending_since=0)
            try:
                self._send(condition, url)
                state.sending_since = None
            finally:
                self.store.put(f"{self.folder}/{name}", state.model_dump_json().encode())
        return None

    def _send_recovery(self, condition: Condition, url: SecretStr, name: str) -> None:
        if name in self._state_files and self._claim(condition, f"{name}-end"):
            try:
                if (state := self._read_state(name)) and not state.is_unsent:
                    self._send(condition, url)
                self.store.remove(f"{self.folder}/{name}")
            finally:
                self.store.remove(f"{self.folder}/{name}-end")

    def _claim(self, condition: Condition, name: str) -> bool:
        """True for just one of the processes that try to send this alert at once.

        Two that retry a failed alert at the same moment may both get True.
        """
        if state := self._read_state(name):
            if state.condition.identity == condition.identity and not state.is_unsent:
                return False
            self.store.remove(f"{self.folder}/{name}")
        state = _AlertState(condition=condition, sending_since=time.time())
        return self.store.claim(f"{self.folder}/{name}", state.model_dump_json().encode())

    def _read_state(self, name: str) -> _AlertState | None:
        stored = self.store.get(f"{self.folder}/{name}")
        return _AlertState.model_validate_json(stored) if stored else None

    def _send(self, condition: Condition, url: SecretStr) -> None:
        kind = "success" if not condition.problem else "failure" if condition.is_critical else "warning"
        body = "\n".join(filter(None, [(condition.problem or "Recovered.")[:_MAX_MESSAGE_CHARS], self.link]))
        title = f"{self.subject}: {condition.name.replace('_', ' ')}"
        with silence_loggers("apprise", "urllib3"):
            found = channel(url)
            # An Apprise that cannot resolve an incident would open a second one for the recovery.
            if kind == "success" and _scheme(url) == "pagerduty" and "action" not in found[0].template_args:
                return
            if not found.notify(body=body, title=title, notify_type=kind, body_format="text"):
                raise PipelineError(f"the {_scheme(url)} address did not take it.")


def channel(url: SecretStr) -> Any:
    """An `Apprise` object that sends to `url`. Raises `ConfigError` if Apprise cannot read the address."""
    try:
        import apprise
    except ImportError:
        raise ConfigError("alerts needs: pip install apprise") from None
    address = expand(url.get_secret_value())
    if _scheme(url) == "pagerduty" and "action=" not in address:
        # Without action=map, PagerDuty would open a second incident for the recovery.
        address += f"{'&' if '?' in address else '?'}action=map"
    with silence_loggers("apprise"):
        found = apprise.Apprise()
        if not found.add([address]):
            raise ConfigError(f"alerts: the {_scheme(url)} address is not one that Apprise can read.")
    return found


def _scheme(url: SecretStr) -> str:
    match = re.match(r"(\w+)://", expand(url.get_secret_value()))
    return match[1].lower() if match else "given"
