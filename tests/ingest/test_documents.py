import pytest

from tests.ingest.files import documents, pdf, rss, zipped

LINES = ["Inshore Fisheries Bill", "5 March 2024", "Quotas are shared."]
WORD = """<w:document xmlns:w="w"><w:body><w:p><w:r><w:t>Inshore Fish</w:t></w:r><w:r><w:t>eries Bill</w:t></w:r></w:p>
<w:p><w:r><w:t>5</w:t><w:tab/><w:t>March 2024</w:t></w:r></w:p><w:p><w:r><w:t>Quotas are </w:t></w:r><w:del><w:r>
<w:delText>not</w:delText></w:r></w:del><w:ins><w:r><w:t>shared.</w:t></w:r></w:ins></w:p></w:body></w:document>"""
OPEN = """<c xmlns:text="t" xmlns:office="o"><text:h>Inshore Fisheries Bill</text:h>
<text:p>5<text:s/>March 2024</text:p>
<text:p>Quotas are <office:annotation><text:p>check</text:p></office:annotation>shared.</text:p></c>"""
PAGE = """<!DOCTYPE html><title>Parliament</title><header><a>Home</a></header><nav>Bills</nav><script>track()</script>
<div class="cookie-banner">Accept</div><form><h1>Inshore Fisheries Bill</h1>5 March 2024<p>Quotas are <b>shared</b>.
<p hidden>Secret</form><aside>More</aside><footer>Contact</footer>"""


@pytest.mark.parametrize(
    "content",
    [
        "\r\n\r\n".join(LINES),
        "# Inshore *Fisheries* Bill\n\n5 March 2024\n\nQuotas are\n[shared](https://example.org).\n",
        pdf(LINES),
        zipped({"word/document.xml": WORD}),
        zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": OPEN}),
        PAGE,
    ],
    ids=["text", "markdown", "pdf", "docx", "odt", "html"],
)
def test_every_format_gives_the_same_document(content):
    (found,), _ = documents(("bill", content))
    assert (found.title, str(found.date), found.text) == (LINES[0], "2024-03-05", "\n".join(LINES))
    assert found.id == documents(("bill.txt", "\n".join(LINES)))[0][0].id


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("fish.txt", "Fish Bill\n5 March 2024\nOne."), ("new/fish_v2 (1).txt", "Fish Bill\n9 March 2024\nTwo."), True),
        (("bill.txt", "Fish Bill\nOne."), ("bill.txt", "Roads Bill\nOne."), False),
        (("note.txt", "Quotas are too low."), ("note.txt", "Quotas are too high."), True),
        (("report.txt", "Landings\n5 March 2024\nOne."), ("report.txt", "Landings\n5 April 2024\nOne."), False),
        (("agenda.txt", "Agenda\n5 March 2024\n1. Fish"), ("agenda.txt", "Agenda\n5 March 2024\n1. Cod"), True),
        (("agenda.txt", "Agenda\n5 March 2024\n1. Fish"), ("agenda.txt", "Agenda\n12 March 2024\n1. Fish"), False),
        (("agenda.txt", "Agenda\n05/03/2024\n1. Fish"), ("agenda.txt", "Agenda\n12/03/2024\n1. Fish"), False),
        (("agenda.txt", "Fish Bill\n5 March 2024"), ("agenda.txt", "Fish Bill\n12 March 2024"), False),
        (("agenda.txt", "Agenda\n1. Fish"), ("agenda.txt", "Agenda\n1. Roads"), False),
        (("agenda.txt", "Agenda\n5 March 2024\nHealth"), ("agenda.txt", "Agenda\n5 March 2024\nTransport"), False),
        (
            ("small-business-bill.txt", "Small Business Bill\nOne."),
            ("small-business-bill.txt", "Small Business Bill\nTwo."),
            True,
        ),
        (
            ("b.txt", "Business Rates Bill\n5 March 2024\nOne."),
            ("b.txt", "Business Rates Bill\n9 May 2024\nTwo."),
            True,
        ),
        (("b.txt", "Senate Reform Bill\nOne."), ("b.txt", "Senate Reform Bill\nTwo."), True),
        (
            ("c.txt", "Fish Bill Committee: Agenda\n5 March 2024"),
            ("c.txt", "Fish Bill Committee: Agenda\n9 May 2024"),
            False,
        ),
        (("bill.txt", "A BILL\nTo share quotas.\nOne."), ("bill.txt", "A BILL\nTo mend roads.\nOne."), False),
        (("bill.txt", "A BILL\nTo share quotas.\nOne."), ("bill.txt", "A BILL\nTo share quotas.\nTwo."), True),
        (
            ("r (1).txt", "House of Commons Library\nFish\nOne."),
            ("r (2).txt", "House of Commons Library\nRoads\nOne."),
            False,
        ),
        (("standard input", "Quotas are low."), ("standard input", "Roads are bad."), False),
    ],
)
def test_a_correction_keeps_its_id_and_a_new_document_does_not(first, second, same):
    (one, other), _ = documents(first, second)
    assert (one.id == other.id) == same


def test_a_page_is_utf8_unless_it_says_otherwise():
    pages = ("a", "<p>Año</p>"), ("b", '<meta charset="iso-8859-1"><p>Año</p>'.encode("latin-1"))
    assert [document.text for document in documents(*pages)[0]] == ["Año", "Año"]


def test_front_matter_gives_the_title_and_date():
    (found,), _ = documents(("x.md", '---\ntitle: "Fish"\ndate: 2024-03-05\n---\nQuotas.\n'))
    assert (found.title, str(found.date), found.text) == ("Fish", "2024-03-05", "Quotas.")


def test_an_akoma_ntoso_bill_is_known_by_its_work():
    content = """<akomaNtoso><bill><meta><FRBRWork><FRBRthis value="/xx/bill/2024/3/main"/><FRBRdate date="2024-03-05"/>
    </FRBRWork><FRBRlanguage language="eng"/></meta><preface><p class="ga_title"><shortTitle>Bille</shortTitle></p>
    <p class="en_title"><shortTitle>Fish Bill</shortTitle></p></preface>
    <body><section><num>1</num><heading>Quotas</heading><p>Shared.</p></section></body></bill></akomaNtoso>"""
    (bill,), _ = documents(("x", content))
    assert (bill.id, bill.title, str(bill.date)) == ("/xx/bill/2024/3", "Fish Bill", "2024-03-05")
    assert bill.text.endswith("1\nQuotas\nShared.")


def test_a_feed_gives_its_items_as_text_unless_it_is_cut_short():
    feed = rss(("urn:1", "Fish &amp; chips", "<p>Quotas<script>x()</script></p>"))
    (item,), report = documents(("a", feed), ("b", feed[:-30]))
    assert (item.id, item.title, item.text, str(item.date)) == ("urn:1", "Fish & chips", "Quotas", "2024-03-05")
    assert report.refused == 1
