import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.ingest import worker
from streamfilter.ingest.formats import pdf as pdf_format
from streamfilter.ingest.pdf import ocr
from tests.ingest.files import documents, pdf, pdf_of, reasons
from tests.ingest.printed import Text, column, printed, scanned

CLAUSES = [
    "The warden must inspect every weir on the river each autumn and",
    "must send a report on its state to the owner and to the council of",
    "the district in which it stands, together with an estimate of the cost",
    "of any work that the warden thinks is needed to let migrating sal-",
    "mon pass upstream at all states of the river and to keep the neigh-",
    "bouring meadows from being flooded in an ordinary wet winter.",
    "An owner who has such a report must begin the work within 90",
    "days, or give the warden reasons in writing for not doing so, and",
    "must meanwhile keep the sluices free of branches and other obstruc-",
    "tions of any kind that the river may bring down from the hills.",
    "This Act comes into force at the end of the year.",
]
WHOLE = " ".join(CLAUSES).replace("- ", "")
TITLE = Text("Weirs Bill", 100, 760, 20)


def read(content, **options):
    (found,), _ = documents(("paper.pdf", content), **options)
    return found


def words(content):
    return " ".join(read(content).text.split())


def numbered(lines, x, step, order="before", first=1):
    body = column(lines)
    numbers = [Text(first + row, x, line.y, 9) for row, line in enumerate(body) if (first + row) % step == 0]
    if order == "block":
        return numbers + body
    return sorted(numbers + body if order == "before" else body + numbers, key=lambda text: -text.y)


@pytest.mark.parametrize("order", ["before", "after", "block"])
@pytest.mark.parametrize("step", [1, 5, 10])
@pytest.mark.parametrize("x", [60, 500], ids=["left", "right"])
def test_line_numbers_stay_out_of_the_words(x, step, order):
    assert words(printed([TITLE, *numbered(CLAUSES, x, step, order)])) == f"Weirs Bill {WHOLE}"


def test_a_short_last_page_loses_its_line_number_too():
    last = ["Schedule.", "Upper Weir.", "Mill Weir.", "Town Weir.", "Tidal Weir."]
    assert words(printed(numbered(CLAUSES, 60, 5), numbered(last, 60, 5))) == f"{WHOLE} {' '.join(last)}"


@pytest.mark.parametrize(
    "rows",
    [
        [(1, "Inspections"), (2, "Reports"), (3, "Works"), (4, "Sluices"), (5, "Commencement"), (6, "Extent")],
        [(5, "metres of fall"), (10, "metres of width"), (15, "metres of length")],
        [(4, "The warden must inspect every weir on the river and"), ("", "report on it."), (5, "Owners pay.")],
    ],
    ids=["contents", "table", "clauses"],
)
def test_other_numbers_in_a_column_stay(rows):
    page = [
        text
        for pair in zip(column([n for n, _ in rows], 60), column([w for _, w in rows]), strict=True)
        for text in pair
    ]
    assert words(printed(page)).split() == " ".join(f"{n} {w}" for n, w in rows).split()


def test_a_word_is_joined_across_a_page_and_its_running_lines():
    def page(number, lines):
        header = f"{number} Weirs Bill, as introduced" if number % 2 else f"Weirs Bill, as introduced {number}"
        return [Text(header, 60, 810, 8), *column(lines), Text(f"Page {number} of 2", 280, 30, 8)]

    found = read(printed([*page(1, CLAUSES[:4]), TITLE], page(2, CLAUSES[4:])))
    assert found.title == "Weirs Bill"
    assert "introduced" not in found.text
    assert "Page" not in found.text


def test_running_lines_do_not_part_a_word_and_may_give_the_date():
    pages = [
        [Text("Tuesday 5 March 2024", 60, 810, 8), *column(part), Text(n, 290, 30)]
        for n, part in [(7, CLAUSES[:4]), (8, CLAUSES[4:])]
    ]
    found = read(printed(*pages))
    assert (" ".join(found.text.split()), str(found.date)) == (WHOLE, "2024-03-05")


def test_a_heading_at_the_top_of_each_page_is_no_running_header():
    pages = [[Text(f"Part {n}", 100, 790, 16), *column(CLAUSES[: 3 + n])] for n in (1, 2, 3)]
    assert read(printed(*pages)).text.count("Part") == 3


@pytest.mark.parametrize(
    ("top", "title"),
    [
        ([Text("Session 4, paper 12", 60, 810, 8), TITLE], "Weirs Bill"),
        ([Text("Session 4, paper 12", 60, 810, 8), Text("Weirs Bill", 100, 760)], "Weirs Bill"),
        ([Text("HOUSE OF COMMONS", 100, 800, 28), TITLE], "Weirs Bill"),
        ([Text("Reform of the Senate", 100, 800, 28), TITLE], "Reform of the Senate"),
        (
            [Text("Weirs, Sluices and", 100, 784, 20), Text("Fish Passes Bill", 100, 760, 20)],
            "Weirs, Sluices and Fish Passes Bill",
        ),
        ([Text("NOT FOR ISSUE", 150, 200, 70, "0.7 0.7 -0.7 0.7"), TITLE], "Weirs Bill"),
        ([Text("Paper 12", 100, 800), Text("Weirs Bill", 100, 760, 1, "20 0 0 20")], "Weirs Bill"),
    ],
    ids=["small print", "no large type", "letterhead", "about a chamber", "two lines", "watermark", "scaled"],
)
def test_the_title_is_the_heading_that_names_the_subject(top, title):
    assert read(printed([*top, *column(CLAUSES)])).title == title


def test_a_compound_keeps_its_hyphen():
    lines = [
        "A long-term plan is a long-",
        "term duty of the Anglo-",
        "Irish board under COVID-",
        "19 rules, AS AMEND-",
        "ED.",
    ]
    expected = "A long-term plan is a long-term duty of the Anglo-Irish board under COVID-19 rules, AS AMENDED."
    assert words(printed(column(lines))) == expected


def test_text_outside_the_page_is_left_out():
    assert words(printed([*column(CLAUSES), Text("printer's mark", 700, 400)])) == WHOLE


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["5", "10", "6", "weir", "Mill", "fish 15"]), st.integers(20, 500), st.integers(150, 650)
        ),
        max_size=25,
    )
)
def test_no_word_in_the_body_of_a_page_is_lost(placed):
    page = [TITLE, *(Text(text, x, y + row / 100) for row, (text, x, y) in enumerate(placed))]
    text = read(printed(page)).text
    assert all(word.split()[0] in text for word, _, _ in placed if not word.isdigit())


@pytest.mark.parametrize("turn", [0, 90])
def test_a_scan_is_read_like_its_original(installed, turn):
    installed("tesseract")
    found = read(scanned(printed([TITLE, *numbered(CLAUSES, 60, 5)]), turn), ocr="eng")
    assert "migrating salmon pass" in " ".join(found.text.split())
    assert "obstructions" in found.text
    assert found.title == "Weirs Bill"


def test_without_tesseract_scans_are_reported(monkeypatch):
    monkeypatch.setenv("PATH", "")
    found, report = documents(("scan.pdf", pdf(None, None)), ("mixed.pdf", pdf(CLAUSES, None)))
    assert len(found) == 1
    assert reasons(report) == (
        "refused scan.pdf: the PDF has no text, and looks scanned: install Tesseract, or pass it through OCR first"
        " | skipped mixed.pdf, page 2: a scanned page with no text: install Tesseract, or pass it through OCR first"
    )


@pytest.mark.parametrize(
    ("languages", "reason"), [("off", "OCR is turned off"), ("xyz", "data for xyz"), ("eng", "OCR finds none")]
)
def test_a_scan_that_gives_no_text_says_why(installed, languages, reason):
    installed("tesseract")
    assert reason in reasons(documents(("scan.pdf", pdf(None)), ocr=languages)[1])


@pytest.mark.parametrize(
    ("module", "limit", "pages", "reason"),
    [
        (pdf_format, "MAX_PAGES", (CLAUSES, CLAUSES), "it has 2 pages, and the limit is"),
        (pdf_format, "MAX_PDF_LINES", (CLAUSES,), "lines"),
        (pdf_format, "MAX_OCR_PAGES", (None, None), "the limit for OCR is"),
        (ocr, "OCR_PAGE_SECONDS", (None,), "OCR took more than the limit"),
    ],
)
def test_limits(installed, monkeypatch, module, limit, pages, reason):
    installed("tesseract")
    monkeypatch.setattr(module, limit, 0)
    found, report = documents(("x", pdf(*pages)))
    assert not found
    assert reason in reasons(report)


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are set on Linux")
@pytest.mark.parametrize(("limit", "value"), [("WORKER_BYTES", 2**28), ("WORKER_SECONDS", 0.05)])
def test_a_file_that_exhausts_the_library_costs_only_itself(monkeypatch, limit, value):
    with monkeypatch.context() as patch:
        patch.setattr(worker, limit, value)
        _, report = documents(("heavy.pdf", pdf_of(["0 0 1 1 re f " * 1_500_000])))
    assert "needs more than the limit" in reasons(report)
    assert words(printed(column(CLAUSES))) == WHOLE
