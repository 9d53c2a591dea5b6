"""Marks messages for translation. The catalogues are the `.po` files of this folder, and `local` applies them."""

from pathlib import Path

FOLDER = Path(__file__).parent
LANGUAGES = ("en", *sorted(path.stem for path in FOLDER.glob("*.po")))
"""Those of the pages and email. The source is in the first, and each of the others has a catalogue."""


class Translatable(str):
    """An English message that remembers how it was made, so that a page can say it again in the reader's language."""

    message: str
    values: dict[str, object]

    def __str__(self) -> str:
        return self  # so that `str(error)` loses nothing


def N_(message: str, /, **values: object) -> str:
    """Mark a message, and fill in its `%(name)s` placeholders. The API, the CLI and the log get the English."""
    return _filled(message, values)


def joined(*sentences: str) -> str:
    """Marked sentences, one after the other."""
    values: dict[str, object] = {str(place): sentence for place, sentence in enumerate(sentences)}
    return _filled(" ".join(f"%({place})s" for place in values), values)


def _filled(message: str, values: dict[str, object]) -> Translatable:
    text = Translatable(message % {name: f"{one:,}" if isinstance(one, int) else one for name, one in values.items()})
    text.message, text.values = message, values
    return text


def check_language(code: str) -> str:
    """The code, if the pages can be shown in that language."""
    if code not in LANGUAGES:
        raise ValueError(f"choose one of {', '.join(LANGUAGES)}")
    return code
