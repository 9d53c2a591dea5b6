"""Turns a template into a response."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from streamfilter.delivery.rendering import environment
from streamfilter.web.access import MAX_BODY

STATIC = Path(__file__).with_name("static")


def address(path: str, **query: object) -> str:
    """A path of this site, with those parameters that have a value."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def sentence(message: str) -> str:
    """An error's message, as a page shows it. One that opens with an address keeps its case."""
    first = message.partition(" ")[0]
    return (message[0].upper() + message[1:] if first.isalpha() else message).removesuffix(".") + "."


templates = environment("streamfilter.web")
templates.filters["sentence"] = sentence
templates.globals |= {"address": address, "style": hashlib.sha256((STATIC / "style.css").read_bytes()).hexdigest()[:10]}


def page_router() -> APIRouter:
    return APIRouter(include_in_schema=False, max_body_size=MAX_BODY)


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    common = {
        "visitor": getattr(request.state, "visitor", None),
        "problem": None,
        "saved": request.query_params.get("saved"),
    }
    return HTMLResponse(templates.get_template(template).render(common | values), status)


def redirect(to: str) -> RedirectResponse:
    """A redirect within this site, so that reloading the page after a form does not send it again."""
    local = to.startswith("/") and not to.startswith("//") and "\\" not in to and to.isprintable()
    return RedirectResponse(to if local else "/", 303)
