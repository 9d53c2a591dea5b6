"""Turns a template into a response."""

import datetime as dt
import hashlib
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from streamfilter.delivery.rendering import environment
from streamfilter.inbox.notifications import MAX_ID, web_address
from streamfilter.locales import LANGUAGES
from streamfilter.locales.local import language_tag, own_name, reading_in, translated
from streamfilter.web.access import MAX_BODY, Visitor
from streamfilter.web.excerpts import snippet
from streamfilter.web.language import chosen_language, language_of

STATIC = Path(__file__).with_name("static")
Text = Annotated[str, Form()]
Change = Annotated[int, Form(ge=0, le=MAX_ID)]
"""The number of the latest change to the inbox that a page showed."""


def address(path: str, **query: object) -> str:
    """A path of this site, with those parameters that have a value."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def amended(local: str, **query: object) -> str:
    """An address of this site with these parameters set, or with None removed."""
    path, _, given = local.partition("?")
    merged = {name: value for name, value in (dict(parse_qsl(given)) | query).items() if value is not None}
    return f"{path}?{urlencode(merged)}" if merged else path


def sentence(message: str) -> str:
    """An error's message, as a page shows it. One that opens with an address keeps its case."""
    message = translated(message)
    first = message.partition(" ")[0].replace("’", "").removesuffix(",")
    return (message[0].upper() + message[1:] if first.isalpha() else message).removesuffix(".") + "."


def without_verdict(message: str) -> str:
    """The reason in a `Why.message`, without the “Sent:” or “Not sent:” that a heading has said already."""
    text = translated(message)
    return text.split(": ", 1)[-1] if message.startswith(("Sent: ", "Not sent: ")) else text


templates = environment("streamfilter.web")
templates.filters["sentence"] = sentence
templates.filters["without_verdict"] = without_verdict
templates.globals["languages"] = {code: own_name(code) for code in LANGUAGES}
templates.globals.update(address=address, amended=amended, snippet=snippet, web_address=web_address)
templates.globals["style"] = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(STATIC.glob("*.*"))))).hexdigest()[:10]


def page_router() -> APIRouter:
    return APIRouter(include_in_schema=False, max_body_size=MAX_BODY)


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    zone = ZoneInfo(request.app.state.site.settings.time_zone)
    visitor: Visitor | None = getattr(request.state, "visitor", None)
    home = "/desk" if visitor and not visitor.ids else "/"
    common = {
        "local": lambda seconds: dt.datetime.fromtimestamp(seconds, zone),
        "asked": {name: request.query_params.get(name) for name in ("published", "sent")},
        "visitor": visitor,
        "chosen_language": chosen_language(request, visitor),
        "this_page": amended(f"{request.url.path}?{request.url.query}") if request.method == "GET" else home,
        "problem": None,
        "saved": request.query_params.get("saved"),
        "just_amended": request.query_params.get("amended"),
    }
    with reading_in(language_of(request, visitor)):
        page = templates.get_template(template).render(common | values)
        return HTMLResponse(page, status, {"Content-Language": language_tag()})


def redirect(to: str) -> RedirectResponse:
    """A redirect within this site, so that reloading the page after a form does not send it again."""
    local = to.startswith("/") and not to.startswith("//") and "\\" not in to and to.isprintable()
    return RedirectResponse(to if local else "/", 303)
