"""Give every take its camera: from a camera file if there is one, or else solved from the 2D and the 3D."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posewire.evaluation import h36m, skeletons
from posewire.evaluation.calibration import Correspondences, LensPrior, solve
from posewire.evaluation.cameras import IDENTITY, CalibratedCamera, Lens
from posewire.evaluation.parts import CameraTable, Take2D, Take3D
from posewire.tracking.observation import LEAST_CONFIDENCE, USUAL_FOCAL
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

SOLVED = "solved from the 2D and 3D"
ASSUMED = "assumed, since the 3D is not placed in front of the camera"

# Reprojection errors, in body lengths. A good detector is within about 0.01.
_GOOD_ERROR = 0.02
_WORST_ERROR = 0.1
_OWN_CAMERA_GAIN = 2  # a take gets a camera of its own if that fits this many times better than the shared one

_FRAMES_A_TAKE = 60
_POINTS_A_CAMERA = 3000
_FEWEST_POINTS = 8
_LARGEST_NORMALISED = 4  # 2D that is all below this is not in pixels
_BODY_LENGTH_IN_RADII = 4  # where the radius is the points' root mean square distance from their middle

# Standard deviations of the prior on a lens.
_H36M_LOG_FOCAL_DEVIATION = 0.05
_ANY_LOG_FOCAL_DEVIATION = 0.4
_CENTRE_DEVIATION = 0.015  # of the picture's size
_DISTORTION_DEVIATION = 0.15

# 3D of an unknown frame may be in the camera's if it is all this far ahead, or has its pelvis at zero and stays put.
_NEAREST_M = 0.3
_STAYS_WITHIN_M = 1.0
_LEAST_LIKENESS = 0.85  # the cosine between the 2D and the 3D's x and y


class Viewpoint(NamedTuple):
    camera: CalibratedCamera
    origin: str  # a file's name, SOLVED or ASSUMED


class _SampledTake:
    """A few of a take's frames, and the points that its 2D and 3D share: all that finding its camera needs."""

    def __init__(self, take_2d: Take2D, take_3d: Take3D, focal_px: float | None) -> None:
        assert take_3d.layout
        self.take_2d = take_2d
        self.take_3d = take_3d
        names = skeletons.shared(take_2d.layout, take_3d.layout)
        step = len(take_3d.joints) // _FRAMES_A_TAKE + 1
        keypoints = take_2d.keypoints[::step, skeletons.rows_of(names, take_2d.layout)].astype(float)
        self._pixels = keypoints[..., :2]
        self._present = keypoints[..., 2] >= LEAST_CONFIDENCE
        self._joints = take_3d.joints[::step, skeletons.rows_of(names, take_3d.layout)].astype(float)

        pixels = self._pixels[self._present]
        if len(pixels) < _FEWEST_POINTS:
            raise InputError(f"{take_2d.origin}: nobody is seen in {take_2d.key}")
        if np.abs(pixels).max() < _LARGEST_NORMALISED:
            raise InputError(f"{take_2d.origin}: the 2D must be in pixels, but that of {take_2d.key} looks normalised")
        radius_px = np.sqrt((self._centred(self._pixels) ** 2).sum(1).mean())
        body_px = max(_BODY_LENGTH_IN_RADII * radius_px, 1)
        self.correspondences = Correspondences(self._joints[self._present], pixels, np.full(len(pixels), body_px))
        self.lens_prior = _lens_prior(take_2d, focal_px or take_2d.focal_px)
        self.is_in_camera_frame = take_3d.space == "camera" or (take_3d.space == "unknown" and self._faces_camera())

    def error_with(self, camera: CalibratedCamera) -> float:
        return self.correspondences.reprojection_error(camera)

    def looks_alike(self) -> bool:
        """Whether the 3D, seen along its z axis, has the shape of the 2D."""
        shape_2d = self._centred(self._pixels)
        shape_3d = self._centred(self._joints[..., :2])
        return bool(np.vdot(shape_2d, shape_3d) > _LEAST_LIKENESS * np.linalg.norm(shape_2d) * np.linalg.norm(shape_3d))

    def _faces_camera(self) -> bool:
        is_ahead = self._joints[..., 2].min() > _NEAREST_M
        stays_put = np.ptp(self._joints.mean(1), axis=0).max() < _STAYS_WITHIN_M
        is_pelvis_relative = stays_put and not self.take_3d.joints[:, 0].any()
        return bool(is_ahead or is_pelvis_relative) and self.looks_alike()

    def _centred(self, points: Array) -> Array:
        """Those of the points (frames, points, 2) that are present (n, 2), relative to the middle of their frame's."""
        middles = (points * self._present[..., None]).sum(1) / np.maximum(self._present.sum(1), 1)[:, None]
        return (points - middles[:, None])[self._present]


def _lens_prior(take_2d: Take2D, stated_focal_px: float | None) -> LensPrior:
    if stated_focal_px:
        focal_px = stated_focal_px
        focal_deviation = 0.0
    elif take_2d.key.camera in h36m.CAMERAS:
        focal_px = h36m.FOCAL_PX / h36m.WIDTH_PX * take_2d.size[0]
        focal_deviation = _H36M_LOG_FOCAL_DEVIATION
    else:
        focal_px = USUAL_FOCAL * max(take_2d.size)
        focal_deviation = _ANY_LOG_FOCAL_DEVIATION
    lens = Lens(np.full(2, focal_px), np.divide(take_2d.size, 2), np.zeros(5))
    centre_deviations = np.multiply(take_2d.size, _CENTRE_DEVIATION)
    return LensPrior(
        lens, np.array([focal_deviation, *centre_deviations, _DISTORTION_DEVIATION, _DISTORTION_DEVIATION])
    )


def find(takes: list[tuple[Take2D, Take3D]], tables: list[CameraTable], focal_px: float | None) -> list[Viewpoint]:
    """A subject's takes share their cameras, as in Human3.6M, unless they show otherwise."""
    samples = [_SampledTake(take_2d, take_3d, focal_px) for take_2d, take_3d in takes]
    indices_by_camera = defaultdict(list)
    for index, sample in enumerate(samples):
        key = sample.take_2d.key
        indices_by_camera[key.subject, key.camera or index, sample.is_in_camera_frame, sample.take_2d.size].append(
            index
        )
    viewpoints: dict[int, Viewpoint] = {}
    for indices in indices_by_camera.values():
        group = [samples[index] for index in indices]
        viewpoints.update(zip(indices, _from_table(group, tables) or _solved(group), strict=True))
    return [viewpoints[index] for index in range(len(takes))]


def _from_table(group: Sequence[_SampledTake], tables: list[CameraTable]) -> list[Viewpoint] | None:
    """Where a name lacks the subject or the camera, the entry that fits best."""
    key = group[0].take_2d.key
    listed = [
        Viewpoint(CalibratedCamera(lens, extrinsics), table.origin)
        for table in tables
        for camera, lens in table.lenses.items()
        if key.camera in ("", camera)
        for extrinsics in ([IDENTITY] if group[0].is_in_camera_frame else table.extrinsics_of(key.subject, camera))
    ]
    if not listed:
        return None
    pooled = _pooled(group)
    best = min(listed, key=lambda viewpoint: pooled.reprojection_error(viewpoint.camera))
    if not pooled.reprojection_error(best.camera) < _WORST_ERROR:
        raise InputError(
            f"through the camera in {best.origin}, the 3D of {key} does not land on its 2D; "
            "check that the files belong together, or leave the camera file out"
        )
    return [best] * len(group)


def _solved(group: Sequence[_SampledTake]) -> list[Viewpoint]:
    shared = solve(_pooled(group), group[0].lens_prior, group[0].is_in_camera_frame)
    shared_errors = [sample.error_with(shared) for sample in group]
    viewpoints = []
    for sample, shared_error in zip(group, shared_errors, strict=True):
        camera = shared
        if len(group) > 1 and shared_error > _GOOD_ERROR:
            own = solve(sample.correspondences, sample.lens_prior, sample.is_in_camera_frame)
            if sample.error_with(own) < shared_error / _OWN_CAMERA_GAIN:
                camera = own
        if sample.error_with(camera) < _WORST_ERROR:
            viewpoints.append(Viewpoint(camera, SOLVED))
        elif sample.is_in_camera_frame and sample.looks_alike():
            viewpoints.append(Viewpoint(CalibratedCamera(sample.lens_prior.mean, IDENTITY), ASSUMED))
        elif np.median(shared_errors) < _WORST_ERROR:
            viewpoints.append(Viewpoint(shared, SOLVED))  # the detector failed on this take, which the score will show
        else:
            raise _no_camera(sample)
    return viewpoints


def _no_camera(sample: _SampledTake) -> InputError:
    question = "are they the same take, with the joints in the same order"
    if sample.is_in_camera_frame:
        question += ", and is the 3D in the camera's frame (x right, y down, z ahead)"
    return InputError(
        f"no camera puts the 3D of {sample.take_2d.key} in {sample.take_3d.origin} "
        f"onto its 2D in {sample.take_2d.origin}; {question}?"
    )


def _pooled(group: Sequence[_SampledTake]) -> Correspondences:
    """A fixed random choice among all of the group's points."""
    columns = [np.concatenate(column) for column in zip(*(sample.correspondences for sample in group), strict=True)]
    chosen = np.random.default_rng(0).permutation(len(columns[0]))[:_POINTS_A_CAMERA]
    return Correspondences(*(column[chosen] for column in columns))
