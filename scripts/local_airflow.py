"""Airflow on this machine, on SQLite and loopback, with all of its state under var/.

`run` takes the payments example through one run. `up` serves the UI until it is interrupted.
PORT, ETL_PIPELINE_VAR and any AIRFLOW__ variable override the defaults.
"""

from __future__ import annotations

import json
import os
import secrets
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

from etl_pipeline import load_pipeline
from etl_pipeline.model.results import RunResult
from etl_pipeline.report.summary import summarise

ROOT = Path(__file__).resolve().parents[1]
VAR = Path(os.environ.get("ETL_PIPELINE_VAR") or ROOT / "var")
HOME = VAR / "airflow"
PORT = os.environ.get("PORT", "8080")
URL = f"http://127.0.0.1:{PORT}"

# Not `airflow standalone`, whose log servers listen on every interface.
SERVICES = [
    ["api-server"],
    ["scheduler", "--skip-serve-logs"],
    ["dag-processor"],
    ["triggerer", "--skip-serve-logs"],
]


def environment() -> dict[str, str]:
    defaults = {
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "4",
        "AIRFLOW__CORE__AUTH_MANAGER": "airflow.api_fastapi.auth.managers.simple.simple_auth_manager"
        ".SimpleAuthManager",
        # The scheduler dies if it cannot get SQLite's lock, and by default it waits only 5 s for that.
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{HOME.absolute() / 'airflow.db'}?timeout=60",
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": PORT,
        "AIRFLOW__API__BASE_URL": URL,
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "10",
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return defaults | dict(os.environ) | {"AIRFLOW_HOME": str(HOME), "PATH": path}


def start(*arguments: str, log: str) -> subprocess.Popen[bytes]:
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / f"{log}.log").open("wb") as file:
        command = [sys.executable, "-m", "airflow", *arguments]
        return subprocess.Popen(command, env=environment(), stdout=file, stderr=file, start_new_session=True)


def stop(process: subprocess.Popen[bytes]) -> None:
    """End a process, and then whatever it started and left behind."""
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout=10)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def call(*arguments: str, log: str) -> bool:
    process = start(*arguments, log=log)
    try:
        return process.wait() == 0
    finally:
        stop(process)


def prepare() -> None:
    print("Preparing Airflow's database…", flush=True)
    if not call("db", "migrate", log="migrate"):
        sys.exit(f"That failed. See {HOME / 'migrate.log'}")


def run() -> None:
    prepare()
    pipeline = load_pipeline(ROOT / "dags" / "pipelines" / "payments.yaml")
    dag_id = pipeline.dag_id(pipeline.source("transactions"))
    print(f"Running {dag_id} in Airflow…", flush=True)
    before = set(VAR.glob("work/*/reported.json"))
    succeeded = call("dags", "test", dag_id, log=dag_id)
    for result in set(VAR.glob("work/*/reported.json")) - before:
        print("\n  ".join(summarise(RunResult.model_validate_json(result.read_bytes()))))
    print(f"  Database: {os.path.relpath(pipeline.sqlite_file)}")
    print(f"  Airflow's log: {os.path.relpath(HOME / f'{dag_id}.log')}")
    sys.exit(0 if succeeded else 1)


def up() -> None:
    prepare()
    passwords = HOME / "simple_auth_manager_passwords.json.generated"
    if not passwords.exists():
        passwords.touch(mode=0o600)
        passwords.write_text(json.dumps({"admin": secrets.token_urlsafe(12)}))
    with ExitStack() as running:
        processes = {name: start(name, *flags, log=name) for name, *flags in SERVICES}
        for process in processes.values():
            running.callback(stop, process)
        is_ready = False
        while not (ended := [name for name, process in processes.items() if process.poll() is not None]):
            if not is_ready and (is_ready := is_healthy()):
                password = json.loads(passwords.read_text())["admin"]
                print(f"Airflow is at {URL}. Sign in as admin, with {password}. Ctrl-C stops it.", flush=True)
            time.sleep(1)
        sys.exit(f"Airflow's {ended[0]} stopped. Is port {PORT} in use? See {HOME / ended[0]}.log")


def is_healthy() -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{URL}/api/v2/monitor/health", timeout=5) as response:
            health = json.load(response)
    except (OSError, ValueError):
        return False
    return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))


if __name__ == "__main__":
    commands = {"run": run, "up": up}
    if len(sys.argv) != 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        commands[sys.argv[1]]()
