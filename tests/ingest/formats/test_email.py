import base64
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.ingest.mail import mbox as mbox_format
from streamfilter.ingest.mail import mime
from tests.ingest.emails import SENT, compound_file, mail, mbox, outlook_message
from tests.ingest.files import commons_day, documents, pdf, reasons, speeches, zipped

NOTE = "Señorías,\nFrom Monday the quay is shut."
PAPERS = [
    ("Quay Bill – final.pdf", pdf(["Quay Bill", "1 March 2024", "The quay is rebuilt."])),
    ("more.zip", zipped({"costs.txt": "Costs\nTwo million."})),
]
HEADERS = "From: table@assembly.example\nSubject: Quay\nMIME-Version: 1.0\n"


def seen(content, name="mail", **options):
    found, report = documents((name, content), **options)
    return [(d.title, d.text, d.date and str(d.date)) for d in found], reasons(report)


def multipart(*parts, kind="mixed", end="--b--\n"):
    return f"{HEADERS}Content-Type: multipart/{kind}; boundary=b\n\n" + "".join(f"--b\n{p}\n" for p in parts) + end


@pytest.mark.parametrize(
    "content",
    [
        bytes(mail("Muelle cerrado ñ", NOTE, PAPERS)),
        b"\xef\xbb\xbf\n" + bytes(mail("Muelle cerrado ñ", NOTE, PAPERS)),
        bytes(
            mail(
                "Muelle cerrado ñ",
                "See it in a browser.",
                PAPERS,
                html=f"<p hidden>x<p>{NOTE.replace(chr(10), '<br>')}",
            )
        ),
        mbox(mail("Muelle cerrado ñ", NOTE, PAPERS)),
        compound_file(outlook_message("Muelle cerrado ñ", NOTE, PAPERS, _007D=f"Date: {SENT}\r\n")),
        compound_file(outlook_message("Muelle cerrado ñ", NOTE, PAPERS, encoding="cp1252", _007D=f"Date: {SENT}\r\n")),
    ],
    ids=["eml", "byte-order mark", "html", "mbox", "msg", "msg in a code page"],
)
def test_a_message_and_each_attachment_are_documents(content):
    assert seen(content) == (
        [
            ("Muelle cerrado ñ", NOTE, "2024-03-05"),
            ("Quay Bill", "Quay Bill\n1 March 2024\nThe quay is rebuilt.", "2024-03-01"),
            ("Costs", "Costs\nTwo million.", "2024-03-05"),
        ],
        "",
    )
    ids = [found.id for found in documents(("mail", content))[0]]
    assert ids[0] == documents(("other.eml", bytes(mail("Muelle cerrado ñ", NOTE))))[0][0].id
    assert ids[1:] == [found.id for found in documents(*PAPERS)[0]]


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n", b"  \n"])
@pytest.mark.parametrize("pack", [bytes, mbox])
def test_line_ends_make_no_difference(pack, line_end):
    content = pack(mail("Quay", NOTE, PAPERS)).replace(b"\r\n", b"\n")
    assert seen(re.sub(rb"(?<=.)\n" if b" " in line_end else rb"\n", line_end, content)) == seen(content)


def test_a_forwarded_message_is_opened():
    inner = mail("Quay", "Shut.", PAPERS[:1])
    encoded = "Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    encoded += base64.encodebytes(bytes(inner)).decode()
    packed = outlook_message("Quay", "Shut.", PAPERS[:1], inner=True)
    for content in (
        bytes(mail("Fwd", None, [("a.eml", inner)])),
        multipart(encoded),
        compound_file(outlook_message("Fwd", None, [("a", packed)])),
    ):
        assert [title for title, _, _ in seen(content)[0]] == ["Quay", "Quay Bill"]


def test_an_attached_transcript_gives_speeches():
    name, content = commons_day("a", (1, "Cod"))
    found, report = speeches(("day.eml", bytes(mail("Record", "Attached.", [(name, content.encode())]))))
    assert ([speech.text for speech in found], report.refused) == (["Cod"], 0)


def test_a_memo_is_not_an_email():
    memo = "From: The Clerk\nTo: Members\nDate: 5 March 2024\nSubject: Quay\n\nIt is shut."
    assert seen(memo, "memo.txt")[0][0][1] == memo.replace("\n\n", "\n")


def test_each_part_is_read_in_its_own_charset():
    found, _ = seen(
        multipart(
            "Content-Type: text/plain; charset=iso-8859-1; format=flowed; delsp=yes\n"
            "Content-Transfer-Encoding: quoted-printable\n\nThe =93embank=20\nment=94",
            "Content-Type: text/plain; charset=koi8-r; name*=utf-8''%C3%B1.txt\n"
            "Content-Transfer-Encoding: quoted-printable\n\n=CD=CF=D3=D4.",
        )
    )
    assert [(title, text) for title, text, _ in found] == [("Quay", "The “embankment”"), ("ñ", "мост.")]


@pytest.mark.parametrize("name", ["Año nuevo.txt", '"=?utf-8?q?A=C3=B1o_nuevo.txt?="', '"C:\\\\Año nuevo.txt"'])
def test_names_as_mail_programs_write_them(name):
    assert seen(multipart(f"Content-Disposition: attachment; filename={name}\n\nShut."))[0][0][0] == "Año nuevo"


def test_logos_signatures_and_cards_are_passed_over():
    extras = ("image/png", "application/pkcs7-signature", "text/calendar", "text/vcard; name=a.vcf")
    assert seen(multipart("\nShut.", *(f"Content-Type: {kind}\n\nxyz" for kind in extras))) == (
        [("Quay", "Shut.", None)],
        "",
    )


@pytest.mark.parametrize(
    ("part", "end", "reason"),
    [
        ("Content-Type: text/plain; name=a.txt\n\nThe quay is", "", "mail/a.txt: the message is cut short"),
        ("Content-Type: text/plain; name=a.txt\nContent-Transfer-Encoding: base64\n\nUXVhe", "--b--", "base64"),
        ("Content-Type: application/ms-tnef; name=winmail.dat\n\nx", "--b--", "not rich text"),
        ("Content-Type: application/pkcs7-mime\n\nx", "--b--", "mail, part 1: it is encrypted"),
        (
            "Content-Type: application/pdf; name=../../a.pdf\n\n%PDF-1.4",
            "--b--",
            "mail/a.pdf: the PDF cannot be opened",
        ),
    ],
)
def test_a_bad_attachment_is_named_and_the_rest_goes_on(part, end, reason):
    found, problems = seen(multipart("\nShut.", part, end=end))
    assert found == [("Quay", "Shut.", None)]
    assert problems.startswith("refused")
    assert reason in problems


def test_a_text_in_no_stated_encoding_is_not_guessed():
    content = f"{HEADERS}\nAño".encode("cp1252")
    assert "name its encoding" in seen(content)[1]
    assert seen(content, encoding="cp1252")[0] == [("Quay", "Año", None)]


def test_messages_that_share_an_id_or_have_none_stay_apart():
    contents = [
        f"{HEADERS}\nShut.",
        f"{HEADERS}\nOpen.",
        *(f"Message-ID: <1@x>\nSubject: {s}\n{HEADERS}\nShut." for s in "AB"),
    ]
    assert len({found.id for found in documents(*(("mail", content) for content in contents))[0]}) == 4


def test_one_bad_message_does_not_stop_an_mbox(monkeypatch):
    for module in (mime, mbox_format):
        monkeypatch.setattr(module, "MAX_MESSAGE_BYTES", 1000)
    found, problems = seen(mbox(mail("One", "A."), mail("Two", "long\n" * 500), mail("Three", "C.")))
    assert [title for title, _, _ in found] == ["One", "Three"]
    assert problems.startswith("refused mail, message 2: it is larger than the limit")


@pytest.mark.parametrize(
    "content",
    [
        multipart(*["\nx"] * 1001),
        HEADERS + "".join(f"Content-Type: multipart/mixed; boundary={n}-\n\n--{n}-\n" for n in range(30)),
        HEADERS + "\n" * 2_000_001,
        compound_file(outlook_message("Quay", "x", [("a.txt", b"x")] * 1001)),
    ],
    ids=["parts", "levels", "lines", "outlook parts"],
)
def test_limits(content):
    found, problems = seen(content, "mail.msg")
    assert not found
    assert "limit" in problems


def test_outlook_gives_html_in_its_code_page_and_its_time_in_the_parliaments_zone():
    late = 13_354_068_600 * 10**7  # 4 March 2024, 23:30 UTC, in tenths of a microsecond since 1601
    message = outlook_message("Quay", "x", numbers={0x0039: late, 0x3FDE: 1251}, _1013="<p>мост".encode("cp1251"))
    assert seen(compound_file(message))[0] == [("Quay", "мост", "2024-03-04")]
    assert seen(compound_file(message), time_zone="Europe/Madrid")[0][0][2] == "2024-03-05"


def test_outlook_keeps_a_signed_message_as_mime():
    signed = "Content-Type: multipart/signed; boundary=b\n\n--b\n\nShut.\n--b\n"
    signed += "Content-Type: application/pkcs7-signature\n\nx\n--b--"
    message = outlook_message("Quay", None, [("smime.p7m", signed.encode())], _001A="IPM.Note.SMIME.MultipartSigned")
    assert seen(compound_file(message)) == ([("Quay", "Shut.", None)], "")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (compound_file(outlook_message("Quay", None, [("a.docx", None)])), "a link to a file"),
        (compound_file(outlook_message("Quay", _1009=b"LZFu")), "rich text alone"),
        (compound_file(outlook_message("Quay", NOTE * 500))[:9000], "damaged or cut short"),
        (compound_file({"WordDocument": b"x"}), "not an Outlook message"),
    ],
    ids=["link", "rich text", "cut short", "word"],
)
def test_what_outlook_files_cannot_give_is_refused(content, reason):
    found, problems = seen(content, "mail.msg")
    assert not found
    assert reason in problems


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["From here", "--b", "año " * 40 + "=", "Subject: x", "橋", "."]), min_size=1, max_size=8)
)
def test_any_text_comes_through_every_kind_of_file(lines):
    text = "\n".join(lines)
    for content in (bytes(mail("Quay", text)), mbox(mail("Quay", text)), compound_file(outlook_message("Quay", text))):
        assert [found[1] for found in seen(content)[0]] == [text]
