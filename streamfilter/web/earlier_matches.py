"""For an office that starts with little in its inbox: the recent documents that it would have been sent."""

import datetime as dt
import time
from contextlib import suppress

from streamfilter.errors import ModelError
from streamfilter.events import Notification
from streamfilter.inbox import archive
from streamfilter.inbox import tables as t
from streamfilter.inbox.archive import Listed
from streamfilter.web.access import Visitor
from streamfilter.web.state import SiteState

_DAYS, _MOST_TRIED, _MOST_SHOWN = 42, 500, 10
_AT_ONCE = 50
"""Other requests wait for the router meanwhile."""
_KEPT_SECONDS = 300


def earlier_matches(state: SiteState, visitor: Visitor) -> list[Listed]:
    """The best first, by today's model and preferences. They are only shown: nobody is alerted to them."""
    mp_id, directory = visitor.ids[0], state.directory
    basis = state.watcher.version, directory.preferences_of(mp_id), directory.entry(mp_id)
    kept_basis, until, keys = state.earlier_matches.get(mp_id, (None, 0.0, []))
    if kept_basis != basis or until < time.monotonic():
        keys = []
        with suppress(ModelError):
            keys = _best(state, visitor)
        state.earlier_matches[mp_id] = basis, time.monotonic() + _KEPT_SECONDS, keys
    wanted = t.archive.c.document_key.in_(keys), ~archive.sent_to(visitor.ids)
    found = archive.find(state.database, visitor.ids, *wanted)[0] if keys else []  # some may have been withdrawn
    return sorted(found, key=lambda one: keys.index(one.key))


def _best(state: SiteState, visitor: Visitor) -> list[str]:
    """The keys of the documents that are furthest past the office's threshold, in odds, judged by their openings."""
    ids, named = visitor.ids, t.version_members.c
    own = t.version_members.select().where(named.version == t.archive.c.version, named.mp_id.in_(ids))
    wanted = ~own.filter_by(relation=archive.AUTHOR).exists(), t.archive.c.published > time.time() - _DAYS * 86_400
    lately = ~archive.BACKFILLED | (t.archive.c.day > dt.date.today() - dt.timedelta(_DAYS))
    recent = archive.find(state.database, ids, *wanted, lately, ~archive.sent_to(ids), limit=_MOST_TRIED)[0]
    margins = {}
    for start in range(0, len(recent), _AT_ONCE):
        some = recent[start : start + _AT_ONCE]
        with state.router() as router:
            routed = router.route([one.details.with_text(one.opening, only_for=ids[:1]) for one in some])
        for one, result in zip(some, routed, strict=True):
            for data in (Notification.parse(event).data for event in result.notifications.values()):
                margins[one.key] = data.score * (1 - data.threshold) / max((1 - data.score) * data.threshold, 1e-9)
    return sorted(margins, key=margins.__getitem__, reverse=True)[:_MOST_SHOWN]
