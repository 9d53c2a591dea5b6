import httpx
import pytest

from streamfilter.events import RosterEntry
from streamfilter.settings import Settings
from tests.offices import Site
from tests.provider import Provider, new_key


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Provider() as provider, Site(Settings(data_dir=tmp_path_factory.mktemp("oidc"), **provider.settings)) as site:
        site.enrol(RosterEntry(id="north", name="Member for North", emails=["office@north.example"]))
        yield site, provider


@pytest.fixture
def provider(running):
    provider = running[1]
    provider.claims, provider.userinfo, provider.key = {}, {}, provider.published_key
    return provider


@pytest.fixture
def browser(running):
    return running[0].new_client()


def way_back(browser):
    """The address to which the provider sends this browser back."""
    to_provider = browser.get("/sign-in/provider", params={"back": "/?q=cod.+chips&show=unread"}).headers["location"]
    return httpx.URL(browser.get(to_provider).headers["location"])


@pytest.mark.parametrize(
    ("claims", "userinfo"),
    [
        ({}, {}),
        ({"email_verified": None, "xms_edov": True}, {}),
        ({"email": None, "email_verified": None}, {"email": "office@north.example", "email_verified": True}),
    ],
)
def test_a_verified_address_on_the_roster_opens_the_page_asked_for(provider, browser, claims, userinfo):
    provider.claims, provider.userinfo = claims, userinfo
    assert "/sign-in/provider" in browser.get("/").text
    answer = browser.get(back := way_back(browser))
    assert answer.headers["location"] == "/?q=cod.+chips&show=unread"
    assert "Member for North" in browser.get("/").text
    assert browser.get(back).status_code == 401


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"iss": "https://other.example"}, "iss"),
        ({"aud": "another-client"}, "aud"),
        ({"nonce": "another"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": 1_000_000_000}, "expired"),
        ({"email_verified": False}, "email_verified"),
        ({"email_verified": "false"}, "email_verified"),
        ({"email_verified": None}, "email_verified"),
        ({"email": None}, "email_verified"),
    ],
)
def test_a_wrong_claim_is_refused(provider, browser, caplog, claims, cause):
    provider.claims = claims
    assert (browser.get(way_back(browser)).status_code, browser.get("/").status_code) == (401, 401)
    assert cause in " ".join(record.message for record in caplog.records if record.name == "streamfilter.web.oidc")


def test_a_wrong_signature_or_state_or_another_browser_is_refused(running, provider, browser):
    back = way_back(browser)
    for client, address in [(browser, back.copy_set_param("state", "other")), (running[0].new_client(), back)]:
        assert "not begun in this browser" in client.get(address).text
        assert client.get("/").status_code == 401
    provider.key = new_key()
    assert ("was not valid" in browser.get(back).text, browser.get("/").status_code) == (True, 401)


def test_an_address_opens_an_office_only_once_that_has_added_it(running, provider, browser):
    site, provider.claims = running[0], {"email": "intern@north.example"}
    assert browser.get(way_back(browser)).status_code == 403
    site.client.post("/v1/members/north/staff", json={"email": "intern@north.example"}, headers=site.bearer("north"))
    assert browser.get(way_back(browser), follow_redirects=True).status_code == 200


def test_a_provider_that_is_down_is_named_as_the_cause(embedded_settings):
    with Provider() as provider:
        settings = embedded_settings.model_copy(update=provider.settings)
    with Site(settings) as site:
        answer = site.client.get("/sign-in/provider")
    assert (answer.status_code, "cannot be reached" in answer.text) == (502, True)
