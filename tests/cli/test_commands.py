import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from etl_pipeline import Counts


def command(project, *arguments):
    return [sys.executable, "-m", "etl_pipeline", *arguments, "-c", str(project.file)]


def test_run_is_the_default_and_sums_up_for_a_person(local):
    local.put("1.csv", "v\n1\n\x1b[2Jx\n")
    result = local.configure(columns={"v": "integer"}).cli()
    assert result.exit_code == 0
    assert result.stdout.splitlines()[:3] == [
        "feed: succeeded",
        "  2 rows read for t: 1 inserted, 1 quarantined",
        '  1 BAD_TYPE in v, such as 1.csv, line 3: "\\x1b[2Jx" is not an integer',
    ]
    assert local.cli().stdout.startswith("feed: nothing new")
    assert "#1 quarantined: feed, in/1.csv, line 3\n    \\x1b[2Jx\n" in local.cli("rejects", "list").stdout


def test_json_is_all_that_standard_output_holds(local):
    local.put("1.csv", "v\n1\n")
    local.put("2.csv", "")
    done = subprocess.run(command(local, "--json", "--verbose"), capture_output=True, text=True)
    output = json.loads(done.stdout)
    feed = output["sources"]["feed"]
    assert (done.returncode, output["status"], feed["status"], feed["inserted"]) == (1, "failed", "failed", 1)
    assert {"run_id", "watermark", "error", *Counts.model_fields} <= feed.keys()
    assert "insert into" in done.stderr
    assert "Traceback" not in done.stderr


def test_rejects_list_gives_the_documented_fields_and_filters(project):
    assert project.rejects() == []
    project.load("id,v\n1,a\n1,b\n,c\n", key="id", mode="insert")
    assert json.loads(
        project.cli("rejects", "list", "--json", "--status", "quarantined", "--source", "feed").stdout
    ) == [
        {
            "id": 1,
            "source": "feed",
            "file": "in/1.csv",
            "line": 4,
            "raw": ",c",
            "status": "quarantined",
            "attempts": 1,
            "reasons": [{"code": "MISSING_VALUE", "column": "id", "message": "a value is required"}],
        }
    ]
    assert len(project.rejects()) == 2


def test_output_and_report_go_where_they_are_told(local, tmp_path):
    local.put("1.csv", "v\n1\n")
    assert local.cli("-o", tmp_path / "out" / "a.db", "-r", tmp_path / "out" / "r.html").exit_code == 0
    assert {"a.db", "r.html"} <= {file.name for file in (tmp_path / "out").iterdir()}
    assert not (local.root / "var" / "warehouse.db").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--source", "fed"], 'Did you mean "feed"?'), (["--target", "postgresql"], "target.url")],
)
def test_a_mistake_exits_with_2(local, arguments, words):
    result = local.cli(*arguments)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_a_missing_file_fails_and_an_empty_glob_warns(local):
    assert "Warning: No file matches in/*.csv" in local.cli().stdout
    result = local.configure(path="in/missing.csv").cli()
    assert (result.exit_code, "in/missing.csv: cannot be read" in result.stdout) == (1, True)


def test_a_url_is_read_from_the_environment(new_project, monkeypatch):
    project = new_project("postgresql")
    project.target["url"] = "${WAREHOUSE_URL}"
    assert "WAREHOUSE_URL" in project.configure().cli().stderr
    monkeypatch.setenv("WAREHOUSE_URL", project.url)
    assert project.load("v\n1\n").counts.inserted == 1


def on_a_terminal(arguments, typed=b""):
    """All that a command, which must succeed, writes to a pseudo-terminal."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(arguments, env=os.environ | {"TERM": "xterm"}, **streams) as process:
        os.close(theirs)
        os.write(ours, typed)
        screen = b""
        with suppress(OSError):  # The terminal has closed.
            while more := os.read(ours, 4096):
                screen += more
    os.close(ours)
    assert process.returncode == 0
    return screen.decode()


def test_a_terminal_is_asked_before_a_full_refresh(local):
    local.put("1.csv", "v\n1\n")
    screen = on_a_terminal(command(local, "--full-refresh"), b"y\n")
    assert all(words in screen for words in ["Rebuild t from scratch?", "succeeded"])
    assert "1 rows" not in screen


def test_a_long_load_shows_progress_on_a_terminal_and_none_in_a_pipe(local):
    local.put("1.csv", "id,v\n" + "".join(f"{row},{'x' * 60}\n" for row in range(300_000)))
    screen = on_a_terminal(command(local, "--dry-run"))
    shown = {int(rows.replace(",", "")) for rows in re.findall(r"━[^\r\n]* ([\d,]+) rows", screen)}
    assert max(shown) == 300_000 > min(shown)

    as_in_ci = os.environ | {"TERM": "xterm", "FORCE_COLOR": "1"}
    piped = subprocess.run(command(local, "--dry-run"), capture_output=True, text=True, env=as_in_ci)
    assert (piped.returncode, piped.stderr, "━" in piped.stdout) == (0, "", False)


def test_a_connection_adds_no_log_lines_and_verbose_gives_each_once(local, bucket):
    local.configure(path=f"{bucket.url}/*.csv", conn_id="landing")

    def run(name, *flags):
        bucket.put(f"{name}.csv", f"v\n{name}\n")
        return subprocess.run(command(local, *flags), capture_output=True, text=True, check=True)

    plain = run("a")
    assert (plain.stdout.splitlines()[0], plain.stderr) == ("feed: succeeded", "")
    verbose = run("b", "--json", "--verbose")
    assert json.loads(verbose.stdout)["sources"]["feed"]["inserted"] == 1
    assert [verbose.stderr.count(step) for step in ("[EXTRACT]", "[DONE]")] == [1, 1]
    assert "insert into" in verbose.stderr.partition("[EXTRACT]")[2]


def test_the_summary_says_which_lines_were_passed_over(local):
    local.put("1.csv", "Orders of May\n\nid,v\n1,a\n\n2,b\n")
    assert "  3 lines passed over: blank (2), above the header (1)\n" in local.cli().stdout


def test_a_source_with_no_expectations_imports_neither_gx_nor_airflow(local):
    local.put("1.csv", "v\n1\n")
    script = (
        "import sys, etl_pipeline as etl\n"
        "print(etl.run_pipeline(etl.load_pipeline(sys.argv[1])).sources['feed'].counts.inserted)\n"
        "print([name for name in ('great_expectations', 'airflow') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, local.file], text=True) == "1\n[]\n"


def test_a_run_with_nothing_new_says_that_changed_settings_were_not_applied(local):
    local.load("n\n1\n")
    assert local.run().warnings == []
    assert (
        "To apply them to the rows that have loaded"
        in local.configure(columns={"n": "text"}).cli("run").output
    )
