"""Messages, dates and numbers in the reader's language, which `reading_in` sets for the time of one rendering."""

import datetime as dt
import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from functools import cache
from gettext import GNUTranslations, NullTranslations

from babel import Locale, dates, localedata, numbers, units
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from streamfilter.locales import FOLDER, LANGUAGES, Translatable

_language = ContextVar("language", default="en")


@contextmanager
def reading_in(language: str) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def first_known(*wanted: str | None) -> str:
    """The first of these languages that there is a catalogue for. A stored choice may have lost its own."""
    return next((code for code in wanted if code in LANGUAGES), "en")


def language_tag() -> str:
    """The reader's language, as HTML and HTTP name it."""
    return _language.get().replace("_", "-")


def own_name(language: str) -> str:
    """What a language calls itself."""
    name = Locale.parse(language).display_name or language
    localedata._cache.clear()  # Babel would keep 2 MB on every language, though nobody may read in it
    return capitalised(name)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def gettext(message: str) -> str:
    return message and _catalogue(_language.get()).gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _catalogue(_language.get()).ngettext(singular, plural, count)


def pgettext(context: str, message: str) -> str:
    return _catalogue(_language.get()).pgettext(context, message)


def translated(text: str) -> str:
    """What `N_` marked, in the reader's language. Any other text stays as it is."""
    if not isinstance(text, Translatable):
        return gettext(text)
    if _language.get() == "en":
        return text[:]
    return gettext(text.message) % {name: _value(value) for name, value in text.values.items()}


def long_date(day: dt.date) -> str:
    return dates.format_date(day, "long", _locale())


def day_and_date(day: dt.date) -> str:
    values = {"weekday": weekdays()[day.weekday()], "date": long_date(day)}
    return capitalised(gettext("%(weekday)s %(date)s") % values)


def weekdays() -> list[str]:
    """From Monday."""
    return [dates.get_day_names("wide", locale=_locale())[day] for day in range(7)]


def month_name(month: str) -> str:
    """`January 2030` for `2030-01`."""
    return capitalised(dates.format_skeleton("yMMMM", dt.datetime.fromisoformat(f"{month}-01"), locale=_locale()))


def grouped(number: int) -> str:
    return numbers.format_decimal(number, locale=_locale())


def two_places(number: float) -> str:
    return numbers.format_decimal(Decimal(f"{number:.2f}"), "0.00", _locale())


def percentage(percent: int) -> str:
    return numbers.format_percent(Decimal(int(percent)) / 100, locale=_locale())


def file_size(size: int) -> str:
    if size < 1000:
        return ngettext("%(num)s Byte", "%(num)s Bytes", size) % {"num": size}
    unit, scale = ("digital-kilobyte", 1e3) if size < 1e6 else ("digital-megabyte", 1e6)
    return units.format_unit(Decimal(f"{size / scale:.1f}"), unit, "short", "0.0", _locale())


def _value(value: object) -> object:
    """A plain string is someone's own text, and is never looked up."""
    if isinstance(value, Translatable):
        return translated(value)
    return grouped(value) if isinstance(value, int) else long_date(value) if isinstance(value, dt.date) else value


def _locale() -> str:
    return "en_GB" if _language.get() == "en" else _language.get()


@cache
def _catalogue(language: str) -> NullTranslations:
    """It is compiled when first used, so that there is no build step."""
    if language == "en":
        return NullTranslations()
    compiled = io.BytesIO()
    with (FOLDER / f"{language}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return GNUTranslations(compiled)
