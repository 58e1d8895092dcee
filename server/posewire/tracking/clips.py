"""Whole clips at once: the frames of all of them go through the lifter side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from posewire.tracking import pipeline
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import Observations
from posewire.tracking.person import Person
from posewire.tracking.pose import Pose
from posewire.tracking.state import CameraState
from posewire_models import inputs
from posewire_models.lifter import Lifter
from posewire_protocol.arrays import Array

OnProgress = Callable[[int], None] | None  # is told how many more frames are done
_DEVICES_AHEAD_S = 0.5  # their clock may run this far ahead of the camera's


@dataclass(frozen=True)
class ObservedClip:
    """A clip's observations, and what a headset recorded meanwhile."""

    observations: Observations
    device_times: Array = field(default_factory=lambda: np.zeros(0))
    device_rows: Array = field(default_factory=lambda: np.zeros((0, 3, 7)))  # as in `posewire_protocol.devices`

    @property
    def has_devices(self) -> bool:
        return len(self.device_times) > 0


class DevicePlayer:
    """Gives a person a clip's devices, as they would have arrived live."""

    def __init__(self, person: Person, clip: ObservedClip) -> None:
        self._person = person
        self._clip = clip
        self._played = 0

    def play_until(self, t: float) -> None:
        end = int(self._clip.device_times.searchsorted(t + _DEVICES_AHEAD_S, "right"))
        for sample in range(self._played, end):
            self._person.start_fusion().history.add(self._clip.device_times[sample], self._clip.device_rows[sample])
        self._played = max(self._played, end)


class _Column(NamedTuple):
    """The frames of one number, from every clip that is long enough."""

    clips: Array  # their indices
    rows: Array  # in all the clips' frames, joined end to end
    observations: Observations


def _side_by_side(clips: Sequence[Observations]) -> Iterator[_Column]:
    lengths = np.array([len(clip) for clip in clips])
    starts = lengths.cumsum() - lengths
    joined = Observations.concatenate(clips)
    for frame in range(lengths.max()):
        running = np.flatnonzero(lengths > frame)
        rows = starts[running] + frame
        # One clip, which is the usual case, is quicker to slice than to index.
        yield _Column(running, rows, joined[rows] if len(rows) > 1 else joined[rows[0] : rows[0] + 1])


def track_clips(
    people: Sequence[Person], clips: Sequence[ObservedClip], on_progress: OnProgress = None
) -> list[list[Pose]]:
    """The poses that each person would be given live."""
    poses: list[list[Pose]] = [[] for _ in clips]
    players = {index: DevicePlayer(people[index], clip) for index, clip in enumerate(clips) if clip.has_devices}
    for column in _side_by_side([clip.observations for clip in clips]):
        running = column.clips.tolist()
        for row, index in enumerate(running if players else ()):
            if index in players:
                players[index].play_until(column.observations.headset_t[row])
        tracked = pipeline.track([people[index] for index in running], column.observations)
        for index, pose in zip(running, tracked, strict=True):
            poses[index].append(pose)
        if on_progress:
            on_progress(len(running))
    return poses


def estimate_clips(
    lifter: Lifter, clips: Sequence[Observations], devices: Sequence[Array] | None, on_progress: OnProgress = None
) -> list[Estimate | None]:
    """Each clip's estimates over time, or None for one with no frames. Somebody must have been found in every frame.

    `devices` has the lifter's input for each clip's frames, if a headset was worn.
    """
    lengths = [len(clip) for clip in clips]
    if not any(lengths):
        return [None] * len(clips)
    all_devices = np.concatenate(devices) if devices else no_devices(sum(lengths))
    memories = [lifter.new_memory() for _ in clips]
    cameras = CameraState.new(len(clips))
    running = np.arange(len(clips))
    joined: Estimate | None = None
    for column in _side_by_side(clips):
        if len(column.clips) < len(running):
            cameras = cameras[np.isin(running, column.clips)]
            running = column.clips
        own_memories = [memories[index] for index in running]
        estimate = pipeline.estimate_bodies(
            lifter, own_memories, cameras, column.observations, all_devices[column.rows]
        )
        if joined is None:
            joined = estimate[np.zeros(sum(lengths), int)]  # room for every frame
        joined[column.rows] = estimate
        if on_progress:
            on_progress(len(running))
    assert joined is not None
    ends = np.cumsum(lengths)
    return [joined[end - length : end] if length else None for length, end in zip(lengths, ends, strict=True)]


def no_devices(frames: int) -> Array:
    """The lifter's `devices` for frames without a headset, in no memory."""
    return np.broadcast_to(np.float32(0), (frames, *inputs.DEVICES_SHAPE))
