"""What an office can do, whether through a page or the API."""

from typing import Annotated, Any, Literal

import sqlalchemy as sa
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
from streamfilter.inbox import offices, staff, tokens
from streamfilter.locales import N_
from streamfilter.members import member_message
from streamfilter.routing.rule_preview import syntax_errors
from streamfilter.web.access import Visitor
from streamfilter.web.form_errors import in_words
from streamfilter.web.preference_versions import ChangedMeanwhile, etag, snapshot
from streamfilter.web.rate_limits import take_shared
from streamfilter.web.state import SiteState

Number = Annotated[int, Path(ge=0, le=inbox.MAX_ID)]
Operation = Literal["schedule", "resume", "clear", "discard", "remove"]

MAX_PREFERENCES_BYTES = 64 * 2**10
"""Every filter holds every office's words, so one office may not bring too many."""
_MAILS_TO_AN_ADDRESS, _MAILS_BY_AN_OFFICE = RateLimit(5, 3600), RateLimit(100, 86_400)
"""The invitations and confirmations that an office may cause."""


class Timing(BaseModel):
    """When a channel with digests, such as email, sends. The others are always immediate."""

    schedule: Schedule = "daily"
    hour: Annotated[int, Field(ge=0, le=23, description="Of the digest, in the office's time zone.")] = 7
    weekday: Annotated[int, Field(ge=0, le=6, description="Of a weekly digest. Monday is 0.")] = 0


def changed_preferences(state: SiteState, visitor: Visitor, changes: dict[str, Any]) -> Preferences:
    """The office's preferences with these changes, if they are within the limits."""
    mp_id = visitor.ids[0]
    try:
        wanted = Preferences(**state.directory.preferences_of(mp_id).model_dump() | changes | {"mp_id": mp_id})
    except ValidationError as error:
        raise RecordError(in_words(error.errors())) from None
    if len(wanted.dump()) > MAX_PREFERENCES_BYTES:
        raise RecordError(N_("interests and rules may take %(num)s KB in all", num=MAX_PREFERENCES_BYTES // 2**10))
    return wanted


def save_preferences(state: SiteState, visitor: Visitor, changes: dict[str, Any], if_match: str = "*") -> Preferences:
    """Publish the office's preferences with these changes, and wait until this process has read them back.

    Unless `if_match` is `*`, it must hold the entity tag of the current ones, or the save must change nothing.
    """
    mp_id = visitor.ids[0]
    current = state.directory.preferences_of(mp_id)
    wanted = changed_preferences(state, visitor, changes)
    if error := next(syntax_errors(wanted, current), None):
        raise error
    state.saves.take(mp_id)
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
        raise HTTPException(404, N_("this inbox has no such document"))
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
        raise RecordError(
            N_(
                "%(channel)s is not set up here: the operator must set %(setting)s",
                channel=name,
                setting=channel.missing_setting,
            )
        )
    return channel


def subscribe(
    state: SiteState, visitor: Visitor, name: str, target: str, timing: Timing, origin: str | None = None
) -> Subscription:
    """Add a target. An email address belongs to the person who has it, or else to the one who adds it."""
    channel = usable_channel(state, name)
    options: dict[str, Any] = timing.model_dump(include=set(Timing.model_fields)) if channel.digests else {}
    target = channel.check(target)
    if channel.confirms:
        with state.database.writing() as connection:
            holder = next(
                (one for one in staff.of_office(connection, visitor.ids) if one.email == target.lower()), None
            )
            if not (proven := bool(holder and holder.signed_in)):
                limit_mail(connection, visitor, target)
        owner = holder or visitor.person
        options |= {"confirmed": proven, "owner": owner and owner.token_id}
    return subscriptions.add(state.database, visitor.ids, name, target, name=visitor.name, origin=origin, **options)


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
            raise HTTPException(404, N_("this office has no such subscription"))
        if operation == "remove":
            subscriptions.remove(connection, subscription)
        elif operation == "clear":
            subscriptions.skip(connection, subscription, visitor.ids, through)
        elif operation == "discard":
            subscriptions.discard_refused(connection, subscription)
        elif operation == "resume":
            if subscription.stopped == "unconfirmed":
                limit_mail(connection, visitor, subscription.target)
            subscriptions.resume(connection, subscription, visitor.ids)
        elif timing and state.channels[subscription.channel].digests:
            subscriptions.reschedule(connection, subscription, timing.schedule, timing.hour, timing.weekday)


def limit_mail(connection: sa.Connection, visitor: Visitor, address: str) -> None:
    """Count an invitation or a confirmation, so that no office can flood a mailbox."""
    office, again = (
        visitor.ids[0],
        N_("this address has been mailed five times lately: try again in a quarter of an hour"),
    )
    take_shared(connection, _MAILS_TO_AN_ADDRESS, f"office\t{office}\t{address.lower()}", again)
    take_shared(connection, _MAILS_BY_AN_OFFICE, f"office\t{office}", N_("an office may mail 100 new addresses a day"))


def new_feed(state: SiteState, visitor: Visitor, seed: str | None = None) -> str:
    """A new address for the visitor's Atom feed. Their old one stops working. The same seed gives the same address."""
    return feed_address(state, tokens.new_feed(state.database, visitor.ids, visitor.token_id, seed))


def feed_address(state: SiteState, token: str) -> str:
    return f"{state.settings.site_url}/feed/{token}"
