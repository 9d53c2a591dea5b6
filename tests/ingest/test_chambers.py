"""The Bundestag's and the Canadian House of Commons' own XML."""

import re

import pytest
from lxml import etree

from streamfilter.ingest import markup
from tests.ingest.files import documents, reasons, roster, speeches


def redner(identifier, name, more):
    named = f'<redner id="{identifier}"><name><nachname>{name}</nachname>{more}</name></redner>'
    return f'<p klasse="redner">{named}{name}:</p>'


FEN = redner(11, "Fenn", "<fraktion>Ebbe</fraktion><ortszusatz>(Salzmarsch)</ortszusatz>")
PLENARY = f"""<dbtplenarprotokoll wahlperiode="98" sitzung-nr="3" sitzung-datum="05.03.2024">
<vorspann><inhaltsverzeichnis>{FEN}</inhaltsverzeichnis></vorspann><sitzungsverlauf>
<sitzungsbeginn><p klasse="N">Präsidentin Dr. Alte Kai:</p><p klasse="J_1">Guten Morgen.</p></sitzungsbeginn>
<tagesordnungspunkt><p klasse="T_NaS">Antrag von Fenn</p><p klasse="T_fett">Fäh\xadren</p><p klasse="T_fett">Häfen</p>
<rede id="R1">{FEN}<p klasse="J_1">Die Fähre<a id="S2"/> fehlt.</p><kommentar>(Zuruf: Nein!)</kommentar>
<name>Vizepräsident Moor:</name><p klasse="J_1">Eine Frage?</p>{FEN}<p klasse="J_1">Gern.</p></rede>
<p klasse="J">Weiter.</p>
<rede id="R2">{redner(12, "Heide", "<rolle><rolle_lang>Parl. Staatssekretärin</rolle_lang></rolle>")}<p>Bald.</p></rede>
<rede id="R3">{redner(13, "Geest", "<rolle><rolle_lang>Minister</rolle_lang></rolle><bdland>Watt</bdland>")}<p>Ja.</p>
</rede></tagesordnungspunkt></sitzungsverlauf>
<anlagen><anlage><anlagen-text><p klasse="Anlage_3">Deiche</p><p>Zu Protokoll</p>{FEN}<p>Höher.</p></anlagen-text>
</anlage></anlagen></dbtplenarprotokoll>"""


def said(number, line, *paragraphs, kind=2):
    label = f'<PersonSpeaking><Affiliation DbId="9{number}" Type="{kind}">{line}</Affiliation>:</PersonSpeaking>'
    content = "".join(f'<ParaText id="{number}{at}">{text}</ParaText>' for at, text in enumerate(paragraphs))
    return (
        f'<Intervention id="{number}">{label}<Content><Timestamp>(1000)</Timestamp>{content}</Content></Intervention>'
    )


def hansard(*subjects, language="EN", about=""):
    items = f'<ExtractedItem Name="Date">Tuesday, March 5, 2024</ExtractedItem>{about}'
    body = "".join(f"<SubjectOfBusiness>{subject}</SubjectOfBusiness>" for subject in subjects)
    return "x", (
        f'<Hansard xml:lang="{language}" id="7"><ExtractedInformation>{items}</ExtractedInformation>'
        f"<HansardBody><OrderOfBusiness>{body}</OrderOfBusiness></HansardBody></Hansard>"
    )


HOUSE = hansard(
    "<SubjectOfBusinessTitle>Petitions</SubjectOfBusinessTitle><SubjectOfBusinessQualifier>Ferries</SubjectOfBusinessQualifier>"
    + said(1, "Ms. North Fen (Salt—Marsh, Ind.)", "One.", "<B>Some hon. members:</B> Oh!", "<B>Fares:</B> two.")
    + said(2, "The Deputy Speaker (Mr. Old Quay)", "Order.", "<B>Ms. North Fen:</B> Three.", "Four.", kind=22),
    "<SubjectOfBusinessQualifier>Rail</SubjectOfBusinessQualifier>"
    + said(3, "Hon. West Moor (Minister of Rail, Ports and Roads, Lib.)", "Five.", kind=4),
    said(4, "Mr. North Fen (Gullhaven, NDP)", "Six.")
    + "<WrittenQuestionResponse><Questioner>Mr. East Heath</Questioner><QuestionContent><ParaText>Why?</ParaText>"
    "</QuestionContent><Responder>Hon. West Moor</Responder><ResponseContent><ParaText>So.</ParaText></ResponseContent>"
    "</WrittenQuestionResponse>",
)


def told(found):
    return [(speech.mp_id, speech.role, speech.title, speech.text) for speech in found]


def test_a_plenary_protocol():
    found, report = speeches(("x", PLENARY))
    assert told(found) == [
        ("alte-kai", "chair", None, "Guten Morgen."),
        ("11", "member", "Fähren; Häfen", "Die Fähre fehlt."),
        ("moor", "chair", "Fähren; Häfen", "Eine Frage?"),
        ("11", "member", "Fähren; Häfen", "Gern."),
        ("moor", "chair", "Fähren; Häfen", "Weiter."),
        ("12", "government", "Fähren; Häfen", "Bald."),
        ("13", "guest", "Fähren; Häfen", "Ja."),
        ("11", "member", "Deiche", "Höher."),
    ]
    assert (len({s.id for s in found}), {str(s.date) for s in found}, report.problems) == (8, {"2024-03-05"}, [])
    assert [document.title for document in documents(("x", PLENARY))[0]] == ["Fähren; Häfen", "Deiche"]


def test_a_canadian_sitting():
    found, report = speeches(HOUSE)
    assert told(found) == [
        ("north-fen", "member", "Petitions: Ferries", "One.\nFares: two."),
        ("old-quay", "chair", "Petitions: Ferries", "Order."),
        ("north-fen", "member", "Petitions: Ferries", "Three.\nFour."),
        ("west-moor", "government", "Petitions: Rail", "Five."),
        ("north-fen-gullhaven", "member", "Petitions: Rail", "Six."),
        ("east-heath", "member", None, "Why?"),
        ("west-moor", "government", None, "So."),
    ]
    assert (len({s.id for s in found}), len({s.debate_id for s in found}), report.problems) == (7, 3, [])


def test_a_canadian_committee_in_both_languages():
    about = (
        '<ExtractedItem Name="Acronyme">X</ExtractedItem><ExtractedItem Name="InstitutionDebate">Fish</ExtractedItem>'
    )
    english = said(1, "The Chair (Mr. Old Quay (Quay, Lib.))", "Go.") + said(
        2, "Ms. Sea Wall (Deputy Minister)", "Cod.", kind=28
    )
    french = said(1, "Le président (M. Old Quay (Quay, Lib.))", "Allez.") + said(
        2, "L'hon. West Moor (ministre, Lib.)", "Oui."
    )
    found, _ = speeches(hansard(english, about=about), hansard(french, language="FR", about=about))
    assert [(s.mp_id, s.role, s.language, s.tags) for s in found] == [
        ("old-quay", "chair", "en", ("body:Fish",)),
        ("sea-wall", "guest", "en", ("body:Fish",)),
        ("old-quay", "chair", "fr", ("body:Fish",)),
        ("west-moor", "government", "fr", ("body:Fish",)),
    ]
    assert len({speech.id for speech in found}) == 4


def test_sittings_give_a_roster():
    assert [(entry.id, entry.party, entry.constituency) for entry in roster(("x", PLENARY), HOUSE)[0]] == [
        ("11", "Ebbe", "Salzmarsch"),
        ("12", None, None),
        ("north-fen", "Ind.", "Salt—Marsh"),
        ("west-moor", "Lib.", None),
        ("north-fen-gullhaven", "NDP", "Gullhaven"),
        ("east-heath", None, None),
    ]


@pytest.mark.parametrize("limit", ["MAX_SITTING_BYTES", "MAX_SITTING_TAGS"])
@pytest.mark.parametrize("file", [("x", PLENARY), HOUSE], ids=["bundestag", "canada"])
def test_a_sitting_that_is_cut_short_or_too_large_is_refused_whole(monkeypatch, file, limit):
    found, report = speeches((file[0], file[1][:-30]))
    assert (found, report.refused) == ([], 1)
    monkeypatch.setattr(markup, limit, 20)
    assert "than the limit" in reasons(speeches(file)[1])


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "speakers", "debates"),
    [
        ("bundestag/19084-data.xml", 48, 6),
        ("canada/12324877-en.xml", 16, 1),
        ("canada/42-1-2-en.xml", 15, 11),
        ("canada/42-1-2-fr.xml", 15, 11),
        ("canada/44-1-303-en.xml", 67, 68),
    ],
)
def test_real_sittings_give_the_words_that_their_markup_holds(real_data, name, speakers, debates):
    found, report = speeches(path := real_data / "samples" / name)
    spoken = "//Content/ParaText | //sitzungsverlauf//p[not(starts-with(@klasse, 'T_') or @klasse='N' or redner)]"
    marked = " ".join("".join(paragraph.itertext()) for paragraph in etree.parse(path).xpath(spoken))
    words = [len(re.findall(r"[\w\xad]+", text)) for text in (" ".join(speech.text for speech in found), marked)]
    assert words[0] == pytest.approx(words[1], rel=0.005)  # heckles and speakers' labels are left out
    assert (len({s.mp_id for s in found}), len({s.debate_id for s in found}), report.problems) == (
        speakers,
        debates,
        [],
    )
