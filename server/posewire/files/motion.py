"""Turn a run of poses into a BVH file, which has one skeleton and one frame time."""

from collections.abc import Sequence

import numpy as np

from posewire.tracking.pose import Pose
from posewire_protocol import bvh, skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.devices import WORN_ON
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import blend_xyzw, matrix_from_xyzw

# A pose as it is stored. Recordings are files of these, so a change needs a new `recording.VERSION`.
FRAME = np.dtype(
    [
        ("t", "<f8"),
        ("tracked", "?"),
        ("fused", "?"),
        ("root", "<f4", 3),
        ("rotations", "<f4", (len(skeleton.JOINTS), 4)),
        ("offsets", "<f4", (len(skeleton.JOINTS), 3)),
        ("contacts", "<f4", 2),
    ]
)
_ANCHORS = [*skeleton.pair("Foot"), *WORN_ON]
_MOST_FRAMES_PER_POSE = 20  # keeps a long pause in quick frames from filling the disk


def as_frames(poses: Sequence[Pose]) -> Array:
    frames = np.zeros(len(poses), FRAME)
    for name in FRAME.names if poses and FRAME.names else ():
        frames[name] = [getattr(pose, name) for pose in poses]
    return frames


def to_bvh(frames: Array) -> str:
    """Frame 0 is the first pose's moment, and frames with nobody in them hold the nearest pose."""
    tracked = frames[frames["tracked"]]
    if not len(tracked):
        raise InputError(f"nobody was found in any of its {len(frames)} frames")
    times, seen_at, xyzw, live_offsets = frames["t"], tracked["t"], tracked["rotations"], tracked["offsets"]
    offsets = np.median(live_offsets[len(tracked) // 2 :], axis=0)

    # Other bone lengths would move the feet; move the root instead, so that the planted ones stay where they were.
    # With a headset, the head and hands have as good a claim.
    moved = skeleton.positions(skeleton.world_from_local(matrix_from_xyzw(xyzw)), offsets - live_offsets)[:, _ANCHORS]
    weight = np.hstack([tracked["contacts"] + 0.05, np.outer(tracked["fused"], [1] * len(WORN_ON))])[..., None]
    root = tracked["root"] - (moved * weight).sum(1) / weight.sum(1)

    nearest = np.interp(times, seen_at, np.arange(len(tracked))).round().astype(int)
    grid = _even_times(times)
    at = np.interp(grid, times, np.arange(len(times)))
    before, after, share = nearest[np.floor(at).astype(int)], nearest[np.ceil(at).astype(int)], (at % 1)[:, None]
    rotations = matrix_from_xyzw(blend_xyzw(xyzw[before], xyzw[after], share[..., None]))
    frame_time = float(grid[1] - grid[0]) if len(grid) > 1 else 1 / 30
    return bvh.to_text(offsets, root[before] * (1 - share) + root[after] * share, rotations, frame_time)


def _even_times(times: Array) -> Array:
    """The frames' own times if they are steady, or else their usual step over the same span."""
    even = np.linspace(times[0], times[-1], len(times))
    if len(times) < 3 or np.abs(times - even).max() < 0.25 * (even[1] - even[0]):
        return even
    steps = round((times[-1] - times[0]) / max(float(np.median(np.diff(times))), 1e-6))
    return np.linspace(times[0], times[-1], min(steps, _MOST_FRAMES_PER_POSE * len(times)) + 1)
