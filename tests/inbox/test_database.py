import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from streamfilter.delivery import subscriptions
from streamfilter.errors import SettingsError
from streamfilter.inbox import database as module
from streamfilter.inbox import tokens
from streamfilter.inbox.database import REVISION, Database, DatabaseError
from streamfilter.inbox.tables import metadata
from streamfilter.settings import Settings


def test_the_migrations_build_the_tables_that_the_code_uses(database):
    options = {"include_name": lambda name, *_: not str(name).startswith(("items_search", "archive_search"))}
    with database.reading() as connection:
        if database.sqlite:  # SQLAlchemy cannot reflect ON DELETE from a column's own clause, so ask SQLite
            for table in ("tokens", "subscriptions"):
                keys = f"""SELECT "table", on_delete FROM pragma_foreign_key_list('{table}') WHERE "from" = 'owner'"""
                assert connection.exec_driver_sql(keys).all() == [("tokens", "CASCADE")]
            options["include_object"] = lambda one, name, kind, *_: (
                kind != "foreign_key_constraint" or one.column_keys != ["owner"]
            )
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
    assert ScriptDirectory(Path(module.__file__).with_name("migrations")).get_heads() == [REVISION]


def test_several_starting_at_once_migrate_once(office_settings):
    def start(number):
        with Database(office_settings) as own:
            tokens.issue(own, "member", f"m{number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start, range(4)))
    with Database(office_settings) as database:
        assert len(tokens.grants(database)) == 4


def test_a_newer_format_is_refused(database, office_settings):
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    with Database(office_settings) as again, pytest.raises(SettingsError, match=r"format 99.*upgrade streamfilter"):
        tokens.grants(again)


def test_only_the_owner_can_read_the_files(embedded_settings):
    with Database(embedded_settings) as database:
        tokens.issue(database, "member", "north")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in embedded_settings.data_dir.iterdir()}
    assert modes == {"inbox.db": 0o600, "inbox.db-wal": 0o600, "inbox.db-shm": 0o600}


@pytest.mark.parametrize("url", ["mysql://user:hunter2@host/db", "hunter2", "sqlite://"])
def test_a_wrong_url_is_named_without_its_password(url):
    with pytest.raises(SettingsError, match="database_url must be") as caught:
        Database(Settings(database_url=url))
    assert "hunter2" not in str(caught.value)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "inbox.db").write_text("minutes of the last meeting\n" * 100)
    with (
        Database(Settings(data_dir=tmp_path)) as database,
        pytest.raises(DatabaseError, match=r"inbox\.db: file is not"),
    ):
        tokens.grants(database)


def test_a_database_of_format_1_keeps_its_unsent_messages(office_settings):
    with Database(office_settings) as first, first.engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(module.__file__).with_name("migrations")))
        command.upgrade(config, "1")
        for statement in (
            "offices (mp_id) VALUES ('north')",
            "subscriptions (id, mp_id, channel, target, name, secret, schedule, hour, weekday, cursor, spent_until, "
            "not_before, failures) VALUES (1, 'north', 'email', 'a@example.org', '', 's', 'daily', 7, 0, 0, 0, 0, 0)",
            "outbox (subscription_id, message_id, created, attempts, not_before, body) VALUES (1, 'm', 0, 0, 0, 'x')",
        ):
            connection.exec_driver_sql(f"INSERT INTO {statement}")
    with Database(office_settings) as database:
        [listed] = subscriptions.of(database, ("north",))
    assert (listed.subscription.target, listed.waiting, listed.refused) == ("a@example.org", 1, 0)
