"""What an office can do, whether through a page or the API."""

import time
from typing import Annotated, Any, Literal

from fastapi import HTTPException, Path
from pydantic import BaseModel, Field, ValidationError

from streamfilter.bus import Outgoing
from streamfilter.delivery import subscriptions
from streamfilter.delivery.channels import Channel
from streamfilter.delivery.schedule import RateLimit
from streamfilter.delivery.subscriptions import Schedule, Subscription
from streamfilter.errors import BusError, RecordError
from streamfilter.events import Preferences
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox import offices, tokens
from streamfilter.members import member_message
from streamfilter.web.access import Visitor
from streamfilter.web.form_errors import in_words
from streamfilter.web.preference_versions import ChangedMeanwhile, etag, snapshot
from streamfilter.web.state import SiteState

Number = Annotated[int, Path(ge=0, le=inbox.MAX_ID)]
Operation = Literal["schedule", "resume", "clear", "discard", "remove"]

MAX_PREFERENCES_BYTES = 64 * 2**10
"""Every filter holds every office's words, so one office may not bring too many."""
SAVES_A_MINUTE = 60
"""Each change makes every filter rebuild its rules."""


class Timing(BaseModel):
    """When a channel with digests, such as email, sends. The others are always immediate."""

    schedule: Schedule = "daily"
    hour: Annotated[int, Field(ge=0, le=23, description="Of the digest, in the office's time zone.")] = 7
    weekday: Annotated[int, Field(ge=0, le=6, description="Of a weekly digest. Monday is 0.")] = 0


def save_preferences(state: SiteState, visitor: Visitor, changes: dict[str, Any], if_match: str = "*") -> Preferences:
    """Publish the office's preferences with these changes, and wait until this process has read them back.

    Unless `if_match` is `*`, it must hold the entity tag of the current ones, or the save must change nothing.
    """
    mp_id = visitor.ids[0]
    current = state.directory.preferences_of(mp_id)
    try:
        wanted = Preferences(**current.model_dump() | changes | {"mp_id": mp_id})
    except ValidationError as error:
        raise RecordError(in_words(error.errors())) from None
    if len(wanted.dump()) > MAX_PREFERENCES_BYTES:
        raise RecordError(f"interests and rules may take {MAX_PREFERENCES_BYTES // 2**10} KB in all")
    rate, bucket = RateLimit(SAVES_A_MINUTE, 60), (state.saves.get(mp_id, 0), time.monotonic())
    if not rate.allowance(*bucket):
        raise HTTPException(429, f"preferences may change {SAVES_A_MINUTE} times a minute", {"Retry-After": "1"})
    state.saves[mp_id] = rate.spend(*bucket, 1)
    version, conditional = etag(snapshot(current)), if_match.strip() != "*"
    if conditional and snapshot(wanted) == snapshot(current):
        return wanted
    if conditional and version not in if_match:
        raise ChangedMeanwhile
    claim = version if snapshot(wanted) != snapshot(current) else None
    if not offices.claim_preferences(state.database, visitor.ids, claim) and conditional:
        state.roster.wait(lambda: state.directory.preferences_of(mp_id) != current, 5)
        if state.directory.preferences_of(mp_id) != wanted:  # or else this was a double click
            raise ChangedMeanwhile
        return wanted
    try:
        state.bus.publish([member_message(state.bus.topics.members, wanted)])
    except BusError:
        offices.claim_preferences(state.database, visitor.ids, None)
        raise
    state.roster.wait(lambda: state.directory.preferences.get(mp_id) == wanted, 5)
    return wanted


def own_item(state: SiteState, visitor: Visitor, which: int | str) -> inbox.Item:
    if (item := inbox.find(state.database, visitor.ids, which)) is None:
        raise HTTPException(404, "this inbox has no such document")
    return item


def give_feedback(state: SiteState, visitor: Visitor, which: int | str, relevant: bool | None) -> None:
    """Mark an item, or with None withdraw its mark. The trainer is told first, so a mark on show is published."""
    item = own_item(state, visitor, which)
    feedback = inbox.feedback_on(state.database, item, bool(relevant))
    # A mark made under another of the member's ids would otherwise go on counting.
    marks: dict[str, bytes | None] = {feedback.model_copy(update={"mp_id": mp_id}).key: None for mp_id in visitor.ids}
    marks |= {feedback.key: None if relevant is None else feedback.dump()}
    state.bus.publish([Outgoing(state.bus.topics.feedback, key, value) for key, value in marks.items()])
    inbox.set_verdict(state.database, visitor.ids, item, relevant)


def usable_channel(state: SiteState, name: str) -> Channel:
    """The channel of this name, if there is one and it is set up."""
    if (channel := state.channels.get(name)) is None:
        raise RecordError(f"channel: choose one of {', '.join(state.channels)}")
    if channel.missing_setting:
        raise RecordError(f"{name} is not set up here: the operator must set {channel.missing_setting}")
    return channel


def subscribe(
    state: SiteState, visitor: Visitor, name: str, target: str, timing: Timing, origin: str | None = None
) -> Subscription:
    channel = usable_channel(state, name)
    when = timing.model_dump(include=set(Timing.model_fields)) if channel.digests else {}
    return subscriptions.add(
        state.database, visitor.ids, name, channel.check(target), name=visitor.name, origin=origin, **when
    )


def alter(
    state: SiteState,
    visitor: Visitor,
    number: int,
    operation: Operation,
    timing: Timing | None = None,
    through: int = 0,
) -> None:
    """Change one of the office's own subscriptions. `clear` skips what was waiting at the change `through`."""
    with state.database.writing() as connection:
        subscription = subscriptions.get(connection, id=number)
        if subscription is None or subscription.mp_id not in visitor.ids:
            raise HTTPException(404, "this office has no such subscription")
        if operation == "remove":
            subscriptions.remove(connection, subscription)
        elif operation == "clear":
            subscriptions.skip(connection, subscription, visitor.ids, through)
        elif operation == "discard":
            subscriptions.discard_refused(connection, subscription)
        elif operation == "resume":
            subscriptions.resume(connection, subscription, visitor.ids)
        elif timing and state.channels[subscription.channel].digests:
            subscriptions.reschedule(connection, subscription, timing.schedule, timing.hour, timing.weekday)


def end_feed(state: SiteState, visitor: Visitor) -> None:
    for mp_id in visitor.ids:
        tokens.revoke(state.database, role="feed", mp_id=mp_id)


def new_feed(state: SiteState, visitor: Visitor, seed: str | None = None) -> str:
    """A new address for the office's Atom feed. The old one stops working. The same seed gives the same address."""
    token = tokens.issue(state.database, "feed", visitor.ids[0], seed=seed)
    for alias in visitor.ids[1:]:
        tokens.revoke(state.database, role="feed", mp_id=alias)
    return feed_address(state, token)


def feed_address(state: SiteState, token: str) -> str:
    return f"{state.settings.site_url}/feed/{token}"
