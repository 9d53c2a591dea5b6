"""Which elements of a web page a browser hides or strikes out, as far as the page itself shows."""

import re

from streamfilter.ingest.text_collector import Attributes

_FOR_SCREEN_READERS = ("sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text")
_HIDING = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all)|line-through", re.I)
_CSS_TOKEN = re.compile(r"([^{}]*)([{}]|\Z)")


class PageStyles:
    """The classes and ids that the page's style sheets hide."""

    def __init__(self) -> None:
        self._hiding = {f".{name}" for name in _FOR_SCREEN_READERS}

    def hide(self, attributes: Attributes) -> bool:
        """Whether an element with these attributes is not shown."""
        return (
            attributes.get("hidden", "until-found") != "until-found"
            or attributes.get("aria-hidden") == "true"
            or _HIDING.search(attributes.get("style", "")) is not None
            or f"#{attributes.get('id', '')}" in self._hiding
            or any(f".{one}" in self._hiding for one in attributes.get("class", "")[:500].split())
        )

    def read(self, css: str) -> None:
        """Note the classes and ids that a plain rule hides. A rule for some screens or states shows them again."""
        depth, selectors = 0, ""
        for token in _CSS_TOKEN.finditer(re.sub(r"/\*.*?(?:\*/|\Z)", "", css[:500_000], flags=re.DOTALL)):
            if token[2] == "{":
                depth, selectors = depth + 1, token[1]
                continue
            if not _HIDING.search(token[1]):
                if re.search("display|visibility", token[1]):
                    self._hiding.difference_update(re.findall(r"[.#][\w-]+", selectors))
            elif depth == 1 and len(self._hiding) < 10_000:
                named = (re.fullmatch(r"\s*\w*([.#][\w-]+)\s*", selector) for selector in selectors.split(","))
                self._hiding.update(found[1] for found in named if found)
            depth, selectors = max(depth - 1, 0), ""
