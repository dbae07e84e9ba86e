"""A MySQL connection's TLS options as an SSL context.

PyMySQL's own reading of them verifies nothing for `ssl_ca` alone, and takes the text "false" for true.
"""

from __future__ import annotations

import json
import ssl
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from etl_pipeline.model.connections import as_boolean
from etl_pipeline.model.errors import ConfigError

_FILES = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key")
_FLAGS = ("ssl_verify_cert", "ssl_verify_identity")
#: The names that those have inside the option `ssl`, which Airflow's MySQL connections use.
_INNER_NAMES = {"check_hostname": "ssl_verify_identity", "verify_mode": "ssl_verify_cert"}
_VERIFY_MODES = {"required": True, "optional": True, "none": False}


def tls_context(given: Mapping[str, Any]) -> ssl.SSLContext | None:
    """None if no option asks for TLS. An unknown one is refused: ignoring it could connect without TLS."""
    options = _read(given)
    if not any(options.values()) and not given.get("ssl"):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    has_authority = bool(options.get("ssl_ca") or options.get("ssl_capath"))
    context.check_hostname = options.get("ssl_verify_identity", False)
    if not (context.check_hostname or options.get("ssl_verify_cert", has_authority)):
        context.verify_mode = ssl.CERT_NONE
    try:
        if has_authority:
            context.load_verify_locations(options.get("ssl_ca"), options.get("ssl_capath"))
        else:
            context.load_default_certs()
        if "ssl_cert" in options:
            context.load_cert_chain(
                options["ssl_cert"], options.get("ssl_key"), options.get("ssl_password", "")
            )
        if "ssl_cipher" in options:
            context.set_ciphers(options["ssl_cipher"])
    except ssl.SSLError as error:
        raise ConfigError(f"The MySQL options for TLS cannot be used: {error.reason or error}.") from None
    return context


def _read(given: Mapping[str, Any]) -> dict[str, Any]:
    options = {name: value for name, value in given.items() if name.lower().startswith(("ssl", "tls"))}
    inner = options.pop("ssl", {})
    with suppress(ValueError, TypeError):
        inner = json.loads(inner)
    if not isinstance(inner, dict):
        raise _not_understood("ssl")
    if inner.keys() & {"ca", "capath"} and inner.get("verify_mode") not in (False, "none"):
        options.setdefault("ssl_verify_identity", inner.get("check_hostname", True))
    options = {_INNER_NAMES.get(name, f"ssl_{name}"): value for name, value in inner.items()} | options
    for name, value in options.items():
        if name in _FLAGS:
            options[name] = _VERIFY_MODES.get(str(value).lower(), as_boolean(value))
        if name not in (*_FILES, *_FLAGS, "ssl_cipher", "ssl_password") or options[name] in (None, ""):
            raise _not_understood(name)
        if name in _FILES and not Path(value).exists():
            raise ConfigError(f"The MySQL option {name} names {value}, which is not there.")
    return options


def _not_understood(name: str) -> ConfigError:
    return ConfigError(f"The MySQL option {name} is not understood. For TLS, set ssl_ca to a file.")
