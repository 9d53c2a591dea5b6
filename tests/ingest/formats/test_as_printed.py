"""Tracked changes, comments and hidden text, in each format that has them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.ingest import limits
from tests.ingest.files import documents, reasons, zipped

WORD_STYLES = """<w:styles xmlns:w="w"><w:style w:styleId="Note"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:styleId="Aside"><w:basedOn w:val="Note"/></w:style>
<w:style w:styleId="Otsikko"><w:name w:val="Title"/></w:style></w:styles>"""
OPEN_STYLES = """<o:automatic-styles><s:style s:name="T1"><s:text-properties t:display="none"/></s:style>
<s:style s:name="T2"><s:text-properties s:text-line-through-style="solid"/></s:style>
<s:style s:name="P1" s:parent-style-name="Title"/></o:automatic-styles>"""


def run(text, formatting=""):
    return f"<w:r><w:rPr>{formatting}</w:rPr><w:t>{text}</w:t></w:r>"


def word(body, **parts):
    content = f'<w:document xmlns:w="w"><w:body>{body}</w:body></w:document>'
    return zipped({"word/document.xml": content, "word/styles.xml": WORD_STYLES, **parts})


def open_document(body):
    content = f'<c xmlns:t="t" xmlns:o="o" xmlns:s="s">{OPEN_STYLES}{body}</c>'
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


# For each format: a file of one paragraph, a piece of its text, and the things in it that are not printed.
FORMATS = {
    "docx": (
        lambda inner: word(f"<w:p>{inner}</w:p>"),
        lambda text: f"<w:ins>{run(text, '<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange>')}</w:ins>",
        [
            "<w:del><w:r><w:delText>x</w:delText></w:r></w:del>",
            f"<w:moveFrom>{run('x')}</w:moveFrom>",
            '<w:commentRangeStart/><w:r><w:commentReference w:id="1"/></w:r>',
            "<w:r><w:instrText>REF x</w:instrText></w:r>",
            "<w:r><w:rPr><w:vanish/></w:rPr><w:tab/><w:t>x</w:t></w:r>",
            run("x", "<w:strike/>"),
            run("x", '<w:rStyle w:val="Aside"/>'),
        ],
    ),
    "odt": (
        lambda inner: open_document(f"<t:p>{inner}</t:p>"),
        lambda text: f"<t:change-start/><t:span>{text}</t:span><t:change-end/>",
        [
            "<o:annotation><t:p>x</t:p></o:annotation>",
            '<t:change t:change-id="1"/>',
            '<t:span t:style-name="T1">x</t:span>',
            '<t:span t:style-name="T2">x</t:span>',
            '<t:hidden-text t:is-hidden="true">x</t:hidden-text>',
        ],
    ),
    "html": (
        lambda inner: f"<html><style>/* {{ */ span.note, #n {{ display: none }}</style><p>{inner}</p></html>",
        lambda text: f"<ins>{text}</ins>",
        [
            "<del>x</del>",
            "<s>x</s>",
            "<!-- x -->",
            "<span hidden>x</span>",
            '<span style="VISIBILITY: hidden">x</span>',
            '<span style="text-decoration: line-through">x</span>',
            '<span class="a note">x</span>',
            '<span class="sr-only">x</span>',
        ],
    ),
    "akoma ntoso": (
        lambda inner: f"<akomaNtoso><bill><body><p>{inner}</p></body></bill></akomaNtoso>",
        lambda text: f"<ins>{text}</ins>",
        ["<del>x</del>", "<!-- x -->", '<noteRef marker="1"/>', '<span status="removed">x</span>'],
    ),
}


def text_of(content):
    (found,), _ = documents(("paper", content))
    return found.text


@pytest.mark.parametrize(("name", "unprinted"), [(name, one) for name, (_, _, many) in FORMATS.items() for one in many])
def test_what_is_not_printed_leaves_a_word_whole(name, unprinted):
    file, piece, _ = FORMATS[name]
    assert text_of(file(f"{piece('The tow')}{unprinted}{piece('path is open.')}")) == "The towpath is open."


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.data())
def test_no_change_anywhere_alters_the_text(name, data):
    file, piece, unprinted = FORMATS[name]
    sentence = "Año tras año, el río se seca."
    between = data.draw(st.lists(st.sampled_from(["", *unprinted]), min_size=len(sentence), max_size=len(sentence)))
    assert (
        text_of(file("".join(piece(letter) + gap for letter, gap in zip(sentence, between, strict=True)))) == sentence
    )


def test_word_paragraphs_that_are_merged_hidden_or_shown_again():
    body = (
        f'<w:p><w:pPr><w:pStyle w:val="Otsikko"/></w:pPr>{run("Towpaths.")}</w:p>'
        f"<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{run('The tow')}</w:p>"
        f"<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>{run('path')}</w:p>"
        '<w:p><w:pPr><w:pStyle w:val="Note"/></w:pPr>' + run("x") + run("is open.", '<w:vanish w:val="0"/>') + "</w:p>"
    )
    (found,), _ = documents(("paper", word(body)))
    assert (found.title, found.text) == ("Towpaths.", "Towpaths.\nThe towpath\nis open.")


def test_a_word_file_names_its_own_parts():
    def relationship(kind, target):
        return f'<Relationships><Relationship Type="http://x/{kind}" Target="{target}"/></Relationships>'

    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    parts = {
        "[Content_Types].xml": f'<Types><Override PartName="/text/Main.xml" ContentType="{main}"/></Types>',
        "_rels/.rels": relationship("officeDocument", "/text/main.xml"),
        "text/_rels/Main.xml.rels": relationship("footnotes", "notes/1.xml"),
        "text/Main.xml": f'<w:document xmlns:w="w"><w:p>{run("Locks")}</w:p></w:document>',
        "text/notes/1.xml": f'<w:footnotes xmlns:w="w"><w:p>{run("And weirs.")}</w:p></w:footnotes>',
    }
    assert text_of(zipped(parts)) == "Locks\nAnd weirs."


def test_hidden_paragraphs_and_sections_of_an_open_document():
    body = """<t:tracked-changes><t:deletion><t:p>x</t:p></t:deletion></t:tracked-changes><t:p>No. 4</t:p>
    <t:p t:style-name="P1">Towpaths</t:p><t:section t:display="none"><t:p>x</t:p></t:section>
    <t:p>x<t:hidden-paragraph t:is-hidden="true"/>x</t:p><t:p>Open.</t:p>"""
    (found,), _ = documents(("paper", open_document(body)))
    assert (found.title, found.text) == ("Towpaths", "No. 4\nTowpaths\nOpen.")


@pytest.mark.parametrize(
    ("name", "note"),
    [
        (
            "odt",
            "<t:note><t:note-citation>1</t:note-citation><t:note-body><t:p>See the map.</t:p></t:note-body></t:note>",
        ),
        ("akoma ntoso", "<authorialNote><p>See the map.</p></authorialNote>"),
    ],
)
def test_a_note_comes_after_the_text(name, note):
    assert text_of(FORMATS[name][0](f"The tow{note}path is open.")) == "The towpath is open.\nSee the map."


@pytest.mark.parametrize("name", FORMATS)
def test_too_much_text_is_refused(name, monkeypatch):
    file, piece, _ = FORMATS[name]
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_TAGS", 100)
    assert "limit" in reasons(documents(("paper", file(piece("weir ") * 100)))[1])
