import datetime as dt
import time

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from streamfilter.delivery import subscriptions
from streamfilter.delivery.planner import Planner
from streamfilter.inbox import tables
from streamfilter.locales import LANGUAGES
from streamfilter.settings import Settings
from streamfilter.web.language import accepted
from tests.offices import Site, event, parse_mail
from tests.web.test_staff import OFFICE, new_feed

GERMAN = {"Accept-Language": "de-AT,de;q=0.9,en;q=0.8"}


@pytest.mark.parametrize(
    ("header", "language"),
    [("de-AT", "de"), ("tlh, FR-ca;q=0.7, en;q=0.3", "fr"), ("en;q=0.2,es", "es"), ("de;q=0", None), ("*", None)],
)
def test_the_browsers_best_language_is_taken(header, language):
    assert accepted(header) == language


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from(["de", "en", "-", ",", ";q=", "0", "1", ".", " ", "nan", "*"])).map("".join))
def test_any_header_gives_one_of_our_languages_or_none(header):
    assert accepted(header) in (*LANGUAGES, None)


def test_the_installations_language_needs_a_catalogue():
    with pytest.raises(ValidationError, match="choose one of en, "):
        Settings(reader_language="tlh")


def test_a_choice_comes_before_the_browser_and_that_before_the_installation(embedded_settings):
    with Site(embedded_settings.model_copy(update={"reader_language": "fr"})) as site:
        client, form = site.signed_in("north")
        assert "Se connecter" in site.client.get("/sign-in").text
        assert "<h1>Posteingang</h1>" in client.get("/", headers=GERMAN).text
        chosen = client.post("/language", data=form | {"language": "es", "back": "/try"})
        assert chosen.headers["location"] == "/try"
        page = client.get("/", headers=GERMAN)
        assert (page.headers["content-language"], '<html lang="es">' in page.text) == ("es", True)
        assert client.post("/language", data=form | {"language": "tlh"}).status_code == 422
        client.post("/language", data=form)
        assert client.get("/", headers=GERMAN).headers["content-language"] == "de"


def test_a_page_translates_errors_and_keeps_text_as_text_while_the_api_stays_english(mailing):
    client, form = mailing.signed_in("north")
    client.headers.update(GERMAN)
    assert "„&lt;b&gt;%s“ ist keine E-Mail-Adresse" in client.post("/staff", data=form | {"email": "<b>%s"}).text
    assert "Nichts passt zu „<bdi>&lt;b&gt;%s</bdi>“" in client.get("/", params={"q": "<b>%s"}).text
    assert "„Suchen“ ist zu lang. Erlaubt sind 500 Zeichen." in client.get("/", params={"q": "x" * 501}).text
    assert "Klammer wird nicht geschlossen" in client.post("/preferences", data=form | {"mute_words": "(a"}).text
    assert "<h1>Nicht gefunden</h1>" in client.get("/nowhere").text
    answer = client.post("/v1/members/north/staff", json={"email": "x"}, headers=mailing.bearer("north"))
    assert answer.json()["detail"] == "“x” is not an email address such as office@example.org"


def test_a_persons_choice_follows_them_to_other_browsers_their_feed_and_their_mail(mailing):
    client, form = mailing.enter(OFFICE)
    client.post("/delivery/email", data=form | {"target": OFFICE, "schedule": "immediate"})
    subscriptions.add(mailing.database, ("north",), "slack", "https://hooks.example/chat")
    feed = new_feed(client, form)
    client.post("/language", data=form | {"language": "es"})
    mailing.client.post("/sign-in/email", data={"email": OFFICE})
    assert [one["Subject"] for one in mailing.mailed()] == ["Su enlace para iniciar sesión"]
    assert "<h1>Bandeja</h1>" in mailing.enter(OFFICE)[0].get("/", headers=GERMAN).text
    assert "Documentos para Member for North" in mailing.client.get(feed).text

    def planned(document_id):
        mailing.store(event(document_id=document_id, date=dt.date(2099, 9, 2)))
        planner, directory = Planner(mailing.database, mailing.settings), mailing.state.directory
        for one in planner.due(directory, time.time()):
            planner.plan(directory, one, time.time())
        with mailing.database.writing() as connection:
            bodies = sa.select(tables.outbox.c.body).order_by(tables.outbox.c.subscription_id)
            mail, chat = connection.scalars(bodies)
            connection.execute(tables.outbox.delete())
        return parse_mail(mail), chat.decode()

    mail, chat = planned("d1")
    for kind in ("plain", "html"):
        assert "2 de septiembre de 2099" in mail.get_body([kind]).get_content()
    assert "Para Member for North, por: harbour" in chat

    client.post("/staff", data=form | {"email": "intern@north.example"})
    mailing.enter("intern@north.example")
    mail, chat = planned("d2")
    assert '<html lang="es">' in mail.get_body(["html"]).get_content()
    assert "For Member for North, because of: harbour" in chat
