"""An Airflow HTTP connection as a session and a base URL."""

from __future__ import annotations

import json
from copy import copy
from pathlib import Path
from typing import Any

import requests
from airflow.providers.http.hooks.http import HttpHook

from etl_pipeline.model.connections import as_boolean
from etl_pipeline.model.errors import ConfigError


class _Hook(HttpHook):  # type: ignore[misc]
    """HttpHook reads `https://host/v1` as the scheme v1, and `https://host` as plain http."""

    @classmethod
    def get_connection(cls, conn_id: str) -> Any:
        found = copy(super().get_connection(conn_id))
        if found.host and "://" not in found.host:
            stated = (found.schema or "").lower()
            path = "" if stated in ("", "http", "https") else f"/{found.schema}"
            is_secure = "https" in (found.conn_type, stated) or found.port == 443
            port = f":{found.port}" if found.port else ""
            found.host, found.port = f"{'https' if is_secure else 'http'}://{found.host}{port}{path}", None
        return found


def open_session(conn_id: str) -> tuple[requests.Session, str]:
    hook, connection = _Hook("GET", conn_id), _Hook.get_connection(conn_id)
    session = hook.get_conn()
    if connection.password and not connection.login:
        session.headers.setdefault("Authorization", f"Bearer {connection.password}")

    # In a connection that is given as a URI, every extra is text.
    session.params = _as_object(session.headers.pop("params", {}), "params", conn_id)
    session.proxies = _as_object(session.proxies, "proxies", conn_id)
    session.trust_env = as_boolean(session.trust_env) is not False
    if (verifies := as_boolean(session.verify)) is not None:
        session.verify = verifies
    session.cert = tuple(session.cert) if isinstance(session.cert, list) else session.cert
    certificates = session.cert if isinstance(session.cert, tuple) else [session.cert]
    for name, file in [("verify", session.verify), *(("cert", each) for each in certificates)]:
        if isinstance(file, str) and not Path(file).exists():
            raise ConfigError(
                f'The {name} extra of the connection "{conn_id}" names a file that is not there.'
            )
    return session, hook.base_url


def _as_object(given: Any, name: str, conn_id: str) -> dict[str, Any]:
    try:
        return dict(json.loads(given) if isinstance(given, str) else given)
    except (ValueError, TypeError):
        raise ConfigError(f'The {name} extra of the connection "{conn_id}" must be a JSON object.') from None
