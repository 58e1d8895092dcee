"""Move the motion of humanoid BVH files, or of Human3.6M's recordings, onto the standard skeleton.

Labs place trunk joints differently, and each subject's head, hands and feet carry an offset from calibration. Those
are taken out, person by person, so that a rotation means the same in every clip.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from posewire_models.training.data import recording, rigs
from posewire_models.training.data.clip import Clip, make_clip, planted
from posewire_models.training.data.recording import Recording
from posewire_models.training.data.take import SHORTEST_S, Take
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, apply
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import matrix_between, matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

_SHOULDERS, _CLAVICLES, _ANKLES, _TOES = pair("UpperArm"), pair("Shoulder"), pair("Foot"), pair("Toes")
_SPINE = [JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest", "Neck", "Head")]
_CENTRED = _SPINE + _CLAVICLES + pair("Hand") + _TOES
_LIMB_PROPORTIONS = [PROPORTIONS.index(name) for name in ("upper_arm", "forearm", "thigh", "shin")]
_UP = np.array([0.0, 1.0, 0.0])


def bvh_files(place: Path) -> list[Path]:
    """Every BVH file in and below a folder; or the file itself, if it is one."""
    paths = place.rglob("*") if place.is_dir() else [place]
    return sorted(path for path in paths if path.suffix.lower() == ".bvh" and path.name[0] != ".")


def find_files(folder: Path) -> list[Path]:
    """The same, where there must be some."""
    if not (files := bvh_files(folder)):
        raise InputError(f"no .bvh files in {folder}")
    return files


def load(sources: Iterable[Path | Recording]) -> list[Clip]:
    """Clips from BVH files or recordings. Those with the same limb lengths are taken to be of one person."""
    people: dict[bytes, list[Take]] = defaultdict(list)
    known: set[bytes] = set()
    for source in sources:
        if isinstance(source, Recording):
            if (signature := recording.signature(source)) in known:  # the same take from another camera
                continue
            known.add(signature)
        for take in rigs.read(source) if isinstance(source, Path) else recording.takes(source):
            limb_lengths = take.proportions[_LIMB_PROPORTIONS]
            people[(limb_lengths / limb_lengths.mean()).round(2).tobytes()].append(take)
    if not people:
        raise InputError(f"there is no unbroken motion of {SHORTEST_S} s or more")
    return [clip for takes in people.values() for clip in _retarget(takes)]


def _retarget(takes: list[Take]) -> list[Clip]:
    world = np.concatenate([take.world for take in takes])
    local = skeleton.local_from_world(world)
    upright = world[:, 0, 1, 1] > 0.9
    usual = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    if upright.any():
        usual[_CENTRED] = matrix_from_xyzw(xyzw_from_matrix(local[upright][:, _CENTRED]).mean(0))
    flat = np.concatenate([planted(t.joints[:, _ANKLES]) & planted(t.joints[:, _TOES]) for t in takes])
    flat &= upright[:, None]
    sole_up = (world[:, _ANKLES, 1] * flat[..., None]).sum(0) + _UP  # the world's up, seen from a planted foot
    flatten = matrix_between(_UP, sole_up)
    knees = local[:, pair("LowerLeg")]
    slack = float(np.clip(np.percentile(np.arctan2(knees[..., 2, 1], knees[..., 1, 1]), 3), 0, 0.45))
    return [_retarget_take(take, usual, flatten, slack) for take in takes]


def _retarget_take(take: Take, usual: Array, flatten: Array, knee_slack: float) -> Clip:
    offsets = skeleton.offsets_for(take.proportions)
    local = usual.swapaxes(1, 2) @ skeleton.local_from_world(take.world)
    world = skeleton.world_from_local(local)

    # Lean the spine, then turn the clavicles, until the shoulders are where they were recorded.
    shoulders = take.joints[:, _SHOULDERS] - take.joints[:, pair("UpperLeg")].mean(1, keepdims=True)
    joints = skeleton.positions(world, offsets)
    waist = joints[:, _SPINE[0]]
    lean = matrix_between(joints[:, _SHOULDERS].mean(1) - waist, shoulders.mean(1) - waist)
    world[:, _SPINE + _CLAVICLES] = lean[:, None] @ world[:, _SPINE + _CLAVICLES]
    base = skeleton.positions(world, offsets)[:, _CLAVICLES]
    shrug = matrix_between(apply(world[:, _CLAVICLES], offsets[_SHOULDERS]), shoulders - base)
    world[:, _CLAVICLES] = shrug @ world[:, _CLAVICLES]

    world[:, limbs.UPPER], world[:, limbs.LOWER] = take.world[:, limbs.UPPER], take.world[:, limbs.LOWER]
    world[:, _ANKLES] = take.world[:, _ANKLES] @ flatten
    world[:, _TOES] = world[:, _ANKLES]  # no layout shows how toes bend
    world[:, pair("Hand")] = world[:, pair("LowerArm")] @ local[:, pair("Hand")]
    return make_clip(world, take.joints, take.proportions, knee_slack)
