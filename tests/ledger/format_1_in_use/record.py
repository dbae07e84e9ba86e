"""How this folder was made. No test runs it: it is kept to say what the dumps hold.

From the root of a checkout of commit 01d05d5, with this folder copied into it:

    PYTHONPATH=src:. python tests/ledger/format_1_in_use/record.py
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import yaml

import etl_pipeline
from tests.project import Project
from tests.servers import postgres_programs, postgres_server

HERE = Path(__file__).parent


def play(project):
    def deliver(source, files):
        for name, content in files.items():
            project.put(f"{source}/{name}.csv", content)
        project.json("run", "--source", source)

    # Reject 1 stays open, 2 is fixed and 3 is dismissed. The second run updates, deletes and inserts.
    header = "id,at,amount,email,op\n"
    first = (
        "1,2026-01-10 10:00:00,1.50,ann@example.com,\n"
        "2,2026-01-11 10:00:00,2.25,bob@example.com,\n"
        "3,2026-01-12 10:00:00,three,cy@example.com,\n"
        "4,2026-01-13 10:00:00,four,di@example.com,\n"
        "5,2026-01-14 10:00:00,five,ed@example.com,\n"
        "6,2026-01-15 10:00:00,6.00,flo@example.com,\n"
    )
    deliver("orders", {"1": header + first})
    project.json("rejects", "fix", 2, "amount=4.00")
    project.json("rejects", "dismiss", 3)
    second = (
        "2,2026-01-20 10:00:00,2.75,bob@example.org,\n"
        "6,2026-01-21 10:00:00,,,d\n"
        "7,2026-01-22 10:00:00,7.00,gus@example.com,\n"
    )
    deliver("orders", {"2": header + second})

    # Reject 4 is fixed and 5 is dismissed. Then a file that has loaded gets another name.
    deliver("events", {"log": "name,n\ngood,1\nfixed,two\ndismissed,three\n", "old": "name,n\nx,10\ny,11\n"})
    project.json("rejects", "fix", 4, "n=2")
    project.json("rejects", "dismiss", 5)
    (project.root / "in/events/old.csv").rename(project.root / "in/events/renamed.csv")
    deliver("events", {})

    # Key 1 is the same on both days, so it has one version.
    deliver("prices", {"2026-01-01": "id,price\n1,10\n2,20\n"})
    deliver("prices", {"2026-01-03": "id,price\n1,10\n2,23\n"})

    # The key is deleted, and comes back.
    for number, row in enumerate(["01 00:00:00,free,", "05 00:00:00,,d", "09 00:00:00,gold,"], 1):
        deliver("accounts", {number: f"id,at,plan,op\n1,2026-01-{row}\n"})

    # Two snapshots wait for one run, which reads only the later.
    deliver("stock", {"2026-01-01": "id,units\n1,5\n2,8\n3,1\n"})
    deliver("stock", {"2026-01-02": "id,units\n1,4\n3,1\n9,9\n", "2026-01-03": "id,units\n1,3\n2,8\n"})


def dump(project):
    if not project.url:
        with closing(project.connect()) as connection:
            return list(connection.iterdump())
    command = [postgres_programs() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", project.url]
    lines = subprocess.check_output(command, text=True).splitlines()
    settings = ("--", "\\", "SET ", "SELECT pg_catalog.set_config")
    return [line for line in lines if line and not line.startswith(settings)]


def record(database, url):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), url)
        settings = (HERE / "pipeline.yaml").read_text()
        project.file.write_text(settings + yaml.safe_dump({"target": project.target}))
        play(project)
        (HERE / f"{database}.sql").write_text("\n".join(dump(project)) + "\n")
        shutil.copytree(project.root / "lake", HERE / f"{database}_lake")
        shutil.copytree(project.root / "in", HERE / "in", dirs_exist_ok=True)


if __name__ == "__main__":
    print("Recording with", Path(etl_pipeline.__file__).parent)
    os.environ |= {"ETL_PIPELINE_SECRET": "frozen", "LOGNAME": "operator"}
    record("sqlite", None)
    with postgres_server() as server:
        record("postgresql", server.url())
