"""The named styles of a Word or OpenDocument file, as far as they hide text or mark a title."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from streamfilter.errors import RecordError

MAX_STYLES = 200_000
_LONGEST_LINEAGE = 20  # it also ends a cycle
_TITLES = ("title", "titel", "titre", "titulo", "ttulo", "titolo")


@dataclass(slots=True)
class Style:
    name: str = ""
    parent: str = ""
    effects: dict[str, bool] = field(default_factory=dict)
    """Each way of hiding or striking out text that the style turns on or off."""


class Styles:
    """Styles by id. Each inherits from its parent."""

    def __init__(self) -> None:
        self._styles: dict[str, Style] = {}

    def add(self, key: str, style: Style) -> Style:
        if len(self._styles) >= MAX_STYLES:
            raise RecordError(f"it has more than the limit of {MAX_STYLES:,} styles")
        self._styles[key] = style
        return style

    def effects(self, key: str) -> dict[str, bool]:
        return {name: on for style in reversed(list(self._lineage(key))) for name, on in style.effects.items()}

    def is_title(self, key: str) -> bool:
        """Whether this is the title style, or an unnamed variation of it."""
        return next((style.name for style in self._lineage(key) if style.name), key).lower() in _TITLES

    def _lineage(self, key: str) -> Iterator[Style]:
        for _ in range(_LONGEST_LINEAGE):
            if not key:
                return
            yield (style := self._styles.get(key) or Style(name=key))
            key = style.parent
