"""The FastAPI app: a thin adapter from addresses to rooms."""

import asyncio
import os
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, WebSocket
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from posewire.service.camera import Camera
from posewire.service.connection import connect
from posewire.service.demo import play_demo
from posewire.service.guard import Guard
from posewire.service.rooms import Rooms
from posewire.service.settings import Settings
from posewire.service.viewer import serve_viewer
from posewire_models.detector import blazepose, store
from posewire_models import lifter
from posewire_protocol import messages

_PAGES = Path(__file__).parents[1] / "static"
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'", "Cache-Control": "no-cache"}


def create_app(settings: Settings) -> FastAPI:
    """Load the models and build the app. A detector that has yet to be downloaded waits for the first image."""
    lifter.shared(settings.model)
    if settings.detector_dir or store.is_downloaded():
        blazepose.shared(settings.detector_dir)
    rooms, workers = Rooms(), ThreadPoolExecutor(os.cpu_count(), "tracker")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        demo = asyncio.create_task(play_demo(rooms, settings.model)) if settings.demo else None
        yield
        if demo:
            demo.cancel()
        workers.shutdown(wait=False, cancel_futures=True)

    # FastAPI's own /docs page would load scripts from the internet.
    app = FastAPI(title="Posewire", version=version("posewire"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(Guard)
    app.mount("/assets", StaticFiles(directory=_PAGES / "assets"))

    @app.get("/", include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(_PAGES / "index.html", headers=_PAGE_HEADERS)

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Answers once the models are ready."""
        return {"status": "ok", "version": app.version, "protocol": messages.VERSION}

    @app.get("/rooms")
    async def list_rooms() -> list[dict]:
        """The rooms that somebody is in."""
        return rooms.status()

    @app.websocket("/ws/{name}/camera")
    async def camera(socket: WebSocket, name: str) -> None:
        async with connect(socket) as connection:
            hello = await connection.hello()
            with rooms.enter(name) as room:
                await Camera(connection, hello, settings, workers).serve(room)

    @app.websocket("/ws/{name}/viewer")
    async def viewer(socket: WebSocket, name: str) -> None:
        async with connect(socket) as connection:
            hello = await connection.hello()
            with rooms.enter(name) as room:
                await serve_viewer(connection, hello, room)

    return app
