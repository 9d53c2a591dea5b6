"""The JSON API for one member's office."""

import datetime as dt
import json
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Response
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from streamfilter.delivery import subscriptions
from streamfilter.delivery.channels import CHANNELS
from streamfilter.delivery.subscriptions import Listed, Schedule
from streamfilter.events import Document, Notification, Preferences
from streamfilter.events.base import Id
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox import offices, tokens
from streamfilter.routing import Why
from streamfilter.settings.offices import check_time_zone
from streamfilter.web import actions, rule_preview
from streamfilter.web.access import MAX_BODY, Member
from streamfilter.web.actions import Number, Timing
from streamfilter.web.preference_versions import etag, snapshot
from streamfilter.web.reading import Filtered
from streamfilter.web.state import State

# A member's id may hold slashes.
router = APIRouter(prefix="/v1/members/{mp_id:path}", tags=["offices"], max_body_size=MAX_BODY)


class InboxEvent(Notification):
    """A notification as the filter published it, with one attribute that the inbox may add."""

    outdated: bool = Field(False, description="The document has a later version, which this member was not sent.")


class Notifications(BaseModel):
    """One event for each document, in its last published version."""

    items: list[InboxEvent]
    next: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


class Choices(Preferences):
    """An office's preferences. A field that is left out takes its default, so a misspelt one is refused."""

    model_config = ConfigDict(extra="forbid", defer_build=False)

    mp_id: Id | None = None  # type: ignore[assignment]


class Pasted(Document):
    """A document to try. It needs a title or a text."""

    model_config = ConfigDict(defer_build=False)

    id: Id = "pasted"


class Verdict(BaseModel):
    document_id: Id
    relevant: bool | None = Field(description="Null withdraws an earlier verdict.")


class NewSubscription(Timing):
    channel: str = Field(json_schema_extra=lambda schema: schema.update(enum=[*CHANNELS]))
    target: str = Field(max_length=2000, description="Where to send, such as an email address or an https URL.")


class SubscriptionState(BaseModel):
    id: int
    channel: str
    target: str
    schedule: Schedule
    hour: int
    weekday: int
    waiting: int
    refused: int = Field(description="Messages that were refused for good. Resuming tries them again.")
    stopped: str | None = Field(description="`unconfirmed`, `unsubscribed`, or `gone` after a final error.")
    last_error: str | None
    last_sent: dt.datetime | None
    secret: str | None = Field(description="The signing secret, if the channel has one. It is given only once.")


class Email(BaseModel):
    time_zone: Annotated[str, AfterValidator(check_time_zone)] | None = None
    paused_until: Annotated[AwareDatetime, Field(le=dt.datetime.fromtimestamp(offices.FOR_EVER, dt.UTC))] | None = None


@router.get("/notifications", response_model=Notifications)
def list_notifications(
    state: State,
    member: Member,
    filters: Filtered,
    order: Annotated[
        inbox.Order, Query(description="`changes` is oldest first, and its `next` is never null.")
    ] = "newest",
    show: inbox.Show = "all",
    q: Annotated[str, Query(max_length=500, description="Words that must all occur.")] = "",
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """The office's notifications, as the filter published them."""
    page = inbox.page(
        state.database, member.ids, order=order, show=show, query=q, filters=filters, cursor=cursor, limit=limit
    )
    outdated = inbox.outdated(state.database, page.items)
    events = (one.event.rstrip()[:-1] + b',"outdated":true}' if one.id in outdated else one.event for one in page.items)
    body = b'{"items":[%b],"next":%b}' % (b",".join(events), json.dumps(page.next).encode())
    return Response(body, media_type="application/json")


@router.put("/feedback", status_code=204)
def give_feedback(state: State, member: Member, verdict: Verdict) -> None:
    """Mark a notified document as relevant or not. It adjusts this member's model alone."""
    actions.give_feedback(state, member, verdict.document_id, verdict.relevant)


@router.get("/preferences")
def get_preferences(state: State, member: Member, response: Response) -> Preferences:
    """The office's preferences, with an `ETag` to give as `If-Match` when replacing them."""
    return _tagged(response, state.directory.preferences_of(member.ids[0]))


@router.put("/preferences")
def set_preferences(
    state: State, member: Member, choices: Choices, response: Response, if_match: Annotated[str, Header()] = "*"
) -> Preferences:
    """Replace all the preferences. A stale `If-Match` is a 412."""
    # A program that knows nothing of struck words must not bring them back.
    changes = choices.model_dump(exclude={"struck_words"} - choices.model_fields_set)
    return _tagged(response, actions.save_preferences(state, member, changes, if_match))


@router.post("/rules-preview")
def preview_rules(state: State, member: Member, choices: Choices) -> rule_preview.RulesPreview:
    """What these interests and rules would have sent or held back, among recent documents. Nothing is stored."""
    return rule_preview.on_recent_documents(state, member, choices.model_dump())


@router.get("/volume-preview")
def preview_volume(state: State, member: Member) -> dict[int, float]:
    """Alerts a week at each volume, from recent routings. Empty if there are none."""
    return state.alerts_a_week(member.ids[0]) or {}


@router.post("/explain")
def explain(state: State, member: Member, document: Pasted) -> Why:
    """Why this document would or would not arrive. Nothing is stored."""
    with state.router() as routing:
        return routing.why(document, member.ids[0])


@router.get("/subscriptions")
def list_subscriptions(state: State, member: Member) -> list[SubscriptionState]:
    return [_shown(listed) for listed in subscriptions.of(state.database, member.ids)]


@router.post("/subscriptions", status_code=201)
def subscribe(state: State, member: Member, wanted: NewSubscription) -> SubscriptionState:
    """Send notifications to an address or an endpoint, from now on. An address must first confirm, by mail."""
    subscription = actions.subscribe(state, member, wanted.channel, wanted.target, wanted)
    return _shown(
        Listed(subscription, 0, 0, None), subscription.secret if state.channels[wanted.channel].signs else None
    )


@router.put("/subscriptions/{number}", status_code=204)
def reschedule(state: State, member: Member, number: Number, timing: Timing) -> None:
    actions.alter(state, member, number, "schedule", timing)


@router.post("/subscriptions/{number}/resume", status_code=204)
def resume(state: State, member: Member, number: Number) -> None:
    """Restart a stopped subscription, and try again the messages that were refused."""
    actions.alter(state, member, number, "resume")


@router.delete("/subscriptions/{number}", status_code=204)
def unsubscribe(state: State, member: Member, number: Number) -> None:
    actions.alter(state, member, number, "remove")


@router.get("/email")
def get_email(state: State, member: Member) -> Email:
    with state.database.reading() as connection:
        return Email.model_validate(offices.load(connection, member.ids)._asdict())


@router.put("/email", status_code=204)
def set_email(state: State, member: Member, email: Email) -> None:
    """Set the time zone of digests, and pause or resume all the office's email."""
    until = email.paused_until.timestamp() if email.paused_until else None
    if until is not None and until < 10**9:
        raise HTTPException(422, "paused_until is long past: leave it out to resume")
    offices.save(state.database, member.ids, time_zone=email.time_zone, paused_until=until)


@router.post("/feed", status_code=201)
def new_feed(state: State, member: Member) -> dict[str, str]:
    """A new private Atom feed, as `{"url": ...}`. This token's old one stops working."""
    return {"url": actions.new_feed(state, member)}


@router.delete("/feed", status_code=204)
def end_feed(state: State, member: Member) -> None:
    tokens.end_feed(state.database, member.ids, member.token_id)


def _tagged(response: Response, preferences: Preferences) -> Preferences:
    response.headers["ETag"] = etag(snapshot(preferences))
    return preferences


def _shown(listed: Listed, secret: str | None = None) -> SubscriptionState:
    more = {"secret": secret, "last_error": listed.subscription.last_error or listed.refusal}
    return SubscriptionState.model_validate(listed.subscription._asdict() | listed._asdict() | more)
