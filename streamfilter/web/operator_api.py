"""The operator's API: tokens, and deliveries that are failing. It shows no notification and no preference."""

import datetime as dt
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Depends, HTTPException, Path
from pydantic import BaseModel, Field

from streamfilter.delivery.subscriptions import retry_all
from streamfilter.inbox import links, offices, tokens
from streamfilter.inbox.tables import subscriptions
from streamfilter.members.admission import admit
from streamfilter.web.access import MAX_BODY, audited_operator
from streamfilter.web.state import State

router = APIRouter(
    prefix="/v1", tags=["operators"], dependencies=[Depends(audited_operator, scope="function")], max_body_size=MAX_BODY
)


class NewToken(BaseModel):
    role: Literal["member", "desk", "ingest", "operator"] = "member"
    mp_id: str | None = None
    label: str = ""
    days: Annotated[int, Field(ge=1, le=36_500)] | None = None


class IssuedToken(BaseModel):
    token: str
    link: str | None = Field(description="Opens a member's inbox, or the desk, in a browser. It works once.")


class Token(BaseModel):
    id: str
    role: tokens.Role
    mp_id: str | None
    label: str
    created: dt.datetime
    expires: dt.datetime | None


class Failing(BaseModel):
    id: int = Field(description="The subscription's number, as in the log.")
    mp_id: str
    channel: str
    failures: int
    last_error: str | None
    last_sent: dt.datetime | None


@router.get("/tokens")
def list_tokens(state: State) -> list[Token]:
    return [Token.model_validate(grant._asdict()) for grant in tokens.grants(state.database)]


@router.post("/tokens", status_code=201)
def issue_token(state: State, wanted: NewToken) -> IssuedToken:
    """Issue a token. It is given once, and stored only as a hash."""

    def modelled() -> list[str]:
        return [member.id for member in state.store.describe().members] if state.store.current() else []

    mp_id = wanted.mp_id and admit(
        state.bus, state.directory, wanted.mp_id, modelled, offices.notified_ids(state.database)
    )
    token = tokens.issue(state.database, wanted.role, mp_id, label=wanted.label, days=wanted.days)
    signs_in = wanted.role in ("member", "desk")
    link = links.printed(state.database, state.settings.site_url, tokens.id_of(token)) if signs_in else None
    return IssuedToken(token=token, link=link)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(state: State, token_id: Annotated[str, Path(pattern="^[0-9a-f]+$")]) -> None:
    """End a token and its browser sessions."""
    if not tokens.revoke(state.database, id=token_id):
        raise HTTPException(404, "there is no such token")


@router.get("/deliveries/failing")
def list_failing(state: State) -> list[Failing]:
    """The subscriptions whose last attempt failed."""
    failing = sa.select(*subscriptions.c[tuple(Failing.model_fields)]).where(subscriptions.c.failures > 0)
    with state.database.reading() as connection:
        return [Failing.model_validate(row) for row in connection.execute(failing.order_by("id")).mappings()]


@router.post("/deliveries/retry")
def retry_deliveries(state: State) -> dict[str, int]:
    """Resume every subscription that an error stopped, and try refused messages again, as `{"resumed": count}`."""
    return {"resumed": retry_all(state.database)}
