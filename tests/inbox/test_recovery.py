"""The inbox database is deleted, or restored from a backup."""

import sqlite3
from contextlib import closing

import pytest

from streamfilter.delivery.service import deliver
from streamfilter.inbox import inbox_lag
from tests.filter.harness import command
from tests.offices import Site, event, in_background, items, publish, until

CHANGES = "/v1/members/north/notifications?order=changes"


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


def papers(*ids):
    return [event(document_id=document_id) for document_id in ids]


@pytest.mark.parametrize("backup", ["earlier", "empty"])
def test_a_cursor_from_before_a_restore_skips_nothing_after_it(site, tmp_path, backup):
    headers, live = site.bearer("north"), site.settings.data_dir / "inbox.db"
    if backup == "earlier":
        site.store(*papers("a"))
    copy_sqlite(live, tmp_path / "backup.db")
    site.store(*papers("b", "c", "d"))
    cursor = site.client.get(CHANGES, headers=headers).json()["next"]
    copy_sqlite(tmp_path / "backup.db", live)
    site.store(*papers("e"))
    answer = site.client.get(f"{CHANGES}&cursor={cursor}", headers=headers).json()
    assert [one["data"]["document_id"] for one in answer["items"]] == ["e"]


def test_a_restore_under_a_running_service_skips_nothing(site, tmp_path):
    live = site.settings.data_dir / "inbox.db"
    with in_background(deliver, site.settings) as service:
        copy_sqlite(live, tmp_path / "backup.db")
        publish(site.bus, *papers("a", "b"))
        until(lambda: service.registry.get_sample_value("streamfilter_inbox_stored_total"))
        copy_sqlite(tmp_path / "backup.db", live)
        publish(site.bus, *papers("c"))
        until(lambda: inbox_lag(site.settings, site.bus) == 0)
    assert sorted(item.data.document_id for item in items(site.database)) == ["a", "b", "c"]


@pytest.mark.parametrize("pattern", ["inbox.db", "inbox.db*"])
def test_a_deleted_file_fails_the_health_checks_and_a_restart_rebuilds_it(embedded_settings, pattern):
    with Site(embedded_settings) as site, in_background(deliver, embedded_settings) as service:
        headers = site.bearer("north")
        publish(site.bus, *papers("a"))
        until(lambda: items(site.database))
        for path in embedded_settings.data_dir.glob(pattern):
            path.unlink()
        publish(site.bus, *papers("b"))
        assert "inbox.db was deleted" in until(service.why_not_healthy, 20)
        assert "restore its backup" in until(lambda: site.client.get("/healthz").text.removeprefix("ok\n"), 20)
        assert "inbox.db was deleted" in command(embedded_settings, "status").stdout
        answer = site.client.post("/v1/members/north/feed", headers=headers)
        assert (answer.status_code, "inbox.db" in answer.text) == (503, False)
    with Site(embedded_settings) as site, in_background(deliver, embedded_settings):
        until(lambda: len(items(site.database)) == 2)
        assert "was deleted" not in command(embedded_settings, "status").stdout


def test_lost_tables_fail_the_health_checks_until_they_are_back(office_settings):
    def rename(old, new):
        with site.database.writing() as connection:
            connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")

    with Site(office_settings) as site, in_background(deliver, office_settings) as service:
        rename("counter", "away")
        for one in (service, site.state.service):
            assert "has lost its tables" in until(one.why_not_healthy, 20)
        rename("away", "counter")
        publish(site.bus, *papers("a"))
        until(lambda: items(site.database) and not (service.why_not_healthy() or site.state.service.why_not_healthy()))
