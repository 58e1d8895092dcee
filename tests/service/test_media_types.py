import mimetypes
from pathlib import Path

import httpx
from fastapi import FastAPI

import posewire
from helpers.server import run_to_end
from posewire.service.pages import add_pages

EXPECTED = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html"}


def test_pages_have_the_right_types_whatever_the_windows_registry_says(monkeypatch, request):
    def read_a_spoilt_registry(types):
        for suffix in EXPECTED:
            types.add_type("text/plain", suffix)

    request.addfinalizer(lambda: (monkeypatch.undo(), mimetypes.init()))
    monkeypatch.setattr(mimetypes.MimeTypes, "read_windows_registry", read_a_spoilt_registry)
    monkeypatch.setattr(mimetypes, "knownfiles", [])  # Windows has no /etc/mime.types
    mimetypes.init()
    assert mimetypes.guess_type("a.js")[0] == "text/plain"

    app = FastAPI()
    add_pages(app)
    assets = (Path(posewire.__file__).parent / "static" / "assets").iterdir()
    addresses = {".html": "/phone"} | {path.suffix: f"/assets/{path.name}" for path in assets}

    async def served_types():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as client:
            return {suffix: (await client.get(path)).headers["content-type"] for suffix, path in addresses.items()}

    assert {suffix: kind.partition(";")[0] for suffix, kind in run_to_end(served_types()).items()} == EXPECTED
