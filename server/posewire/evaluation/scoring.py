"""Score one take, and average takes as the literature does."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posewire.evaluation import skeletons
from posewire.evaluation.dataset import EvaluationTake
from posewire.evaluation.result import Scores, WorstFrame
from posewire_models import pose_errors
from posewire_protocol.arrays import Array

_LONGEST_STEP_S = 0.25  # frames further apart are not a motion
_MM_PER_M = 1000


class MeanErrors(NamedTuple):
    """Means over some frames, in metres."""

    frames: int
    steps: int  # from one frame to the next
    position: Array  # (joints,)
    aligned_position: Array  # (joints,)
    scaled_position: Array  # (joints,)
    pck: Array  # (thresholds, joints)
    bones: Array  # (bones,)
    velocity: Array  # (joints,), over the steps


class ScoredTake(NamedTuple):
    take: EvaluationTake
    errors: MeanErrors
    worst: WorstFrame


def score(take: EvaluationTake, joints: Array) -> ScoredTake:
    """`joints` are the prediction of `take.truth`."""
    predicted = skeletons.from_root(joints.astype(float), take.truth_layout)
    truth = skeletons.from_root(take.truth.astype(float), take.truth_layout)
    distances = pose_errors.distances(predicted, truth)
    velocity_errors = pose_errors.velocity_errors(predicted, truth)[np.diff(take.times) < _LONGEST_STEP_S]
    errors = MeanErrors(
        frames=len(truth),
        steps=len(velocity_errors),
        position=distances.mean(0),
        aligned_position=pose_errors.distances(pose_errors.aligned(predicted, truth), truth).mean(0),
        scaled_position=pose_errors.distances(pose_errors.scaled(predicted, truth), truth).mean(0),
        pck=pose_errors.pck_curves(distances),
        bones=pose_errors.bone_errors(predicted, truth, skeletons.bones(take.truth_layout)).mean(0),
        velocity=velocity_errors.sum(0) / max(len(velocity_errors), 1),
    )
    frame = int(distances.mean(1).argmax())
    worst = WorstFrame(
        take=str(take.key),
        frame=frame,
        mpjpe_mm=_mean_mm(distances[frame]),
        predicted_mm=(_MM_PER_M * predicted[frame]).round(1).tolist(),
        truth_mm=(_MM_PER_M * truth[frame]).round(1).tolist(),
    )
    return ScoredTake(take, errors, worst)


def by_action(takes: Sequence[ScoredTake]) -> dict[str, MeanErrors]:
    """Every frame of an action counts alike, whatever its subject, take and camera."""
    groups = defaultdict(list)
    for scored in takes:
        groups[scored.take.action].append(scored.errors)
    return {
        action: _weighted_mean(group, [errors.frames for errors in group], [errors.steps for errors in group])
        for action, group in sorted(groups.items())
    }


def overall(takes: Sequence[ScoredTake]) -> MeanErrors:
    """Every action counts alike, however long it is."""
    actions = list(by_action(takes).values())
    return _weighted_mean(actions, [1] * len(actions), [errors.steps > 0 for errors in actions])


def _weighted_mean(group: list[MeanErrors], weights: Sequence[int], step_weights: Sequence[int]) -> MeanErrors:
    return MeanErrors(
        frames=sum(errors.frames for errors in group),
        steps=sum(errors.steps for errors in group),
        position=np.average([errors.position for errors in group], 0, weights),
        aligned_position=np.average([errors.aligned_position for errors in group], 0, weights),
        scaled_position=np.average([errors.scaled_position for errors in group], 0, weights),
        pck=np.average([errors.pck for errors in group], 0, weights),
        bones=np.average([errors.bones for errors in group], 0, weights),
        velocity=np.average([errors.velocity for errors in group], 0, step_weights if any(step_weights) else None),
    )


def figures(errors: MeanErrors, layout: str, joint: int | None = None) -> Scores:
    """Of one joint, or of all."""
    joints = slice(None) if joint is None else joint
    bones = errors.bones[[joint is None or joint in ends for ends in skeletons.bones(layout)]]
    return Scores(
        mpjpe_mm=_mean_mm(errors.position[joints]),
        p_mpjpe_mm=_mean_mm(errors.aligned_position[joints]),
        n_mpjpe_mm=_mean_mm(errors.scaled_position[joints]),
        mpjve_mm=_mean_mm(errors.velocity[joints]) if errors.steps else None,
        pck_percent=mean_percent(errors.pck[-1, joints]),
        auc_percent=mean_percent(errors.pck[:, joints]),
        bone_length_mm=_mean_mm(bones) if len(bones) else None,
        frames=errors.frames,
    )


def _mean_mm(metres: Array) -> float:
    return round(_MM_PER_M * float(metres.mean()), 2)


def mean_percent(fractions: Array) -> float:
    return round(100 * float(fractions.mean()), 2)
