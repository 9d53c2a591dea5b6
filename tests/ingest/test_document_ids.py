"""Versions of a document share an id, and different documents never do: in one command, or in one after another."""

import json

import pytest

from streamfilter.bus import Outgoing
from streamfilter.events import Document
from streamfilter.ingest import Report, document_index, read_documents
from streamfilter.ingest.publisher import Publisher
from streamfilter.text.fingerprint import fingerprint
from tests.ingest.files import documents, upload

FERRIES = (
    "The island ferry is forty years old, and was out of service for nine weeks last winter while parts were made."
)
CLINICS = "Two village clinics have lost their nurse, so patients who cannot drive now wait a month for a home visit."
FORM = "Please give your name, your address and the body that you speak for, then answer the question in the box below."


def paper(name, text, title="Evidence to the inquiry", day="5 March 2024"):
    return name, f"{title}\n{day}\n\n{text}\n"


def feed(guid, title, link, text):
    item = f"<item>{guid and f'<guid>{guid}</guid>'}<title>{title}</title><link>https://example.org/{link}</link>"
    return f"{title}.rss", f'<rss version="2.0"><channel>{item}<description>{text}</description></item></channel></rss>'


def bill(language, text):
    meta = f'<FRBRWork><FRBRthis value="/xx/bill/3"/></FRBRWork><FRBRlanguage language="{language}"/>'
    return "bill.xml", f"<akomaNtoso><bill><meta>{meta}</meta><body><p>{text}</p></body></bill></akomaNtoso>"


def row(name, **cells):
    return name, "\t".join(cells) + "\n" + "\t".join(cells.values())


def line(**fields):
    return "x.jsonl", json.dumps(fields)


DIFFERENT = {
    "one name and heading": (paper("a/evidence.txt", FERRIES), paper("b/evidence.txt", CLINICS)),
    "a second download": (paper("evidence.txt", FERRIES), paper("evidence (1).txt", CLINICS)),
    "one bill's name": (paper("a/bill.txt", FERRIES, "Islands Bill"), paper("b/bill.txt", CLINICS, "Islands Bill")),
    "another number": (paper("note.txt", FERRIES, "Route 1"), paper("note.txt", FERRIES, "Route 2")),
    "another week": (paper("agenda.txt", FORM, "Agenda"), paper("agenda-final.txt", FORM, "Agenda", "12 March 2024")),
    "one guid": (feed("urn:x", "Ferries", 1, FERRIES), feed("urn:x", "Clinics", 2, CLINICS)),
    "one guid and link": (feed("urn:x", "Ferries", 1, ""), feed("urn:x", "Clinics", 1, "")),
    "one guid and text": (feed("urn:x", "Ferries", 1, FORM), feed("urn:x", "Clinics", 2, FORM)),
    "two languages": (bill("eng", "Ferries run."), bill("cym", "Mae fferis yn rhedeg.")),
    "row numbers": (row("a.tsv", id="1", title="Ferries"), row("b.tsv", id="1", title="Clinics")),
    "numbered JSON": (line(id=1, title="Ferries", date="2024-03-05"), line(id=1, title="Clinics", date="2024-03-06")),
}
AMENDED = {
    "a changed word": (paper("evidence.txt", FERRIES), paper("evidence.txt", FERRIES.replace("nine", "ten"))),
    "half written": (
        paper("e.txt", FERRIES[:-9]),
        paper("e.txt", " ".join([FERRIES, CLINICS, FORM, *map(str, range(60))])),
    ),
    "a new title": (paper("evidence.txt", FERRIES), paper("evidence_v2.txt", FERRIES, "The state of the ferry")),
    "a new link": (feed("urn:x", "Ferries", 1, FERRIES), feed("urn:x", "Ferries", 2, FERRIES + " More.")),
    "a rewritten work": (bill("eng", FERRIES), bill("eng", CLINICS)),
    "a row's text": (row("a.tsv", id="1", title="Ferry", text="Old"), row("b.tsv", id="1", title="Ferry", text="New")),
    "a chosen id": (line(id="q-1", title="Ferries", date="2024-03-05"), line(id="q-1", title="Clinics")),
}
COSMETIC = {
    "a misprinted title": (paper("e.txt", FERRIES, "The isalnd ferry"), paper("e.txt", FERRIES, "The island ferry")),
    "a soft hyphen": (paper("e.txt", FERRIES, "The island ferry"), paper("e.txt", FERRIES, "The is\xadland ferry")),
    "an undated agenda": (("agenda.txt", "Agenda\n1. Members' pay."), ("agenda.txt", "Agenda\n1. Members\u2019 pay.")),
    "no guid": (feed("", "Island feries", 1, FERRIES), feed("", "Island ferries", 1, FERRIES)),
    "no id column": (
        row("a.tsv", title="The 'Ferry'", text="Late."),
        row("b.tsv", title="The \u2018Ferry\u2019", text="Late."),
    ),
}


def publish(bus, file):
    publisher = Publisher(bus)
    (document,) = read_documents([upload(*file)], Report(), published=publisher.documents_index)
    publisher.documents([document])
    return document


def version(document):
    own = fingerprint((document.title or "").encode(), (document.text or "").encode())
    return document.id, document.same_version_as or own


@pytest.fixture(params=["together", "in turn", "in turn, as on a long topic"])
def read(request, embedded, monkeypatch):
    if "long" in request.param:
        monkeypatch.setattr(document_index, "_MESSAGES_FOR_A_FETCH", 0)
    if request.param == "together":
        return lambda *files: documents(*files)[0]
    return lambda *files: [publish(embedded, file) for file in files]


@pytest.mark.parametrize("case", DIFFERENT)
def test_different_documents_get_different_ids_and_keep_them(read, case):
    first, second = DIFFERENT[case]
    one, other, other_again, one_again = read(first, second, second, first)
    assert one.id == documents(first)[0][0].id != other.id
    assert (version(one_again), version(other_again)) == (version(one), version(other))


@pytest.mark.parametrize("case", AMENDED)
def test_an_amendment_keeps_the_id_and_alerts(read, case):
    one, other = map(version, read(*AMENDED[case]))
    assert (one[0] == other[0], one[1] == other[1]) == (True, False)


@pytest.mark.parametrize("case", COSMETIC)
def test_a_cosmetic_correction_is_neither_a_new_document_nor_a_new_alert(read, case):
    first, second = COSMETIC[case]
    assert len(set(map(version, read(first, second, second)))) == 1


def test_filled_in_forms_in_two_folders_are_two_documents_and_it_is_said():
    found, report = documents(paper("a/form.txt", f"{FORM} {FERRIES}"), paper("b/form.txt", f"{FORM} {CLINICS}"))
    assert [list(ids) for ids in report.notes.values()] == [[found[1].id]] != [[found[0].id]]


def test_a_document_that_was_set_apart_can_be_amended_on_any_bus(bus):
    bus.publish([Outgoing(bus.topics.documents, "broken", b"{")])
    _, other, amended = (publish(bus, paper("e.txt", text)) for text in (FERRIES, CLINICS, CLINICS + " Or longer."))
    assert (amended.id, "~" in other.id) == (other.id, True)


def test_one_file_is_compared_without_parsing_the_other_published_documents(embedded, monkeypatch):
    first = publish(embedded, paper("e.txt", FERRIES))
    Publisher(embedded).documents(Document(id=f"other-{number}", text=FORM) for number in range(1000))
    parsed, parse = set(), Document.parse
    monkeypatch.setattr(Document, "parse", lambda value: parsed.add((one := parse(value)).id) or one)
    assert (publish(embedded, paper("e.txt", FERRIES + " Or longer.")).id, parsed) == (first.id, {first.id})


@pytest.mark.parametrize("key", [None, "another-key"])
def test_a_document_that_another_producer_keyed_otherwise_keeps_its_id(embedded, key):
    [first], _ = documents(paper("e.txt", FERRIES))
    embedded.publish([Outgoing(embedded.topics.documents, key, first.dump())])
    assert publish(embedded, paper("e.txt", CLINICS)).id.startswith(f"{first.id}~")


def test_the_latest_version_in_a_folder_comes_last(tmp_path):
    names = ["e-draft.txt", "e.txt", "e-v2.txt", "e-v10.txt", "e-final.txt"]
    for name in names:
        (tmp_path / name).write_text(paper(name, f"{FERRIES} {name}")[1])
    assert [document.text.split()[-1] for document in documents(tmp_path)[0]] == names


def test_a_change_that_the_first_release_could_not_see_still_alerts(embedded):
    page = f"<h1>Budget</h1><p>{FERRIES}</p>"
    one, other = (publish(embedded, ("b.html", html)) for html in (page, page.replace("forty", "<del>forty</del>")))
    assert (other.id, other.same_version_as) == (one.id, None)
