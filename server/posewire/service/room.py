"""A room: one person's poses, passed from one camera and one headset to any number of viewers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from posewire.service import metrics
from posewire.service.clock import Clock
from posewire.service.connection import Connection
from posewire.service.engine import Engine
from posewire.service.frames import Frame, Result
from posewire.service.newest import Newest
from posewire.service.outputs import Senders
from posewire.service.recordings import Recorder
from posewire.service.timing import Timing
from posewire.tracking.pose import Pose
from posewire.tracking.tracker import Tracker
from posewire_protocol import messages, skeleton
from posewire_protocol.api.rooms import Member, RoomStatus
from posewire_protocol.arrays import Array
from posewire_protocol.errors import ProtocolError

IDLE_S = 120  # a camera that has sent nothing for this long is closed, and the person is forgotten
_CAMERA_GONE_S, _HEADSET_GONE_S = 0.3, 0.7
_ALONE_STEP_S = 1 / 45


class Room:
    def __init__(self, name: str, model: str, engine: Engine, height_m: float | None) -> None:
        self.name, self._model, self._engine = name, model, engine
        self.occupants, self.active = 0, time.perf_counter()  # when it last had a frame or a headset's pose
        self.camera: Connection | None = None
        self.viewers: dict[Connection, Newest[Result]] = {}
        self.recorder: Recorder | None = None
        self.senders, self.timing, self._height_m = Senders(self.wear), Timing(), height_m
        self._tracker: Tracker | None = None
        self._last: Result | None = None
        self._filming: object | None = None
        self._filmed = self._followed = self._worn = -float("inf")
        self._headset: tuple[object, int] | None = None  # who sends the devices, and which of their spaces they are in
        self._headset_clock = Clock()

    @property
    def tracker(self) -> Tracker:
        self._tracker = self._tracker or Tracker(model=self._model, height_m=self._height_m)
        return self._tracker

    @property
    def headset_offset(self) -> float:
        return self._headset_clock.offset

    @property
    def offsets(self) -> Array:
        """The skeleton of the last pose, or the standard one before any."""
        return self._last.pose.offsets if self._last else skeleton.OFFSETS

    def set_height(self, height_m: float | None) -> None:
        self._height_m = height_m
        if self._tracker:
            self._tracker.set_height(height_m)

    @contextmanager
    def filming(self, camera: Connection | None, height_m: float | None = None) -> Iterator[None]:
        """Be the room's camera. The newest wins, since a phone that reconnects leaves its old socket half open."""
        self._engine.withdraw(self)
        if self.camera:
            self.camera.dismiss("replaced", "another camera has joined this room; use a room of your own")
        self.camera, self._filming = camera, (turn := object())
        self.tracker.forget_camera()
        if height_m:
            self.set_height(height_m)
        try:
            yield
        finally:
            if self._filming is turn:
                self._engine.withdraw(self)
                self.camera = self._filming = None
                self._stand_still()

    @contextmanager
    def watching(self, viewer: Connection) -> Iterator[Newest[Result]]:
        if len(self.viewers) >= messages.MAX_VIEWERS:
            raise ProtocolError("full", f"this room already has {messages.MAX_VIEWERS} viewers; close one")
        self.viewers[viewer] = Newest()
        try:
            yield self.viewers[viewer]
        finally:
            del self.viewers[viewer]

    def submit(self, frame: Frame) -> None:
        """A camera's frame."""
        self._filmed = self.active = time.perf_counter()
        self._engine.submit(self, frame)

    def wear(self, source: object, space: int, t: float, rows: Array) -> None:
        """A headset's devices. The first headset keeps the room for as long as it goes on sending."""
        now = time.perf_counter()
        if self._headset != (source, space):
            if self._headset and self._headset[0] is not source and now - self._worn < _HEADSET_GONE_S:
                return
            self._headset, self._headset_clock = (source, space), Clock()
            self.tracker.recentre()
        self._worn = self.active = now
        self._headset_clock.note(t, now)
        self.tracker.add_checked_devices(t, rows)
        if now - self._filmed > _CAMERA_GONE_S and now - self._followed > _ALONE_STEP_S:
            self._followed, at, last = now, t + self.headset_offset, self._last
            seq, t = (last.seq, last.pose.t + at - last.at) if last else (0, t)  # on the camera's clock, if it had one
            self._engine.submit(self, Frame(seq, t, at, now, None, None))

    def publish(self, frame: Frame, pose: Pose) -> None:
        """Offer a pose to everybody, waiting for none."""
        latency_s = time.perf_counter() - frame.received
        result = self._offer(Result(frame.seq, pose, frame.at, round(1000 * latency_s, 2)))
        if frame.answer:
            frame.answer(frame, result)
        self.senders.send(pose, self._headset and self._headset[0])
        if self.recorder:
            self.recorder.add(frame, pose)
        self.timing.add(frame, latency_s)
        metrics.LATENCY.observe(latency_s)

    def review(self) -> None:
        """Call a few times a second."""
        self.timing.review()
        now = time.perf_counter()
        if self._filming is None:
            self._stand_still()
        if self.camera and now - self.camera.received > IDLE_S:
            self.camera.dismiss("idle", f"this camera has sent nothing for {IDLE_S} s; connect again to carry on")
        if now - self.active > IDLE_S:
            self._tracker = None

    def status(self) -> RoomStatus:
        is_worn = self._headset is not None and time.perf_counter() - self._worn < _HEADSET_GONE_S
        headset = self._headset[0] if self._headset and is_worn else None
        members = [Member(role="camera", name=self.camera.name)] if self.camera else []
        members += [Member(role="headset" if v is headset else "viewer", name=v.name) for v in self.viewers]
        return RoomStatus(
            name=self.name,
            camera=self._filming is not None,
            viewers=len(self.viewers),
            members=members,
            tracked=bool(self._last and self._last.pose.tracked and self.timing.frames_per_s),
            fusion="none" if not is_worn else "aligned" if self.tracker.is_aligned else "aligning",
            frames_per_s=self.timing.frames_per_s,
            stages_ms=self.timing.stages_ms,
            height_m=self._height_m,
            recording=self.recorder.summary if self.recorder else None,
            outputs=self.senders.wanted,
            sending_to=self.senders.status(),
        )

    def _offer(self, result: Result) -> Result:
        self._last = result
        for viewer in self.viewers.values():
            viewer.put(result)
        return result

    def _stand_still(self) -> None:
        """Tell the viewers, once, that neither a camera nor a headset is left."""
        last = self._last
        if last and last.pose.tracked and time.perf_counter() - self._worn > _HEADSET_GONE_S:
            self._offer(replace(last, pose=replace(last.pose, tracked=False, seen=False, fused=False)))
