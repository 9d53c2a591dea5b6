"""Nothing that a reader sees is left untranslated: neither missing from a catalogue, nor never marked."""

import ast
import re
from html.parser import HTMLParser

import jinja2
import pytest
from babel.messages.pofile import read_po
from jinja2 import nodes

from streamfilter.locales import FOLDER, LANGUAGES
from streamfilter.locales.extraction import forms, marked_messages

PACKAGE = FOLDER.parent
SAME_IN_ALL_LANGUAGES = {"streamfilter", "name@example.org", "token revoke"}
FOR_PROGRAMS_ONLY = ("this needs a token with the role", "channel: choose one of")


@pytest.fixture(scope="module")
def messages():
    return [one for one in marked_messages() if one.id]


def skeleton(text, plural):
    """What a translation must keep: placeholders, tags and stray per cent signs. A plural may spell its number out."""
    return sorted(part for part in re.findall(r"%\(\w+\)s|%|<[^>]*>|[<>&\"]", text) if not plural or part != "%(num)s")


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_each_catalogue_has_every_message_with_its_placeholders_and_tags(messages, language):
    with (FOLDER / f"{language}.po").open("rb") as file:
        catalogue = read_po(file, abort_invalid=True)
    assert len(messages) > 600
    wrong = []
    for message in messages:
        english, found = forms(message.id), catalogue.get(message.id, message.context)
        texts = forms(found.string) if found and not found.fuzzy else [""]
        kept = all(
            skeleton(text, message.pluralizable) == skeleton(english[-1], message.pluralizable) for text in texts
        )
        counted = not message.pluralizable or (len(texts) == catalogue.num_plurals and "%(num)s" in texts[-1])
        verdict = not english[0].startswith(("Sent: ", "Not sent: ")) or ": " in texts[0]
        if not (all(texts) and kept and counted and verdict):
            wrong.append(english[0])
    assert wrong == [], "run `python -m streamfilter.locales`, and translate these"
    assert len(catalogue) == len(messages), "run `python -m streamfilter.locales` to drop unused messages"


class VisibleText(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.found = []
        self.feed(markup)
        self.close()

    def handle_data(self, data):
        self.found += data.replace("\0", "\n").splitlines()

    def handle_starttag(self, tag, attributes):
        self.found += [value for name, value in attributes if name in ("alt", "aria-label", "placeholder", "title")]


def literals(node):
    """The strings in a template's expressions, but for those that gettext is given."""
    children = list(node.iter_child_nodes())
    if isinstance(node, nodes.Call) and getattr(node.node, "name", "") in ("_", "ngettext", "pgettext"):
        children = [child for child in children if not isinstance(child, nodes.Const)]
    if isinstance(node, nodes.Const) and isinstance(node.value, str):
        yield node.value
    for child in children:
        yield from literals(child)


def unmarked(source):
    """A template's own text that has a word, and the strings in its expressions that read as prose."""
    environment = jinja2.Environment()
    markup = "".join(text if kind == "data" else "\0" for _, kind, text in environment.lex(source))
    markup = re.sub(r"(</?\w+)\0+", r"\1 ", re.sub(r"\0+/items/", "", markup))  # after a tag's name, or in a link
    texts = [text for text in VisibleText(markup).found if re.search(r"[^\W\d]{2}", text)]
    prose = [text for text in literals(environment.parse(source)) if re.match(r" ?([A-Z][a-z]|[a-z]+ [a-z{%])", text)]
    return sorted({text.strip() for text in texts + prose} - SAME_IN_ALL_LANGUAGES)


def test_no_template_has_text_that_was_never_marked():
    found = {path.name: unmarked(path.read_text()) for path in PACKAGE.glob("*/templates/**/*.*")}
    assert len(found) > 30
    assert {name: texts for name, texts in found.items() if texts} == {}


@pytest.mark.parametrize(
    "source",
    [
        "<p>{{ count }} waiting</p>",
        '<nav aria-label="Views">{{ _("All") }}</nav>',
        '{{ _("Save") if new else "Try again" }}',
        '{{ _("%(label)s", label="Source") }}',
        '{% for name in ["Inbox"] %}{{ name }}{% endfor %}',
    ],
)
def test_unmarked_text_is_found_wherever_it_stands(source):
    assert len(unmarked(source)) == 1


def test_no_page_gives_an_error_that_was_never_marked():
    errors = re.compile(r"HTTPException|RecordError|ProviderError|RuleSyntaxError|LocalLimit|Why|self\._error")
    pages = [path for path in PACKAGE.glob("web/*.py") if not path.stem.endswith("_api")]
    found = []
    for path in [*pages, PACKAGE / "routing/why.py", PACKAGE / "text/rule_syntax.py"]:
        for call in (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)):
            given = [one.value for one in call.keywords if one.arg == "problem"]
            given += call.args if errors.fullmatch(ast.unparse(call.func)) else []
            found += [ast.unparse(one) for one in given if isinstance(one, ast.Constant | ast.JoinedStr)]
    assert [text for text in found if " " in text and not text[2:].startswith(FOR_PROGRAMS_ONLY)] == []
