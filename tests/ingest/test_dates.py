import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.errors import RecordError
from streamfilter.ingest.dates import parse_date
from tests.ingest.files import documents, reasons

SPELLINGS = [
    "%Y/%m/%d",
    "%Y%m%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%d-%b-%y",
    "%A, %d %B %Y",
    "%Y-%m-%dT23:30-05:00",
]


@given(st.dates(dt.date(1970, 1, 1), dt.date(2068, 1, 1)))
def test_every_spelling_gives_the_day(day):
    assert {parse_date(day.strftime(spelling)) for spelling in SPELLINGS} == {day}
    assert (
        parse_date(day.strftime("%d/%m/%Y"), "day-first") == parse_date(day.strftime("%m/%d/%y"), "month-first") == day
    )


@pytest.mark.parametrize(
    "text", ["5 de marzo de 2024", "5. März 2024", "5th of March, 2024", "45356", "1709596800000", "5 de març de 2024"]
)
def test_words_spreadsheets_and_timestamps(text):
    assert parse_date(text) == dt.date(2024, 3, 5)


@pytest.mark.parametrize("text", ["2024", "March 2024", "2024-02-30", "31/31/2024", "2024-13-01"])
def test_what_names_no_day_is_refused(text):
    with pytest.raises(RecordError, match="not a date"):
        parse_date(text)


def table(*dates):
    return "x.csv", "id,title,date\n" + "".join(f"{n},Fish,{date}\n" for n, date in enumerate(dates))


@pytest.mark.parametrize(("telling", "first"), [("13/02/2024", "2024-02-01"), ("02/13/2024", "2024-01-02")])
def test_a_later_date_shows_the_order(telling, first):
    assert [str(document.date) for document in documents(table("01/02/2024", telling))[0]] == [first, "2024-02-13"]


@pytest.mark.parametrize("others", [("2024-02-13",), ("13/02/2024", "02/13/2024")])
def test_an_ambiguous_date_is_never_guessed(others):
    found, report = documents(table("01/02/2024", *others))
    assert len(found) == len(others)
    assert reasons(report).startswith("refused x.csv:2: the date '01/02/2024' is ambiguous: give --dates")
    assert documents(table("01/02/2024", *others), dates="day-first")[0][0].date == dt.date(2024, 2, 1)
