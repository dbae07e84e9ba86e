"""Keys and files, as `gpg` itself makes them."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.servers import PASSWORD


class Gpg:
    """It has the keys `us`, `bank` and `other`, each exported as NAME.key and NAME.pub in `home`."""

    def __init__(self, home):
        self.home = Path(home)
        (self.home / "gpg-agent.conf").write_text("s2k-count 65536\n")
        for name in ("us", "bank", "other"):
            self("--quick-generate-key", f"{name}@example.org", "future-default")
            (self.home / f"{name}.key").write_bytes(self("--armor", "--export-secret-keys", f"{name}@"))
            (self.home / f"{name}.pub").write_bytes(self("--export", f"{name}@"))
        self.settings = {"key": str(self.home / "us.key"), "passphrase": PASSWORD}
        self.signer = str(self.home / "bank.pub")

    def __call__(self, *arguments, content=b""):
        options = ["--batch", "--disable-dirmngr", "--pinentry-mode", "loopback", "--passphrase", PASSWORD]
        command = ["gpg", "--homedir", self.home, *options, *arguments]
        return subprocess.run(command, input=content, capture_output=True, check=True).stdout

    def encrypt(self, content, *options, to="us", signer="bank"):
        signing = ["--sign", "--local-user", f"{signer}@"] if signer else []
        content = content.encode() if isinstance(content, str) else content
        return self("--encrypt", "--recipient", f"{to}@", *signing, *options, content=content)


@contextmanager
def keyring():
    with tempfile.TemporaryDirectory(prefix="etl-keys-", ignore_cleanup_errors=True) as home:
        try:
            yield Gpg(home)
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)
