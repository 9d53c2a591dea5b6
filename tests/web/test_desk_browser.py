"""The desk's main jobs in Chromium, at a phone's width, with axe-core looking at each page on the way."""

import pytest

from streamfilter.demo import parliament
from streamfilter.events import RosterEntry
from streamfilter.inbox import reports
from streamfilter.settings import Settings
from tests.desk import System, paper
from tests.offices import items

BILL = "Ferry Timetables Bill\nHC 77\nA ferry must sail {} times a day, and the harbour must publish when.\n"


@pytest.fixture(scope="module")
def system(tmp_path_factory, small_model):
    with System(Settings(data_dir=tmp_path_factory.mktemp("desk"), kafka=None), small_model) as running:
        running.enrol(RosterEntry(id="north", name="Member for North", committees=["Harbours"]))
        yield running


@pytest.fixture
def window(browser, system):
    """Opens a window for the desk, or for an office."""
    opened = []

    def open_window(mp_id=None, **options):
        opened.append(browser.new_context(viewport={"width": 320, "height": 700}, base_url=system.url, **options))
        page = opened[-1].new_page()
        page.set_default_timeout(90_000)
        page.goto(f"/sign-in?token={system.token(mp_id, 'member' if mp_id else 'desk')}")
        return page

    yield open_window
    for context in opened:
        context.close()


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def check(page, schemes=("light", "dark")):
    from axe_playwright_python.sync_playwright import Axe

    for scheme in schemes:
        page.emulate_media(color_scheme=scheme)
        faults = [one for one in Axe().run(page).response["violations"] if one["impact"] in ("serious", "critical")]
        assert [(one["id"], one["nodes"][0]["html"]) for one in faults] == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth") <= 320, page.url


def upload(page, name, text):
    page.goto("/desk/add")
    page.get_by_label("Files").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})
    press(page, "Read the files")


def test_without_script_the_desk_publishes_sends_and_withdraws_and_an_office_reads(window, system):
    desk, office = window(java_script_enabled=False), window("north", java_script_enabled=False)
    upload(desk, "ferries.txt", BILL.format("four"))
    assert desk.get_by_label("Title").input_value() == "Ferry Timetables Bill"
    desk.get_by_label("Date").fill("2099-02-03")
    assert system.listed(q="hc77") == []
    press(desk, "Publish")
    system.settle()
    desk.reload()
    press(desk, "Ferry Timetables Bill", "link")
    press(desk, "Send by hand…", "link")
    press(desk, "Send")
    assert "Choose at least one" in desk.get_by_role("alert").inner_text()
    desk.get_by_label("Harbours").check()
    desk.get_by_label("Note").fill("For Tuesday")
    press(desk, "Send")
    system.settle()

    office.get_by_role("searchbox").fill("hc-77")
    press(office, "Search")
    office.get_by_text("Filter by date").click()
    press(office, "Apply")  # with every filter blank
    press(office, "Ferry Timetables Bill", "link")
    assert all(part in office.locator("main").inner_text() for part in ("For Tuesday", "3 February 2099", "four times"))
    with office.expect_download() as download:
        office.get_by_role("link", name="Download the original").click()
    assert download.value.suggested_filename == "ferries.txt"
    assert download.value.path().read_text() == BILL.format("four")

    desk.get_by_text("Withdraw this document").click()
    desk.get_by_label("Reason").fill("The wrong print")
    press(desk, "Withdraw")
    office.goto("/")
    assert office.locator("article").count() == 0
    press(office, "See what was withdrawn", "link")
    assert "The wrong print" in office.locator("article").inner_text()


def test_the_queue_is_cleared_and_no_page_has_a_serious_fault(window, system):
    bill = paper("bill", "Bill", BILL.format("four"), tags=["paper:harbours"])
    desk = window()
    desk.goto("/desk/committees")
    desk.get_by_label("Tags, one a line").fill("paper:harbours")
    press(desk, "Save")
    check(desk, ["light"])
    system.publish(*parliament.documents(3), paper("junk", "Zzyzx", "Qwfp"), bill)
    system.publish(bill.model_copy(update={"text": BILL.format("six")}))
    system.client.delete(f"/v1/documents/{parliament.documents(1)[0].id}", headers=system.desk)
    reports.refresh(system.database, system.settings)
    desk.goto("/desk/queue")
    check(desk)
    press(desk, "Dismiss")
    assert "junk" not in system.listed(show="unrouted")
    press(desk, "Undo")
    press(desk, "Zzyzx", "link")
    check(desk, ["light"])
    press(desk, "Send by hand…", "link")
    check(desk, ["dark"])
    upload(desk, "empty.jsonl", '{"id": "empty"}')
    check(desk, ["dark"])
    desk.get_by_label("Text", exact=True).fill(parliament.documents(2)[1].text)
    press(desk, "Check the text")
    check(desk, ["light"])
    press(desk, "Discard")
    for path in ("/desk", "/desk/roster", "/desk/report", "/desk/audit"):
        desk.goto(path)
        check(desk, ["dark" if len(path) % 2 else "light"])
    office = window("north")
    for path in ("/", "/documents?q=ferry&tag=paper:harbours", f"/items/{items(system.database)[0].id}"):
        office.goto(path)
        check(office)
    assert (office.locator("del").inner_text(), office.locator("ins").inner_text()) == ("four", "six")
