"""What the guides take for granted. Each page says so before its first example."""

import shutil
import sqlite3
from contextlib import closing
from unittest.mock import patch

import pytest

from tests.conftest import need
from tests.project import ROOT
from tests.servers import PASSWORD, http_server, program
from tests.vendor import Vendor


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path.resolve() / "reader").mkdir()
    return made


@pytest.fixture
def aliases(folder):
    """How the pages write the temporary folder, and the addresses of the servers."""
    return {str(folder): "/srv/etl"}


@pytest.fixture
def shop_api(monkeypatch, aliases):
    with http_server() as server:
        vendor = Vendor(server)
        vendor.orders = [
            {"id": "A1", "updated_at": "2026-01-05T09:00:00Z", "lines": [{"sku": "bolt", "quantity": 40}]},
            {"id": "A2", "updated_at": "2026-01-05T10:00:00Z", "lines": [{"sku": "nut", "quantity": 25}]},
            {"id": "A3", "updated_at": "2026-01-05T11:00:00Z", "lines": []},
        ]
        vendor.orders[0]["lines"].append({"sku": "washer", "quantity": 80})
        vendor.refunds = {"A2": [{"id": "R1", "amount": 4.5}]}
        for name, value in {"SHOP_URL": server.url, "SHOP_ID": "shop", "SHOP_SECRET": PASSWORD}.items():
            monkeypatch.setenv(name, value)
        aliases[server.url] = "https://shop.example.org"
        yield


@pytest.fixture
def bank_keys(gpg, folder, monkeypatch):
    """Both keys, and the bank's next file, which it has signed and encrypted."""
    (folder / "keys").mkdir()
    shutil.copy(gpg.settings["key"], folder / "keys" / "ours.asc")
    (folder / "keys" / "bank.asc").write_bytes(gpg("--armor", "--export", "bank@"))
    statement = "H20260107\nD00000004000000050000Rent      \nT000001000000050000\n"
    (folder / "2026-01-07.txt.pgp").write_bytes(gpg.encrypt(statement))
    monkeypatch.setenv("PGP_PASSPHRASE", PASSWORD)


@pytest.fixture
def own_expectations():
    """Great Expectations keeps a custom expectation for the whole process, where other tests would find it."""
    with patch.dict("great_expectations.expectations.registry._registered_expectations"):
        yield


@pytest.fixture
def empty_database(new_project, postgres, aliases):
    """Gives the URL of a PostgreSQL database, which the pages know by another name."""
    need(program("psql"), "PostgreSQL's command line is not installed")

    def make(alias):
        url = new_project("postgresql").url
        name = url.rpartition("/")[2]
        aliases.update({f"127.0.0.1:{postgres.port}": "db.example.org:5432", name: alias})
        return url

    return make


@pytest.fixture
def app_database(empty_database, monkeypatch):
    monkeypatch.setenv("APP_URL", empty_database("app"))


@pytest.fixture
def warehouse(empty_database, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_URL", empty_database("warehouse"))


@pytest.fixture
def earlier_release(folder, monkeypatch):
    """A project whose ledger has format 1."""
    frozen = ROOT / "tests" / "ledger" / "format_1"
    shutil.copytree(frozen / "in", folder / "in")
    for each in ("dags/pipelines", "var"):
        (folder / each).mkdir(parents=True)
    shutil.copy(frozen / "pipeline.yaml", folder / "dags" / "pipelines" / "shop.yaml")
    with closing(sqlite3.connect(folder / "var" / "warehouse.db")) as database:
        database.executescript((frozen / "sqlite.sql").read_text())
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "frozen")
