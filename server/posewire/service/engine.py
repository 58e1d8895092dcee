"""Track the newest frame of every camera that has one, all in one call.

It runs on the event loop: a call takes less time than handing it to a thread is worth. Frames that arrive meanwhile
make up the next, so batches grow with the load, and past capacity every room slows down alike.
"""

import asyncio
import itertools
import time
from typing import Protocol

from posewire.service import metrics
from posewire.service.frame_observations import observe_frames
from posewire.service.frames import LiveFrame
from posewire.tracker import Tracker, track_together
from posewire.tracking.pose import Pose
from posewire.tracking.timing import smoothing_gain

_LARGEST_BATCH = 32  # a larger one saves little more, and holds the event loop for longer
_CROWD_ROOMS = 12  # with this many rooms sending, waiting for more of them saves much CPU
_GATHER_S = 0.003
_ACTIVE_S = 2.0  # a room counts as sending for this long after it was tracked

_SLOWEST_INTERVAL_S = 0.1  # rooms that wait this long between poses are barely usable, so no more are let in
_FEWEST_ROOMS_TO_BE_FULL = 3
_STRAIN_MEMORY_S = 1.5


class TrackedRoom(Protocol):
    """What the engine needs of a room."""

    @property
    def tracker(self) -> Tracker: ...

    @property
    def headset_offset(self) -> float: ...

    def publish(self, frame: LiveFrame, pose: Pose) -> None: ...


_Sender = tuple[TrackedRoom, str]  # with the name of one of its cameras


class Engine:
    def __init__(self) -> None:
        self._waiting: dict[_Sender, LiveFrame] = {}
        self._is_scheduled = False
        self._tracked_at: dict[TrackedRoom, float] = {}  # of the rooms that are sending
        self._strain_s = 0.0
        self._reviewed_at = time.perf_counter()
        # Since that review:
        self._frames_tracked = 0
        self._late_intervals_s = 0.0

    @property
    def is_overloaded(self) -> bool:
        return self._strain_s > _SLOWEST_INTERVAL_S and len(self._tracked_at) >= _FEWEST_ROOMS_TO_BE_FULL

    def submit(self, room: TrackedRoom, frame: LiveFrame) -> None:
        sender = (room, frame.camera_name)
        if sender in self._waiting:
            frame.is_late = True
            metrics.DROPPED.inc()
        self._waiting[sender] = frame
        if not self._is_scheduled:
            self._schedule(_GATHER_S if len(self._tracked_at) >= _CROWD_ROOMS else 0)

    def withdraw(self, room: TrackedRoom, camera_name: str) -> None:
        """Track a camera's waiting frame now, since it is leaving."""
        if (room, camera_name) in self._waiting:
            self._track([(room, camera_name)])

    def review(self) -> None:
        """Call often. Strain is the mean time between a room's poses, counting those that dropped no frame as 0."""
        now = time.perf_counter()
        strain_s = self._late_intervals_s / max(self._frames_tracked, 1)
        self._strain_s += (strain_s - self._strain_s) * smoothing_gain(now - self._reviewed_at, _STRAIN_MEMORY_S).item()
        self._reviewed_at = now
        self._frames_tracked = 0
        self._late_intervals_s = 0.0
        self._tracked_at = {room: at for room, at in self._tracked_at.items() if now - at < _ACTIVE_S}

    def _schedule(self, delay_s: float) -> None:
        self._is_scheduled = True
        loop = asyncio.get_running_loop()
        if delay_s:
            loop.call_later(delay_s, self._run)
        else:
            loop.call_soon(self._run)

    def _run(self) -> None:
        self._is_scheduled = False
        if len(self._waiting) > _LARGEST_BATCH:
            self._schedule(0)
        self._track(list(itertools.islice(self._waiting, _LARGEST_BATCH)))

    def _track(self, senders: list[_Sender]) -> None:
        started = time.perf_counter()
        frames = [self._waiting.pop(sender) for sender in senders]
        observed = observe_frames(frames)
        if observed is None:
            return
        indices, observations = observed
        batch = [(senders[index][0], frames[index]) for index in indices]
        observations.headset_t[:] = [frame.at - room.headset_offset for room, frame in batch]
        camera_names = [frame.camera_name for _, frame in batch]
        poses = track_together([room.tracker for room, _ in batch], observations, camera_names)

        took_s = time.perf_counter() - started
        for (room, frame), pose in zip(batch, poses, strict=True):
            if not pose.is_repeat:
                if frame.is_late:
                    self._late_intervals_s += started - self._tracked_at.get(room, started)
                self._tracked_at[room] = started
                self._frames_tracked += 1
            frame.stages_s["tracking"] = took_s
            room.publish(frame, pose)
        metrics.BATCH.observe(len(batch))
