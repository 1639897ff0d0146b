"""The routes that only read: the page, the model card, probes, metrics and OpenAPI."""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException

from ratecast import __version__
from ratecast.errors import MethodError, NotFoundError, Problem
from ratecast.nowcaster import new_request_id
from ratecast.results import Failure, ModelCard
from ratecast.server.api import OPEN_PATHS, REQUEST_ID, ROUTES
from ratecast.server.page import page_router
from ratecast.server.service import Service
from ratecast.settings import Settings

_FAILURE = TypeAdapter(Failure)
_FAILURES = {
    "404": "/compare is not enabled",
    "409": "`model_id` names another model than the one being served",
    "413": "The body is too large",
    "422": "Bad input. The message names the field and the cause",
    "429": "The queue is full. See `Retry-After`",
    "503": "A worker has died or stalled. See `Retry-After`",
    "504": "`X-Deadline-Ms` has passed",
}
_HEADERS = [
    {
        "name": "X-Deadline-Ms",
        "in": "header",
        "description": "Milliseconds from arrival after which the answer is no longer wanted",
        "schema": {"type": "number"},
    },
    {
        "name": "X-Request-Id",
        "in": "header",
        "description": f"Used in the response and the log if it is `{REQUEST_ID.pattern.decode()}`",
        "schema": {"type": "string"},
    },
]
_COLUMN = {
    "name": "column",
    "in": "query",
    "description": "The heading of the column that holds the rates, if there are several",
    "schema": {"type": "string"},
}
_FILE = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


def create_site(service: Service, ready: Callable[[], bool], settings: Settings) -> FastAPI:
    has_key = bool(settings.api_key)
    site = FastAPI(title="Ratecast", redoc_url=None, redirect_slashes=False)
    probe: dict[str, Any] = {
        "response_class": PlainTextResponse,
        "responses": {503: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
    }

    site.include_router(page_router(has_key, settings.compare))

    @site.get("/model", summary="The model card")
    async def model() -> ModelCard:
        return service.nowcaster.card()

    @site.get("/livez", summary="503 if a worker has died or stalled", **probe)
    async def livez() -> Response:
        return _probe(service.scheduler.check())

    @site.get("/readyz", summary="503 if not live, or draining", **probe)
    async def readyz() -> Response:
        return _probe(ready())

    @site.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        text = generate_latest(service.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @site.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        kind = MethodError if error.status_code == MethodError.status else NotFoundError
        problem = Problem(kind.code, f"{error.detail.lower()}: /docs lists the routes")
        body = _FAILURE.dump_python(Failure(problem, new_request_id()))
        return JSONResponse(body, kind.status, error.headers)

    site.openapi = cache(lambda: _document(site, has_key))  # type: ignore[method-assign]
    return site


def _probe(well: bool) -> Response:
    return PlainTextResponse("ok") if well else PlainTextResponse("unavailable", 503)


def _document(site: FastAPI, has_key: bool) -> dict[str, Any]:
    """FastAPI's own routes, and those of `api` from the types that they parse and return."""
    document = get_openapi(title=site.title, version=__version__, routes=site.routes)
    shapes: list[Any] = [(Failure, "serialization", _FAILURE)]
    for route in ROUTES.values():
        if route.request:
            shapes.append((route.request, "validation", TypeAdapter(route.request)))
        shapes.append((route.result, "serialization", TypeAdapter(route.result)))
    references, schemas = TypeAdapter.json_schemas(
        shapes, ref_template="#/components/schemas/{model}"
    )
    document["components"]["schemas"] |= schemas["$defs"]
    content = {
        shape: {"content": {"application/json": {"schema": reference}}}
        for (shape, _), reference in references.items()
    }

    computing = {}
    for path, route in ROUTES.items():
        responses = {"200": {"description": "The result"} | content[route.result]}
        for status, meaning in _FAILURES.items():
            if status != "404" or path == "/compare":
                responses[status] = {"description": meaning} | content[Failure]
        operation = {
            "summary": route.summary,
            "operationId": route.handle.__name__,
            "parameters": [*_HEADERS, _COLUMN] if path == "/read/rates" else _HEADERS,
            "requestBody": {"required": True}
            | (content[route.request] if route.request else _FILE),
            "responses": responses,
        }
        computing[path] = {"post": operation}
    document["paths"] = computing | document["paths"]

    if has_key:
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path in document["paths"].keys() - OPEN_PATHS:
            for guarded in document["paths"][path].values():
                guarded["security"] = [{"key": []}]
                guarded["responses"]["401"] = {"description": "No valid key"} | content[Failure]
    return document
