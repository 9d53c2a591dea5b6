"""The pages on which an office chooses what it gets, and how."""

import datetime as dt
import re
import secrets
import time
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Depends, Form, Request, Response

from streamfilter.delivery import subscriptions
from streamfilter.delivery.subscriptions import Schedule
from streamfilter.errors import RecordError
from streamfilter.events import Preferences
from streamfilter.inbox import links, offices, staff, tokens
from streamfilter.inbox import notifications as inbox
from streamfilter.locales import N_
from streamfilter.text.rule_syntax import RuleSyntaxError
from streamfilter.web import actions, rule_preview
from streamfilter.web.access import SignedIn, Visitor
from streamfilter.web.actions import Number, Operation, Timing
from streamfilter.web.learnt_pages import learnt_about
from streamfilter.web.pages import Change, Text, address, page_router, redirect, render
from streamfilter.web.preference_versions import ChangedMeanwhile, etag, merged, snapshot
from streamfilter.web.state import SiteState, State

router = page_router()
_LISTS = "interests", "always_words", "always_tags", "mute_words", "mute_tags"


async def _preferences_form(request: Request) -> dict[str, Any]:
    """The preferences that the form has fields for, so that the inbox's question changes the interests alone."""
    form = await request.form()
    changes: dict[str, Any] = {"volume": form["volume"]} if "volume" in form else {}
    if "base" in form:
        changes["base"] = str(form["base"])
    if "mentions" in form:  # a hidden field comes first, since a browser sends nothing for an empty box
        changes["mentions"] = "true" in form.getlist("mentions")
    for name in set(_LISTS) & set(form):
        entries = str(form[name]).splitlines()
        changes[name] = tuple(dict.fromkeys(filter(None, map(str.strip, entries))))
    return changes


def _timing_form(
    schedule: Annotated[Schedule, Form()] = "daily",
    hour: Annotated[int, Form(ge=0, le=23)] = 7,
    weekday: Annotated[int, Form(ge=0, le=6)] = 0,
) -> Timing:
    return Timing(schedule=schedule, hour=hour, weekday=weekday)


def _form_id(form_id: Annotated[str, Form(max_length=64)] = "") -> str:
    return form_id or secrets.token_hex(8)


_Timing = Annotated[Timing, Depends(_timing_form)]
_FormId = Annotated[str, Depends(_form_id)]
"""New each time that the page is drawn. A form that is sent twice has the same, and so creates one thing."""


@router.get("/preferences")
def show_preferences(request: Request, state: State, visitor: SignedIn) -> Response:
    return _preferences_page(request, state, visitor, {})


@router.post("/preferences")
def save_preferences(
    request: Request,
    state: State,
    visitor: SignedIn,
    changes: Annotated[dict[str, Any], Depends(_preferences_form)],
    back: Text = "/preferences?saved=1",
) -> Response:
    typed, base = {name: value for name, value in changes.items() if name != "base"}, changes.get("base")
    try:
        actions.save_preferences(state, visitor, typed, etag(base) if base else "*")
    except ChangedMeanwhile:
        shown = Preferences.parse(b'{"mp_id":"base",' + str(base).encode()[1:])
        both = merged(shown, typed, state.directory.preferences_of(visitor.ids[0]))
        problem = N_(
            "Someone else saved these preferences while you were editing, so yours are not saved yet. The form "
            "now has their changes and yours. Check it, and save again."
        )
        return _preferences_page(request, state, visitor, both, status=409, problem=problem)
    except RuleSyntaxError:
        doubts = rule_preview.doubtful(state, actions.changed_preferences(state, visitor, typed))
        problem = N_("Nothing was saved, because a rule cannot be read.")
        return _preferences_page(request, state, visitor, changes, status=422, problem=problem, doubts=doubts)
    except RecordError as error:
        return _preferences_page(request, state, visitor, changes, status=422, problem=str(error))
    return redirect(back)


@router.post("/preferences/preview")
def preview_preferences(
    request: Request, state: State, visitor: SignedIn, changes: Annotated[dict[str, Any], Depends(_preferences_form)]
) -> Response:
    try:
        tried = rule_preview.on_recent_documents(state, visitor, changes)
    except RecordError as error:
        return _preferences_page(request, state, visitor, changes, status=422, problem=str(error))
    return _preferences_page(request, state, visitor, changes, tried=tried)


@router.get("/delivery")
def show_delivery(request: Request, state: State, visitor: SignedIn, made: str = "") -> Response:
    """The page. It shows the secret that the form `made` created, to the session that sent that form and no other."""
    if not made:
        return _delivery_page(request, state, visitor)
    feed = tokens.from_seed(visitor.seed("feed", made))
    secrets_made = [
        one.secret
        for one, *_ in subscriptions.of(state.database, visitor.ids)
        if one.origin == visitor.seed(one.channel, made, one.target) and state.channels[one.channel].signs
    ]
    url = tokens.check(state.database, feed) and actions.feed_address(state, feed)
    return _delivery_page(request, state, visitor, new_feed=url, new_secret=next(iter(secrets_made), None))


@router.post("/delivery/subscriptions/{number}")
def alter_subscription(
    state: State,
    visitor: SignedIn,
    number: Number,
    operation: Annotated[Operation, Form()],
    timing: _Timing,
    through: Change = 0,
) -> Response:
    actions.alter(state, visitor, number, operation, timing, through)
    return redirect("/delivery?saved=1")


@router.post("/delivery/time-zone")
def set_time_zone(state: State, visitor: SignedIn, time_zone: Text) -> Response:
    if time_zone not in _time_zones(state.settings.time_zone):
        raise RecordError(N_("choose a time zone from the list"))
    offices.save(state.database, visitor.ids, time_zone=time_zone)
    return redirect("/delivery?saved=1")


@router.post("/delivery/pause")
def pause(
    request: Request,
    state: State,
    visitor: SignedIn,
    paused: Annotated[bool, Form()],
    until: Annotated[dt.date | None, Form(le=dt.date(9000, 1, 1))] = None,
) -> Response:
    with state.database.reading() as connection:
        zone = ZoneInfo(offices.load(connection, visitor.ids).time_zone or state.settings.time_zone)
    end = dt.datetime.combine(until, dt.time(), zone).timestamp() if until else offices.FOR_EVER
    if paused and end <= time.time():
        return _delivery_page(request, state, visitor, status=422, problem=N_("choose a day after today, or none"))
    offices.save(state.database, visitor.ids, paused_until=end if paused else None)
    return redirect("/delivery?saved=1")


@router.post("/delivery/feed")
def set_feed(state: State, visitor: SignedIn, wanted: Annotated[bool, Form()], form_id: _FormId) -> Response:
    if wanted:
        actions.new_feed(state, visitor, visitor.seed("feed", form_id))
        return redirect(address("/delivery", made=form_id))
    tokens.end_feed(state.database, visitor.ids, visitor.token_id)
    return redirect("/delivery?saved=1")


@router.post("/delivery/{name}")  # last, or it would take the paths above
def subscribe(
    request: Request, state: State, visitor: SignedIn, name: str, timing: _Timing, form_id: _FormId, target: Text = ""
) -> Response:
    try:
        channel = actions.usable_channel(state, name)
        typed = re.findall(r"[^\s,;]+", target) if channel.wording.several else []
        wanted = {checked.lower(): checked for checked in map(channel.check, typed or [target])}
        listed = {
            one.target.lower() for one, *_ in subscriptions.of(state.database, visitor.ids) if one.channel == name
        }
        # One that is listed already must not keep out those after it. It is an error only if nothing is new.
        for checked in [new for key, new in wanted.items() if key not in listed] or wanted.values():
            actions.subscribe(state, visitor, name, checked, timing, visitor.seed(name, form_id, checked))
    except RecordError as error:
        return _delivery_page(request, state, visitor, status=422, problem=str(error), typed={name: target})
    if channel.signs:
        return redirect(address("/delivery", made=form_id))
    return redirect("/delivery?saved=1")


def _preferences_page(
    request: Request, state: SiteState, visitor: Visitor, typed: dict[str, Any], **more: Any
) -> Response:
    mp_id, directory = visitor.ids[0], state.directory
    current = directory.preferences_of(mp_id)
    chosen = current.model_dump() | {"base": snapshot(current)}
    more = {"doubts": [] if typed else rule_preview.doubtful(state, current), "tried": None} | more
    return render(
        request,
        "preferences.html",
        chosen=chosen | typed,
        preview=state.alerts_a_week(mp_id),
        learnt=learnt_about(state, visitor, 24),
        listed=[phrase for phrase in directory.interests_of(mp_id) if phrase not in chosen["interests"]],
        **more,
    )


def _delivery_page(request: Request, state: SiteState, visitor: Visitor, **more: Any) -> Response:
    with state.database.reading() as connection:
        office, through = offices.load(connection, visitor.ids), inbox.latest_change(connection, visitor.ids)
        owners = {one.token_id: one for one in staff.of_office(connection, visitor.ids)}
        asked = links.confirmations(connection, visitor.ids)
    zone, now = ZoneInfo(office.time_zone or state.settings.time_zone), time.time()
    values: dict[str, Any] = {
        "subscriptions": subscriptions.of(state.database, visitor.ids),
        "channels": state.channels,
        "paused_until": office.paused_until if (office.paused_until or 0) > now else None,
        "for_ever": offices.FOR_EVER,
        "zone": zone.key,
        "zones": sorted({zone.key, *_time_zones(state.settings.time_zone)}),
        "local": lambda instant: dt.datetime.fromtimestamp(instant, zone),
        "digest_time": lambda one: one.next_digest or one.digest_after(now, zone),
        "has_feed": tokens.has_feed(state.database, visitor.ids, visitor.token_id),
        "owners": owners,
        "directory": state.directory,
        "unsent": {number: link.error for number, link in asked.items() if link.error},
        "through": through,
        "form_id": _form_id(),
        "new_feed": None,
        "new_secret": None,
        "typed": {},
    }
    return render(request, "delivery.html", **values | more)


@cache
def _time_zones(default: str) -> set[str]:
    return {"UTC", default} | {name for name in available_timezones() if "/" in name and not name.startswith("Etc/")}
