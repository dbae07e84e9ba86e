"""`ETL_PIPELINE_SECRET`, and the keys that come from it."""

from __future__ import annotations

import base64
import os

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from etl_pipeline.model.errors import BatchError, ConfigError

_VARIABLE = "ETL_PIPELINE_SECRET"


class Secret:
    """Keys derived from the secret. Stored hashes and sealed rejects depend on them: never change how."""

    def __init__(self, needed_by: str = "A source with a mask") -> None:
        #: The `hash` mask uses the secret itself as its key, so that users can compute the hash of a known
        #: value.
        self.text = os.environ.get(_VARIABLE, "")
        if not self.text:
            raise ConfigError(
                f"{needed_by} needs {_VARIABLE} in the environment. Use a long random text, "
                "and keep it: with another, the same values get other hashes."
            )
        self.row_key = self._derive("row hash").hex()
        self.erasure_key = self._derive("erasure").hex()
        #: A short fingerprint, which shows when the secret has changed without revealing it.
        self.mark = self._derive("mark").hex()[:8]
        self._cipher = Fernet(base64.urlsafe_b64encode(self._derive("encryption")))

    def seal(self, clear: bytes) -> bytes:
        return self._cipher.encrypt(clear)

    def unseal(self, sealed: bytes | str) -> bytes:
        try:
            return self._cipher.decrypt(sealed)
        except InvalidToken:
            raise BatchError(f"The data was encrypted under another {_VARIABLE}.") from None

    def _derive(self, purpose: str) -> bytes:
        return HKDF(SHA256(), 32, b"etl-pipeline", purpose.encode()).derive(self.text.encode())
