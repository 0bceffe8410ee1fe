"""The application: its routes, its page, and the form of its refusals."""

import mimetypes
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.formats.language_names import english_name
from spoken_lid.recognition.candidates import find_languages
from spoken_lid.service import calls, uploads, whisper_api
from spoken_lid.service.access import check_site, check_token, given_token
from spoken_lid.service.draining import drain_requests
from spoken_lid.service.limits import Refusal
from spoken_lid.service.monitoring import monitor
from spoken_lid.service.schemas import Description, Health, Language, invalid_query, problems
from spoken_lid.service.state import Service, TheService

_PAGE = Path(__file__).parent / "page"
_PAGE_POLICY = "default-src 'self'; media-src blob:; frame-ancestors 'none'; base-uri 'none'"
_FRESH = {"Cache-Control": "no-cache"}  # or an upgrade could mix old scripts with new ones
_DOCS_FILES = "docs-files"
_REFUSAL_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_ABOUT = """Tells which language is spoken in a recording.

For live audio, open the WebSocket `/listen?rate=8000&encoding=mulaw` and send raw mono samples as
binary messages. A result comes back for each second, with the `seconds` heard. Send the text `end`
for the last one. The query also takes `until`, `within`, `token`, and the options of `/identify`
that choose the candidates. `/listen` also takes the messages of Twilio's Media Streams."""

# The Windows registry may call scripts plain text, which browsers refuse to run as modules.
mimetypes.add_type("text/javascript", ".js")

_public, _described = APIRouter(), APIRouter()


def create_app(service: Service) -> FastAPI:
    # Plain FastAPI would have /docs run scripts from another site, where the token is typed.
    app = FastAPIOffline(
        title="spoken-lid",
        version=version("spoken-lid"),
        description=_ABOUT,
        servers=[{"url": "."}],
        docs_url=None,
        redoc_url=None,
        static_url=f"/{_DOCS_FILES}",
    )
    app.state.service = service
    app.add_middleware(_own_site_only, service.token)
    app.add_middleware(drain_requests)
    app.add_middleware(monitor, service.metrics)
    for kind in (
        Refusal,
        AudioError,
        ParameterError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
    ):
        app.add_exception_handler(kind, _refuse)

    guard = [Depends(_require_token)]
    documented = [Depends(HTTPBearer(auto_error=False))] if service.token else []
    for router in (uploads.router, whisper_api.router, calls.router, _described):
        refusals = problems({401: "The token is missing or wrong."})
        app.include_router(router, dependencies=guard + documented, responses=refusals)
    app.add_api_websocket_route("/listen", calls.listen)  # which checks the token itself
    app.include_router(_public)
    app.mount("/page", _FreshFiles(directory=_PAGE))
    return app


@_described.get("/model")
async def model(service: TheService) -> Description:
    """The model's languages, and the server's limits."""
    labels = service.recognizer.languages
    return Description(
        languages=[Language(label=label, name=english_name(label)) for label in labels],
        warnings=service.recognizer.model.warnings,
        limits=service.limits,
    )


@_described.get("/languages")
def languages(name: Annotated[list[str], Query()], service: TheService) -> dict[str, list[str]]:
    """The model's labels that each code or name means. There may be none, or several."""
    labels = service.recognizer.languages
    found: dict[str, list[str]] = {each: [] for each in name}
    for each in name:
        with suppress(ParameterError):
            found[each] = [labels[index] for index in find_languages(each, labels)]
    return found


@_described.get("/metrics", response_class=Response)
async def metrics(service: TheService) -> Response:
    """Requests, their times, the queue, refusals and answers, for Prometheus."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@_public.get("/health")
async def health() -> Health:
    """Answers once the model is loaded and warm. It needs no token."""
    return Health(status="ok")


@_public.get("/", include_in_schema=False)
async def page() -> FileResponse:
    headers = _FRESH | {"Content-Security-Policy": _PAGE_POLICY}
    return FileResponse(_PAGE / "index.html", headers=headers)


@_public.get("/docs", include_in_schema=False)
async def docs() -> HTMLResponse:
    """Its addresses are relative, so that it works under any path that a proxy gives it."""
    return get_swagger_ui_html(
        title="spoken-lid",
        openapi_url="openapi.json",
        swagger_js_url=f"{_DOCS_FILES}/swagger-ui-bundle.js",
        swagger_css_url=f"{_DOCS_FILES}/swagger-ui.css",
        swagger_favicon_url="page/icon.svg",
    )


class _FreshFiles(StaticFiles):
    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers.update(_FRESH)
        return response


async def _require_token(connection: HTTPConnection, service: TheService) -> None:
    check_token(given_token(connection), service.token)


def _own_site_only(app: ASGIApp, token: str | None) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        respond = app
        if scope["type"] != "lifespan":
            try:
                check_site(connection := HTTPConnection(scope), token)
            except Refusal as refusal:
                respond = await _refuse(connection, refusal)
        await respond(scope, receive, send)

    return guarded


async def _refuse(_connection: HTTPConnection, error: Exception) -> JSONResponse:
    """Every refusal is {"error": cause}, as on the command line."""
    status, cause, headers = 422, str(error), None
    if isinstance(error, Refusal):
        status, headers = error.status, _REFUSAL_HEADERS.get(error.status)
    elif isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    elif isinstance(error, ClientDisconnect):
        status = 499  # as nginx logs it. Only the metrics and the log are left to be told.
    elif isinstance(error, RequestValidationError):
        cause = invalid_query(error.errors())
    return JSONResponse({"error": cause}, status, headers)
