"""`Motion`, which every file writer takes, and how a run of tracked poses becomes one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from posewire.files.frame_rates import USUAL_FPS
from posewire.tracking.pose import Pose
from posewire.tracking.timing import STRANGER_AFTER_S
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.devices import WORN_ON
from posewire_protocol.errors import InputError
from posewire_protocol.resampling import Resampling
from posewire_protocol.rotations import matrix_from_xyzw


def _frame_type(joint_count: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("t", "<f8"),
            ("tracked", "?"),
            ("fused", "?"),
            ("root", "<f4", 3),
            ("rotations", "<f4", (joint_count, 4)),
            ("offsets", "<f4", (joint_count, 3)),
            ("contacts", "<f4", 2),
        ]
    )


# A pose as it is stored. Recordings are files of these, so a change needs a new `recording.VERSION`.
FRAME = _frame_type(joint_count=22)

_LIFTED_FOOT_WEIGHT = 0.05  # beside 1 for a planted foot; it leaves something to go by in a jump
_STEADY_WITHIN_STEPS = 0.25  # frames this close to even times are kept as they are
_SHORTEST_STEP_S = 1e-6
_MOST_FRAMES_PER_POSE = 20  # keeps a long pause in quick frames from filling the disk


@dataclass(frozen=True)
class Motion:
    """A take as animation formats hold it: one set of bone lengths, even time steps, and a pose in every frame.

    Frame 0 is the first pose's moment. A short gap with nobody is bridged, and a longer one holds the nearest pose.
    """

    tree: skeleton.JointTree
    offsets: Array  # (joints, 3) in metres, from each joint's parent
    root: Array  # (frames, 3) in metres
    rotations: Array  # (frames, joints, 4) as x, y, z, w, relative to each joint's parent
    frame_time_s: float

    @classmethod
    def from_poses(cls, poses: Sequence[Pose]) -> Self:
        tree = poses[0].tree if poses else skeleton.BODY
        return cls.from_frames(as_frames(poses, _frame_type(len(tree.names))), tree)

    @classmethod
    def from_frames(cls, frames: Array, tree: skeleton.JointTree = skeleton.BODY) -> Self:
        """From an array of FRAME, such as a recording."""
        tracked = frames[frames["tracked"]]
        if not len(tracked):
            raise InputError(f"nobody was found in any of its {len(frames)} frames")
        offsets = np.median(tracked["offsets"][len(tracked) // 2 :], axis=0)  # bone lengths have settled by then
        root = _root_for(offsets, tracked, tree)

        even_times = _even_times(frames["t"])
        resampling = _bridging_short_gaps(tracked["t"], even_times)
        return cls(
            tree=tree,
            offsets=offsets,
            root=resampling.linear(root),
            rotations=resampling.quaternions(tracked["rotations"]),
            frame_time_s=float(even_times[1] - even_times[0]) if len(even_times) > 1 else 1 / USUAL_FPS,
        )


def as_frames(poses: Sequence[Pose], frame_type: np.dtype[np.void] = FRAME) -> Array:
    """The poses as an array of FRAME."""
    frames = np.zeros(len(poses), frame_type)
    if poses:
        for name in frame_type.names or ():
            frames[name] = [getattr(pose, name) for pose in poses]
    return frames


def _root_for(offsets: Array, frames: Array, tree: skeleton.JointTree) -> Array:
    """Each frame's root (frames, 3) for a body with these offsets in place of the frame's own.

    Other bone lengths would move the feet, so the root moves instead, and the planted ones stay where they were.
    With a headset, the head and hands have as good a claim to stay.
    """
    world_rotations = skeleton.world_from_local(matrix_from_xyzw(frames["rotations"]), tree.parents)
    displacements = skeleton.positions(world_rotations, offsets - frames["offsets"], tree)
    anchors = [tree.names.index(skeleton.JOINTS[joint]) for joint in (*skeleton.pair("Foot"), *WORN_ON)]
    foot_weights = frames["contacts"] + _LIFTED_FOOT_WEIGHT
    device_weights = np.outer(frames["fused"], np.ones(len(WORN_ON)))
    weights = np.hstack([foot_weights, device_weights])[..., None]
    return frames["root"] - (displacements[:, anchors] * weights).sum(1) / weights.sum(1)


def _bridging_short_gaps(tracked_times: Array, times: Array) -> Resampling:
    """Interpolate between the tracked frames, unless they are so far apart that two people may be at the ends."""
    resampling = Resampling.between(tracked_times, times)
    is_long = tracked_times[resampling.after] - tracked_times[resampling.before] > STRANGER_AFTER_S
    return replace(resampling, fraction=np.where(is_long, resampling.fraction.round(), resampling.fraction))


def _even_times(times: Array) -> Array:
    """The frames' own times if they are steady, or else their usual step over the same span."""
    even = np.linspace(times[0], times[-1], len(times))
    if len(times) < 3 or np.abs(times - even).max() < _STEADY_WITHIN_STEPS * (even[1] - even[0]):
        return even
    usual_step_s = max(float(np.median(np.diff(times))), _SHORTEST_STEP_S)
    steps = min(round((times[-1] - times[0]) / usual_step_s), _MOST_FRAMES_PER_POSE * len(times))
    return np.linspace(times[0], times[-1], steps + 1)
