"""Buckets, servers and folders that list their files in unusual ways."""

import os

import paramiko
import pytest


@pytest.fixture
def reads(local, bucket):
    return lambda path, **settings: local.configure(
        path=f"{bucket.url}/{path}", conn_id="landing", **settings
    ).run()


def test_hadoops_folder_markers_are_passed_over(local, bucket, reads):
    bucket.put("in/day_$folder$", "")
    bucket.put("in/day/a.csv", "n\n1\n")
    assert (reads("in").error, local.values("n")) == (None, [1])


@pytest.mark.parametrize(
    ("key", "path"),
    [
        ("in//a.csv", "in//a.csv"),
        ("in//a.csv", "in//*.csv"),
        ("in//a.csv", "in/*.csv"),
        ("in//a.csv", "in"),
        ("in/a.csv", "in//*.csv"),
        ("/in/a.csv", "/in/*.csv"),
        ("in//2025-01-31/a.csv", "in//{{ ds }}/*.csv"),
    ],
)
def test_a_key_with_a_doubled_slash_is_read(local, bucket, reads, key, path):
    bucket.put(key, "n\n1\n")
    bucket.put(key.replace("a.csv", "_SUCCESS"), "")
    assert (reads(path, marker="_SUCCESS").error, local.rows("n, _source_file")) == (
        None,
        [(1, f"{bucket.url}/{key}")],
    )


def test_an_archived_object_fails_alone_and_says_why(local, bucket, reads):
    bucket.client.put_object(Bucket=bucket.name, Key="a.csv", Body="n\n1\n", StorageClass="GLACIER")
    bucket.put("b.csv", "n\n2\n")
    assert ("a.csv: it is archived" in reads("*.csv").error, local.values("n")) == (True, [2])


def test_a_server_that_gives_no_time_gets_a_message(local, sftp, add_connection, monkeypatch):
    listed = paramiko.SFTPClient.listdir_attr

    def without_times(client, path):
        entries = listed(client, path)
        for entry in entries:
            entry.st_mtime = None
        return entries

    monkeypatch.setattr(paramiko.SFTPClient, "listdir_attr", without_times)
    add_connection("landing", sftp)
    assert "gives no time" in local.refusal("n\n1\n", path=f"sftp://{local.root}/in/*.csv", conn_id="landing")


@pytest.mark.parametrize("path", ["in", "in/*/*.csv", "in/**/*.csv"])
def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(local, monkeypatch, path):
    local.put("east/a.csv", "n\n1\n")
    local.load("n\n2\n", "west/a.csv", path=path, mode="replace")
    scandir = os.scandir

    def refusing(folder):  # Its rights would not keep root out.
        if str(folder).rstrip("/").endswith("east"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    assert ("in/east: the read is incomplete" in local.run().error, local.values("n")) == (True, [1, 2])
