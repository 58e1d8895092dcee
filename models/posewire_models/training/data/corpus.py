"""Move the motion of humanoid BVH files, or of Human3.6M's takes, onto the standard skeleton.

Labs place trunk joints differently, and each subject's head, hands and feet carry an offset from calibration. Those
are taken out, person by person, so that a rotation means the same in every clip.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from posewire_models.training.data import h36m_takes, rigs
from posewire_models.training.data.clip import TrainingClip, is_still, make_clip
from posewire_models.training.data.h36m_takes import H36mTake
from posewire_models.training.data.leg_augmentation import knee_flexion
from posewire_models.training.data.source_motion import SHORTEST_S, SourceMotion
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, apply
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import matrix_between, matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

MotionSource = Path | H36mTake

_SHOULDERS = pair("UpperArm")
_CLAVICLES = pair("Shoulder")
_ANKLES = pair("Foot")
_TOES = pair("Toes")
_SPINE = [JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest", "Neck", "Head")]
_ZERO_ON_AVERAGE = _SPINE + _CLAVICLES + pair("Hand") + _TOES  # while the person is upright
_LIMB_PROPORTIONS = [PROPORTIONS.index(name) for name in ("upper_arm", "forearm", "thigh", "shin")]
_UP = np.array([0.0, 1.0, 0.0])
_UPRIGHT_COSINE = 0.9  # of the pelvis's lean
_STRAIGHTEST_PERCENTILE = 3  # of a person's knee angles, which is taken to be a straight leg
_MOST_KNEE_SLACK_RAD = 0.45


@dataclass(frozen=True)
class _Calibration:
    """One person's constant offsets."""

    mean_local: Array  # (22, 3, 3) what each joint reads when it is really at zero
    flatten_feet: Array  # (2, 3, 3) makes a planted foot level
    knee_slack: float


def bvh_files(place: Path) -> list[Path]:
    """Every BVH file in and below a folder; or the file itself, if it is one."""
    paths = place.rglob("*") if place.is_dir() else [place]
    return sorted(path for path in paths if path.suffix.lower() == ".bvh" and path.name[0] != ".")


def find_files(folder: Path) -> list[Path]:
    """The same, where there must be some."""
    if not (files := bvh_files(folder)):
        raise InputError(f"no .bvh files in {folder}")
    return files


def load(sources: Iterable[MotionSource]) -> list[TrainingClip]:
    """Motions in one folder with the same limb lengths are taken to be of one person.

    Lengths alone do not tell, since a corpus may have been retargeted to one figure.
    """
    people: dict[tuple[Path | None, bytes], list[SourceMotion]] = defaultdict(list)
    performances: set[bytes] = set()
    for source in sources:
        if isinstance(source, H36mTake):
            if (signature := h36m_takes.signature(source)) in performances:  # filmed by another camera
                continue
            performances.add(signature)
        for motion in rigs.read(source) if isinstance(source, Path) else h36m_takes.motions(source):
            limb_lengths = motion.proportions[_LIMB_PROPORTIONS]
            folder = source.parent if isinstance(source, Path) else None
            people[folder, (limb_lengths / limb_lengths.mean()).round(2).tobytes()].append(motion)
    if not people:
        raise InputError(f"there is no unbroken motion of {SHORTEST_S} s or more")
    clips = []
    for motions in people.values():
        calibration = _calibrate(motions)
        clips += [_retarget(motion, calibration) for motion in motions]
    return clips


def _calibrate(motions: list[SourceMotion]) -> _Calibration:
    world = np.concatenate([motion.world for motion in motions])
    local = skeleton.local_from_world(world)
    is_upright = world[:, 0, 1, 1] > _UPRIGHT_COSINE

    mean_local = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    if is_upright.any():
        mean_xyzw = xyzw_from_matrix(local[is_upright][:, _ZERO_ON_AVERAGE]).mean(0)
        mean_local[_ZERO_ON_AVERAGE] = matrix_from_xyzw(mean_xyzw)

    is_flat = np.concatenate([is_still(m.joints[:, _ANKLES]) & is_still(m.joints[:, _TOES]) for m in motions])
    is_flat &= is_upright[:, None]
    up_in_foot = (world[:, _ANKLES, 1] * is_flat[..., None]).sum(0) + _UP

    straightest = np.percentile(knee_flexion(local[:, pair("LowerLeg")]), _STRAIGHTEST_PERCENTILE)
    knee_slack = float(np.clip(straightest, 0, _MOST_KNEE_SLACK_RAD))
    return _Calibration(mean_local, matrix_between(_UP, up_in_foot), knee_slack)


def _retarget(motion: SourceMotion, calibration: _Calibration) -> TrainingClip:
    offsets = skeleton.offsets_for(motion.proportions)
    local = calibration.mean_local.swapaxes(1, 2) @ skeleton.local_from_world(motion.world)
    world = skeleton.world_from_local(local)

    # Lean the spine, then rotate the clavicles, until the shoulders are where they were recorded.
    shoulders = motion.joints[:, _SHOULDERS] - motion.joints[:, pair("UpperLeg")].mean(1, keepdims=True)
    joints = skeleton.positions(world, offsets)
    waist = joints[:, _SPINE[0]]
    lean = matrix_between(joints[:, _SHOULDERS].mean(1) - waist, shoulders.mean(1) - waist)
    world[:, _SPINE + _CLAVICLES] = lean[:, None] @ world[:, _SPINE + _CLAVICLES]
    clavicle_starts = skeleton.positions(world, offsets)[:, _CLAVICLES]
    shrug = matrix_between(apply(world[:, _CLAVICLES], offsets[_SHOULDERS]), shoulders - clavicle_starts)
    world[:, _CLAVICLES] = shrug @ world[:, _CLAVICLES]

    world[:, limbs.UPPER] = motion.world[:, limbs.UPPER]
    world[:, limbs.LOWER] = motion.world[:, limbs.LOWER]
    world[:, _ANKLES] = motion.world[:, _ANKLES] @ calibration.flatten_feet
    world[:, _TOES] = world[:, _ANKLES]  # no layout shows how toes bend
    world[:, pair("Hand")] = world[:, pair("LowerArm")] @ local[:, pair("Hand")]
    return make_clip(world, motion.joints, motion.proportions, calibration.knee_slack)
