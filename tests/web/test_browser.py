"""The pages in Chromium, with JavaScript turned off."""

from collections import Counter

import pytest

from streamfilter.delivery import subscriptions
from streamfilter.delivery.service import deliver
from streamfilter.demo import parliament
from streamfilter.events import RosterEntry
from streamfilter.inbox import audit, links, tokens
from streamfilter.members import Directory, member_message
from streamfilter.model.store import ModelStore
from tests.offices import Site, event, in_background, items, link_in, until


@pytest.fixture
def site(embedded_settings):
    """No `deliver` runs, so the mail server is never called."""
    with Site(embedded_settings.model_copy(update={"smtp_host": "127.0.0.1"})) as running:
        yield running


@pytest.fixture
def page(browser, site):
    """A phone's window. The test fails if a page asks for anything from elsewhere, or breaks its own policy."""
    with browser.new_context(
        java_script_enabled=False, viewport={"width": 320, "height": 700}, base_url=site.url
    ) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(90_000)
        page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
    assert faults == []


def press(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name, exact=True).first.click()


def headings(page):
    return [title.strip() for title in page.locator("article h3").all_text_contents()]


def test_an_office_signs_in_reads_searches_and_marks_by_keyboard(page, site):
    site.store(*(event("north", str(n), f"Paper {n}", score=n / 100, passage=f"On topic{n}x") for n in range(30)))
    site.store(event("north", "rule", "By rule", score=1, threshold=0, cause="rule", terms=("ferries",)))
    page.goto("/")
    page.get_by_label("Token").fill(site.token("north"))
    press(page, "Open the inbox")
    assert headings(page) == ["By rule", *(f"Paper {n}" for n in range(29, 5, -1))]
    assert "Your always-send rule ferries" in page.locator("article").first.inner_text()
    page.get_by_role("link", name="Show more").click()
    page.wait_for_url("**cursor=*")
    assert headings(page) == [f"Paper {n}" for n in range(5, -1, -1)]

    page.get_by_role("searchbox").fill("TOPIC7")
    press(page, "Search")
    assert (headings(page), page.locator("mark").all_inner_texts()) == (["Paper 7"], ["topic7x"])
    page.get_by_role("link", name="Paper 7").focus()
    for _ in ("the source", "Relevant", "Not relevant"):
        page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.get_by_role("button", pressed=True).all_inner_texts() == ["Not relevant"]
    assert [item.title for item in items(site.database, show="not-relevant")] == ["Paper 7"]
    press(page, "Not relevant")
    assert page.get_by_role("button", pressed=True).count() == 0
    assert items(site.database, show="not-relevant") == []

    page.goto("/?show=unread")
    press(page, "Mark all as read")
    assert "You are up to date" in page.inner_text("main")


@pytest.mark.parametrize("script", [False, True])
def test_a_mark_among_300_unread_stays_in_view_and_can_be_undone(browser, site, script):
    site.store(*(event("north", str(n), f"Paper {n}", score=n / 1000) for n in range(300)))
    phone = {"viewport": {"width": 360, "height": 700}, "base_url": site.url}
    with browser.new_context(java_script_enabled=script, **phone) as context:
        page, loads = context.new_page(), []
        page.set_default_timeout(90_000)
        page.goto(f"/sign-in?token={site.token('north')}&back=/?show=unread")
        page.on("load", loads.append)
        before, entry = headings(page), page.locator("article", has_text="Paper 283")
        entry.get_by_role("button", name="Not relevant").click()
        entry.get_by_role("button", name="Undo").wait_for()
        page.wait_for_load_state()
        assert (headings(page), page.title()) == (before, "Inbox (299) · streamfilter")
        assert 0 <= entry.bounding_box()["y"] < 700
        entry.get_by_role("button", name="Undo").click()
        entry.get_by_role("button", name="Mark as read").wait_for()
        assert bool(loads) != script
    assert (len(items(site.database, show="unread")), items(site.database, show="not-relevant")) == (300, [])


def test_one_desk_action_invites_650_offices_and_a_link_leads_to_an_inbox(browser, mailing, mail_server):
    roster = [RosterEntry(id=f"m{n}", name=f"Member for Seat {n}", emails=[f"seat{n}@example.org"]) for n in range(649)]
    others = RosterEntry(id="silent"), RosterEntry(id="left", emails=["left@example.org"], end="2020-01-01")
    mailing.bus.publish(member_message(mailing.bus.topics.members, entry) for entry in (*roster, *others))
    until(lambda: len(mailing.state.directory.roster) == 652)
    mailing.store(event("m7", title="For the seventh"), event("m8", title="For the eighth"))
    with in_background(deliver, mailing.settings), browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.goto(f"{mailing.url}/sign-in?token={mailing.token(role='desk')}&back=/desk/invitations")
        press(page, "Invite 650 addresses")
        assert mailing.client.post("/v1/invitations", headers=mailing.bearer(role="desk")).json() == {"queued": 0}
        until(lambda: len(mail_server.mail) >= 650, 200)
        mailed = {message.recipients[0]: link_in(message) for message in mail_server.mail}
        page.goto(mailed["seat7@example.org"])
        press(page, "Open the inbox")
        assert (page.locator(".office bdi").inner_text(), headings(page)) == ("Member for Seat 7", ["For the seventh"])
        page.goto(mailed["seat7@example.org"])
        assert "may have been used" in page.get_by_role("alert").inner_text()
    assert (len(mail_server.mail), len(mailed), len(set(mailed.values()))) == (650, 650, 650)
    listed = mailing.client.get("/v1/invitations", headers=mailing.bearer(role="desk")).json()
    assert Counter(one["progress"] for one in listed) == {"invited": 649, "joined": 1, "no-address": 1}
    assert [entry.details for entry in audit.entries(mailing.database) if entry.action == "invite"] == [
        {"addresses": 0},
        {"addresses": 650},
    ]


def test_a_double_click_on_a_links_button_signs_in(browser, site):
    link = links.printed(site.database, site.url, tokens.id_of(site.token("north")))
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.set_content(f'<a href="{link}">From a mail</a>')
        page.get_by_role("link").click()
        page.wait_for_url(link)
        sent = []
        page.route("**/sign-in", lambda route: sent.append(route))
        page.evaluate("""async () => {
            for (const _ of [1, 2]) {
                document.querySelector("main button").click();
                await new Promise((done) => setTimeout(done, 200));
            }
        }""")
        assert len(sent) == 1
        sent[0].continue_()
        page.get_by_role("heading", name="Inbox").wait_for()


def test_a_new_member_declares_interests_and_tries_a_text(page, site, small_model):
    page.goto(f"/sign-in?token={site.token('north')}")
    page.get_by_label("Interests").fill("tidal lagoon")
    press(page, "Save interests")
    page.goto("/preferences")
    page.get_by_role("radio", name="Most").check()
    page.get_by_label("Words to mute").fill("golf\ntennis\n\n")
    press(page, "Save preferences")
    saved = Directory.read(site.bus).preferences["north"]
    assert (saved.interests, saved.volume, saved.mute_words) == (("tidal lagoon",), 3, ("golf", "tennis"))

    ModelStore(site.settings.models_location).publish(small_model)
    page.goto("/try")
    page.get_by_label("Title").fill(parliament.new_document().title)
    press(page, "Would it arrive?")
    assert "would arrive" in page.get_by_role("status").inner_text()
    page.get_by_label("Text", exact=True).fill("It would flood the golf course.")
    press(page, "Would it arrive?")
    assert "muted by “golf”" in page.get_by_role("status").inner_text()
    page.goto("/")
    assert "care about" not in page.inner_text("main")


def test_email_is_set_up_paused_and_left_with_one_post(page, site):
    page.goto(f"/sign-in?token={site.token('north')}")
    page.goto("/delivery")
    page.get_by_label("Add an address").fill("a@example.org,b@straße.example")
    page.locator("[name=schedule]").first.select_option("weekly")
    page.locator("[name=weekday]").first.select_option("Friday")
    press(page, "Add address")
    page.locator("[name=time_zone]").select_option("Asia/Singapore")
    press(page, "Set time zone")
    press(page, "Pause all email and chat")
    press(page, "Resume email and chat")

    def addresses():
        return [one for one, *_ in subscriptions.of(site.database, ("north",))]

    assert [(one.target, one.schedule, one.weekday) for one in addresses()] == [
        (target, "weekly", 4) for target in ("a@example.org", "b@xn--strae-oqa.example")
    ]
    assert [one.stopped for one in addresses()] == ["unconfirmed"] * 2
    with site.database.writing() as connection:
        for one in addresses():
            subscriptions.confirm(connection, one, ("north",))
    first, second = (f"/unsubscribe/{one.secret}" for one in addresses())
    page.goto(first)
    assert [one.stopped for one in addresses()] == [None, None]
    press(page, "Unsubscribe")
    assert [one.stopped for one in addresses()] == ["unsubscribed", None]
    assert site.client.post(second, data={"List-Unsubscribe": "One-Click"}).status_code == 200
    page.goto("/delivery")
    press(page, "Resume")
    assert [one.stopped for one in addresses()] == [None, "unsubscribed"]


def test_hostile_text_stays_text_and_every_page_fits_a_phone_with_labelled_controls(page, site):
    hostile = '"><img src=x onerror=alert(1)></textarea><script>alert(1)</script>' + "W" * 200
    site.store(event(hostile, hostile, hostile, passage=hostile, terms=(hostile,), url=" JavaScript:alert(1)"))
    site.store(event(hostile, "d2", url=f"https://a.example/{hostile}"))
    subscriptions.add(site.database, (hostile,), "webhook", hostile)
    page.goto(f"/sign-in?token={site.token(hostile)}")
    assert hostile in headings(page)
    page.get_by_label("Interests").fill(hostile)
    press(page, "Save interests")
    for path in (
        "/",
        f"/?q={hostile}",
        "/items/1",
        "/preferences",
        "/delivery",
        "/staff",
        "/try",
        "/sign-in",
        "/missing",
    ):
        page.goto(path)
        foreign = "a:not([href^='/'], [href^='#'], [href^='https://']), script:not(head > [src^='/static/'])"
        assert page.locator(f"main img, [onerror], {foreign}").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path
        assert page.get_by_role("heading", level=1).count() == 1
        unlabelled = "fields => fields.filter(field => !field.labels.length && !field.ariaLabel).length"
        assert page.locator("input:not([type=hidden]), select, textarea").evaluate_all(unlabelled) == 0
