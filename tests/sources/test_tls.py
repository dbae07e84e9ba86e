"""TLS options against real servers. The databases' certificate is for another address than theirs."""

import json
import os
import shutil
import ssl
import tempfile
from pathlib import Path
from urllib.parse import quote

import pymysql
import pytest

from tests.certificates import self_signed
from tests.conftest import need
from tests.servers import PASSWORD, http_server, mariadb_server, postgres_programs, postgres_server, program
from tests.sources.answers import ROWS, in_turn, read


@pytest.fixture(scope="module")
def keys():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for owner, address in {"database": "127.0.0.2", "api": "127.0.0.1", "client": "127.0.0.1"}.items():
            self_signed(folder, owner, address)
        yield folder


@pytest.fixture(scope="module")
def mysql_url(keys):
    need(program("mariadbd"), "MariaDB's server is not installed")
    files = [
        f"--ssl-cert={keys}/database.pem",
        f"--ssl-key={keys}/database.key",
        f"--ssl-ca={keys}/client.pem",
    ]
    with mariadb_server(*files) as port:
        with pymysql.connect(host="127.0.0.1", port=port, user="etl", password=PASSWORD) as connection:
            connection.query(f"create user strict@'127.0.0.1' identified by '{PASSWORD}' require x509")
        yield f"mysql://etl:{PASSWORD}@127.0.0.1:{port}/"


@pytest.fixture(scope="module")
def postgres_url(keys):
    need(postgres_programs(), "PostgreSQL's server is not installed")
    key = shutil.copy(keys / "database.key", keys / "postgres.key")
    if os.geteuid() == 0:
        shutil.chown(key, "nobody")
    with postgres_server("ssl=on", f"ssl_cert_file={keys}/database.pem", f"ssl_key_file={key}") as server:
        yield server.url()


CIPHER = (
    "select variable_value as v from information_schema.session_status where variable_name = 'Ssl_cipher'"
)


@pytest.mark.parametrize(
    ("options", "connects"),
    [
        ("ssl_ca=KEYS/database.pem", True),
        ("ssl_ca=KEYS/api.pem", False),
        ("ssl_ca=KEYS/api.pem&ssl_verify_cert=false", True),
        ("ssl_ca=KEYS/database.pem&ssl_verify_identity=true", False),
        ("ssl_ca=KEYS/database.pem&ssl_verify_cert=true&ssl_verify_identity=false", True),
        ("ssl_verify_identity=true", False),
        ('ssl={"ca":"KEYS/database.pem"}', False),
        ('ssl={"ca":"KEYS/database.pem","check_hostname":false}', True),
    ],
)
def test_mysql_verifies_what_its_options_say(local, mysql_url, keys, options, connects):
    result = local.configure(
        type="sql", url=f"{mysql_url}?{options.replace('KEYS', str(keys))}", query=CIPHER
    ).run()
    if connects:
        assert local.values("v")[0].startswith("TLS")
    else:
        assert ("CERTIFICATE_VERIFY_FAILED" in result.error, result.is_transient) == (True, False)


def test_mysql_sends_the_clients_certificate(local, mysql_url, keys):
    url = mysql_url.replace("etl:", "strict:") + f"?ssl_ca={keys}/database.pem"
    assert "Access denied" in local.configure(type="sql", url=url, query=CIPHER).run().error
    assert (
        local.configure(url=f"{url}&ssl_cert={keys}/client.pem&ssl_key={keys}/client.key").run().error is None
    )


def test_a_mysql_with_no_tls_is_refused_where_tls_is_asked_for(local, keys):
    need(program("mariadbd"), "MariaDB's server is not installed")
    with mariadb_server("--skip-ssl") as port:
        url = f"mysql://etl:{PASSWORD}@127.0.0.1:{port}/?ssl_ca={keys}/database.pem"
        assert local.configure(type="sql", url=url, query="select 1 as n").run().status == "failed"


@pytest.mark.parametrize("way", ["url", "conn_id", "target"])
@pytest.mark.parametrize(
    ("mode", "authority", "connects"),
    [("verify-ca", "database", True), ("verify-ca", "api", False), ("verify-full", "database", False)],
)
def test_postgres_verifies_what_its_options_say(
    local, postgres_url, keys, monkeypatch, way, mode, authority, connects
):
    monkeypatch.setenv(
        "AIRFLOW_CONN_ERP", url := f"{postgres_url}?sslmode={mode}&sslrootcert={keys}/{authority}.pem"
    )
    if way == "target":
        local.target = {"conn_id": "erp"}
        result = local.try_load("n\n1\n")
    else:
        result = local.configure(
            type="sql", query="select 1 as n", **{way: url if way == "url" else "erp"}
        ).run()
    assert result.error is None if connects else ("certificate" in result.error and not result.is_transient)


@pytest.fixture
def secure(keys):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keys / "api.pem", keys / "api.key")
    with http_server(context) as server:
        server.context = context
        yield server


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("https://:TOKEN@HOST", "/rows"),
        ("https://:TOKEN@HOST/api/v1", "/api/v1/rows"),
        ("http://:TOKEN@HOST/https", "/rows"),
    ],
)
def test_a_connection_that_is_an_https_uri_uses_https(local, secure, keys, monkeypatch, uri, path):
    uri = uri.replace("TOKEN", PASSWORD).replace("HOST", secure.url.removeprefix("https://"))
    monkeypatch.setenv(
        "AIRFLOW_CONN_SHOP", f"{uri}?verify={keys}/api.pem&params={quote(json.dumps({'key': 'k'}))}"
    )
    assert read(local, secure, in_turn(ROWS), conn_id="shop", url="rows").error is None
    [request] = secure.requests
    assert (request.path, request.params, request.headers["Authorization"]) == (
        path,
        {"key": "k"},
        f"Bearer {PASSWORD}",
    )


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
@pytest.mark.parametrize(
    ("verify", "connects"), [("true", False), ("KEYS/database.pem", False), ("false", True)]
)
def test_an_api_is_verified_as_its_connection_says(local, secure, keys, monkeypatch, verify, connects):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", f"{secure.url}?verify={verify.replace('KEYS', str(keys))}")
    result = read(local, secure, in_turn(ROWS), conn_id="shop", url="rows")
    assert result.error is None if connects else ("TLS failed" in result.error and not secure.requests)


def test_an_api_gets_the_clients_certificate(local, secure, keys, add_connection):
    secure.context.verify_mode = ssl.CERT_REQUIRED
    secure.context.load_verify_locations(keys / "client.pem")
    extra = {"verify": f"{keys}/api.pem", "cert": [f"{keys}/client.pem", f"{keys}/client.key"]}
    add_connection("shop", {"conn_type": "http", "host": secure.url, "extra": extra})
    assert read(local, secure, in_turn(ROWS), conn_id="shop", url="rows").counts.inserted == 5


def test_a_connections_proxy_beats_the_environments(local, api, add_connection, monkeypatch):
    with http_server() as proxy:
        proxy.answer = in_turn(ROWS)
        monkeypatch.setenv("http_proxy", api.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")
        add_connection(
            "shop", {"conn_type": "http", "host": api.url, "extra": {"proxies": {"http": proxy.url}}}
        )
        assert (read(local, api, in_turn([]), conn_id="shop").counts.inserted, api.requests) == (5, [])
