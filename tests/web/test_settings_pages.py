import re
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

from streamfilter.delivery import subscriptions
from streamfilter.members import Directory
from tests.offices import Site, event, hidden

PREFERENCES = "/v1/members/north/preferences"


def saved(site):
    return Directory.read(site.bus).preferences_of("north")


def secret_in(page):
    return (found := re.search('id="secret" class="secret" value="(.*?)"', page)) and found[1]


def test_the_second_of_two_people_is_told_and_offered_both_sets_of_changes(site):
    (first, _), (second, _) = site.signed_in("north"), site.signed_in("north")
    site.client.put(PREFERENCES, json={"interests": ["cod", "ferries", "año"]}, headers=site.bearer("north"))
    one, other = (hidden(client.get("/preferences").text, "/preferences") for client in (first, second))
    mine = one | {"volume": "2", "interests": "cod\naño\ntides"}
    assert [first.post("/preferences", data=mine).status_code for _ in ("click", "click")] == [303, 303]

    answer = second.post("/preferences", data=other | {"volume": "0", "interests": "ferries\naño\npiers"})
    assert (answer.status_code, saved(site).interests) == (409, ("cod", "año", "tides"))
    assert all(shown in answer.text for shown in (">año\ntides\npiers</textarea>", 'value="2" checked'))
    assert second.post("/preferences", data=hidden(answer.text, "/preferences") | {"volume": "1"}).status_code == 303


def test_if_match_lets_one_of_many_through_even_across_processes(site):
    headers = site.bearer("north")
    conditional = headers | {"If-Match": site.client.get(PREFERENCES, headers=headers).headers["etag"]}
    with Site(site.settings) as other, ThreadPoolExecutor(6) as pool:

        def put(n):
            return (site, other)[n % 2].client.put(PREFERENCES, json={"interests": [f"t{n}"]}, headers=conditional)

        answers = sorted(pool.map(put, range(6)), key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [200, *[412] * 5]
    assert list(saved(site).interests) == answers[0].json()["interests"]
    for again in ({"If-Match": answers[0].headers["etag"]}, {}):
        assert site.client.put(PREFERENCES, json={"volume": len(again)}, headers=headers | again).status_code == 200


def test_a_feeds_address_survives_a_reload_and_a_double_click(site):
    client, _ = site.signed_in("north")
    form = hidden(client.get("/delivery").text, "/delivery/feed") | {"wanted": "true"}
    [place] = {client.post("/delivery/feed", data=form).headers["location"] for _ in range(2)}
    [feed] = {secret_in(client.get(place).text) for _ in range(2)}
    assert site.client.get(feed).status_code == 200
    assert secret_in(site.signed_in("north")[0].get(place).text) is None

    client.post("/delivery/feed", data=hidden(client.get(place).text, "/delivery/feed") | {"wanted": "true"})
    assert (site.client.get(feed).status_code, secret_in(client.get(place).text)) == (401, None)


def test_a_double_click_adds_one_webhook_and_shows_its_secret(embedded_settings, endpoint):
    with Site(embedded_settings.model_copy(update={"webhook_allowed_networks": [ip_network("127.0.0.1")]})) as site:
        client, _ = site.signed_in("north")
        form = hidden(client.get("/delivery").text, "/delivery/webhook") | {"target": endpoint.url}
        pages = [client.post("/delivery/webhook", data=form, follow_redirects=True) for _ in range(2)]
        [(hook, *_)] = subscriptions.of(site.database, ("north",))
        assert [secret_in(page.text) for page in pages] == [hook.secret] * 2
        assert hook.secret not in site.signed_in("north")[0].get(pages[0].url).text + client.get("/delivery").text


def test_skip_spares_what_arrived_after_the_page_was_drawn(site):
    subscriptions.add(site.database, ("north",), "webhook", "https://hooks.example/a")
    site.store(event(), event(document_id="d2"))
    client, _ = site.signed_in("north")
    page = client.get("/delivery").text
    assert "2 waiting" in page
    site.store(event(document_id="d3"))
    client.post("/delivery/subscriptions/1", data=hidden(page, "/delivery/subscriptions/1") | {"operation": "clear"})
    assert "1 waiting" in client.get("/delivery").text
