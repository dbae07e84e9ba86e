"""An Airflow connection to a warehouse, as the arguments of dlt's destination of that type."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from etl_pipeline.model.connections import Login


def dlt_arguments(kind: str, login: Login) -> dict[str, Any]:
    """It reads the fields and the extras that each type's Airflow provider does."""
    extra, arguments = login.options, dict[str, Any]()
    if kind == "snowflake":
        account = ".".join(filter(None, [extra.get("account"), extra.get("region")]))
        key = extra.get("private_key_content") or (
            extra.get("private_key_file") and Path(extra["private_key_file"]).read_text()
        )
        found: dict[str, Any] = {"host": account or login.host, "username": login.user}
        found |= (
            {"private_key": key, "private_key_passphrase": login.password}
            if key
            else {"password": login.password}
        )
        found |= {
            name: extra.get(name) for name in ("database", "warehouse", "role", "authenticator", "token")
        }
    elif kind == "bigquery":
        key = (
            extra.get("keyfile_dict") or (extra.get("key_path") and Path(extra["key_path"]).read_text()) or {}
        )
        key = json.loads(key) if isinstance(key, str) else key
        found = {name: key.get(name) for name in ("project_id", "private_key", "client_email")}
        arguments = {"project_id": extra.get("project"), "location": extra.get("location")}
    elif kind == "redshift":
        found = {"host": login.host, "port": login.port, "database": login.database}
        found |= {"username": login.user, "password": login.password}
    else:
        found = {"server_hostname": (login.host or "").rpartition("//")[2].rstrip("/")}
        found |= {name: extra.get(name) for name in ("http_path", "catalog")}
        is_principal = extra.get("service_principal_oauth")
        found |= (
            {"client_id": login.user, "client_secret": login.password}
            if is_principal
            else {"access_token": login.password or extra.get("token")}
        )
    arguments["credentials"] = {name: value for name, value in found.items() if value}
    return {name: value for name, value in arguments.items() if value}
