"""The services of docker-compose.yaml as plain processes on loopback, each with a folder of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import yaml
from cryptography.fernet import Fernet

from tests.airflow_front.conftest import Deployment, wait_for
from tests.project import ROOT
from tests.servers import PASSWORD, free_port, postgres_server, program, serving

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yaml").read_text())


class Compose:
    def __init__(self, root, addresses, overrides):
        self._root, self._addresses, self._overrides = root, addresses, overrides
        self._secrets = {"FERNET_KEY": Fernet.generate_key().decode(), "JWT_SECRET": "j" * 64}
        self.processes = {}

    def fill(self, text):
        text = re.sub(r"\$\{(\w+)[^}]*\}", lambda found: self._secrets.get(found[1], PASSWORD), text)
        return re.sub(r"[a-z-]+:[0-9]{4}\b", lambda found: self._addresses[found[0]], text)

    def start(self, service, name=None):
        home, settings = self._root / "machines" / (name or service), COMPOSE["services"][service]
        (home / "var").mkdir(parents=True)
        for volume in settings["volumes"]:
            if volume.endswith(":ro") and (folder := self._root / volume.partition(":")[0]).exists():
                shutil.copytree(folder, home / folder.name)
        environment = {
            key: self.fill(value).replace("/opt/airflow", str(home))
            for key, value in settings["environment"].items()
        }
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = os.environ | environment | self._overrides | {"AIRFLOW_HOME": str(home), "PATH": path}
        command = settings["command"] + ["--celery-hostname", name] if name else settings["command"]
        with (home / "output.log").open("wb") as log:
            process = subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
        self.processes[home.name] = process
        return process

    def log(self, name):
        return (self._root / "machines" / name / "output.log").read_text()

    def kill(self, name):
        """As if its machine had lost power."""
        process = self.processes.pop(name)
        if process.poll() is None:
            for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


@contextmanager
def compose(root, s3_url, **overrides):
    """Gives the services, Airflow's API and the warehouse's URL. The workers are `one` and `two`."""
    api, redis = free_port(), free_port()
    with ExitStack() as held:
        postgres = held.enter_context(postgres_server("fsync=off"))
        postgres.execute("create database airflow")
        postgres.execute(COMPOSE["configs"]["warehouse"]["content"])
        ports = {"postgres:5432": postgres.port, "redis:6379": redis, "api-server:8080": api}
        addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
        overrides |= {"AIRFLOW__API__HOST": "127.0.0.1", "AIRFLOW__API__PORT": str(api)}
        services = Compose(root, addresses | {"storage:8333": s3_url.removeprefix("http://")}, overrides)
        held.callback(lambda: [services.kill(name) for name in list(services.processes)])

        _, *flags = map(services.fill, COMPOSE["services"]["redis"]["command"])
        place = ["--bind", "127.0.0.1", "--port", str(redis), "--save", ""]
        held.enter_context(serving(redis, program("redis-server"), *flags, *place, cwd=root))
        for name, process in {name: services.start(name) for name in ("migrate", "bucket")}.items():
            assert process.wait() == 0, services.log(name)
        for name in ("api-server", "scheduler", "dag-processor"):
            services.start(name)
        for name in ("one", "two"):
            services.start("worker", name)

        def sign_in():
            for name in ("api-server", "scheduler", "one"):
                assert services.processes[name].poll() is None, services.log(name)
            with suppress(OSError, ValueError):
                passwords = json.loads((root / "machines/api-server/var/passwords.json").read_text())
                return Deployment(f"http://127.0.0.1:{api}", passwords["admin"])

        yield services, wait_for(sign_in), postgres.url("warehouse")
