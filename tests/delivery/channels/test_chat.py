"""Teams and Slack, against a receiver on loopback."""

import json

import pytest

from streamfilter.delivery.channels import CHANNELS
from streamfilter.delivery.channels.chat import ALERTS_AN_HOUR, MOST_BYTES
from streamfilter.errors import RecordError
from tests.offices import Site, event

pytestmark = pytest.mark.parametrize("office_settings", ["sqlite"], indirect=True)
both = pytest.mark.parametrize("channel", ["teams", "slack"])
MARKUP = "<!channel> *Ports* & [pay](https://x.example) <at>all</at> _now_"


def paragraphs(channel, body):
    """Each one's text and link. Only elements whose text the service takes literally are accepted."""
    message = json.loads(body)
    if channel == "slack":
        assert {block["type"] for block in message["blocks"]} == {"rich_text"}
        elements = [block["elements"][0]["elements"][0] for block in message["blocks"]]
        return [(element["text"], element.get("url")) for element in elements]
    (attachment,) = message["attachments"]
    assert (message["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert {block["type"] for block in attachment["content"]["body"]} == {"RichTextBlock"}
    runs = [block["inlines"][0] for block in attachment["content"]["body"]]
    return [(run["text"], run.get("selectAction", {}).get("url")) for run in runs]


@both
def test_an_alert_is_posted_once_with_its_text_as_text(post, endpoint, channel):
    post.subscribe(channel, endpoint.url)
    sent = event(title=MARKUP, passage=f"On {MARKUP}", terms=["{ports}"], cause="rule")
    post.arrive(sent, sent, event("south"))
    post.run()
    [(headers, body)] = endpoint.requests
    assert headers["Content-Type"] == "application/json"
    assert paragraphs(channel, body)[:3] == [
        (MARKUP, "https://alerts.example.org/items/1"),
        (f"“On {MARKUP}”", None),
        ("For north, because of the always-send rule: {ports}", None),
    ]


def test_what_each_service_would_still_interpret_is_escaped(post, endpoint):
    post.subscribe("slack", endpoint.url)
    post.subscribe("teams", endpoint.url, "south")
    post.arrive(event(title="<!here> & co"), event("south", title="{{{DATE(2025-01-01T00:00:00Z)}}"))
    post.run()
    teams, slack = sorted((body for _, body in endpoint.requests), key=lambda body: b"blocks" in body)
    assert (json.loads(slack)["text"], json.loads(slack)["mrkdwn"]) == ("&lt;!here&gt; &amp; co", False)
    assert "{{" not in paragraphs("teams", teams)[0][0]


@both
def test_a_burst_of_long_documents_keeps_within_the_limits_and_none_goes_uncounted(post, endpoint, channel):
    post.subscribe(channel, endpoint.url, name="𝔑" * 500)
    long = {"title": "𝔗" * 5000, "passage": "𝔓" * 5000, "terms": ["𝔴" * 900] * 5}
    post.arrive(*(event(document_id=f"d{number}", **long) for number in range(ALERTS_AN_HOUR + 30)))
    post.run()
    assert len(endpoint.requests) == ALERTS_AN_HOUR
    post.run(after=86_400)
    assert max(len(body) for _, body in endpoint.requests) <= MOST_BYTES
    heading, *titles, rest = paragraphs(channel, endpoint.requests[ALERTS_AN_HOUR][1])
    assert heading[0].startswith("Daily digest")
    assert titles
    assert rest == (f"More documents in the inbox: {30 - len(titles)}", "https://alerts.example.org/")


@both
@pytest.mark.parametrize(
    ("status", "outcome"), [(202, (None, 0, 0)), (429, (None, 1, 0)), (400, (None, 0, 1)), (404, ("gone", 1, 0))]
)
def test_an_answer_means_done_later_refused_or_gone(post, endpoint, channel, status, outcome):
    post.subscribe(channel, endpoint.url)
    endpoint.answer = lambda body: (status, {"Retry-After": "30"})
    post.arrive(event())
    post.run()
    post.run(after=20)
    state = post.state()
    assert (state.subscription.stopped, state.waiting, state.refused, len(endpoint.requests)) == (*outcome, 1)


@pytest.mark.parametrize(
    ("channel", "target", "says"),
    [
        ("slack", "https://example.slack.com/archives/C01", "hooks.slack.com/services"),
        ("teams", "https://teams.microsoft.com/l/channel/19", "workflow"),
        ("slack", "https://127.0.0.1/hook", "private or local"),
        ("teams", "https://127.0.0.1/hook", "private or local"),
    ],
)
def test_a_link_to_the_channel_and_a_local_address_are_refused(office_settings, channel, target, says):
    with pytest.raises(RecordError, match=says):
        CHANNELS[channel](office_settings).check(target)


def test_the_page_hides_the_address_which_is_a_credential(post, endpoint):
    with Site(post.settings.model_copy(update={"public_url": None})) as site:
        browser, form = site.signed_in("north")
        assert browser.post("/delivery/slack", data=form | {"target": f"{endpoint.url}/secret-1234"}).status_code == 303
        page = browser.get("/delivery").text
    assert "127.0.0.1/…1234" in page
    assert "secret-1234" not in page
