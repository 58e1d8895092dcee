"""Where each virtual tracker sits on the body, for any program that takes full-body trackers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from posewire_protocol import skeleton
from posewire_protocol.api.outputs import TrackerGroup
from posewire_protocol.arrays import Array


@dataclass(frozen=True)
class TrackerSite:
    """A knee's tracker is at the knee but turns with the thigh, as one strapped above the knee does."""

    name: str
    position_joint: str
    rotation_joint: str


HEAD = TrackerSite("head", "Head", "Head")
SITES: dict[TrackerGroup, tuple[TrackerSite, ...]] = {
    "hip": (TrackerSite("hip", "Hips", "Hips"),),
    "feet": (
        TrackerSite("left_foot", "LeftFoot", "LeftFoot"),
        TrackerSite("right_foot", "RightFoot", "RightFoot"),
    ),
    "knees": (
        TrackerSite("left_knee", "LeftLowerLeg", "LeftUpperLeg"),
        TrackerSite("right_knee", "RightLowerLeg", "RightUpperLeg"),
    ),
    "chest": (TrackerSite("chest", "UpperChest", "UpperChest"),),
    "elbows": (
        TrackerSite("left_elbow", "LeftLowerArm", "LeftUpperArm"),
        TrackerSite("right_elbow", "RightLowerArm", "RightUpperArm"),
    ),
}


def sites_in(groups: Iterable[TrackerGroup]) -> list[TrackerSite]:
    """Each site once, in the order of `SITES`."""
    wanted = set(groups)
    return [site for group, sites in SITES.items() if group in wanted for site in sites]


class VirtualTrackers:
    def __init__(self, sites: Sequence[TrackerSite]) -> None:
        self.sites = sites
        self._position_joints = [skeleton.JOINTS.index(site.position_joint) for site in sites]
        self._rotation_joints = [skeleton.JOINTS.index(site.rotation_joint) for site in sites]

    def poses(self, root: Array, world_rotations: Array, offsets: Array) -> tuple[Array, Array]:
        """Each tracker's position (sites, 3) and rotation (sites, 3, 3), from the joints' rotations (22, 3, 3)."""
        joints = root + skeleton.positions(world_rotations, offsets)
        return joints[self._position_joints], world_rotations[self._rotation_joints]
