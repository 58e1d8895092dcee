"""A frame on its way through the server, and the pose that comes of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from posewire.tracking.observation import Observations
from posewire.tracking.pose import Pose
from posewire_protocol import bvh, messages
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import matrix_from_xyzw, zxy_from_matrix
from posewire_protocol.skeleton import JointTree

UNNAMED_CAMERA = ""  # as the tracker knows it


class RawKeypoints(NamedTuple):
    """A frame's keypoints, which are observed together with those of other rooms."""

    layout: str
    size: tuple[int, int]
    rows: Array
    focal_px: float
    up: Array | None


@dataclass(slots=True)
class LiveFrame:
    """One frame, from its arrival until its pose is published. Times are in seconds."""

    seq: int
    t: float  # on its sender's clock
    at: float  # the same moment on the server's, which is `time.perf_counter`
    received: float  # on the server's clock
    camera: int | None  # its number, unless the frame is a headset's; times `t` from one camera can be compared
    content: RawKeypoints | Observations | None  # None is only a moment at which to follow the headset
    answer: "Callable[[LiveFrame, PoseUpdate | InputError], None] | None" = None
    stages_s: dict[str, float] = field(default_factory=dict)
    is_late: bool = False  # it replaced a frame that never had its turn
    camera_name: str = UNNAMED_CAMERA


@dataclass(frozen=True)
class PoseUpdate:
    """A frame's pose, packed once however many sockets it goes to."""

    seq: int
    pose: Pose
    at: float
    latency_ms: float
    camera_name: str

    @cached_property
    def packed(self) -> bytes:
        return self._pack(self.pose.rotations)

    def packed_with_keypoints(self) -> bytes:
        return self._pack(self.pose.rotations, self.pose.keypoints)

    def packed_as_bvh(self, near: Array | None) -> tuple[bytes, Array]:
        """With Euler angles that carry on from `near`, a viewer's last ones; and those angles."""
        angles = zxy_from_matrix(matrix_from_xyzw(self.pose.rotations), near)
        return self._pack(np.degrees(angles)), angles

    def _pack(self, rotations: Array, keypoints: Array | None = None) -> bytes:
        pose = self.pose
        message = messages.Pose(
            seq=self.seq,
            t=pose.t,
            tracked=pose.tracked,
            root=pose.root.tolist(),
            rotations=rotations.astype("<f4").tobytes(),
            latency_ms=self.latency_ms,
            at=self.at,
            seen=pose.seen,
            fused=pose.fused,
            camera=self.camera_name or None,
            keypoints=None if keypoints is None else keypoints.astype("<f4").tobytes(),
        )
        return messages.encode(message)


def skeleton_message(tree: JointTree, offsets: Array) -> bytes:
    return _skeleton_message(tree, offsets.astype(float).tobytes())


@lru_cache(maxsize=64)  # every viewer of a room asks for the same one
def _skeleton_message(tree: JointTree, offset_bytes: bytes) -> bytes:
    offsets = np.frombuffer(offset_bytes).reshape(-1, 3)
    message = messages.Skeleton(
        names=list(tree.names),
        parents=list(tree.parents),
        offsets=[(x, y, z) for x, y, z in offsets.tolist()],
        end_sites=dict(tree.end_sites),
        hierarchy=bvh.hierarchy_text(offsets, tree),
    )
    return messages.encode(message)
