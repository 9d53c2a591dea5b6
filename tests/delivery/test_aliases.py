"""An id that becomes an alias brings its inbox along, and nobody is alerted to the same document twice."""

import pytest

from streamfilter.delivery.service import deliver
from streamfilter.events import RosterEntry
from streamfilter.inbox import inbox_lag
from streamfilter.members import Directory
from streamfilter.routing import notification_id
from tests.offices import Site, event, in_background, publish, until

BASE = "/v1/members/old"
MERGED = RosterEntry(id="north", aliases=["old"])


def version(mp_id, title, **more):
    """With the id and the fingerprint that the filter would give it."""
    return event(mp_id, "d1", title, fingerprint=title, **more).model_copy(
        update={"id": notification_id("d1", title, mp_id)}
    )


def test_a_document_published_again_under_the_main_id_is_still_one_item(office_settings):
    with Site(office_settings) as site:
        headers = site.bearer("old")

        def arrive(*events):
            publish(site.bus, *events)
            until(lambda: inbox_lag(site.settings, site.bus) == 0)

        def shown(show="all"):
            answer = site.client.get(f"{BASE}/notifications", params={"show": show}, headers=headers).json()
            return [(one["subject"], one["data"]["title"]) for one in answer["items"]]

        def mark(relevant):
            site.client.put(f"{BASE}/feedback", json={"document_id": "d1", "relevant": relevant}, headers=headers)

        with in_background(deliver, site.settings):
            arrive(version("old", "Draft"), version("old", "Final"))
        mark(True)
        site.enrol(MERGED)
        with in_background(deliver, site.settings):
            arrive(version("north", "Final"))
            assert (shown(), shown("relevant"), shown("unread")) == ([("north", "Final")], [("north", "Final")], [])
            arrive(version("north", "Draft"))
            assert (shown(), shown("unread")) == ([("north", "Draft")], [])
            mark(None)
            arrive(version("north", "Amended"))
            assert shown() == shown("unread") == [("north", "Amended")]
        assert "Amended" in site.client.get("/items/1", headers=headers).text
        with site.bus.reader(site.bus.topics.feedback) as reader:
            assert not any({message.key: message.value for message in reader.drain()}.values())
        site.enrol(RosterEntry(id="north"))
        assert shown() == [("old", "Final")]


@pytest.mark.parametrize("schedule", ["immediate", "daily"])
def test_only_a_new_version_is_sent_again(post, mail_server, endpoint, schedule):
    post.configure(smtp_host="127.0.0.1", smtp_port=mail_server.port, smtp_security="none")
    post.subscribe("email", "a@example.org", "old", schedule=schedule)
    post.subscribe("webhook", endpoint.url, "old")
    post.arrive(version("old", "Draft"))
    post.run()
    post.roster.directory = Directory([MERGED])
    for title in ("Draft", "Final"):
        post.arrive(version("north", title))
        post.run()
    post.run(after=86_400)
    assert endpoint.ids() == [version("old", "Draft").id, version("north", "Final").id]
    subjects = [message["Subject"].rpartition(": ")[2] for message in mail_server.mail]
    assert subjects == (["Draft", "Final"] if schedule == "immediate" else ["1 document for old"])


def test_a_target_subscribed_under_both_ids_gets_each_document_once(post, endpoint):
    for mp_id in ("old", "north"):
        post.subscribe("webhook", endpoint.url, mp_id)
    post.arrive(before := event())
    post.run()
    post.roster.directory = Directory([MERGED])
    post.arrive(after := event(document_id="d2"))
    post.run()
    assert endpoint.ids() == [before.id, after.id]


def test_a_version_that_the_alias_had_under_its_other_id_is_not_sent_again(post, endpoint):
    post.subscribe("webhook", endpoint.url, "old")
    post.arrive(first := version("old", "Members’ pay"))
    post.run()
    post.roster.directory = Directory([MERGED])
    post.arrive(version("north", "Members' pay", other_id=version("north", "Members’ pay").id))
    post.run()
    assert endpoint.ids() == [first.id]
