"""A camera's socket. It is read without pause, and only the newest frame waits for the tracker."""

import asyncio
import time
from concurrent.futures import Executor
from pathlib import Path

from posewire.service import metrics
from posewire.service.clock import ClockOffset, SecondsCheck
from posewire.service.connection import ClientSocket, error_message
from posewire.service.frames import LiveFrame, PoseUpdate, RawKeypoints
from posewire.service.newest import Newest
from posewire.service.pictures import Decoder
from posewire.service.room import Room
from posewire.service.room_cameras import RoomCamera
from posewire.tracking.image_observer import ImageObserver
from posewire.tracking.observation import CAMERA_NUMBERS, USUAL_FOCAL, checked_rows, up_from
from posewire_models.detector import store
from posewire_models.detector.default import default_detector
from posewire_models.detector.settings import DetectorSettings
from posewire_models.detector.steering import steering_of
from posewire_protocol import messages
from posewire_protocol.errors import InputError, ProtocolError, SetupError

_RETRY_DETECTOR_S = 5  # after a failed download, so that each frame does not start another


class CameraHandler:
    """Turns one camera's messages into frames for its room, and answers each with its pose."""

    def __init__(
        self,
        socket: ClientSocket,
        hello: messages.Hello,
        room: Room,
        camera: RoomCamera,
        detector_dir: Path | None,
        workers: Executor,
    ) -> None:
        self._socket = socket
        self._number = next(CAMERA_NUMBERS)
        self._hello = hello
        self._room = room
        self._camera = camera
        self._workers = workers
        self._decoder = Decoder()
        detector = default_detector(DetectorSettings(folder=detector_dir))
        camera.steering = steering_of(detector)
        self._image_observer = ImageObserver(detector, hello.focal_px, self._number)
        self._clock_offset = ClockOffset()
        self._seconds_check = SecondsCheck()
        self._has_detector = detector_dir is not None
        self._is_downloading = False
        self._images: Newest[tuple[LiveFrame, messages.Image]] = Newest()
        self._answers: Newest[bytes] = Newest()  # a camera that does not read its answers must not stall the room
        self._refusals: Newest[bytes] = Newest()

    async def serve(self) -> None:
        jobs = [self._read(), self._detect_images(), self._send(self._answers), self._send(self._refusals)]
        if self._hello.want_status:
            jobs.insert(0, self._socket.send_statuses(self._status))
        await self._socket.run(*jobs)

    def _status(self) -> messages.Status:
        return self._room.status_for_camera(self._camera, self._is_downloading)

    async def _send(self, queue: Newest[bytes]) -> None:
        while True:
            await self._socket.send(await queue.take())

    def _answer(self, frame: LiveFrame, outcome: PoseUpdate | InputError) -> None:
        if isinstance(outcome, InputError):
            self._refusals.put(error_message("bad_frame", outcome, frame.seq))
        else:
            self._camera.rate.frames += 1
            self._answers.put(outcome.packed_with_keypoints() if self._hello.want_keypoints else outcome.packed)

    async def _read(self) -> None:
        while True:
            message = await self._socket.receive("follow", "image", "keypoints")
            if isinstance(message, messages.Follow):
                self._camera.steering.tap(message.x, message.y)
                continue
            assert isinstance(message, messages.Image | messages.Keypoints)
            try:
                self._take(message)
            except InputError as error:
                await self._socket.refuse("bad_frame", error, message.seq)
            except ProtocolError as error:
                await self._socket.refuse(error.code, error, message.seq)

    def _take(self, message: messages.Image | messages.Keypoints) -> None:
        received = self._socket.received_at
        self._seconds_check.check(message.t, received)
        self._clock_offset.update(message.t, received)
        at = message.t + self._clock_offset.seconds
        frame = LiveFrame(message.seq, message.t, at, received, camera=self._number, content=None, answer=self._answer)
        frame.camera_name = self._camera.name
        if message.round_trip_ms is not None:
            frame.stages_s["network"] = message.round_trip_ms / 1000
        if isinstance(message, messages.Image):
            frame.is_late = self._images.put((frame, message))
            metrics.DROPPED.inc(frame.is_late)
        else:
            frame.content = self._keypoints(message)
            self._submit(frame)

    def _submit(self, frame: LiveFrame) -> None:
        if not self._socket.is_dismissed:  # or the tracker would take back a camera that has been replaced
            self._room.submit(frame)

    def _keypoints(self, message: messages.Keypoints) -> RawKeypoints:
        hello = self._hello
        if not (hello.layout and hello.width and hello.height):
            raise InputError("keypoints need a layout, width and height in the hello; reconnect with them")
        rows = checked_rows(message.array(), hello.layout)
        size = (hello.width, hello.height)
        focal_px = hello.focal_px or USUAL_FOCAL * max(size)
        return RawKeypoints(hello.layout, size, rows, focal_px, up_from(message.gravity))

    async def _detect_images(self) -> None:
        while True:
            frame, image = await self._images.take()
            try:
                await self._detect_off_the_loop(frame, image)
            except InputError as error:
                await self._socket.refuse("bad_frame", error, frame.seq)
            except SetupError as error:
                await self._socket.refuse("no_detector", error, frame.seq)
                await asyncio.sleep(_RETRY_DETECTOR_S)
            else:
                self._submit(frame)

    async def _detect_off_the_loop(self, frame: LiveFrame, image: messages.Image) -> None:
        self._has_detector = self._has_detector or store.is_downloaded()
        self._is_downloading = not self._has_detector  # the first picture fetches it
        self._camera.steering.set_devices(self._room.devices_at(frame.at))
        try:
            await asyncio.get_running_loop().run_in_executor(self._workers, self._detect, frame, image)
        finally:
            self._is_downloading = False

    def _detect(self, frame: LiveFrame, image: messages.Image) -> None:
        started = time.perf_counter()
        picture, reduction = self._decoder.decode(image.data, self._image_observer.spare_detail)
        decoded = time.perf_counter()
        frame.content = self._image_observer.observe(picture, image.t, image.gravity, reduction)
        frame.stages_s |= {"decoding": decoded - started, "detector": time.perf_counter() - decoded}
