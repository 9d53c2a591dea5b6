import copy
import datetime as dt
import pickle

import pytest

from streamfilter.errors import RecordError
from streamfilter.locales import N_, joined, local


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "Monday 2 September 2030|September 2030|12,345|0.50|7%|1.5 kB|1 Byte|0 Bytes"),
        ("es", "Lunes, 2 de septiembre de 2030|Septiembre de 2030|12.345|0,50|7 %|1,5 kB|1 byte|0 bytes"),
        ("de", "Montag, 2. September 2030|September 2030|12.345|0,50|7 %|1,5 kB|1 Byte|0 Byte"),
        ("fr", "Lundi 2 septembre 2030|Septembre 2030|12 345|0,50|7 %|1,5 ko|1 octet|0 octet"),
    ],
)
def test_dates_numbers_and_plurals_are_local(language, expected):
    with local.reading_in(language):
        dates = [local.day_and_date(dt.date(2030, 9, 2)), local.month_name("2030-09")]
        numbers = [local.grouped(12345), local.two_places(0.5), local.percentage(7)]
        shown = "|".join([*dates, *numbers, *map(local.file_size, (1500, 1, 0))])
    assert " ".join(shown.split()) == expected


def test_an_error_stays_english_and_can_be_said_again_without_touching_what_was_typed():
    status = N_("left on %(date)s", date=dt.date(2030, 9, 2))
    message = joined(N_("Not sent. The roster says: %(status)s.", status=status), N_("“%(text)s”", text="Inbox"))
    for kept in (str(RecordError(message)), copy.deepcopy(message), pickle.loads(pickle.dumps(message))):
        assert kept == "Not sent. The roster says: left on 2030-09-02. “Inbox”"
        with local.reading_in("de"):
            said = local.translated(kept)
        assert said == "Nicht gesendet. Laut Mitgliederliste: ausgeschieden am 2. September 2030. „Inbox“"


@pytest.mark.parametrize("text", ["", "100% unknown"])
def test_other_text_stays_as_it_is(text):
    with local.reading_in("fr"):
        assert local.translated(text) == text
