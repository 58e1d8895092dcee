"""The FastAPI app: a thin adapter from addresses to rooms. Each listener puts its own guard in front of it."""

import asyncio
import os
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Literal

import prometheus_client
from fastapi import FastAPI, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.requests import HTTPConnection
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field

from posewire.service import output_routes, room_routes
from posewire.service.access import routes as access_routes
from posewire.service.access.addresses import Addresses
from posewire.service.access.invitations import Invitations
from posewire.service.access.tokens import Tokens
from posewire.service.camera import CameraHandler
from posewire.service.connection import accepted
from posewire.service.demo import play_demo
from posewire.service.evaluating import routes as evaluation_routes
from posewire.service.pages import add_pages
from posewire.service.rooms import Rooms
from posewire.service.settings import Settings
from posewire.service.viewer import serve_viewer
from posewire_models import lifter
from posewire_models.detector import blazepose, store
from posewire_models.runtime import chosen_provider
from posewire_protocol import messages


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    version: str
    protocol: int
    provider: str = Field(description="What the detector runs on")
    problems: list[str] = Field(description="What the server cannot do at present, and why")


def create_app(settings: Settings, tokens: Tokens, addresses: Addresses) -> FastAPI:
    """Load the models and build the app. A detector that has yet to be downloaded waits for the first image."""
    lifter.shared(settings.model)
    provider = chosen_provider().removesuffix("ExecutionProvider")
    if settings.detector_dir or store.is_downloaded():
        provider = blazepose.shared(settings.detector_dir).provider
    rooms = Rooms(settings, tokens)
    workers = ThreadPoolExecutor(_core_count(), "detector")

    def unpair_room(room: str) -> None:
        for device in tokens.devices():
            if device.room == room:
                tokens.revoke(device)
        Invitations(settings.state_dir).cancel(room)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(rooms.run())]
        if settings.demo:
            tasks.append(asyncio.create_task(play_demo(rooms)))
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        workers.shutdown(wait=False, cancel_futures=True)

    # FastAPI's own /docs page would load scripts from the internet.
    app = FastAPI(title="Posewire", version=version("posewire"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.provider = provider
    app.exception_handler(RequestValidationError)(_explain_bad_request)
    app.exception_handler(OSError)(_explain_disk_error)
    add_pages(app)
    app.include_router(evaluation_routes.create_router(settings.state_dir, settings.model, settings.detector_dir))
    app.include_router(room_routes.create_router(rooms, unpair_room))
    app.include_router(output_routes.create_router(rooms))
    app.include_router(access_routes.create_router(settings.state_dir, tokens, addresses, settings.room))

    @app.get("/health", tags=["Server"])
    async def health() -> Health:
        """Answers once the models are ready. With problems it is still 200, since tracking needs no disk."""
        problems = rooms.housekeeping.problems
        return Health(
            status="degraded" if problems else "ok",
            version=app.version,
            protocol=messages.VERSION,
            provider=provider,
            problems=problems,
        )

    @app.get("/metrics", tags=["Server"], response_class=PlainTextResponse)
    async def read_metrics() -> Response:
        """For Prometheus."""
        return PlainTextResponse(prometheus_client.generate_latest(), media_type=prometheus_client.CONTENT_TYPE_LATEST)

    @app.websocket("/ws/{name}/camera")
    async def camera(websocket: WebSocket, name: str) -> None:
        async with accepted(websocket) as socket:
            hello = await socket.hello()
            with rooms.enter_as_camera(name, socket, hello) as (room, admitted):
                await CameraHandler(socket, hello, room, admitted, settings.detector_dir, workers).serve()

    @app.websocket("/ws/{name}/viewer")
    async def viewer(websocket: WebSocket, name: str) -> None:
        async with accepted(websocket) as socket:
            hello = await socket.hello()
            with rooms.enter(name) as room:
                await serve_viewer(socket, hello, room)

    return app


def _core_count() -> int | None:
    """Those that this process may use, where the system can say."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


async def _explain_bad_request(_: Request, error: RequestValidationError) -> Response:
    """One sentence, which unlike FastAPI's own answer does not repeat what was sent."""
    return JSONResponse({"detail": messages.describe_problems(error.errors())}, 422)


async def _explain_disk_error(request: HTTPConnection, error: OSError) -> Response:
    """Without the file's path, which is no business of a paired device."""
    if request.scope["type"] == "websocket":  # it has had its `error` message, and the log gets the rest
        raise error
    cause = error.strerror or type(error).__name__
    cure = "Delete recordings to free some space, or check the folder's permissions."
    return JSONResponse({"detail": f"The server cannot use its state folder ({cause}). {cure}"}, 507)
