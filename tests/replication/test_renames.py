"""`adopt`, after a database source or its pipeline has been renamed."""

import shutil

import pytest

SLOTS = "select slot_name from pg_replication_slots where database = current_database()"


def rename_pipeline(app):
    app.project.sections["pipeline"] = {"name": "other"}
    app.configure()


def rename_source(app):
    file = app.configure(table_prefix="app_").project.file
    file.write_text(file.read_text().replace("  app:", "  shop:"))


def statuses(app, *flags, **expected):
    found = app.project.json("adopt", *flags, **expected)["sources"]
    return {name.partition(".")[2]: each["status"] for name, each in found.items() if "." in name}


@pytest.mark.parametrize("runs_first", [False, True])
@pytest.mark.parametrize("rename", [rename_pipeline, rename_source])
def test_each_table_keeps_its_copy(new_app, rename, runs_first):
    app = new_app("sqlite", "sqlite")
    for table in ("gone", "a_b", "a b"):  # The last two have one name in snake_case.
        app.sql(
            f'create table "{table}" (v text primary key)', f"""insert into "{table}" values ('{table}')"""
        )
        app.run()
    app.sql("drop table gone")
    rename(app)
    assert not runs_first or app.project.run_all().status == "failed"
    recovered = dict.fromkeys(["a_b", "a_b_2", "gone"], "recovered")
    assert (statuses(app, "--dry-run"), statuses(app)) == (recovered, recovered)
    app.run()
    assert [app.project.sql(f"select v from app_{each}") for each in recovered] == [
        [("a_b",)],
        [("a b",)],
        [("gone",)],
    ]
    assert "gone has been dropped" in app.warnings
    assert app.project.sql("select count(*) from _pipeline_source_tables") == [(3,)]


@pytest.mark.parametrize("rename", [rename_pipeline, rename_source])
def test_the_slot_of_the_old_names_is_dropped(slotted, rename):
    [(old,)] = slotted.sql(SLOTS)
    rename(slotted)
    slotted.sql("update a set v = 'y' where id = 1")
    assert (slotted.project.cli("adopt", "--dry-run").exit_code, slotted.sql(SLOTS)) == (0, [(old,)])
    assert old in slotted.project.cli("adopt").stdout
    assert slotted.sql(f"{SLOTS} union all select pubname from pg_publication") == []
    slotted.run()
    slotted.assert_copied("a", "b")


def test_a_slot_with_a_name_of_its_own_stays(new_app):
    app = new_app("postgres", changes="log", slot="kept_by_name")
    app.sql("create table t (id int primary key)", "insert into t values (1)")
    app.run()
    rename_pipeline(app)
    assert (statuses(app), app.sql(SLOTS)) == ({"t": "recovered"}, [("kept_by_name",)])


def test_the_tables_of_a_file_that_still_copies_them_are_not_taken(slotted):
    shutil.copy(slotted.project.file, old := slotted.project.file.with_name("old.yaml"))
    old.write_text(old.read_text() + "pipeline: {name: test}\n")
    rename_pipeline(slotted)
    assert (statuses(slotted, exit_code=1), len(slotted.sql(SLOTS))) == ({"a": "failed", "b": "failed"}, 1)


def test_a_table_moves_to_another_source_and_the_first_keeps_its_slot(slotted):
    slots = slotted.sql(SLOTS)
    slotted.project.others["rest"] = slotted.settings | {"tables": ["b"], "table_prefix": "app_"}
    slotted.configure(exclude=["b"]).sql("update a set v = 'y' where id = 1", "delete from b where id = 1")
    assert (statuses(slotted), slotted.sql(SLOTS)) == ({"a": "skipped", "b": "recovered"}, slots)
    assert slotted.run()["a"] == {"read": 1, "updated": 1}
    slotted.assert_copied("a", "b")
