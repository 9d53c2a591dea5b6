"""What real files give."""

from collections import Counter

import pytest

from streamfilter.ingest import Report, read_interventions
from tests.ingest.files import documents, reasons, roster, speeches

pytestmark = pytest.mark.real_data

# Speeches by members, the government and the chair; speakers; titles; the first date; rows skipped.
TRANSCRIPTS = {
    "akoma-ntoso/AK-dail-2015-07-02.xml": (598, 242, 188, 49, 21, "2015-07-02", 2),
    "akoma-ntoso/oireachtas-agriculture-committee-2014-12-09.xml": (10, 9, 6, 5, 2, "2014-12-09", 0),
    "akoma-ntoso/za-502914_1.xml": (0, 1, 3, 3, 3, "2013-02-14", 0),
    "parlamint/ParlaMint-ES-GA_2017-11-22-DSPG050.xml": (94, 51, 174, 26, 0, "2017-11-22", 0),
    "parlamint/ParlaMint-ES_2021-03-10-CD210310.xml": (72, 37, 118, 46, 20, "2021-03-10", 0),
    "parlamint/ParlaMint-NL_2017-01-31-tweedekamer-23.ana.xml": (1, 0, 1, 2, 1, "2017-01-31", 0),
    "parlamint/ParlaMint-NL_2017-01-31-tweedekamer-23.xml": (60, 16, 22, 10, 1, "2017-01-31", 0),
    "tables/canada_debates_2015_sample.csv": (3, 0, 0, 2, 1, "2015-02-02", 0),
    "tables/singapore-2015-03-05.csv": (54, 12, 14, 40, 12, "2015-03-05", 86),
    "tables/talk_of_norway.csv": (3, 1, 6, 3, 3, "1998-10-20", 0),
    "tables/uk_combined_test_data.csv": (1, 0, 1, 2, 2, "1872-02-06", 0),
    "theyworkforyou/answers2009-10-28c.xml": (264, 266, 0, 156, 217, "2009-10-28", 0),
    "theyworkforyou/daylord2009-10-27a.xml": (136, 0, 0, 54, 7, "2009-10-27", 1),
    "theyworkforyou/debates2009-10-27d.xml": (202, 93, 21, 101, 25, "2009-10-27", 5),
    "theyworkforyou/debates2023-03-28d.xml": (289, 109, 38, 118, 22, "2023-03-28", 3),
    "theyworkforyou/ni2009-10-13.xml": (61, 54, 14, 43, 9, "2009-10-13", 0),
}
DOCUMENTS = {
    "documents/PCAT-3101-16052019.docx": (1, "2019-05-16", 36_000),
    "documents/ie-bill-B3015D.akn.xml": (1, "2015-03-25", 8_000),
    "documents/ie-bill-B3015D.odt": (1, "None", 10_000),
    "documents/za-debate-waterkloof.html": (1, "2013-05-21", 83_000),
    "documents/za-question-paper-559662_1.pdf": (1, "2013-12-13", 6_000),
    "feeds/legislation-gov-uk-2015-12.atom": (20, "2015-12-16", 0),
}
SKIPPED = {
    "parlamint/ParlaMint-ES-listPerson.xml": "a list of persons",
    "parlamint/ParlaMint-NL-listPerson.xml": "a list of persons",
    "theyworkforyou/debates2009-10-27a.xml": "a superseded day",
}


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_transcripts(real_data, name):
    found, report = speeches(real_data / "samples" / name)
    roles = Counter(speech.role for speech in found)
    assert TRANSCRIPTS[name] == (
        *(roles[role] for role in ("member", "government", "chair")),
        len({speech.mp_id for speech in found}),
        len({speech.title for speech in found} - {None}),
        str(found[0].date),
        report.skipped,
    )
    assert (len({speech.id for speech in found}), report.refused) == (len(found), 0)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents(real_data, name):
    found, report = documents(real_data / "samples" / name)
    assert (len(found), str(found[0].date), len(found[0].text) // 1000 * 1000) == DOCUMENTS[name]
    assert all(document.title for document in found)
    assert not report.problems


@pytest.mark.parametrize("name", SKIPPED)
def test_files_without_speeches(real_data, name):
    found, report = speeches(real_data / "samples" / name)
    assert (found, report.skipped, report.refused) == ([], 1, 0)
    assert SKIPPED[name] in reasons(report)


@pytest.mark.parametrize(("corpus", "counts"), [("ES", (856, 327, 67)), ("NL", (272, 39, 69))])
def test_lists_of_persons(real_data, corpus, counts):
    found, _ = roster(real_data / f"samples/parlamint/ParlaMint-{corpus}-listPerson.xml")
    sitting = sum(person.end is None for person in found)
    assert (len(found), sitting, sum(bool(person.roles) for person in found)) == counts


def test_the_andalusian_archive(real_data):
    report = Report()
    found = {(s.debate_id, s.mp_id, s.role) for s in read_interventions([real_data / "andalusia-xml.tar.xz"], report)}
    assert (len({debate for debate, _, _ in found}), report.refused) == (5258, 0)
    pairs = {(debate, who) for debate, who, role in found if role in ("member", "government")}
    assert len(pairs) == pytest.approx(12_179, rel=0.02)
