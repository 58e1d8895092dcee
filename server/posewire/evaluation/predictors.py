"""Models as evaluation uses them: takes in, the truth's points out. They are given the 2D and the lens, and no 3D."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from posewire.evaluation import h36m, placing, skeletons
from posewire.evaluation.dataset import Take
from posewire.evaluation.options import Options
from posewire.tracking.bulk import Bodies, lift_clips
from posewire.tracking.observation import LEAST_CONFIDENCE, observe
from posewire_models import lifter, poseformer
from posewire_protocol.arrays import Array, norm
from posewire_protocol.errors import InputError

Advance = Callable[[int], None]

_STANDARD_HEIGHT_M, _STANDARD_LEG_M = 1.70, 0.86
_H36M_LEGS = 1.09  # beside its trunk, Human3.6M's legs are this much longer than those that the lifter learnt
_ARM_WEIGHT, _USUAL_SIZE_M = 2.5, 2.76  # of a leg, the trunk and 2.5 arms, on somebody about 1.75 m tall
_FLIP = np.array([1, -1, -1], np.float32)  # from the lifter's camera frame to the truth's


class Predictor(Protocol):
    sees_future: bool

    def predict(self, takes: list[Take], advance: Advance) -> Iterator[Array]:
        """Each take's scored points (frames, points, 3), in metres in the camera's frame."""

    def notes(self, takes: list[Take]) -> list[str]:
        """What the answer should say of how these takes were predicted."""


def open_predictor(model: str, options: Options) -> Predictor:
    if not poseformer.is_poseformer(model):
        return Lifting(model, options.offline, options.height)
    if options.height:
        raise InputError("PoseFormer learns its scale from its training subjects; leave the height out")
    return CentreFrame(model)


class Lifting:
    """Posewire's own lifter, whose body is then given the truth's layout."""

    def __init__(self, model: str, offline: bool, height_m: float | None) -> None:
        lifter.shared(model)
        self._model, self.sees_future, self._height_m = model, offline, height_m
        self._lost: list[int] = []

    def predict(self, takes: list[Take], advance: Advance) -> Iterator[Array]:
        planes = [take.lens.unproject(take.keypoints[..., :2]) for take in takes]
        clips = [self._observe(take, plane) for take, plane in zip(takes, planes, strict=True)]
        lifted = lift_clips(clips, self._model, self.sees_future, advance)
        for take, plane, bodies in zip(takes, planes, lifted, strict=True):
            if not bodies.found.any():
                raise InputError(f"nobody is seen in {take.key}")
            self._lost.append(int((~bodies.found).sum()))
            yield self._place(take, plane, bodies)

    def notes(self, takes: list[Take]) -> list[str]:
        notes = (
            [f"Nobody was seen in {lost:,} frames, which hold the nearest pose."] if (lost := sum(self._lost)) else []
        )
        if any(h36m.is_studio(take.size, take.focal_px) for take in takes):
            notes.append(f"Cameras with Human3.6M's picture and lens were taken to be {h36m.CAMERA_HEIGHT_M} m high.")
        if not self._height_m:
            notes.append("One camera cannot see size, so a usual height was assumed. N-MPJPE is free of that.")
        return notes

    @staticmethod
    def _observe(take: Take, plane: Array) -> Array:
        """As an ideal lens would show it."""
        plane = (
            _stretch_legs(plane, 1 / _H36M_LEGS, take.keypoints[..., 2] > 0) if take.layout == h36m.LAYOUT else plane
        )
        rows = np.dstack([plane * take.focal_px + np.divide(take.size, 2, dtype=np.float32), take.keypoints[..., 2:]])
        try:
            return observe(take.times, take.size, take.layout, rows, take.focal_px)
        except InputError as error:
            raise InputError(f"{take.key}: {error}") from None

    def _place(self, take: Take, plane: Array, bodies: Bodies) -> Array:
        layout, height_m = take.truth_layout, _STANDARD_HEIGHT_M
        points = placing.on_body(bodies.rotations, bodies.joints, layout) * _FLIP
        axes = bodies.rotations[:, placing.carriers(layout)] * _FLIP[:, None]
        if take.layout == layout == h36m.LAYOUT:
            points = _stretch_legs(points, _H36M_LEGS, np.ones(points.shape[:2], bool))
            height_m += (_H36M_LEGS - 1) * _STANDARD_LEG_M
        if self._height_m:
            points *= self._height_m / height_m
        if h36m.is_studio(take.size, take.focal_px):
            turn = placing.lean(points, bodies.up * _FLIP, h36m.CAMERA_HEIGHT_M).astype(np.float32)
            middle = points.mean(1, keepdims=True)
            points, axes = (points - middle) @ turn.swapaxes(1, 2) + middle, turn[:, None] @ axes

        names, shared = skeletons.scored(layout), skeletons.shared(take.layout, layout)
        ours, theirs = [names.index(name) for name in shared], skeletons.rows_of(shared, take.layout)
        directions, seen = np.zeros_like(points[..., :2]), np.zeros(points.shape[:2], bool)
        directions[:, ours] = plane[:, theirs]
        seen[:, ours] = (take.keypoints[:, theirs, 2] >= LEAST_CONFIDENCE) & bodies.found[:, None]
        points = placing.onto_rays(points, axes, directions, seen)
        return _at_usual_size(points) if layout == h36m.LAYOUT and not self._height_m else points


def _at_usual_size(points: Array) -> Array:
    """Human3.6M's points, scaled by a sum of bones. Arms count most: skeletons agree best on where those end."""
    ends, starts = [2, 3, 5, 6, 7, 8, 12, 13, 15, 16], [1, 2, 4, 5, 0, 7, 11, 12, 14, 15]
    weights = np.repeat([1 / 2, 1, _ARM_WEIGHT / 2], [4, 2, 4])
    size = weights @ norm(points[:, ends] - points[:, starts])
    return points * (_USUAL_SIZE_M / placing.mean_so_far(size))[:, None]


def _stretch_legs(points: Array, factor: float, seen: Array) -> Array:
    """Human3.6M's points (frames, 17, 2 or 3) with each leg scaled about its hip, where that is seen."""
    hips, ends = [1, 1, 4, 4], [2, 3, 5, 6]
    stretched = points.copy()
    stretched[:, ends] += (factor - 1) * (points[:, ends] - points[:, hips]) * seen[:, hips, None]
    return stretched


class CentreFrame:
    """PoseFormer as published, which gives the middle frame of a window."""

    sees_future = True

    def __init__(self, model: str) -> None:
        self._network = poseformer.PoseFormer(model)

    def predict(self, takes: list[Take], advance: Advance) -> Iterator[Array]:
        for take in takes:
            if (take.layout, take.truth_layout) != (self._network.layout, h36m.LAYOUT):
                raise InputError(
                    f"this PoseFormer lifts {self._network.layout} keypoints to {h36m.LAYOUT}, "
                    f"but {take.key} has {take.layout} keypoints and {take.truth_layout} truth"
                )
            yield self._network.lift(take.keypoints[..., :2], take.size)
            advance(len(take.times))

    def notes(self, takes: list[Take]) -> list[str]:
        return [f"PoseFormer saw {self._network.frames // 2} frames ahead, and averaged with the mirror image."]
