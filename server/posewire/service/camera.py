"""A camera's socket. It is read without pause, and only the newest frame waits for the tracker."""

import asyncio
import time
from concurrent.futures import Executor
from pathlib import Path

from posewire.service import metrics
from posewire.service.clock import Clock
from posewire.service.connection import Connection, error_message
from posewire.service.frames import Frame, Points, Result
from posewire.service.newest import Newest
from posewire.service.pictures import Decoder
from posewire.service.room import Room
from posewire.tracking.observation import checked_rows, up_from
from posewire.tracking.watcher import Watcher
from posewire_protocol import messages
from posewire_protocol.errors import InputError, SetupError

_RETRY_DETECTOR_S = 5


class Camera:
    def __init__(
        self, connection: Connection, hello: messages.Hello, detector_dir: Path | None, workers: Executor
    ) -> None:
        self._connection, self._hello, self._workers = connection, hello, workers
        self._decoder, self._watcher, self._clock = Decoder(), Watcher(hello.focal_px, detector_dir), Clock()
        self._images: Newest[tuple[Frame, messages.Image]] = Newest()
        self._answers: Newest[bytes] = Newest()  # a camera that does not read its answers must not stall the room
        self._refusals: Newest[bytes] = Newest()

    async def serve(self, room: Room) -> None:
        with room.filming(self._connection, self._hello.person_height_m):
            senders = (self._send(self._answers), self._send(self._refusals))
            await self._connection.run(self._read(room), self._look(room), *senders)

    async def _send(self, queue: Newest[bytes]) -> None:
        while True:
            await self._connection.send(await queue.take())

    def _answer(self, frame: Frame, result: Result | InputError) -> None:
        if isinstance(result, InputError):
            self._refusals.put(error_message("bad_frame", result, frame.seq))
        else:
            self._answers.put(result.packed_with_keypoints() if self._hello.want_keypoints else result.packed)

    async def _read(self, room: Room) -> None:
        while True:
            message = await self._connection.receive("image", "keypoints")
            assert isinstance(message, messages.Image | messages.Keypoints)
            received = self._connection.received
            self._clock.note(message.t, received)
            frame = Frame(
                message.seq, message.t, message.t + self._clock.offset, received, self._clock, None, self._answer
            )
            if message.round_trip_ms is not None:
                frame.stages_s["network"] = message.round_trip_ms / 1000
            if isinstance(message, messages.Image):
                frame.is_late = self._images.put((frame, message))
                metrics.DROPPED.inc(frame.is_late)
                continue
            try:
                frame.content = self._points(message)
            except InputError as error:
                await self._connection.refuse("bad_frame", error, frame.seq)
            else:
                room.submit(frame)

    def _points(self, message: messages.Keypoints) -> Points:
        hello = self._hello
        if not (hello.layout and hello.width and hello.height):
            raise InputError("keypoints need a layout, width and height in the hello; reconnect with them")
        rows = checked_rows(message.array(), hello.layout)
        return Points(hello.layout, (hello.width, hello.height), rows, hello.focal_px or 0, up_from(message.gravity))

    async def _look(self, room: Room) -> None:
        while True:
            frame, image = await self._images.take()
            try:
                await asyncio.get_running_loop().run_in_executor(self._workers, self._detect, frame, image)
            except InputError as error:
                await self._connection.refuse("bad_frame", error, frame.seq)
            except SetupError as error:
                await self._connection.refuse("no_detector", error, frame.seq)
                await asyncio.sleep(_RETRY_DETECTOR_S)
            else:
                room.submit(frame)

    def _detect(self, frame: Frame, image: messages.Image) -> None:
        started = time.perf_counter()
        picture, shrunk = self._decoder.decode(image.data, self._watcher.spare_detail)
        decoded = time.perf_counter()
        frame.content = self._watcher.observe(picture, image.t, image.gravity, shrunk)
        frame.stages_s |= {"decoding": decoded - started, "detector": time.perf_counter() - decoded}
