"""The page for people: static files, which need no key and may load nothing from elsewhere."""

from importlib.resources import files

import orjson
from fastapi import APIRouter, Request, Response

_FOLDER = files("ratecast") / "page"
# Not from `mimetypes`, which takes the system's word for what a script is.
_TYPES = {
    "css": "text/css",
    "html": "text/html",
    "js": "text/javascript",
    "json": "application/json",
    "svg": "image/svg+xml",
}
_FILES = {
    "/" if file.name == "index.html" else f"/page/{file.name}": file
    for file in _FOLDER.iterdir()
    if file.name.rpartition(".")[2] in _TYPES
}
_SETTINGS = "/page/settings.json"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

PAGE_PATHS = frozenset({*_FILES, _SETTINGS})


def page_router(needs_key: bool, compare: bool) -> APIRouter:
    served = {
        path: (file.read_bytes(), _TYPES[file.name.rpartition(".")[2]])
        for path, file in _FILES.items()
    }
    served[_SETTINGS] = orjson.dumps({"needs_key": needs_key, "compare": compare}), _TYPES["json"]

    async def send(request: Request) -> Response:
        content, media_type = served[request.scope["path"]]
        return Response(content, headers=_HEADERS, media_type=media_type)

    router = APIRouter()
    for path in served:
        router.add_route(path, send, ["GET"], include_in_schema=False)
    return router
