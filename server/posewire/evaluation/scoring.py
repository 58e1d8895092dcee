"""Score one take, and average takes as the literature does."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posewire.evaluation import skeletons
from posewire.evaluation.dataset import Take
from posewire.evaluation.result import Scores, WorstFrame
from posewire_models import pose_errors
from posewire_protocol.arrays import Array

_LONGEST_STEP_S = 0.25  # frames further apart are not a motion


class Errors(NamedTuple):
    """Means over some frames, in metres."""

    frames: int
    steps: int
    position: Array  # (3, joints): as they are, aligned and scaled
    pck: Array  # (thresholds, joints)
    bones: Array  # (bones,)
    velocity: Array  # (joints,), over the steps


class Scored(NamedTuple):
    take: Take
    errors: Errors
    worst: WorstFrame


def score(take: Take, predicted: Array) -> Scored:
    got, truth = (skeletons.from_root(joints.astype(float), take.truth_layout) for joints in (predicted, take.truth))
    fits = (got, pose_errors.aligned(got, truth), pose_errors.scaled(got, truth))
    position = np.array([pose_errors.distances(fit, truth) for fit in fits])
    velocity = pose_errors.velocity_errors(got, truth)[np.diff(take.times) < _LONGEST_STEP_S]
    bones = pose_errors.bone_errors(got, truth, skeletons.bones(take.truth_layout)).mean(0)
    mean_velocity = velocity.sum(0) / max(len(velocity), 1)
    errors = Errors(
        len(got), len(velocity), position.mean(1), pose_errors.pck_curves(position[0]), bones, mean_velocity
    )
    frame = int(position[0].mean(1).argmax())
    worst = WorstFrame(
        take=str(take.key),
        frame=frame,
        mpjpe_mm=_mm(position[0, frame]),
        predicted_mm=(1000 * got[frame]).round(1).tolist(),
        truth_mm=(1000 * truth[frame]).round(1).tolist(),
    )
    return Scored(take, errors, worst)


def by_action(takes: Sequence[Scored]) -> dict[str, Errors]:
    """Every frame of an action counts alike, whatever its subject, take and camera."""
    groups = defaultdict(list)
    for scored in takes:
        groups[scored.take.action].append(scored.errors)
    return {
        action: _mean(group, [errors.frames for errors in group], [errors.steps for errors in group])
        for action, group in sorted(groups.items())
    }


def overall(takes: Sequence[Scored]) -> Errors:
    """Every action counts alike, however long it is."""
    actions = list(by_action(takes).values())
    return _mean(actions, [1] * len(actions), [errors.steps > 0 for errors in actions])


def _mean(group: list[Errors], weights: Sequence[int], step_weights: Sequence[int]) -> Errors:
    frames, steps, *by_frame, velocity = zip(*group, strict=True)
    position, pck, bones = (np.average(values, 0, weights) for values in by_frame)
    mean_velocity = np.average(velocity, 0, step_weights if any(step_weights) else None)
    return Errors(sum(frames), sum(steps), position, pck, bones, mean_velocity)


def figures(errors: Errors, layout: str, joint: int | None = None) -> Scores:
    """Of one joint, or of all."""
    joints = slice(None) if joint is None else joint
    bones = errors.bones[[joint is None or joint in ends for ends in skeletons.bones(layout)]]
    mpjpe, p_mpjpe, n_mpjpe = map(_mm, errors.position[:, joints])
    return Scores(
        mpjpe_mm=mpjpe,
        p_mpjpe_mm=p_mpjpe,
        n_mpjpe_mm=n_mpjpe,
        mpjve_mm=_mm(errors.velocity[joints]) if errors.steps else None,
        pck_percent=percent(errors.pck[-1, joints]),
        auc_percent=percent(errors.pck[:, joints]),
        bone_length_mm=_mm(bones) if len(bones) else None,
        frames=errors.frames,
    )


def _mm(metres: Array) -> float:
    return round(1000 * float(metres.mean()), 2)


def percent(shares: Array) -> float:
    return round(100 * float(shares.mean()), 2)
