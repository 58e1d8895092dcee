"""Models as evaluation uses them: takes in, the truth's points out. They are given the 2D and the lens, and no 3D."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from posewire.evaluation import h36m, placing, skeletons
from posewire.evaluation.dataset import EvaluationTake
from posewire.evaluation.lifted_clips import LiftedClip, lift_clips
from posewire.evaluation.options import Options
from posewire.tracking.observation import LEAST_CONFIDENCE, Observations, Source, observe
from posewire_models import lifter, poseformer
from posewire_protocol.arrays import Array, norm
from posewire_protocol.errors import InputError

Advance = Callable[[int], None]

# The body that the lifter gives.
_STANDARD_HEIGHT_M = 1.70
_STANDARD_LEG_M = 0.86

_H36M_LEGS = 1.09  # beside its trunk, Human3.6M's legs are this much longer than those that the lifter learnt
_LIFTER_TO_TRUTH = np.array([1, -1, -1], np.float32)  # the lifter's camera frame has y up and z back
_SIDES = ("left", "right")

# A body's size is this weighted sum of bones: a leg, the trunk and 2.5 arms. Skeletons agree best on where arms end.
_SIZE_WEIGHTS = {
    **{(f"{side}_hip", f"{side}_knee"): 1 / 2 for side in _SIDES},
    **{(f"{side}_knee", f"{side}_ankle"): 1 / 2 for side in _SIDES},
    ("pelvis", "spine"): 1,
    ("spine", "neck"): 1,
    **{(f"{side}_shoulder", f"{side}_elbow"): 2.5 / 2 for side in _SIDES},
    **{(f"{side}_elbow", f"{side}_wrist"): 2.5 / 2 for side in _SIDES},
}
_USUAL_SIZE_M = 2.76  # of somebody about 1.75 m tall


class Predictor(Protocol):
    sees_future: bool

    def predict(self, takes: list[EvaluationTake], advance: Advance) -> Iterator[Array]:
        """Each take's scored points (frames, points, 3), in metres in the camera's frame."""

    def notes(self, takes: list[EvaluationTake]) -> list[str]:
        """What the answer should say of how these takes were predicted."""


def open_predictor(model: str, options: Options) -> Predictor:
    if not poseformer.is_poseformer(model):
        return LifterPredictor(model, options.offline, options.height)
    if options.height:
        raise InputError("PoseFormer learns its scale from its training subjects; leave the height out")
    return PoseFormerPredictor(model)


class LifterPredictor:
    """Posewire's own lifter, whose body is then given the truth's layout."""

    def __init__(self, model: str, offline: bool, height_m: float | None) -> None:
        lifter.shared(model)
        self.sees_future = offline
        self._model = model
        self._height_m = height_m
        self._frames_with_nobody: list[int] = []  # of each take; threads append to it

    def predict(self, takes: list[EvaluationTake], advance: Advance) -> Iterator[Array]:
        planes = [take.lens.unproject(take.keypoints[..., :2]) for take in takes]
        rows_by_take = [self._observe(take, plane) for take, plane in zip(takes, planes, strict=True)]
        lifted = lift_clips(rows_by_take, self._model, self.sees_future, advance)
        for take, plane, bodies in zip(takes, planes, lifted, strict=True):
            if bodies is None:
                raise InputError(f"nobody is seen in {take.key}")
            self._frames_with_nobody.append(int((~bodies.found).sum()))
            yield self._place(take, plane, bodies)

    def notes(self, takes: list[EvaluationTake]) -> list[str]:
        notes = []
        if frames := sum(self._frames_with_nobody):
            notes.append(f"Nobody was seen in {frames:,} frames, which hold the nearest pose.")
        if any(h36m.is_its_camera(take.size, take.focal_px) for take in takes):
            notes.append(f"Cameras with Human3.6M's picture and lens were taken to be {h36m.CAMERA_HEIGHT_M} m high.")
        if not self._height_m:
            notes.append("One camera cannot see size, so a usual height was assumed. N-MPJPE is free of that.")
        return notes

    @staticmethod
    def _observe(take: EvaluationTake, plane: Array) -> Observations:
        """As an ideal lens would show it."""
        if take.layout == h36m.LAYOUT:
            plane = _stretch_legs(plane, 1 / _H36M_LEGS, take.keypoints[..., 2] > 0)
        rows = np.dstack([plane * take.focal_px + np.divide(take.size, 2, dtype=np.float32), take.keypoints[..., 2:]])
        source = Source.PICTURE if rows.shape[2] == 4 else Source.KEYPOINTS  # only our detector gives depths
        try:
            return observe(take.times, take.size, take.layout, rows, take.focal_px, source)
        except InputError as error:
            raise InputError(f"{take.key}: {error}") from None

    def _place(self, take: EvaluationTake, plane: Array, bodies: LiftedClip) -> Array:
        """The truth's points on the lifted bodies: scaled, tilted for a known camera, and moved towards the 2D."""
        layout = take.truth_layout
        height_m = _STANDARD_HEIGHT_M
        points = placing.on_body(bodies.rotations, bodies.joints, layout) * _LIFTER_TO_TRUTH
        bone_rotations = bodies.rotations[:, placing.parent_joints(layout)] * _LIFTER_TO_TRUTH[:, None]
        if take.layout == layout == h36m.LAYOUT:
            points = _stretch_legs(points, _H36M_LEGS, np.ones(points.shape[:2], bool))
            height_m += (_H36M_LEGS - 1) * _STANDARD_LEG_M
        if self._height_m:
            points *= self._height_m / height_m
        if h36m.is_its_camera(take.size, take.focal_px):
            pitch = placing.pitch_correction(points, bodies.up * _LIFTER_TO_TRUTH, h36m.CAMERA_HEIGHT_M).astype(
                np.float32
            )
            centre = points.mean(1, keepdims=True)
            points = (points - centre) @ pitch.swapaxes(1, 2) + centre
            bone_rotations = pitch[:, None] @ bone_rotations

        directions, present = _directions(take, plane)
        points = placing.onto_rays(points, bone_rotations, directions, present & bodies.found[:, None])
        return _at_usual_size(points) if layout == h36m.LAYOUT and not self._height_m else points


def _directions(take: EvaluationTake, plane: Array) -> tuple[Array, Array]:
    """The 2D (frames, points, 2) of the truth's scored points, and whether the keypoints have each (frames, points)."""
    scored = skeletons.scored(take.truth_layout)
    shared = skeletons.shared(take.layout, take.truth_layout)
    in_truth = [scored.index(name) for name in shared]
    in_keypoints = skeletons.rows_of(shared, take.layout)
    directions = np.zeros((len(plane), len(scored), 2), plane.dtype)
    directions[:, in_truth] = plane[:, in_keypoints]
    present = np.zeros((len(plane), len(scored)), bool)
    present[:, in_truth] = take.keypoints[:, in_keypoints, 2] >= LEAST_CONFIDENCE
    return directions, present


def _at_usual_size(points: Array) -> Array:
    """Human3.6M's points, scaled so that the mean of their size so far is the usual one."""
    starts, ends = (skeletons.rows_of(list(names), h36m.LAYOUT) for names in zip(*_SIZE_WEIGHTS, strict=True))
    size_m = np.array(list(_SIZE_WEIGHTS.values())) @ norm(points[:, ends] - points[:, starts])
    return points * (_USUAL_SIZE_M / placing.mean_so_far(size_m))[:, None]


def _stretch_legs(points: Array, factor: float, present: Array) -> Array:
    """Human3.6M's points (frames, 17, 2 or 3) with each leg scaled about its hip, where that is present."""
    stretched = points.copy()
    for side in _SIDES:
        hip = skeletons.rows_of([f"{side}_hip"], h36m.LAYOUT)
        leg = skeletons.rows_of([f"{side}_knee", f"{side}_ankle"], h36m.LAYOUT)
        stretched[:, leg] += (factor - 1) * (points[:, leg] - points[:, hip]) * present[:, hip, None]
    return stretched


class PoseFormerPredictor:
    """PoseFormer as published, which gives the middle frame of a window."""

    sees_future = True

    def __init__(self, model: str) -> None:
        self._network = poseformer.PoseFormer(model)

    def predict(self, takes: list[EvaluationTake], advance: Advance) -> Iterator[Array]:
        for take in takes:
            if (take.layout, take.truth_layout) != (self._network.layout, h36m.LAYOUT):
                raise InputError(
                    f"this PoseFormer lifts {self._network.layout} keypoints to {h36m.LAYOUT}, "
                    f"but {take.key} has {take.layout} keypoints and {take.truth_layout} truth"
                )
            yield self._network.lift(take.keypoints[..., :2], take.size)
            advance(len(take.times))

    def notes(self, takes: list[EvaluationTake]) -> list[str]:
        return [f"PoseFormer saw {self._network.frames // 2} frames ahead, and averaged with the mirror image."]
