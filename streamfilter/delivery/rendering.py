"""What the pages, the feed and email share: Jinja with escaping on, and the wording of a notification."""

import re
from collections.abc import Iterable

import jinja2
from markupsafe import Markup, escape

from streamfilter.events import NotificationData
from streamfilter.inbox import search, text_search
from streamfilter.locales import N_, local

_UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_WORD = re.compile(r"([\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+)")


def environment(package: str) -> jinja2.Environment:
    """The templates of a package. All but `.txt` ones escape their values."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=lambda name: not str(name).endswith(".txt"),
        undefined=jinja2.StrictUndefined,
        finalize=_showable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=["jinja2.ext.i18n"],
    )
    templates.install_gettext_callables(  # type: ignore[attr-defined]
        local.gettext, local.ngettext, newstyle=True, pgettext=local.pgettext
    )
    formats = local.long_date, local.day_and_date, local.month_name, local.grouped, local.two_places, local.percentage
    templates.filters |= {one.__name__: one for one in (*formats, local.file_size, local.translated)}
    templates.globals.update(language_tag=local.language_tag, weekdays=local.weekdays)
    templates.filters |= {"highlight": highlight, "strength": strength, "line": line}
    templates.filters["term"] = term
    templates.globals["because"] = {
        "model": N_("Because of"),
        "interest": N_("Your interest"),
        "rule": N_("Your always-send rule"),
        "mention": N_("It names"),
        "committee": N_("Your committee"),
        "desk": N_("Sent by the library"),
    }
    templates.globals["unscored"] = {
        "rule": N_("Always sent"),
        "mention": N_("Mentioned"),
        "committee": N_("Committee paper"),
        "desk": N_("Sent by the library"),
    }
    templates.globals["matches"] = {
        "strong": N_("Strong match"),
        "good": N_("Good match"),
        "possible": N_("Possible match"),
    }
    return templates


def line(text: str) -> str:
    """The text on one line, without control characters."""
    return " ".join(_UNSHOWABLE.sub(" ", text).split())


def highlight(text: str, phrases: Iterable[str], query: str = "") -> Markup:
    """The text as HTML, with the words of these phrases, and those that a search matches, in `mark` elements."""
    whole = text_search.marked_words(query)
    starts = tuple(word for word in whole if len(word) >= search.SHORTEST_PREFIX)
    spoken = () if whole else [phrase for phrase in phrases if ":" not in phrase]  # a tag is no part of the text
    for words in map(search.terms, spoken):
        whole.update(word for word in words if len(words) == 1 or len(word) > 3)
    pieces = []
    for place, piece in enumerate(_WORD.split(text)):
        marked = place % 2 and ((word := search.fold_chunk(piece)) in whole or word.startswith(starts))
        pieces.append(f"<mark>{piece}</mark>" if marked else piece if place % 2 else escape(piece))
    return Markup("".join(pieces).replace("</mark> <mark>", " "))


def term(text: str, cause: str) -> str:
    """A reason as people read it. A tag loses a prefix such as `body:`, unless the office itself wrote it."""
    return text if cause in ("rule", "interest", "muted") else text.partition(":")[2].strip() or text


def strength(data: NotificationData) -> str:
    """How far past its threshold a score is: `possible`, `good` or `strong`."""
    share = (data.score - data.threshold) / max(1 - data.threshold, 1e-9)
    return "strong" if share >= 0.5 else "good" if share >= 0.2 else "possible"


def _showable(value: object) -> object:
    """XML forbids most control characters, and direction overrides would let a title garble what follows it."""
    return type(value)(_UNSHOWABLE.sub("", value)) if isinstance(value, str) else value
