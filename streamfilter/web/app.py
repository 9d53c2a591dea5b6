"""Puts the routes together, with the headers, the metrics and the error pages that they share."""

import logging
import time
from http import HTTPStatus
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import Counter, Histogram
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamfilter.errors import BusError, RecordError, StreamfilterError
from streamfilter.inbox.database import DatabaseError
from streamfilter.inbox.withdrawals import Withdrawn
from streamfilter.locales import N_
from streamfilter.runtime import PATHS
from streamfilter.web import (
    desk_pages,
    document_pages,
    documents_api,
    draft_pages,
    inbox_pages,
    ingest_api,
    invitation_routes,
    learnt_pages,
    members_api,
    operator_api,
    oversight_pages,
    retraction_api,
    secret_routes,
    settings_pages,
    sign_in,
    staff_routes,
    trial_pages,
)
from streamfilter.web.form_errors import in_words
from streamfilter.web.pages import STATIC, render
from streamfilter.web.reading import WithdrawnError
from streamfilter.web.state import SiteState, State

log = logging.getLogger(__name__)

ROUTERS = [
    inbox_pages.router,
    trial_pages.router,
    learnt_pages.router,
    settings_pages.router,
    sign_in.router,
    staff_routes.pages,
    staff_routes.api,
    invitation_routes.pages,
    invitation_routes.api,
    secret_routes.router,
    document_pages.router,
    desk_pages.router,
    draft_pages.router,
    draft_pages.uploads,
    oversight_pages.router,
    documents_api.router,
    members_api.router,
    operator_api.router,
    ingest_api.router,
    retraction_api.router,
]
# Their own messages name the operator's hosts, and go to the log alone.
_OUTAGES: dict[type, str] = {BusError: "the bus cannot be reached", DatabaseError: "the database cannot be reached"}
_HEADINGS = {
    400: N_("Bad request"),
    403: N_("Forbidden"),
    404: N_("Not found"),
    405: N_("Method not allowed"),
    409: N_("Conflict"),
    412: N_("Precondition failed"),
    422: N_("That did not work"),
    429: N_("Too many requests"),
    503: N_("Service unavailable"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-store",
}


def create_app(state: SiteState) -> FastAPI:
    """The FastAPI application. The interactive API pages are left out, since they load scripts from elsewhere."""
    app = FastAPI(title="streamfilter", version=version("streamfilter"), docs_url=None, redoc_url=None)
    app.state.site = state
    for router in ROUTERS:
        app.include_router(router)
    for path in PATHS:
        app.add_api_route(path, _monitoring, methods=["GET", "HEAD"], include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (HTTPException, RequestValidationError, StreamfilterError):
        app.add_exception_handler(kind, _refusal)
    app.add_middleware(_HeadersAndMetrics, state=state)
    return app


def _monitoring(request: Request, state: State) -> Response:
    status, body, content_type = state.service.answer(request.url.path)
    return Response(body, status, media_type=content_type)


def _refusal(request: Request, error: Exception) -> Response:
    """The response to an error: `{"detail": message}` for programs, and a page for people."""
    path, headers = request.url.path, None
    for_programs = path.startswith(("/v1/", "/feed/"))
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError) and not for_programs:
        status, detail = 422, in_words(error.errors())
    elif isinstance(error, RequestValidationError):  # FastAPI's own answer would repeat the input, however large
        problems = [f"{'.'.join(map(str, e['loc'][1:] or e['loc']))}: {e['msg']}" for e in error.errors()[:5]]
        status, detail = 422, "; ".join(problems).replace("Value error, ", "")
    elif isinstance(error, RecordError):
        status, detail = 422, str(error)
    else:
        log.warning("a request failed: %s", error)
        cause = _OUTAGES.get(type(error))
        status, detail, headers = 503, f"{cause or error}: try again shortly", {"Retry-After": "5"}
    if for_programs:
        return JSONResponse({"detail": detail}, status, headers)
    if isinstance(error, WithdrawnError):
        had = [Withdrawn(error.title, error.withdrawal)] if error.title else []
        return render(request, "withdrawn.html", status, withdrawn=had)
    if status == 401:
        response = sign_in.sign_in_page(request, status, _asked_for(request))
    else:
        detail = N_("the service is having trouble: try again in a moment") if status == 503 else detail
        heading = _HEADINGS.get(status) or HTTPStatus(status).phrase.capitalize()
        response = render(request, "error.html", status, heading=heading, detail=detail)
    response.headers.update(headers or {})
    return response


def _asked_for(request: Request) -> str:
    """The page to return to after signing in: the one asked for, or the one that a form was sent from."""
    if request.method == "GET":
        return f"{request.url.path}?{request.url.query}".removesuffix("?")
    return "/" + "".join(request.headers.get("referer", "").split("/", 3)[3:])


class _HeadersAndMetrics:
    """Adds the security headers to every response, and counts it under its route's pattern, which names no member."""

    def __init__(self, app: ASGIApp, state: SiteState) -> None:
        self._app = app
        secure = state.settings.site_url.startswith("https:")
        self._headers = _HEADERS | ({"Strict-Transport-Security": "max-age=31536000"} if secure else {})
        self._count = Counter(
            "streamfilter_http_requests_total", "Requests.", ["route", "status"], registry=state.registry
        )
        self._seconds = Histogram(
            "streamfilter_http_request_seconds", "Time to answer a request.", ["route"], registry=state.registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, static = time.perf_counter(), 500, scope.get("path", "").startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                cached = {"Cache-Control": "max-age=86400"} if static and status < 400 else {}
                MutableHeaders(scope=message).update(self._headers | cached)
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._count.labels(route, status).inc()
            self._seconds.labels(route).observe(time.perf_counter() - started)
