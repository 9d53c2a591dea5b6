"""Who gets in. The routes are taken from the app itself, so a new one cannot be forgotten."""

import re

import pytest

from streamfilter.delivery import subscriptions
from streamfilter.events import RosterEntry
from streamfilter.inbox import tokens
from streamfilter.web.app import ROUTERS
from tests.offices import Site, event, items

ROUTES = sorted((method, route.path) for router in ROUTERS for route in router.routes for method in route.methods)
OWN_SECRET = {"/sign-in": 401, "/sign-in/sent": 200, "/unsubscribe/{secret}": 404, "/confirm/{secret}": 404}
OWN_SECRET |= dict.fromkeys(["/sign-in/email", "/sign-in/provider", "/sign-in/provider/done"], 404)  # not set up
FORM = {
    "mark": "relevant",
    "through": "9",
    "operation": "remove",
    "wanted": "true",
    "paused": "true",
    "time_zone": "UTC",
}


def call(client, method, path, **options):
    """The route, aimed at north's item 1 and subscription 1."""
    url = re.sub(r"{\w+}", "1", path.replace("{mp_id:path}", "north"))
    body = {"json": {}} if path.startswith("/v1/") else {"data": FORM | options.pop("form", {})}
    return client.request(method, url, **options, **({} if method == "GET" else body))


@pytest.fixture
def north(site):
    """An office with things to hide. Gives a function that describes all it has."""
    site.store(event(title="Confidential"), event("south", title="Southern"))
    subscriptions.add(site.database, ("north",), "email", "confidential@example.org")
    own = site.bearer("north")
    site.client.put("/v1/members/north/preferences", json={"interests": ["confidential"]}, headers=own)
    paths = [f"/v1/members/north/{part}" for part in ("preferences", "subscriptions", "email")]
    return lambda: (items(site.database), [site.client.get(path, headers=own).json() for path in paths])


def test_every_route_refuses_a_missing_or_wrong_token(site, north):
    before = north()
    assert len(ROUTES) > 35
    for headers in ({}, {"Authorization": "Bearer sf_0_0"}, {"Cookie": "streamfilter=guess"}):
        for method, path in ROUTES:
            response = call(site.client, method, path, headers=headers)
            expected = 200 if (method, path) == ("GET", "/sign-in") else OWN_SECRET.get(path, 401)
            assert response.status_code == expected, (method, path)
            assert "onfidential" not in response.text
    assert north() == before


def test_no_route_shows_or_changes_anything_of_another_office(site, north):
    before, south = north(), site.bearer("south")
    for method, path in ROUTES:
        response = call(site.client, method, path, headers=south)
        assert "onfidential" not in response.text, (method, path)
        assert response.status_code < 500 or path == "/try"
        if path.startswith(("/v1/", "/desk")) and not (method == "GET" and path.startswith("/v1/documents")):
            assert response.status_code == 403, (method, path)
        elif "{number}" in path or "{token_id}" in path:
            assert response.status_code == 404, (method, path)
    assert site.client.delete("/v1/members/south/subscriptions/1", headers=south).status_code == 404
    assert north() == before


@pytest.mark.parametrize(
    ("role", "mp_id", "allowed"),
    [
        ("ingest", None, ("/v1/documents", "/v1/interventions")),
        ("operator", None, ("/v1/tokens", "/v1/deliveries", "/v1/score", "/v1/retractions")),
        ("feed", "north", ()),
    ],
)
def test_each_role_opens_its_own_routes_alone(site, role, mp_id, allowed):
    headers = site.bearer(mp_id, role)
    for method, path in ROUTES:
        if path not in OWN_SECRET:
            refused = call(site.client, method, path, headers=headers).status_code in (401, 403)
            reads_or_withdraws = path.startswith("/v1/documents") and method != "POST"
            assert refused != (path.startswith(allowed) and not reads_or_withdraws), (method, path)
    assert site.client.get("/sign-in", params={"token": site.token(mp_id, role)}).status_code == 403


def test_every_form_needs_its_own_sessions_csrf_token_and_the_api_takes_no_cookie(site, north):
    before = north()
    (client, own), (_, other) = site.signed_in("north"), site.signed_in("north")
    for method, path in ROUTES:
        if path.startswith("/v1/"):
            assert call(client, method, path).status_code == 401
        elif method == "POST" and path not in OWN_SECRET:
            tries = [
                ({}, {}),
                (other, {}),
                (own, {"Sec-Fetch-Site": "same-site"}),
                (own, {"Origin": "https://a.example"}),
            ]
            assert {call(client, method, path, form=form, headers=headers).status_code for form, headers in tries} == {
                403
            }
    assert north() == before


def test_a_link_on_another_site_signs_nobody_in_unasked(site):
    token, elsewhere = site.token("north"), {"Sec-Fetch-Site": "cross-site"}
    assert "Go on only if" in site.client.get("/sign-in", params={"token": token}, headers=elsewhere).text
    assert site.client.post("/sign-in", data={"token": token}, headers=elsewhere).status_code == 403
    assert not site.client.cookies
    for back in ("//a.example", "https://a.example", "/\\a.example", "/\t/a.example"):
        assert site.client.post("/sign-in", data={"token": token, "back": back}).headers["location"] == "/"


def test_a_session_ends_with_its_token_or_on_signing_out(site):
    client, form = site.signed_in("north")
    cookie = {"Cookie": f"streamfilter={client.cookies['streamfilter']}"}
    assert site.client.get("/", headers=cookie).status_code == 200
    client.post("/sign-out", data=form)
    assert site.client.get("/", headers=cookie).status_code == 401
    client, _ = site.signed_in("north")
    tokens.revoke(site.database, mp_id="north")
    assert client.get("/").status_code == 401


@pytest.mark.parametrize("change", [{"erased": True}, {"end": "2020-01-01"}])
def test_one_who_left_is_locked_out_of_pages_api_and_feed(site, change):
    (client, _), headers, feed = site.signed_in("north"), site.bearer("north"), site.token("north", "feed")
    paths = ["/v1/members/north/notifications", f"/feed/{feed}", "/"]
    assert {client.get(path, headers=headers).status_code for path in paths} == {200}
    site.enrol(RosterEntry(id="north", **change))
    assert {client.get(path, headers=h).status_code for path in paths for h in (headers, {})} == {401}
    assert (
        site.client.post("/v1/tokens", json={"mp_id": "north"}, headers=site.bearer(role="operator")).status_code == 422
    )


def test_cookies_and_headers_under_https(embedded_settings):
    with Site(embedded_settings.model_copy(update={"public_url": "https://alerts.example.org"})) as site:
        response = site.client.get("/sign-in", params={"token": site.token("north")})
    assert re.fullmatch(
        r"__Host-streamfilter=\S+; HttpOnly; Max-Age=\d+; Path=/; SameSite=lax; Secure", response.headers["set-cookie"]
    )
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert response.headers["cache-control"] == "no-store"


def test_metrics_name_no_member_and_no_secret(site):
    site.client.get("/v1/members/north/notifications", headers=site.bearer("north"))
    site.client.get(f"/feed/{site.token('north', 'feed')}")
    metrics = site.client.get("/metrics").text
    assert 'route="/v1/members/{mp_id:path}/notifications",status="200"' in metrics
    assert "north" not in metrics
    assert "sf_" not in metrics
