"""An Airflow SSH connection, whose host key is checked whatever its extras say."""

from __future__ import annotations

import json
from copy import copy
from typing import Any

from airflow.providers.ssh.hooks.ssh import SSHHook


class CheckingHook(SSHHook):  # type: ignore[misc]
    @classmethod
    def get_connection(cls, conn_id: str) -> Any:
        found = copy(super().get_connection(conn_id))
        found.extra = json.dumps(
            found.extra_dejson | {"no_host_key_check": False, "allow_host_key_change": False}
        )
        return found
