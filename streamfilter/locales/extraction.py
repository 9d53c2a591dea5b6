"""Finds the marked messages in the source, and brings the catalogues up to date with them."""

import io
import re
from collections.abc import Sequence

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from streamfilter.locales import FOLDER

_UNUSED_HEADERS = re.compile(rb'(?m)^"(Project-Id|Report-Msgid|POT?-|Last-Translator|Language-Team|Generated-By).*\n')
"""Babel fills them with dummies, or with dates that would make each renewal a change."""


def marked_messages() -> Catalog:
    """Every message that the code and the templates mark, with the files that it is in."""
    found, package = Catalog(), FOLDER.parent
    code = [path for path in package.rglob("*.py") if b"streamfilter.locales" in path.read_bytes()]
    for path in sorted([*code, *package.glob("*/templates/**/*.*")]):
        method = "python" if path.suffix == ".py" else "jinja2.ext:babel_extract"
        options = {"newstyle_gettext": "true", "silent": "false"}
        for _, message, _notes, context in extract_from_file(method, path, options=options):
            found.add(message, locations=[(path.relative_to(package).as_posix(), 0)], context=context)
    return found


def forms(text: str | Sequence[str] | None) -> list[str]:
    """The plural forms of a message or of its translation. Most have one."""
    return [text or ""] if text is None or isinstance(text, str) else list(text)


def update(language: str, messages: Catalog) -> int:
    """Make or renew a language's catalogue. Returns how many of its messages lack a translation."""
    path = FOLDER / f"{language}.po"
    catalogue = Catalog(language, fuzzy=False)
    if path.exists():
        catalogue = read_po(io.BytesIO(path.read_bytes()))
    catalogue.header_comment = ""
    catalogue.update(messages, no_fuzzy_matching=True, update_creation_date=False)
    write_po(written := io.BytesIO(), catalogue, width=120, ignore_obsolete=True, include_lineno=False)
    path.write_bytes(_UNUSED_HEADERS.sub(b"", written.getvalue()).lstrip())
    return sum(one.fuzzy or not all(forms(one.string)) for one in catalogue if one.id)
