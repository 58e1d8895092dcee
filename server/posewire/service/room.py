"""A room: one person's poses, passed from its cameras and one headset to any number of viewers.

It knows nothing of sockets or HTTP. Times are by `time.perf_counter`, unless they are named `t`.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from posewire.service import metrics
from posewire.service.camera_reports import activity_of, camera_reports
from posewire.service.client import Client
from posewire.service.clock import ClockOffset
from posewire.service.engine import Engine
from posewire.service.frames import UNNAMED_CAMERA, LiveFrame, PoseUpdate
from posewire.service.newest import Newest
from posewire.service.outputs import Senders
from posewire.service.recordings import Recorder
from posewire.service.room_cameras import RoomCamera, RoomCameras
from posewire.service.timing import StageTimes
from posewire.tracker import Tracker
from posewire.tracking.pose import Pose
from posewire.tracking.views.status import CameraStatus
from posewire_protocol import messages
from posewire_protocol.api.rooms import CameraReport, HeightSource, Member, RoomStatus
from posewire_protocol.arrays import Array
from posewire_protocol.errors import ProtocolError
from posewire_protocol.skeleton import BODY, OFFSETS, JointTree, height_of

IDLE_S = 120  # a camera that has sent nothing for this long is closed, and the person is forgotten
_CAMERA_GONE_S = 0.3  # without a frame for this long, the body follows the headset alone
_HEADSET_GONE_S = 0.7  # longer than a WiFi stall; after it, another headset may take the room
_HEADSET_ONLY_STEP_S = 1 / 45  # a headset sends up to 120 times a second, which is more poses than anybody needs
_DEFAULT_HEIGHT_M = height_of(OFFSETS).item()


@dataclass
class RoomHeadset:
    """Where a room's devices come from, or last came from."""

    source: object  # a viewer, or the output to VRChat
    name: str
    space: int  # which of the source's reference spaces they are in
    heard_at: float
    clock_offset: ClockOffset = field(default_factory=ClockOffset)

    @property
    def is_live(self) -> bool:
        return time.perf_counter() - self.heard_at < _HEADSET_GONE_S


class Room:
    def __init__(self, name: str, model: str, engine: Engine, lan_host: str | None = None) -> None:
        self.name = name
        self.occupants = 0
        self.active_at = time.perf_counter()  # when it last had a frame or devices
        self.is_demo = False  # the server's own clip stands in for a camera
        self.cameras = RoomCameras()
        self.viewers: dict[Client, Newest[PoseUpdate]] = {}
        self.senders = Senders(name, self.add_devices, lan_host)
        self.recorder: Recorder | None = None
        self.last_recorder: Recorder | None = None  # the one that ended last
        self._model = model
        self._engine = engine
        self._tracker: Tracker | None = None
        self._set_height_m: float | None = None
        self._headset: RoomHeadset | None = None
        self._stage_times = StageTimes()
        self._last_update: PoseUpdate | None = None
        self._headset_only_due_at = self.active_at  # from then on, devices make a pose without waiting for a frame

    @property
    def tracker(self) -> Tracker:
        if self._tracker is None:
            self._tracker = Tracker(model=self._model, height_m=self._given_height_m)
        return self._tracker

    @property
    def headset_offset(self) -> float:
        """The server's time less the headset's."""
        return self._headset.clock_offset.seconds if self._headset else 0.0

    @property
    def skeleton(self) -> tuple[JointTree, Array]:
        """The joints and offsets of the last pose, or the standard ones before any."""
        if last := self._last_update:
            return last.pose.tree, last.pose.offsets
        return BODY, OFFSETS

    @property
    def clients(self) -> list[Client]:
        return [*(camera.client for camera in self.cameras), *self.viewers]

    def set_height(self, height_m: float | None) -> None:
        """None is automatic. Either way it overrules any height that the present cameras gave."""
        self._set_height_m = height_m
        for camera in self.cameras:
            camera.height_m = None
        self._apply_height()

    def end_demo(self) -> None:
        self.is_demo = False
        self._part_with(UNNAMED_CAMERA)

    @contextmanager
    def admit_camera(self, client: Client, hello: messages.Hello) -> Iterator[RoomCamera]:
        camera, replaced = self.cameras.join(client, hello)
        for other in replaced:
            if other.name == camera.name:  # the tracker finds the new one afresh, by its number
                self._engine.withdraw(self, other.name)
            else:
                self._part_with(other.name)
        self._apply_height()
        try:
            yield camera
        finally:
            if self.cameras.leave(camera):
                self._part_with(camera.name)
                self._apply_height()
                self._announce_if_deserted()

    @contextmanager
    def admit_viewer(self, client: Client) -> Iterator[Newest[PoseUpdate]]:
        if len(self.viewers) >= messages.MAX_VIEWERS:
            raise ProtocolError("full", f"this room already has {messages.MAX_VIEWERS} viewers; close one")
        self.viewers[client] = Newest()
        try:
            yield self.viewers[client]
        finally:
            del self.viewers[client]

    def submit(self, frame: LiveFrame) -> None:
        """A camera's frame."""
        self.active_at = time.perf_counter()
        self._headset_only_due_at = self.active_at + _CAMERA_GONE_S
        self._engine.submit(self, frame)

    def add_devices(self, source: object, space: int, t: float, rows: Array, *, floor_is_known: bool = True) -> None:
        """A headset's devices. The first headset keeps the room for as long as it goes on sending."""
        now = time.perf_counter()
        headset = self._headset
        if headset and headset.source is not source and headset.is_live:
            return
        if headset is None or headset.source is not source or headset.space != space:
            name = next((viewer.name for viewer in self.viewers if viewer is source), "VRChat")
            headset = self._headset = RoomHeadset(source, name, space, now)
            self.tracker.recentre(floor_is_known=floor_is_known)
        self.active_at = now
        headset.heard_at = now
        headset.clock_offset.update(t, now)
        self.tracker.add_checked_devices(t, rows)
        if now >= self._headset_only_due_at:
            self._headset_only_due_at = now + _HEADSET_ONLY_STEP_S
            self._engine.submit(self, self._headset_only_frame(t, now))

    def devices_at(self, at: float) -> Array | None:
        """Where the headset and its controllers were at a moment on the server's clock."""
        return self.tracker.devices_at(at - self.headset_offset) if self._live_headset else None

    def publish(self, frame: LiveFrame, pose: Pose) -> None:
        """Offer a pose to everybody, waiting for none. One that is no news goes only to its camera."""
        latency_s = time.perf_counter() - frame.received
        update = PoseUpdate(frame.seq, pose, frame.at, round(1000 * latency_s, 2), frame.camera_name)
        is_news = not (pose.is_repeat or self._is_out_of_order(frame))
        if is_news:
            self._offer(update)
        if frame.answer:
            frame.answer(frame, update)
        if not is_news:
            return
        self.senders.send(pose, self._headset and self._headset.source)
        if self.recorder:
            self.recorder.add(frame, pose)
        self._stage_times.add(frame, latency_s)
        metrics.LATENCY.observe(latency_s)

    def review(self) -> None:
        """Call a few times a second."""
        now = time.perf_counter()
        self._stage_times.review()
        self._announce_if_deserted()
        for camera in self.cameras:
            camera.rate.review()
            if now - camera.client.received_at > IDLE_S:
                camera.client.dismiss("idle", f"this camera has sent nothing for {IDLE_S} s; connect again to carry on")
        if self._tracker and len(self.cameras) > 1:
            self._tracker.steer({camera.name: camera.steering for camera in self.cameras})
        if now - self.active_at > IDLE_S:
            self._tracker = None

    def status(self) -> RoomStatus:
        """All but what is known only from the state folder."""
        headset = self._live_headset
        members = [_member(camera.client, "camera", camera.label) for camera in self.cameras]
        for viewer in self.viewers:
            members.append(
                _member(viewer, "headset" if headset and headset.source is viewer else "viewer", viewer.name)
            )
        height_source, body_height_m = self._height_in_use()
        frames_per_s = self._stage_times.frames_per_s
        recorder = self.recorder or self.last_recorder
        return RoomStatus(
            name=self.name,
            kept=False,
            demo=self.is_demo,
            camera=self._has_camera,
            cameras=self._camera_reports(),
            viewers=len(self.viewers),
            members=members,
            tracked=bool(self._last_update and self._last_update.pose.tracked and frames_per_s),
            fusion="none" if headset is None else "aligned" if self.tracker.is_aligned else "aligning",
            frames_per_s=frames_per_s,
            stages_ms=self._stage_times.stages_ms,
            height_m=self._given_height_m,
            height_source=height_source,
            body_height_m=round(body_height_m, 3),
            recording=self.recorder.summary if self.recorder else None,
            last_recording=self.last_recorder.summary if self.last_recorder else None,
            outputs=self.senders.wanted.on(),
            sending_to=self.senders.sending_to(),
            output_status=self.senders.status(),
            trouble=recorder.trouble if recorder else None,
        )

    def status_for(self, client: Client) -> messages.Status:
        """The `status` message for one client."""
        headset = self._live_headset
        return messages.Status(
            room=self.name,
            demo=self.is_demo,
            camera=self._has_camera,
            downloading=False,
            headset="none" if headset is None else "this" if headset.source is client else "other",
            headset_name=headset.name if headset else None,
        )

    def status_for_camera(self, camera: RoomCamera, downloading: bool) -> messages.Status:
        own: dict[str, object] = {"downloading": downloading, "displaced": camera.displaced}
        if camera.name:
            own["rig"] = self.cameras.rig
        if others := [other.label for other in self.cameras if other is not camera]:
            own |= {"other_cameras": others, "activity": activity_of(camera, self._findings().get(camera.name))}
        return self.status_for(camera.client).model_copy(update=own)

    @property
    def _has_camera(self) -> bool:
        return len(self.cameras) > 0 or self.is_demo

    @property
    def _live_headset(self) -> RoomHeadset | None:
        return self._headset if self._headset and self._headset.is_live else None

    @property
    def _given_height_m(self) -> float | None:
        return self.cameras.height_m or self._set_height_m

    def _height_in_use(self) -> tuple[HeightSource, float]:
        if self.cameras.height_m:
            return "camera", self.cameras.height_m
        if self._set_height_m:
            return "set", self._set_height_m
        if self._tracker and self._tracker.measured_height_m:
            return "measured", self._tracker.measured_height_m
        return "default", _DEFAULT_HEIGHT_M

    def _apply_height(self) -> None:
        if self._tracker:
            self._tracker.set_height(self._given_height_m)

    def _part_with(self, camera_name: str) -> None:
        self._engine.withdraw(self, camera_name)
        if self._tracker:
            self._tracker.remove_camera(camera_name)

    def _findings(self) -> dict[str, CameraStatus]:
        """What the tracker knows of each camera, by name."""
        return {status.name: status for status in self._tracker.cameras()} if self._tracker else {}

    def _camera_reports(self) -> list[CameraReport]:
        hips = self._last_update.pose.root if self._last_update else np.zeros(3)
        return camera_reports(list(self.cameras), self._findings(), hips)

    def _is_out_of_order(self, frame: LiveFrame) -> bool:
        """A camera that takes over may start with frames from before the last pose."""
        last = self._last_update
        return last is not None and frame.camera_name != last.camera_name and frame.at <= last.at

    def _headset_only_frame(self, t: float, now: float) -> LiveFrame:
        """A moment at which to follow the headset. Its `seq` and `t` carry on from the camera's, if there was one."""
        at = t + self.headset_offset
        frame = LiveFrame(0, t, at, now, camera=None, content=None)
        if last := self._last_update:
            frame.seq = last.seq
            frame.t = last.pose.t + at - last.at
            frame.camera_name = last.camera_name
        return frame

    def _offer(self, update: PoseUpdate) -> None:
        self._last_update = update
        for updates in self.viewers.values():
            updates.put(update)

    def _announce_if_deserted(self) -> None:
        """Tell the viewers, once, that neither a camera nor a headset is left."""
        last = self._last_update
        if last and last.pose.tracked and not self._has_camera and self._live_headset is None:
            self._offer(replace(last, pose=replace(last.pose, tracked=False, seen=False, fused=False)))


def _member(client: Client, role: Literal["camera", "headset", "viewer"], name: str) -> Member:
    return Member(role=role, name=name, device_id=client.device.id if client.device else None)
