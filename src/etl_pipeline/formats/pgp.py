"""PGP, by way of GnuPG, which opens what any of its versions has written.

Each use has a keyring of its own, so the machine's keys play no part. GnuPG's own messages are never shown.
"""

from __future__ import annotations

import logging
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from etl_pipeline.config import Source
from etl_pipeline.config.variables import expand
from etl_pipeline.formats.compression import too_large
from etl_pipeline.model import limits
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, ConfigError, IncompleteReadError

logging.getLogger("gnupg").setLevel(logging.CRITICAL)

_OFFLINE = ["--disable-dirmngr", "--no-auto-key-retrieve", "--trust-model", "always"]


@dataclass(frozen=True)
class Keyring:
    gpg: Any
    passphrase: str | None
    has_key: bool
    #: The fingerprints of the keys that may sign. Empty if no signature is asked for.
    signers: list[str]

    def decrypt(self, path: Path, name: str, into: Path) -> None:
        """Write the decrypted file to `into`. After a `BatchError`, the caller must discard `into`."""
        limit = limits.unpacked_bytes(path.stat().st_size)
        options = ["--max-output", str(limit), *(() if self.signers else ["--skip-verify"])]
        with path.open("rb") as file:
            done = self.gpg.decrypt_file(
                file, passphrase=self.passphrase or " ", output=str(into), extra_args=options
            )
        lines = [each.split()[1:] for each in done.stderr.splitlines() if each.startswith("[GNUPG:] ")]
        statuses = {words[0] for words in lines}
        is_encrypted = bool(statuses & {"BEGIN_DECRYPTION", "ENC_TO"})
        if "--max-output" in done.stderr:
            raise too_large(name, limit)
        if not is_encrypted and (self.has_key or self.passphrase or "PLAINTEXT" not in statuses):
            raise BatchError(
                f"{name}: it is not encrypted with PGP, or is cut short. The source sets decrypt, so have "
                "the file sent again, encrypted."
            )
        if is_encrypted and "DECRYPTION_OKAY" not in statuses:
            recipients = {words[1] for words in lines if words[0] == "ENC_TO"}
            if recipients and recipients <= {words[1] for words in lines if words[0] == "NO_SECKEY"}:
                known = {
                    key for each in self.gpg.list_keys(True) for key in [each["keyid"], *each["subkey_info"]]
                }
                if recipients.isdisjoint(known):
                    raise BatchError(
                        f"{name}: it is encrypted for the key {' and '.join(sorted(recipients))}, which "
                        "is not the one in decrypt. Set decrypt.key to that private key, or have it "
                        "encrypted for yours."
                    )
            if "PLAINTEXT" not in statuses and "DECRYPTION_KEY" not in statuses:
                raise BatchError(
                    f"{name}: it cannot be decrypted, since the passphrase is wrong or missing. "
                    "Check decrypt.passphrase, or the password of the connection in decrypt.conn_id."
                )
            raise IncompleteReadError(name, "it is damaged, or has no integrity check", "Have it sent again.")
        if self.signers:
            self._check_signature(name, lines, statuses)
        if done.returncode and "ERRSIG" not in statuses:  # That is a second signature, by a key that we lack.
            raise IncompleteReadError(name, "it is damaged", "Have it sent again.")

    def _check_signature(self, name: str, lines: list[list[str]], statuses: set[str]) -> None:
        signed_by = {words[-1] for words in lines if words[0] == "VALIDSIG"}
        if "BADSIG" in statuses:
            fault = "does not match its content"
        elif statuses & {"EXPKEYSIG", "REVKEYSIG", "EXPSIG"}:
            fault = "is from a key that has expired or was revoked"
        elif signed_by.isdisjoint(self.signers):
            fault = "is not from decrypt.signer" if signed_by or "ERRSIG" in statuses else "is missing"
        else:
            return
        raise BatchError(f"{name}: its PGP signature {fault}. Ask the sender before you load it.")


@contextmanager
def open_keyring(source: Source, connections: Connections) -> Iterator[Keyring]:
    """Raises `ConfigError` for a key that cannot be used."""
    import gnupg

    settings = source.decrypt
    assert settings
    login = connections.login(settings.conn_id) if settings.conn_id else None
    extras = login.options if login else {}
    passphrase = (
        expand(settings.passphrase.get_secret_value()) if settings.passphrase else login and login.password
    )
    key = _read_key(source, "key", settings.key or extras.get("key_file")) or extras.get("private_key")
    signer = _read_key(source, "signer", settings.signer) or extras.get("signer_key")
    with TemporaryDirectory(prefix="etl-gpg-", ignore_cleanup_errors=True) as home:
        try:
            gpg = gnupg.GPG(gnupghome=home, options=_OFFLINE)
        except (OSError, ValueError):
            raise ConfigError("decrypt needs GnuPG. Install the gpg and gpg-agent packages.") from None
        try:
            if key and not gpg.import_keys(key).sec_read:
                raise ConfigError(f"{source.setting}.decrypt: its key is not a private PGP key.")
            signers = gpg.import_keys(signer).fingerprints if signer else []
            if signer and not signers:
                raise ConfigError(f"{source.setting}.decrypt: its signer is not a public PGP key.")
            # python-gnupg sends text as Latin-1, and GnuPG expects UTF-8, and reads one line.
            first_line = re.split(r"[\r\n\0]", passphrase or "")[0].encode().decode("latin-1")
            yield Keyring(gpg, first_line or None, bool(key), signers)
        finally:
            subprocess.run(
                ["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=False, capture_output=True
            )


def _read_key(source: Source, setting: str, file: str | None) -> bytes | None:
    try:
        return (source.root / file).read_bytes() if file else None
    except OSError as error:  # Its name is left out, since a key may have been put in its place.
        raise ConfigError(
            f"{source.setting}.decrypt.{setting}: that file cannot be read: {error.strerror}."
        ) from None
