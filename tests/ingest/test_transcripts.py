import json

import pytest

from tests.ingest.files import commons_day, documents, reasons, roster, speeches, zipped

TEI = 'xmlns="http://www.tei-c.org/ns/1.0"'
PERSONS = f"""<listPerson {TEI}>
<person xml:id="Fen"><persName><surname>Fen</surname><forename>North</forename></persName>
 <affiliation role="member" ref="#party.A"/><affiliation role="member" ref="#HOUSE" from="2010" to="2025-02"/>
 <affiliation role="minister" ref="#GOV" from="2024-01-01" to="2024-06-30"/></person></listPerson>"""
SPOKEN = """<u xml:id="u1" ana="#chair"><seg>Order.</seg></u>
<u xml:id="u2" who="#Fen" ana="#regular topic:sea"><seg>Del <kinesic><desc>applause</desc></kinesic>mar.</seg>
 <note>He sits.</note><seg>Yes<vocal><desc>noise</desc></vocal></seg></u>
<u xml:id="u3" who="#Visitor" ana="#guest"><seg>Thanks.</seg></u>"""


def parlamint(body, day="2024-03-05"):
    header = f'<teiHeader><edition>4.1</edition><settingDesc><date when="{day}"/></settingDesc></teiHeader>'
    return f'<TEI {TEI} xml:id="ParlaMint-XX_{day}" xml:lang="es">{header}<text><body>{body}</body></text></TEI>'


def told(found):
    return [(speech.mp_id, speech.role, speech.text) for speech in found]


def test_parlamint_with_its_list_of_persons_after_it_in_an_archive():
    members = {"2024/a.xml": parlamint(f"<div><head>Fish</head>{SPOKEN}</div>"), "z-listPerson.xml": PERSONS}
    members |= {"ParlaMint-XX_a-meta.tsv": "ID\tTitle\n", "taxonomy.xml": f"<taxonomy {TEI}/>"}
    found, report = speeches(("corpus.zip", zipped(members)))
    assert told(found) == [
        ("chair", "chair", "Order."),
        ("Fen", "government", "Del mar.\nYes"),
        ("Visitor", "guest", "Thanks."),
    ]
    assert (found[1].mp_name, found[1].title, str(found[1].date), found[1].language) == (
        "North Fen",
        "Fish",
        "2024-03-05",
        "es",
    )
    assert (report.skipped, report.refused) == (3, 0)


def test_parlamint_finds_the_list_one_folder_up_and_follows_its_dates(tmp_path):
    (tmp_path / "ParlaMint-XX-listPerson.xml").write_text(PERSONS)
    (tmp_path / "2024").mkdir()
    (tmp_path / "2024/a.xml").write_text(parlamint(f"<div>{SPOKEN}</div>", day="2024-07-01"))
    speech = speeches(tmp_path / "2024/a.xml")[0][1]
    assert (speech.mp_name, speech.role) == ("North Fen", "member")


def test_a_list_of_persons_is_a_roster():
    (person,), _ = roster(("x", PERSONS))
    assert (person.name, str(person.start), str(person.end)) == ("North Fen", "2010-01-01", "2025-02-28")


def test_annotated_words_are_joined_as_they_were_written():
    words = '<s><w>Del<w norm="de"/><w norm="el"/></w><name><w join="right">mar</w></name><pc>.</pc>'
    body = f'<div><u who="#Fen"><seg>{words}<linkGrp><link/></linkGrp></s><s><w>Yes</w></s></seg></u></div>'
    assert speeches(("x", parlamint(body)))[0][0].text == "Del mar. Yes"


@pytest.mark.parametrize(("head", "speakers"), [("", 2), ("<head>Plenary 81</head>", 40)])
def test_a_whole_sitting_is_not_one_debate(head, speakers):
    body = "".join(f'<u who="#m{n}"><seg>Words</seg></u>' for n in range(speakers))
    assert {(s.debate_id, s.title) for s in speeches(("x", parlamint(f"<div>{head}{body}</div>")))[0]} == {(None, None)}


def test_an_agenda_item_in_capitals_starts_a_debate():
    item = "QUESTION FROM THE MEMBER FOR SALTMARSH TO THE MINISTER ON THE FUTURE OF INSHORE FISHING"
    body = f'<head>First</head><u who="#a"><seg>Done. - {item}</seg></u><u who="#b"><seg>Fish</seg></u>'
    assert [s.title for s in speeches(("x", parlamint(f"<div>{body}</div>")))[0]] == ["First", item]


@pytest.mark.parametrize("namespace", ["", ' xmlns="http://docs.oasis-open.org/legaldocml/ns/akn/3.0"'])
def test_akoma_ntoso_debate(namespace):
    content = f"""<akomaNtoso{namespace}><debate name="Report"><meta>
    <FRBRWork><FRBRthis value="/xx/debate/7/main"/><FRBRdate date="3000-01-01"/></FRBRWork><references>
    <TLCPerson eId="p1" href="/member/Fen.2011" showAs="North Fen"/><TLCRole eId="r1" showAs="Acting Chairman"/>
    </references></meta><preface><docDate date="2024-03-05"/></preface><debateBody>
    <debateSection><heading>Questions</heading><debateSection><heading>Fish</heading>
     <question by="#salt"><p>Why? <remark>(Noise)</remark></p></question>
     <speech by="#p1"><from>Minister for Fish (Deputy North Fen)</from><p>Because. [Applause.]</p></speech>
     <debateSection name="division"><heading>Vote</heading><speech by="#the-speaker"><from>The SPEAKER</from>
      <p>Carried.</p></speech></debateSection>
     <speech by="#p1"><from>Deputy North Fen</from><p>Good.</p></speech></debateSection>
    <speech by="#p1" as="#r1"><p>Next.</p></speech><speech by="#"><from>A Deputy</from><p>No.</p></speech>
    </debateSection></debateBody></debate></akomaNtoso>"""
    found, report = speeches(("x", content))
    assert told(found) == [
        ("salt", "member", "Why?"),
        ("Fen.2011", "government", "Because."),
        ("the-speaker", "chair", "Carried."),
        ("Fen.2011", "government", "Good."),
        ("Fen.2011", "chair", "Next."),
    ]
    assert [speech.title for speech in found] == ["Fish"] * 4 + ["Questions"]
    assert (str(found[0].date), found[0].tags, report.skipped) == ("2024-03-05", ("section:Questions",), 1)


def test_old_written_answers_with_their_own_entities():
    content = """<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE publicwhip [<!ENTITY pound "&#163;">]>
    <publicwhip><minor-heading id="w/wrans/2009-10-28c.1.h">Cafés</minor-heading>
    <ques id="w/wrans/2009-10-28c.1.q0" speakerid="member/1" speakername="Fen"><p>&pound;5?</p></ques>
    <ques id="w/wrans/2009-10-28c.1.q1" speakerid="unknown" speakername="Lost Seat"><p>And?</p></ques>
    <reply id="w/wrans/2009-10-28c.1.r0" speakerid="member/2" speakername="Salt"><p class="italic">rose</p>
    <table><tr><td>Tea</td><td>Yes</td></tr></table></reply></publicwhip>"""
    people = {
        "persons": [{"id": "person/9", "name": "North Fen"}],
        "memberships": [{"id": "member/1", "person_id": "person/9"}],
    }
    found, report = speeches(("x", content.encode("latin-1")), ("people.json", json.dumps(people, indent=1)))
    assert told(found) == [("person/9", "member", "£5?"), ("member/2", "government", "Tea Yes")]
    assert (found[0].id, found[0].title) == ("w/wrans/2009-10-28.1.q0", "Cafés")
    assert "skipped x:4: the speaker is not identified" in reasons(report)


def test_written_answers_of_different_files_never_replace_each_other():
    def answers(name, identifier):
        return name, f'<publicwhip><ques id="w/wrans/{identifier}" person_id="p"><p>Why?</p></ques></publicwhip>'

    files = [answers("answers2026-02-23.xml", "2026-02-10.1.q0"), answers("answers2026-02-24.xml", "2026-02-10.2.q0")]
    files += [answers("x", "2009-10-28c.3.q0"), answers("y", "2009-10-28a.WA137.1")]
    assert [str(s.date) for s in speeches(*files)[0]] == ["2026-02-23", "2026-02-24", "2009-10-28", "2009-10-28"]


def test_openaustralia():
    content = """<debates><major-heading id="a/2024-03-05.1.1">BILLS</major-heading>
    <minor-heading id="a/2024-03-05.1.2">Fish Bill; Second Reading</minor-heading>
    <speech id="a/2024-03-05.1.3" speakerid="m/1" speakername="Fen" talktype="speech"><p>Fish</p></speech>
    <division><member>Salt</member></division></debates>"""
    (speech,), _ = speeches(("2024-03-05.xml", content))
    assert (speech.title, speech.tags, str(speech.date)) == (
        "Fish Bill; Second Reading",
        ("section:BILLS",),
        "2024-03-05",
    )


def test_a_chair_with_an_ordinary_id_shows_by_what_they_say():
    day = commons_day("a", (1, "I call the Minister."), (2, "I call on him to act."), (1, "Briefly, please."))
    assert [speech.role for speech in speeches(day)[0]] == ["chair", "member", "chair"]


def test_andalusia():
    def said(line, text):
        speech = f"<discurso><parrafo>{text}</parrafo></discurso>"
        return f"<intervencion><interviniente>{line}</interviniente>{speech}</intervencion>"

    body = said("La señora MARISMA ALTA, PRESIDENTA DE LA COMISIÓN", "—Empezamos.")
    body += said("El señor Vega tiene la palabra.", "") + said("El señor VEGA DEL RÍO", "Pesca. [Rumores.]")
    body += said("La señora SIERRA, CONSEJERA DE PESCA", "Sí.") + said("La señora CONSEJERA DE PESCA", "No.")
    body += said("El señor COSTA, PRESIDENTE DE LA COFRADÍA", "Gracias.")
    content = f"""<iniciativa_completa><organo>Comisión de Pesca</organo>
    <fecha><dia>5</dia><mes>marzo</mes><anio>2009</anio></fecha><iniciativa><extracto>Cuotas (pág. 3).</extracto>
    <intervienen>D. Listado</intervienen>{body}</iniciativa></iniciativa_completa>"""
    found, _ = speeches(("DSCA080001_2.xml", content))
    assert told(found) == [
        ("marisma-alta", "chair", "Empezamos.\nEl señor Vega tiene la palabra."),
        ("vega-del-rio", "member", "Pesca."),
        ("sierra", "government", "Sí."),
        ("sierra", "government", "No."),
        ("costa", "guest", "Gracias."),
    ]
    assert (found[1].id, found[1].title, str(found[1].date)) == ("DSCA080001_2/1", "Cuotas", "2009-03-05")
    assert not any(b"Listado" in speech.dump() for speech in found)


def test_a_transcript_gives_a_document_for_each_debate():
    (debate,), _ = documents(commons_day("a", (1, "Cod"), (2, "Hake")))
    assert (debate.title, debate.text) == ("Fisheries", "Cod\nHake")


@pytest.mark.parametrize("declaration", ['<!ENTITY x SYSTEM "{0}/text">', '<!ENTITY % d SYSTEM "{0}/dtd"> %d;'])
def test_an_external_entity_is_never_loaded(tmp_path, declaration):
    (tmp_path / "text").write_text("private")
    (tmp_path / "dtd").write_text('<!ENTITY x "private">')
    content = f"<!DOCTYPE publicwhip [{declaration.format(tmp_path.as_uri())}]>{commons_day('a', (1, 'A &x;'))[1]}"
    found, report = speeches(("x", content))
    assert (found, report.refused) == ([], 1)
    assert "private" not in reasons(report)


def test_entities_that_multiply_and_deep_nesting_are_refused():
    entities = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    laughs = f"<!DOCTYPE publicwhip [{entities}]>{commons_day('a', (1, '&e9;'))[1]}"
    found, report = speeches(("x", laughs), commons_day("a", (1, "<b>" * 300 + "deep" + "</b>" * 300)))
    assert (found, report.refused) == ([], 2)


def spoke(who, marks=""):
    return f'<u who="#{who}" ana="#regular {marks}"><seg>Words</seg></u>'


def debates_in(content):
    """Each speech's title, and the index of the first speech of its debate."""
    found, _ = speeches(("x", content))
    ids = [speech.debate_id for speech in found]
    return [(speech.title, speech.debate_id and ids.index(speech.debate_id)) for speech in found]


A, B = spoke("a"), spoke("b")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (spoke("a", "#case.7") + spoke("b", "#case.7") + spoke("a", "#case.8"), [(None, 0), (None, 0), (None, 2)]),
        (spoke("a", "topic:fish #sea") + spoke("b", "topic:fish #sea"), [(None, None)] * 2),
        (f"<head>2. dagsordenspunkt (10:15)</head><note>Om ferger</note>{A}{B}", [("Om ferger", 0)] * 2),
        (f"<head>Ferries Bill</head><note>The sitting resumed</note>{A}", [("Ferries Bill", 0)]),
        (
            f"<note>1. New ferries</note><note>1. Nouveaux bacs</note>{A}<note>45 Members voted</note>{B}"
            f"<note>2. Night trains</note>{A}",
            [("New ferries", 0), ("New ferries", 0), ("Night trains", 2)],
        ),
        (f"<head>Istung 5. märtsil 2024</head>{A}{B}", [(None, None)] * 2),
        (f"<head>Sitting of 5 March 2024</head><head>Ferries</head>{A}", [("Ferries", 0)]),
    ],
)
def test_the_ways_in_which_corpora_mark_an_agenda_item(body, expected):
    assert debates_in(parlamint(f"<div>{body}</div>")) == expected


def test_a_file_that_is_one_agenda_item_is_one_debate_however_many_speak():
    item = (
        '<title type="sub">Assembly, 2024-03-05, 3. Ferries</title><meeting ana="#parla.agenda">9/3</meeting><edition>'
    )
    content = parlamint("".join(f"<div>{spoke(n)}</div>" for n in range(40))).replace("<edition>", item)
    assert set(debates_in(content)) == {("Ferries", 0)}


def test_the_speakers_note_shows_the_chair_and_its_number_is_no_name():
    body = f'<note type="speaker">De voorzitter:</note>{A}<note type="speaker">03.12 Oost Moer:</note>{B}'
    found, _ = speeches(("x", parlamint(f"<div>{body}</div>")))
    assert [(speech.role, speech.mp_name) for speech in found] == [("chair", None), ("member", "Oost Moer")]


def publicwhip(*parts):
    """A string is XML as it stands, and a pair is a speaker and their paragraphs."""

    def speech(number, who, *paragraphs):
        text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
        return f'<speech id="d/2024-03-05a.1.{number}" person_id="{who}" speakername="{who}">{text}</speech>'

    body = (part if isinstance(part, str) else speech(number, *part) for number, part in enumerate(parts))
    return speeches(("x", f"<publicwhip>{''.join(body)}</publicwhip>"))[0]


def heading(text):
    return f'<minor-heading id="d/2024-03-05a.{len(text)}.0">{text}</minor-heading>'


def test_a_notice_of_who_is_in_the_chair_is_no_title():
    found = publicwhip(
        heading("Ferries — [Mr Old Quay in the Chair]"),
        ("Old Quay", "Five minutes each."),
        heading("(Dame East Heath <i>in the Chair</i>)"),
        ("East Heath", "Three minutes now."),
        ("North Fen", "Ours is late."),
    )
    assert [(s.title, s.role) for s in found] == [("Ferries", "chair"), ("Ferries", "chair"), ("Ferries", "member")]
    assert len({speech.debate_id for speech in found}) == 1


def test_a_bill_committee_has_the_bills_name_and_its_chairs():
    members = '<committee><chairmen><mpname person_id="Quay"/></chairmen><mpname person_id="Fen"/></committee>'
    found = publicwhip(f"<bill>Ferries Bill</bill>{members}", heading("Clause 2"), ("Quay", "Welcome."), ("Fen", "No."))
    assert [(s.title, s.role) for s in found] == [
        ("Ferries Bill: Clause 2", "chair"),
        ("Ferries Bill: Clause 2", "member"),
    ]


def test_heckles_are_not_the_speakers_words():
    own = ["Mr Speaker: thank you.", "My question: why?", "Prices rose", "Mr Quay said: no."]
    others = ["Hon. Members: Shame!", "Mr Old Quay interjecting—", "The DEPUTY SPEAKER: Order.", "Dr Heath: Rubbish."]
    (speech,) = publicwhip(("North Fen", *own, *others, "(Moor [Ebbe]: Unsinn!)", "Senator FEN: I go on."))
    assert speech.text.split("\n") == [*own, "I go on."]
