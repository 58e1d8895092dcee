"""Give every take its camera: from a camera file if there is one, or else solved from the 2D and the 3D."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from posewire.evaluation import h36m, skeletons
from posewire.evaluation.calibration import Matches, solve
from posewire.evaluation.cameras import UNMOVED, Camera, Lens
from posewire.evaluation.parts import CameraTable, Footage, Truth
from posewire.tracking.observation import LEAST_CONFIDENCE, USUAL_FOCAL
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

SOLVED, ASSUMED = "solved from the 2D and 3D", "assumed, since the 3D is not placed in front of the camera"
_GOOD_FIT, _WORST_FIT = 0.02, 0.1  # in body lengths; a good detector is within about 0.01
_FRAMES_A_TAKE, _POINTS_A_CAMERA, _FEWEST_POINTS = 60, 3000, 8


class Viewpoint(NamedTuple):
    camera: Camera
    origin: str  # a file's name, SOLVED or ASSUMED


class _Shot:
    """One take, as far as its camera is concerned."""

    def __init__(self, seen: Footage, truth: Truth, focal_px: float | None) -> None:
        assert truth.layout
        self.seen, self.truth = seen, truth
        shared = skeletons.shared(seen.layout, truth.layout)
        step = len(truth.joints) // _FRAMES_A_TAKE + 1
        self.keypoints = seen.keypoints[::step, skeletons.rows_of(shared, seen.layout)].astype(float)
        self.joints = truth.joints[::step, skeletons.rows_of(shared, truth.layout)].astype(float)
        self.sure = self.keypoints[..., 2] >= LEAST_CONFIDENCE
        if self.sure.sum() < _FEWEST_POINTS:
            raise InputError(f"{seen.origin}: nobody is seen in {seen.key}")
        pixels = self.keypoints[..., :2][self.sure]
        if np.abs(pixels).max() < 4:
            raise InputError(f"{seen.origin}: the 2D must be in pixels, but that of {seen.key} looks normalised")
        body_px = max(4 * np.sqrt((_centred(self.keypoints[..., :2], self.sure) ** 2).sum(1).mean()), 1)
        self.matches = Matches(self.joints[self.sure], pixels, np.full(len(pixels), body_px))

        stated, is_h36m = focal_px or seen.focal_px, seen.key.camera in h36m.CAMERAS
        focal = stated or (h36m.FOCAL_PX / 1000 * seen.size[0] if is_h36m else USUAL_FOCAL * max(seen.size))
        self.lens = Lens(np.full(2, focal), np.divide(seen.size, 2), np.zeros(5))
        self.freedom = np.array([0 if stated else 0.05 if is_h36m else 0.4, *np.multiply(seen.size, 0.015), 0.15, 0.15])
        self.is_placed = truth.space == "camera" or (truth.space == "unknown" and self._faces_camera())

    def _faces_camera(self) -> bool:
        """Whether 3D of an unknown frame is in the camera's: wholly ahead or centred on the pelvis, and alike."""
        ahead, rooted = self.joints[..., 2].min() > 0.3, np.ptp(self.joints.mean(1), axis=0).max() < 1
        return bool(ahead or (rooted and not self.truth.joints[:, 0].any())) and self.looks_alike()

    def looks_alike(self) -> bool:
        """Whether the 3D, seen along its z axis, has the shape of the 2D."""
        ours, theirs = _centred(self.keypoints[..., :2], self.sure), _centred(self.joints[..., :2], self.sure)
        return bool(np.vdot(ours, theirs) > 0.85 * np.linalg.norm(ours) * np.linalg.norm(theirs))


def _centred(points: Array, sure: Array) -> Array:
    """The sure points (n, 2), each relative to the middle of its frame's."""
    middle = (points * sure[..., None]).sum(1) / np.maximum(sure.sum(1), 1)[:, None]
    return (points - middle[:, None])[sure]


def find(takes: list[tuple[Footage, Truth]], tables: list[CameraTable], focal_px: float | None) -> list[Viewpoint]:
    """A subject's takes share their cameras, as in Human3.6M, unless they show otherwise."""
    groups = defaultdict(list)
    for index, (seen, truth) in enumerate(takes):
        shot = _Shot(seen, truth, focal_px)
        groups[seen.key.subject, seen.key.camera or index, shot.is_placed, seen.size].append((index, shot))
    found: dict[int, Viewpoint] = {}
    for group in groups.values():
        indices, shots = zip(*group, strict=True)
        found.update(zip(indices, _from_table(shots, tables) or _solved(shots), strict=True))
    return [found[index] for index in range(len(takes))]


def _from_table(shots: tuple[_Shot, ...], tables: list[CameraTable]) -> list[Viewpoint] | None:
    """Where a name lacks the subject or the camera, the entry that fits best."""
    key, matches = shots[0].seen.key, _pooled(shots)
    listed = [
        Viewpoint(Camera(lens, placement), table.origin)
        for table in tables
        for name, lens in table.lenses.items()
        for (subject, camera), placement in ({("", name): UNMOVED} if shots[0].is_placed else table.placements).items()
        if camera == name and key.camera in ("", name) and (not subject or key.subject in ("", subject))
    ]
    if not listed:
        return None
    best = min(listed, key=lambda viewpoint: matches.misfit(viewpoint.camera))
    if not matches.misfit(best.camera) < _WORST_FIT:
        raise InputError(
            f"through the camera in {best.origin}, the 3D of {key} does not land on its 2D; "
            "check that the files belong together, or leave the camera file out"
        )
    return [best] * len(shots)


def _solved(shots: tuple[_Shot, ...]) -> list[Viewpoint]:
    first = shots[0]
    shared = solve(_pooled(shots), first.lens, first.freedom, first.is_placed)
    viewpoints = []
    for shot in shots:
        camera, misfit = shared, shot.matches.misfit(shared)
        if len(shots) > 1 and misfit > _GOOD_FIT:
            own = solve(shot.matches, shot.lens, shot.freedom, shot.is_placed)
            camera = own if shot.matches.misfit(own) < misfit / 2 else shared
        if shot.matches.misfit(camera) < _WORST_FIT:
            viewpoints.append(Viewpoint(camera, SOLVED))
        elif shot.is_placed and shot.looks_alike():
            viewpoints.append(Viewpoint(Camera(shot.lens, UNMOVED), ASSUMED))
        elif np.median([other.matches.misfit(shared) for other in shots]) < _WORST_FIT:
            viewpoints.append(Viewpoint(shared, SOLVED))  # the detector failed on this take, which the score will show
        else:
            raise InputError(
                f"no camera puts the 3D of {shot.seen.key} in {shot.truth.origin} onto its 2D in {shot.seen.origin}; "
                "are they the same take, with the joints in the same order"
                + ", and is the 3D in the camera's frame (x right, y down, z ahead)" * shot.is_placed
                + "?"
            )
    return viewpoints


def _pooled(shots: tuple[_Shot, ...]) -> Matches:
    columns = [np.concatenate(column) for column in zip(*(shot.matches for shot in shots), strict=True)]
    chosen = np.random.default_rng(0).permutation(len(columns[0]))[:_POINTS_A_CAMERA]
    return Matches(*(column[chosen] for column in columns))
