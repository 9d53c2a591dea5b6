from streamfilter.delivery import subscriptions
from tests.offices import Site, event


def test_an_address_that_is_listed_already_keeps_no_other_out(embedded_settings):
    with Site(embedded_settings.model_copy(update={"smtp_host": "127.0.0.1"})) as site:
        client, form = site.signed_in("north")
        typed = "b@example.org", "a@example.org, B@example.org; c@example.org a@example.org", "c@example.org"
        answers = [client.post("/delivery/email", data=form | {"target": target}) for target in typed]
        assert [answer.status_code for answer in answers] == [303, 303, 422]
        assert [known.target[0] for known, *_ in subscriptions.of(site.database, ("north",))] == ["b", "a", "c"]


def test_the_dial_says_when_its_steps_do_not_differ(site, monkeypatch):
    client, _ = site.signed_in("north")
    for most in (4.0, 5.0):
        monkeypatch.setattr(
            site.state, "alerts_a_week", lambda _, most=most: dict.fromkeys(range(-3, 3), 4.0) | {3: most}
        )
        assert ("no difference" in client.get("/preferences").text) == (most == 4)


def test_an_office_sees_a_mention_and_switches_mentions_off(site):
    site.store(event(cause="mention", score=1, threshold=0, terms=("Member for North",)))
    client, form = site.signed_in("north")
    assert all(words in client.get("/").text for words in ("Mentioned", "It names <bdi>Member for North"))
    address, headers = "/v1/members/north/preferences", site.bearer("north")
    for fields, wanted in [
        ({"mentions": "false"}, False),
        ({"volume": 1}, False),
        ({"mentions": ["false", "true"]}, True),
    ]:
        assert client.post("/preferences", data=form | fields).status_code == 303
        assert site.client.get(address, headers=headers).json()["mentions"] is wanted
        assert ('"mentions-hint" checked' in client.get("/preferences").text) is wanted
    assert site.client.put(address, json={"mentions": False}, headers=headers).json()["mentions"] is False
