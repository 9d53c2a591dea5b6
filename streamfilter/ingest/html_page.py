"""A web page's own content and title, without the site around it.

A name such as `social` or `search` only makes an element suspect, since those are subjects too. It goes if its
structure agrees: it is mostly links or has controls, or the name says nothing else and its heading does not repeat it.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from streamfilter.ingest.html_styles import PageStyles
from streamfilter.ingest.html_title import LONGEST_HEADING, Heading, page_title
from streamfilter.ingest.markup import HTML_BLOCKS, NEVER_TEXT, parse_html
from streamfilter.ingest.strings import one_line, slug
from streamfilter.ingest.text_collector import BREAK, Attributes, TextCollector, lines_in


def _words(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = _words(f"{HTML_BLOCKS} main aside footer form table ul ol dl hr address details summary center figure")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_PRINTED = frozenset(NEVER_TEXT) - {"head"} | _words("del s strike textarea rt rp audio video canvas noframes")
_LANDMARKS = _words("main article header footer aside dialog")
_CONTROLS = _words("button input select")
_SITE_ROLES = _words("navigation banner contentinfo complementary search dialog alertdialog menu menubar")
_SITE_NAMES = _words(
    "nav navbar navigation subnav menu sidebar breadcrumb breadcrumbs footer cookie cookies banner masthead share"
    " sharing social skip links pagination search contentinfo complementary logo toolbar newsletter related"
)
_LAYOUT_NAMES = _words(
    "site page main top bottom left right global primary secondary bar box block wrapper wrap container area inner"
    " outer panel widget notice consent message header buttons icons js is has"
)
_HOME = re.compile(r"(?:https?://[^/]+/?|/)(?:[a-z]{2}/?|index\.\w+|home/?)?")
_PRINTED = re.compile(rb"[^\s\0]")
_MOST = 0.8
_HEADINGS_KEPT = 50


class Page(NamedTuple):
    lines: list[str]
    title: str
    meta: dict[str, str]
    """The `meta` elements by name or property, and the `canonical` address."""


def read_page(html: str) -> Page:
    """What a reader would call the content of this page."""
    parse_html(html, page := _PageCollector())
    spans = page.content()
    headings = [found for found in page.headings if any(start <= found.start < end for start, end in spans)]
    logos = [found.text for found in page.headings if found.is_logo]
    return Page(page.lines(spans), page_title(page.title, page.meta, logos, headings), page.meta)


def shown_text(html: str) -> str:
    """All that a browser shows of a piece of HTML that is no page of a site, such as an email."""
    parse_html(html, page := _PageCollector())
    return "\n".join(page.lines(_without((0, len(page.text)), page.hidden)))


Span = tuple[int, int]
"""A start and an end in the collected text."""


class _Counts(NamedTuple):
    """How much of each thing the page has had so far."""

    letters: int
    linked: int
    controls: int
    home_links: int
    subjects: int
    """Top headings and `main` elements. What holds one is neither hidden nor a part of the site."""


@dataclass(slots=True)
class _Watched:
    """An open element that is judged once it ends."""

    depth: int
    start: int
    before: _Counts
    hidden: bool
    role: str
    names: tuple[frozenset[str], ...]
    heading: str = ""


class _PageCollector(TextCollector):
    max_depth = 2048

    def __init__(self) -> None:
        super().__init__()
        self.meta: dict[str, str] = {}
        self.title = ""
        self.headings: list[Heading] = []
        self.hidden: list[Span] = []
        self._site: list[tuple[Span, int]] = []
        """The parts of the site, and the letters in each."""
        self._marked: dict[str, list[tuple[Span, int]]] = {"main": [], "article": []}
        self._watched: list[_Watched] = []
        self._open = dict.fromkeys(("a", "pre", "main", "article", "section", "header"), 0)
        self._letters = self._linked = self._controls = self._home_links = self._subjects = self._link_depth = 0
        self._styles = PageStyles()
        self._unprinted: list[str] = []

    def lines(self, spans: list[Span]) -> list[str]:
        text = bytearray()
        for start, end in spans:
            text += self.text[start:end]
        return lines_in(text)

    def content(self) -> list[Span]:
        """The marked main part, or else the whole page, less the site. What holds most of the text is not the site."""
        marked = [found for found in self._marked["main"] or self._marked["article"] if found[1]]
        whole, letters = marked[0] if len(marked) == 1 else ((0, len(self.text)), self._letters)
        site = [span for span, size in self._site if size < letters * _MOST or size < 20]
        inner = [span for span in self.hidden + site if not span[0] <= whole[0] <= whole[1] <= span[1]]
        spans = _without(whole, inner)
        if any(_PRINTED.search(self.text, *span) for span in spans):
            return spans
        return _without((0, len(self.text)), self.hidden)

    def enter(self, name: str, attributes: Attributes) -> bool:
        if name in _BLOCKS:
            self.text += BREAK
        elif name in ("td", "th"):
            self.text += b" "
        elif name in _CONTROLS:
            self._controls += attributes.get("type") != "hidden"
        elif name == "a" and (href := attributes.get("href")) is not None:
            self._link_depth = self._link_depth or len(self.path) + 1
            self._home_links += bool(_HOME.fullmatch(href))
        elif name == "meta" and len(self.meta) < 1000:
            self.meta[(attributes.get("property") or attributes.get("name", "")).lower()] = attributes.get(
                "content", ""
            )
        elif name == "link" and attributes.get("rel") == "canonical":
            self.meta.setdefault("canonical", attributes.get("href", ""))
        if name in ("title", "style"):
            self._unprinted = []
        elif name in _NOT_PRINTED:
            self.text += b" " if name in ("nav", "button", "select", "iframe") else b""
            return False
        elif attributes or name in _LANDMARKS or (name in _HEADINGS and self._needs_headings(name)):
            self._watch(name, attributes)
        if name in self._open:
            self._open[name] += 1
        return True

    def leave(self, name: str) -> None:
        if name in self._open:
            self._open[name] -= 1
        if self._link_depth > len(self.path):
            self._link_depth = 0
        if name == "title":
            self.title = self.title or one_line("".join(self._unprinted)[:LONGEST_HEADING])
        elif name == "style":
            self._styles.read("".join(self._unprinted))
        elif self._watched and self._watched[-1].depth == len(self.path):
            self._judge(name, self._watched.pop())
        if name in _BLOCKS:
            self.text += BREAK
        elif name in ("td", "th"):
            self.text += b" "

    def characters(self, text: str) -> None:
        if self.path and self.path[-1] in ("title", "style"):
            self._unprinted.append(text)
            return
        self.text += (text.replace("\n", "\0") if self._open["pre"] else text).encode()
        self._letters += (letters := len(text.strip()))
        if self._link_depth:
            self._linked += letters

    def _needs_headings(self, level: str) -> bool:
        """The first are wanted for the title, and any other to judge the element that it heads."""
        unheaded = bool(self._watched) and not self._watched[-1].heading
        return unheaded or len(self.headings) < _HEADINGS_KEPT * (2 if level == "h1" else 1)

    def _counts(self) -> _Counts:
        return _Counts(self._letters, self._linked, self._controls, self._home_links, self._subjects)

    def _watch(self, name: str, attributes: Attributes) -> None:
        classes, key = attributes.get("class", "")[:500], attributes.get("id", "")[:200]
        hidden = self._styles.hide(attributes)
        role = attributes.get("role", "")
        in_content = self._open["main"] or self._open["article"] or self._open["section"]
        if name in ("footer", "aside", "dialog") or (name == "header" and not in_content):
            role = role if role == "main" else "note" if name == "aside" and self._open["article"] else "banner"
        elif name in ("main", "article"):
            role = name
        names = _site_names(f"{classes} {key}") if name not in ("html", "body", *_HEADINGS[1:]) else ()
        if hidden or role or names or name in _HEADINGS:
            self._watched.append(_Watched(len(self.path), len(self.text), self._counts(), hidden, role, names))

    def _judge(self, name: str, element: _Watched) -> None:
        span = element.start, len(self.text)
        inside = _Counts(*map(int.__sub__, self._counts(), element.before))
        if not inside.letters:
            return
        if name in _HEADINGS and not element.hidden and span[1] - span[0] < LONGEST_HEADING:
            self._note_heading(name, element, inside)
        if element.role in self._marked and not element.hidden:
            self._marked[element.role].append((span, inside.letters))
            self._subjects += element.role == "main"
        if inside.subjects:
            return
        if element.hidden and name not in ("html", "body"):
            self.hidden.append(span)
        elif _is_of_the_site(element, inside):
            self._site.append((span, inside.letters))

    def _note_heading(self, level: str, element: _Watched, inside: _Counts) -> None:
        text = " ".join(self.lines(_without((element.start, len(self.text)), self.hidden[-10:])))
        around = [*self._watched[-3:], element]
        is_logo = (
            (inside.home_links > 0 and inside.linked == inside.letters)
            or any("logo" in words for outer in around for words in outer.names)
            or text in (self.meta.get("og:site_name"), self.meta.get("application-name"))
        )
        for outer in around:
            outer.heading = outer.heading or text
        self._subjects += level == "h1" and not is_logo
        if len(self.headings) < _HEADINGS_KEPT or (level == "h1" and len(self.headings) < 2 * _HEADINGS_KEPT):
            self.headings.append(Heading(level, element.start, text, is_logo))


@lru_cache(maxsize=4096)
def _site_names(names: str) -> tuple[frozenset[str], ...]:
    """The words of each class or id that may name a part of the site."""
    split = (_words(" ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)).lower()) for name in names.split())
    return tuple(words for words in split if words & _SITE_NAMES)


def _is_of_the_site(element: _Watched, inside: _Counts) -> bool:
    mostly_links = inside.linked * 2 >= inside.letters
    if element.role in _SITE_ROLES or (element.role == "note" and mostly_links):
        return True
    if not element.names:
        return False
    heading = set(slug(element.heading).split("-"))
    if any(words & heading for words in element.names):
        return inside.linked > 0 and inside.linked * 2 >= inside.letters - len(element.heading)
    only_site_words = any(words <= _SITE_NAMES | _LAYOUT_NAMES for words in element.names)
    return only_site_words or mostly_links or (inside.controls > 0 and inside.letters < 1000)


def _without(whole: Span, cuts: list[Span]) -> list[Span]:
    """What is left of a span. The cuts may nest, or lie outside it."""
    spans, (position, end) = [], whole
    for start, stop in sorted(cuts):
        if start >= end:
            break
        if start > position:
            spans.append((position, start))
        position = max(position, stop)
    return [*spans, (position, end)] if position < end else spans
