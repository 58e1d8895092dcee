"""Whole clips at once: the frames of all of them go through the lifter side by side."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posewire.tracking import estimator, offline
from posewire.tracking.estimator import Estimate
from posewire.tracking.pose import Pose
from posewire.tracking.tracker import Tracker, track_together
from posewire_models import lifter
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array

Advance = Callable[[int], None] | None  # is told how many more frames are done


class Recorded(NamedTuple):
    """A clip's observations, and what its headset recorded: times, and rows as in `posewire_protocol.devices`."""

    seen: Array
    device_times: Array = np.zeros(0)
    device_rows: Array = np.zeros((0, 3, 7))


class Bodies(NamedTuple):
    """A standard-size body in the lifter's camera frame, frame by frame. Frames with nobody hold the nearest."""

    found: Array  # (frames,)
    joints: Array  # (frames, 22, 3)
    rotations: Array  # (frames, 22, 3, 3), each relative to the camera
    up: Array  # (frames, 3)


_DEVICES_AHEAD_S = 0.5  # their clock may run this far ahead of the camera's


def _side_by_side(clips: Sequence[Array]) -> Iterator[tuple[Array, Array, Array]]:
    """For each frame number: the clips that are that long, its rows in all clips joined, and their observations."""
    lengths = np.array([len(clip) for clip in clips])
    starts, joined = lengths.cumsum() - lengths, np.concatenate(clips)
    for frame in range(lengths.max()):
        running = np.flatnonzero(lengths > frame)
        yield running, starts[running] + frame, joined.take(starts[running] + frame)


def _feeder(tracker: Tracker, clip: Recorded) -> Callable[[float], None]:
    """A function that gives the tracker the devices up to a moment."""
    given = 0

    def feed(t: float) -> None:
        nonlocal given
        while given < len(clip.device_times) and clip.device_times[given] <= t + _DEVICES_AHEAD_S:
            tracker.add_checked_devices(clip.device_times[given], clip.device_rows[given])
            given += 1

    return feed


def track_clips(trackers: Sequence[Tracker], clips: Sequence[Recorded], advance: Advance = None) -> list[list[Pose]]:
    """The poses that each tracker would give live. The lifter's devices are left in the observations."""
    poses: list[list[Pose]] = [[] for _ in clips]
    feeders = {i: _feeder(trackers[i], clip) for i, clip in enumerate(clips) if len(clip.device_times)}
    for frame, (running, _, seen) in enumerate(_side_by_side([clip.seen for clip in clips])):
        fed = [(index, row) for row, index in enumerate(running.tolist()) if index in feeders]
        for index, row in fed:
            feeders[index](seen["headset_t"][row])
        for index, pose in zip(running, track_together([trackers[index] for index in running], seen), strict=True):
            poses[index].append(pose)
        for index, row in fed:
            clips[index].seen[frame] = seen[row]
        if advance:
            advance(len(running))
    return poses


def track_clips_offline(
    trackers: Sequence[Tracker], clips: Sequence[Recorded], advance: Advance = None
) -> list[list[Pose]]:
    """As `track_clips`, using later frames as well as earlier ones."""
    for tracker, clip in zip(trackers, clips, strict=True):
        if len(clip.device_times):  # a live pass finds the camera in the headset's space
            track_clips([tracker], [clip])
    found = [clip.seen[clip.seen["found"]] for clip in clips]
    estimates = _estimate(trackers[0].person.lifter, found, True, advance)
    return [
        offline.place(tracker.person, clip.seen, estimate, _feeder(tracker, clip))
        for tracker, clip, estimate in zip(trackers, clips, estimates, strict=True)
    ]


def lift_clips(clips: Sequence[Array], model: str, offline: bool = False, advance: Advance = None) -> list[Bodies]:
    """Bodies before any smoothing or grounding, for arrays of observations."""
    lifted = []
    estimates = _estimate(lifter.shared(model), [seen[seen["found"]] for seen in clips], offline, advance)
    for seen, estimate in zip(clips, estimates, strict=True):
        found, count = seen["found"].copy(), len(skeleton.JOINTS)
        if advance:
            advance(int((~found).sum()))
        if estimate is None or not estimate.is_body.any():
            lifted.append(
                Bodies(
                    found & False, *(np.zeros((len(seen), *s), np.float32) for s in ((count, 3), (count, 3, 3), (3,)))
                )
            )
            continue
        found[found] = estimate.is_body
        nearest = np.interp(np.arange(len(seen)), np.flatnonzero(found), np.arange(found.sum())).round().astype(int)
        held = estimate.at(np.flatnonzero(estimate.is_body)[nearest])
        body = held.body
        joints = skeleton.positions(body.rotations, skeleton.offsets_for(body.proportions)) + body.root[:, None]
        lifted.append(Bodies(found, joints, body.rotations, held.up))
    return lifted


def _estimate(
    model: lifter.Lifter, clips: Sequence[Array], both_ways: bool, advance: Advance
) -> Sequence[Estimate | None]:
    """Each clip's estimates over time, or None for one with no frames. Somebody must have been found in every frame."""
    if not any(map(len, clips)):
        return [None] * len(clips)
    pasts, state = [model.new_past() for _ in clips], np.zeros(len(clips), estimator.STATE)
    ends = np.cumsum([len(clip) for clip in clips])
    whole: Estimate | None = None
    for running, rows, seen in _side_by_side(clips):
        own = state if len(running) == len(clips) else state[running]
        estimate = estimator.estimate(model, [pasts[index] for index in running], own, seen)
        if own is not state:
            state[running] = own
        whole = whole or estimate.at(np.zeros(ends[-1], int))
        for array, part in zip(whole.arrays(), estimate.arrays(), strict=True):
            array[rows] = part
        if advance:
            advance(len(running))
    ahead = [
        whole.at(slice(end - len(clip), end)) if whole and len(clip) else None
        for clip, end in zip(clips, ends, strict=True)
    ]
    if not both_ways:
        return ahead
    behind = _estimate(
        model, [offline.reverse(clip, e) if e else clip for clip, e in zip(clips, ahead, strict=True)], False, None
    )
    return [a and b and offline.merge(clip["t"], a, b) for clip, a, b in zip(clips, ahead, behind, strict=True)]
