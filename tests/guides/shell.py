"""Bash, in which `etl-pipeline` is answered by this process, since a new one takes seconds to start."""

import importlib
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from click.testing import CliRunner

from etl_pipeline.cli import main

# The function leaves its call in files, asks for it on descriptor 3, and reads the exit code from 4.
PRELUDE = """
exec 3>&1 4<&0 </dev/null
trap 'touch "$exchange/$block.failed"' ERR
etl-pipeline() {
    printf '%s\\0' "$PWD" "$@" > "$exchange/call"
    env -0 > "$exchange/environment"
    cat > "$exchange/input"
    local code
    echo >&3 && read -r code <&4
    cat "$exchange/output"
    return "$code"
}
"""


def run_blocks(blocks, folder, exchange):
    """Runs them in one shell, in `folder`. Gives, for each, what it printed and whether a command failed."""
    script = exchange / "script"
    parts = [f'block={n}; exec > "$exchange/{n}.printed" 2>&1\n{each}' for n, each in enumerate(blocks)]
    script.write_text("".join(["exchange=$1", PRELUDE, *parts]))
    environment = os.environ | {"PATH": f"{Path(sys.prefix, 'bin')}{os.pathsep}{os.environ['PATH']}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["bash", script, exchange], cwd=folder, env=environment, **pipes) as bash:
        try:
            for _ in bash.stdout:
                bash.stdin.write(b"%d\n" % _answer(exchange, folder))
        except BaseException:
            bash.kill()
            raise
    return [
        ((exchange / f"{n}.printed").read_text(), (exchange / f"{n}.failed").exists())
        for n in range(len(blocks))
    ]


def _answer(exchange, folder):
    directory, *arguments = (exchange / "call").read_text().split("\0")[:-1]
    variables = dict(each.split("=", 1) for each in (exchange / "environment").read_text().split("\0")[:-1])
    importlib.invalidate_caches()
    with chdir(directory), patch.dict(os.environ, variables, clear=True), patch("sys.path", [*sys.path]):
        typed = (exchange / "input").read_text()
        done = CliRunner().invoke(main, arguments, typed, catch_exceptions=False, prog_name="etl-pipeline")
        _forget_modules_in(folder)
    (exchange / "output").write_text(done.output)
    return done.exit_code


def _forget_modules_in(folder):
    """The next command imports the reader's code anew, as a new process would."""
    own = {path.stem for path in folder.rglob("*")}
    for name in [name for name in sys.modules if name.partition(".")[0] in own][::-1]:
        spec = getattr(sys.modules[name], "__spec__", None)
        places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
        if any(Path(each).is_relative_to(folder) for each in places):
            del sys.modules[name]
