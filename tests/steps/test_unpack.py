"""PGP, archives of several files, and `prepare`."""

import hashlib
import io
import tarfile

import pytest

from etl_pipeline.model import limits
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.spooled import SpooledRun
from tests.bank import zipped
from tests.project import counts
from tests.servers import PASSWORD

ONE, TWO = "id\n1\n", "id\n2\n"


@pytest.fixture
def sealed(local, gpg):
    return local.configure(path="in/*", decrypt=gpg.settings | {"signer": gpg.signer})


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as archive:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def test_pgp_is_read_armoured_binary_in_a_zip_and_around_one(sealed, gpg):
    sealed.put("a.asc", gpg.encrypt(ONE, "--armor"))
    sealed.put("b.pgp", gpg.encrypt(TWO))
    sealed.put("c.zip", zipped({"3.csv.pgp": gpg.encrypt("id\n3\n")}))
    sealed.put("d.zip.pgp", gpg.encrypt(zipped({"4.csv": "id\n4\n", "5.csv": "id\n5\n"})))
    sealed.put("e.zip.pgp", gpg.encrypt(zipped({"6.csv": "id\n6\n"})))
    sealed.put("f.tgz.pgp", gpg.encrypt(tarred({"7.csv": "id\n7\n"})))
    sealed.put("again.pgp", gpg.encrypt(ONE))
    result = sealed.run()
    assert (result.error, result.skipped_files) == (None, 1)
    names = ["a.asc", "b.pgp", "c.zip", "d.zip.pgp/4.csv", "d.zip.pgp/5.csv", "e.zip.pgp", "f.tgz.pgp"]
    assert sealed.rows("id, _source_file") == [(at, f"in/{name}") for at, name in enumerate(names, 1)]
    assert (sealed.run().status, sealed.run(full_refresh=True).counts.inserted) == ("skipped", 7)
    assert not list((sealed.root / "var" / "work").rglob("*"))


def damaged(content):
    return content[:-30] + bytes([content[-30] ^ 1]) + content[-29:]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda gpg: gpg.encrypt(ONE, to="other"), "which is not the one in decrypt"),
        (lambda gpg: gpg.encrypt(ONE, signer="other"), "signature is not from decrypt.signer"),
        (lambda gpg: gpg.encrypt(ONE, signer="us"), "signature is not from decrypt.signer"),
        (lambda gpg: gpg.encrypt(ONE, signer=None), "signature is missing"),
        (lambda gpg: damaged(gpg.encrypt(ONE)), "it is damaged"),
        (lambda gpg: gpg.encrypt(ONE * 9_999, "-z0")[:-999], "it is damaged"),
        (lambda gpg: ONE, "it is not encrypted"),
        (lambda gpg: zipped({"a.csv": ONE}), "it is not encrypted"),
    ],
)
def test_a_file_that_cannot_be_trusted_fails_alone_and_says_why(sealed, gpg, make, message):
    sealed.put("good.pgp", gpg.encrypt(TWO))
    error = sealed.refusal(make(gpg), "bad.pgp")
    assert message in error and "in/bad.pgp" in error and PASSWORD not in error
    assert sealed.values("id") == [2]


def test_a_wrong_passphrase_is_named_and_the_file_loads_with_a_connections(local, gpg, add_connection):
    local.configure(decrypt=gpg.settings | {"passphrase": "mistyped"})
    error = local.refusal(gpg.encrypt(ONE))
    assert "passphrase is wrong" in error and "mistyped" not in error
    extra = {"private_key": (gpg.home / "us.key").read_text()}
    add_connection("pgp", {"conn_type": "generic", "password": PASSWORD, "extra": extra})
    assert counts(local.configure(decrypt={"conn_id": "pgp"}).run()) == {"read": 1, "inserted": 1}


def test_a_file_may_be_only_signed_or_encrypted_with_a_passphrase(local, gpg):
    signed = gpg("--clearsign", "--local-user", "bank@", content=ONE.encode())
    local.load(signed, decrypt={"signer": gpg.signer})
    assert "does not match its content" in local.refusal(signed.replace(b"\n1\n", b"\n7\n"), "2.csv")
    encrypted = gpg("--passphrase", "pä€", "--symmetric", content=TWO.encode())
    local.load(encrypted, "2.csv", decrypt={"passphrase": "pä€\n"})
    assert local.values("id") == [1, 2]


def test_a_public_key_is_no_key_to_decrypt_with(local, gpg):
    local.put("1.csv", gpg.encrypt(ONE))
    assert "not a private PGP key" in local.configure(decrypt={"key": gpg.signer}).cli("run").output


def test_content_past_the_limit_is_refused(sealed, gpg, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    assert "over the limit" in sealed.refusal(gpg.encrypt(ONE * 500_000), "1.pgp")


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_each_file_of_an_archive_is_a_delivery_of_its_own(project, name):
    pack = zipped if name == "a.zip" else tarred
    files = {"../x/1.csv": ONE, "2.CSV": TWO, "README.md": "# Hello", "__MACOSX/._2.csv": "x"}
    assert 'Set members, as in members: "*.csv"' in project.refusal(pack(files), name, path="in/*")
    assert counts(project.configure(members="*.csv").run()) == {"read": 2, "inserted": 2}
    assert project.run().status == "skipped"
    assert "4.csv" in project.refusal(pack(files | {"3.csv": "id\n3\n", "4.csv": "other\nx\n"}), name)
    assert sorted(project.values("id")) == [1, 2, 3]


def test_an_archive_is_one_snapshot_whose_tasks_need_not_share_a_disk(local, tmp_path):
    local.with_sections(storage={"work": str(tmp_path / "work")}).configure(path="in/a.zip")
    for files, ids in (({"1.csv": ONE, "2.csv": TWO}, [1, 2]), ({"1.csv": ONE, "3.csv": "id\n3\n"}, [1, 3])):
        local.put("a.zip", zipped(files))
        run = SpooledRun.start(local.job(), RunOptions())
        run.extract(0), run.validate(0)
        assert (run.load().error, local.values("id")) == (None, ids)


def test_an_archive_that_is_cut_short_loads_nothing(local):
    files = {"1.csv": ONE, "2.csv": TWO}
    local.put("a.tar", tarred(files, "w")[:1024])
    error = local.refusal(zipped(files)[:-40], "b.zip", path="in/*")
    assert error.count("damaged or incomplete") == 2 and not local.has_table()


def test_prepare_turns_bytes_into_what_is_read_and_a_new_version_of_it_reloads_nothing(local):
    code = local.put_code("""
        def unwrap(content):
            return bytes.fromhex(content.decode())

        def other(content):
            return unwrap(content) + b"9\\n"
    """)
    local.load(ONE.encode().hex(), prepare=f"{code}:unwrap")
    error = local.refusal("no hex", "2.csv")
    assert f"in/2.csv: {code}:unwrap raised ValueError" in error and "bytes.fromhex" in error
    (local.root / "in" / "2.csv").unlink()
    assert local.configure(prepare=f"{code}:other").run().status == "skipped"
    local.run(full_refresh=True)
    assert local.values("id") == [1, 9]


def test_content_loads_once_however_it_is_packed_and_an_archive_may_not_silently_lose_a_file(local):
    local.load(zipped({"x.csv": ONE}), "1.zip", path="in/*", on_changed_file="replace")
    assert local.try_load(zipped({"renamed.csv": ONE}), "2.zip").status == "skipped"
    local.load(zipped({"x.csv": ONE, "y.csv": TWO}), "1.zip")
    assert local.values("id") == [1, 2]
    assert "no longer holds what loaded as in/1.zip/y.csv" in local.refusal(
        zipped({"z.csv": "id\n3\n"}), "1.zip"
    )
    assert (local.run(force=True).error, sorted(local.values("id"))) == (None, [1, 3])


def test_a_zip_that_format_1_knows_by_its_own_bytes_does_not_load_again(local):
    local.load(content := zipped({"x.csv": ONE}), "1.zip", path="in/*")
    local.sql(
        f"update pipeline_files set fingerprint = '{hashlib.sha256(content).hexdigest()}', stamp = 'old'"
    )
    assert local.configure(members="*.csv").run().status == "skipped"
    assert (local.run(full_refresh=True).error, local.values("id")) == (None, [1])
