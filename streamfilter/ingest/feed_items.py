"""What the items of RSS, Atom and JSON feeds have in common."""

from streamfilter.ingest.strings import digest


def item_id(stated: str | None, url: str | None, words: str, feed: str | None) -> str:
    """An item's id. Items without one may all link to one page, and a bare number is unique only within its feed."""
    identifier = stated or f"{url or 'item'}#{digest(words)}"
    if ":" not in identifier or len(identifier) > 500:
        return f"{digest(feed, identifier)}/{identifier[:100]}"
    return identifier
