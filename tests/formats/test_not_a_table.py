"""What is not a header above a table of records is never loaded as one."""

import bz2
import gzip
import shutil
import subprocess
from decimal import Decimal

import pytest

from etl_pipeline import ConfigError, load_pipeline
from etl_pipeline.model import limits
from tests.conftest import need

PAYMENTS = "T1,Ada,10.50\nT2,Bob,20.00\nT3,Cy,5.25\n"
COLUMNS = {"id": "text", "payee": "text", "amount": "decimal(9,2)"}
ROWS = [("T1", "Ada", Decimal("10.5")), ("T2", "Bob", 20), ("T3", "Cy", Decimal("5.25"))]


@pytest.mark.parametrize(
    "content",
    [
        PAYMENTS,
        "Ada,London,1990\nBob,Paris,1985\nCy,Rome,2001\n",
        "Ada,ada@example.org,London\nBob,bob@example.org,Paris\n",
        "Ada,EUR,London\nBob,EUR,Paris\nCy,EUR,Rome\n",
        "Ada,London,n/a,2025-01-31\nBob,Paris,4,2025-02-01\n",
        "INV-001\nINV-002\nINV-003\n",
    ],
)
def test_a_first_row_that_is_like_the_others_is_no_header(local, content):
    assert "set header: false" in local.refusal(content)


def test_rows_of_words_that_match_no_declared_column_are_no_header(local):
    assert "header: false" in local.refusal(
        "Ada,London\nBob,Paris\n", columns={"name": "text", "city": "text"}
    )


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("2023,2024,2025\n1,2,3\n4,5,6\n", ["2023", "2024", "2025"]),
        ("2023,2024,2025\n1990,2001,2010\n", ["2023", "2024", "2025"]),
        ("country,2024\nPeru,31\nChad,17\n", ["country", "2024"]),
        ("name,q1,q2\nAda,1,2\nBob,3,4\n", ["name", "q1", "q2"]),
        ("line1,line2\n1 High St,Leeds\n2 Low St,York\n", ["line1", "line2"]),
        ("H,id,amount\nD,1,10.5\nD,2,20\n", ["h", "id", "amount"]),
        ("name,a,b\nAda,n/a,n/a\nBob,1,2\nCy,3,4\n", ["name", "a", "b"]),
    ],
)
def test_a_true_header_with_digits_loads(local, content, columns):
    assert (local.load(content).counts.inserted, list(local.types())) == (content.count("\n") - 1, columns)


@pytest.mark.parametrize(
    "content",
    [
        PAYMENTS,
        "\ufeff" + PAYMENTS.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "sep=|\n" + PAYMENTS.replace(",", "|"),
        "\n" + PAYMENTS.replace("\n", ",\n"),
        "ID,Payee,Amount\n" + PAYMENTS,
    ],
)
def test_with_no_header_the_declared_columns_give_the_order(project, content):
    twice = {"twice": {"type": "decimal(9,2)", "compute": "amount * 2"}}
    project.load(content, header=False, columns={"id": "text"} | twice | COLUMNS)
    assert (project.rows("id, payee, amount"), project.values("twice")[0]) == (ROWS, 21)


def test_with_no_header_a_reject_has_its_line_and_can_be_fixed(local):
    local.load(PAYMENTS.replace("10.50", "ten") + "T4,Di\n", header=False, columns=COLUMNS)
    assert local.codes() == [(1, "BAD_TYPE"), (4, "MALFORMED_ROW")]
    local.fix(local.rejects()[0]["id"], "amount=10.50")
    assert local.rows() == ROWS


@pytest.mark.parametrize("content", ["T1,Ada\nT2,Bob\n", "T1,x,Ada,1\nT2,y,Bob,2\n"])
def test_with_no_header_another_number_of_fields_fails(local, content):
    assert "and columns declares 3" in local.refusal(content, header=False, columns=COLUMNS)


@pytest.mark.parametrize(
    ("settings", "words"), [({}, "needs columns"), ({"columns": COLUMNS, "header_row": 2}, "cannot go with")]
)
def test_no_header_needs_columns_and_no_header_row(local, settings, words):
    with pytest.raises(ConfigError, match=words):
        load_pipeline(local.configure(header=False, **settings).file)


@pytest.mark.parametrize("chunk_bytes", [1, 2**20])
@pytest.mark.parametrize(
    "trailer", ["TRL,3,35.75", "TRAILER,000009,", "T,5,35.75\n,,", "EOF,,", "999,3,", "Count:,3,"]
)
def test_a_trailer_fails_until_a_setting_says_what_it_is(local, monkeypatch, trailer, chunk_bytes):
    monkeypatch.setattr(limits, "CHUNK_BYTES", chunk_bytes)
    error = local.refusal(f"id,payee,amount\n{PAYMENTS}{trailer}\n")
    assert "line 5: this is a trailer" in error
    assert (local.configure(totals="skip").run().counts.read, local.rows()) == (3, ROWS)
    assert local.configure(totals="load").run(full_refresh=True).counts.inserted == 4


@pytest.mark.parametrize("rows", ["USD,1.1\nTRL,1.5", "T,1\nA,7\nT,2", "A,1\nT,70", "USD,dollar\nTRL,lira"])
def test_a_last_row_with_a_trailers_label_may_be_data(local, rows):
    assert local.load(f"code,value\n{rows}\n").counts.inserted == rows.count("\n") + 1


@pytest.mark.parametrize("first", ["H,20250131,BANK", "HDR,BANK,PAYMENTS", "H,BANK,20250131,EUR"])
@pytest.mark.parametrize("settings", [{}, {"header": False, "columns": {"kind": "text"} | COLUMNS}])
def test_records_of_several_types_fail(local, first, settings):
    details = "".join(f"D,{line}\n" for line in PAYMENTS.split())
    assert "records of several types" in local.refusal(f"{first}\n{details}T,3,35.75\n", **settings)


def test_a_second_row_of_names_asks_which_is_the_header(local):
    content = "Source,RBRTE\nDate,Price\n2025-01-02,18.5\n2025-01-03,18.7\n"
    assert "line 1 and line 2 could each be the header" in local.refusal(content)


@pytest.fixture(scope="module")
def gpg(tmp_path_factory):
    home = tmp_path_factory.mktemp("gpg")
    command = [need(shutil.which("gpg"), "GnuPG is not installed"), "--homedir", home, "--batch", "--quiet"]
    command += ["--pinentry-mode", "loopback", "--passphrase", ""]
    subprocess.run([*command, "--quick-gen-key", "bank", "future-default"], check=True)
    yield lambda *flags: subprocess.check_output([*command, *flags], input=PAYMENTS.encode())
    subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


@pytest.mark.parametrize("kind", ["csv", "json", "excel", "parquet"])
def test_what_gpg_writes_is_named(local, gpg, kind):
    ways = [
        ["-e", "-r", "bank"],
        ["-a", "-e", "-r", "bank"],
        ["--passphrase", "p", "--s2k-count", "65536", "-c"],
    ]
    for flags in ways:
        assert "is encrypted with PGP" in local.refusal(gpg(*flags), "1.csv", type=kind)
    for flags in (["--clearsign"], ["--sign"]):
        assert "is signed with PGP" in local.refusal(gpg(*flags), "1.csv")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (gzip.compress(b"-----BEGIN PGP MESSAGE-----\n\nhQEMA\nabcd\n"), "encrypted with PGP"),
        (b"age-encryption.org/v1\n-> X25519 abc\n", "encrypted"),
        (b"U2FsdGVkX1+abc\ndef\n", "encrypted"),
        (b"\n<!DOCTYPE html>\n<title>Sign in</title>\n", "HTML"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\n", "Git LFS"),
        (bz2.compress(PAYMENTS.encode()), "Unpack it first"),
        (b'{"id": "a", "name": "b"}\n{"id": "c", "name": "d"}\n', "Set type: json"),
        (gzip.compress(PAYMENTS.encode())[:-9], "the read is incomplete"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(local, content, words):
    assert words in local.refusal(content)


def test_a_row_of_units_under_the_header_is_no_record(local):
    content = "id,payee,amount\n,,EUR\n" + PAYMENTS
    assert "line 2: this looks like the units" in local.refusal(content)
    assert local.load(content, "1.csv", columns=COLUMNS).counts.quarantined == 1
    assert local.rows() == ROWS
