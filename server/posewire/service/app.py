"""The FastAPI app: a thin adapter from addresses to rooms. Each listener puts its own guard in front of it."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import prometheus_client
from fastapi import FastAPI, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles

from posewire.service import room_routes
from posewire.service.access import routes as access_routes
from posewire.service.access.addresses import Addresses
from posewire.service.access.tokens import Tokens
from posewire.service.camera import Camera
from posewire.service.connection import connect
from posewire.service.demo import play_demo
from posewire.service.evaluating import routes as evaluation_routes
from posewire.service.rooms import Rooms
from posewire.service.settings import Settings
from posewire.service.viewer import serve_viewer
from posewire_models import lifter
from posewire_models.detector import blazepose, store
from posewire_models.runtime import chosen_provider
from posewire_protocol import messages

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


def create_app(settings: Settings, tokens: Tokens, addresses: Addresses) -> FastAPI:
    """Load the models and build the app. A detector that has yet to be downloaded waits for the first image."""
    lifter.shared(settings.model)
    provider = chosen_provider().removesuffix("ExecutionProvider")
    if settings.detector_dir or store.is_downloaded():
        provider = blazepose.shared(settings.detector_dir).provider
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    rooms, workers = Rooms(settings, tokens), ThreadPoolExecutor(cores, "detector")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(job) for job in (rooms.keep(), *([play_demo(rooms)] if settings.demo else []))]
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        workers.shutdown(wait=False, cancel_futures=True)

    # FastAPI's own /docs page would load scripts from the internet.
    app = FastAPI(title="Posewire", version=version("posewire"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.provider = provider
    app.mount("/assets", StaticFiles(directory=_STATIC / "assets"))
    for address, name in _PAGES.items():
        app.get(address, include_in_schema=False)(_page(name))
    app.include_router(evaluation_routes.create_router(settings.state_dir, settings.model, settings.detector_dir))
    app.include_router(room_routes.create_router(rooms))
    app.include_router(access_routes.create_router(settings.state_dir, tokens, addresses))

    @app.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> Response:
        """One sentence, which unlike FastAPI's own answer does not repeat what was sent."""
        return JSONResponse({"detail": messages.describe_problems(error.errors())}, 422)

    @app.get("/health", tags=["Server"])
    async def health() -> dict[str, str | int]:
        """Answers once the models are ready. `provider` is what the detector runs on."""
        return {"status": "ok", "version": app.version, "protocol": messages.VERSION, "provider": provider}

    @app.get("/metrics", tags=["Server"], response_class=PlainTextResponse)
    async def read_metrics() -> Response:
        """For Prometheus."""
        return PlainTextResponse(prometheus_client.generate_latest(), media_type=prometheus_client.CONTENT_TYPE_LATEST)

    @app.websocket("/ws/{name}/camera")
    async def camera(socket: WebSocket, name: str) -> None:
        async with connect(socket) as connection:
            hello = await connection.hello()
            with rooms.enter(name) as room:
                await Camera(connection, hello, settings.detector_dir, workers).serve(room)

    @app.websocket("/ws/{name}/viewer")
    async def viewer(socket: WebSocket, name: str) -> None:
        async with connect(socket) as connection:
            hello = await connection.hello()
            with rooms.enter(name) as room:
                await serve_viewer(connection, hello, room)

    return app


def _page(name: str) -> Callable[[], Awaitable[FileResponse]]:
    async def page() -> FileResponse:
        return FileResponse(_STATIC / f"{name}.html", headers=_PAGE_HEADERS)

    return page
