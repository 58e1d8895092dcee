"""Serve the built web pages and their assets."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_STATIC = Path(__file__).parents[1] / "static"
_PAGES = {"/": "index", "/pair": "pair", "/phone": "phone", "/headset": "headset", "/docs": "docs"}
_LOCAL = "'self' blob: data:"
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'self'; img-src {_LOCAL}; media-src {_LOCAL}; connect-src {_LOCAL}; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "same-origin",
}
# Starlette asks `mimetypes`, which on Windows believes the registry. Other programs leave wrong types there, and a
# browser refuses a module script or a style sheet that comes as text/plain.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def add_pages(app: FastAPI) -> None:
    mimetypes.init()  # now, since reading the registry later would undo what follows
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/assets", StaticFiles(directory=_STATIC / "assets"))
    for address, name in _PAGES.items():
        app.get(address, include_in_schema=False)(_page(name))


def _page(name: str) -> Callable[[], Awaitable[FileResponse]]:
    async def page() -> FileResponse:
        return FileResponse(_STATIC / f"{name}.html", headers=_PAGE_HEADERS)

    return page
