"""Random people to render: Anny's bodies (Apache-2.0, on MakeHuman's CC0 mesh), dressed and bound to our skeleton."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, apply, cross, norm, unit
from posewire_protocol.rotations import matrix_between
from posewire_protocol.skeleton import JOINTS, pair

_RIG = {"Root": "Hips", "pelvis": "Hips", "spine_01": "Spine", "spine_02": "Spine", "spine_03": "UpperChest"}
_RIG |= {"neck_01": "Neck", "head": "Head"}
_LIMB_RIG = {"clavicle": "Shoulder", "upperarm": "UpperArm", "lowerarm": "LowerArm", "hand": "Hand"}
_LIMB_RIG |= {"thigh": "UpperLeg", "calf": "LowerLeg", "foot": "Foot", "ball": "Toes"}
_HEAD = JOINTS.index("Head")
_TRUNK = [*range(_HEAD), *pair("Shoulder")]
# The rig's joints are an animator's: its hips are wide and its trunk is short. These move them to where the standard
# body has them, so that an average person is rendered without stretching.
_HIP_NARROWING = 0.83
_HIP_DROP_M = 0.02
_SHOULDER_RISE_M = 0.01
_HEIGHT_M = 1.7  # at which a body is dressed
_ADULT_AGES = (0.6, 0.95)  # on Anny's scale

_HEADSET_CHANCE = 0.25
_HEADSET_CENTRE_M = (0, 0.03, 0.11)  # from the head's joint
_HEADSET_HALF_SIZE_M = (0.09, 0.045, 0.05)
_BOX = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_BOX_FACES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])

_SKIN = np.array([(0.95, 0.77, 0.66), (0.3, 0.18, 0.12)])  # the lightest and the darkest
# Where clothes end: above the floor, and for sleeves from the shoulder.
_WAIST_RANGE_M = (0.83, 1.02)
_COLLAR_M = 1.46
_SLEEVES_M = [0.03, 0.17, 0.44]
_HEMS_M = [0.1, 0.1, 0.55, 0.68]
_SHOE_M = 0.1
_SHOES_CHANCE = 0.75


class Character(NamedTuple):
    faces: Array  # (triangles, 3)
    weights: Array  # (vertices, 22)
    bound: Array  # (vertices, 22, 3): each vertex relative to each joint, in the T-pose
    colours: Array  # (vertices, 4): RGB, and how strong the cloth's pattern is
    from_head: Array  # (vertices, 3) at rest, for painting the face

    def pose(self, world: Array, joints: Array) -> Array:
        """Vertices, by linear blend skinning."""
        weighted = (self.bound * self.weights[..., None]).reshape(len(self.bound), -1)
        return weighted @ world.swapaxes(1, 2).reshape(-1, 3) + self.weights @ joints


def normals(vertices: Array, faces: Array) -> Array:
    a, b, c = vertices[faces].swapaxes(0, 1)
    facing = cross(b - a, c - a).repeat(3, 0)
    return unit(np.stack([np.bincount(faces.ravel(), facing[:, k], len(vertices)) for k in range(3)], 1))


class CharacterMaker:
    def __init__(self) -> None:
        import anny

        self._model = anny.Anny(rig="game_engine", topology="notoes_collapse10pc", skinning_method="lbs")
        self._labels = list(self._model.bone_labels)
        self._joint_of = np.array([_joint_for(label) for label in self._labels])
        bones = self._model.vertex_bone_indices.numpy()
        bone_weights = self._model.vertex_bone_weights.numpy()
        self._weights = (np.eye(len(JOINTS))[self._joint_of[bones]] * bone_weights[..., None]).sum(1)

    def make(self, rng: Generator, proportions: Array) -> Character:
        """Somebody of random build and dress, stretched to exactly these proportions."""
        traits = {"gender": rng.random(), "age": rng.uniform(*_ADULT_AGES)}
        body = self._model(phenotype_kwargs=traits | {"muscle": rng.beta(3, 3), "weight": rng.beta(2, 2)})
        vertices, heads = (
            body[name][0].numpy()[:, [0, 2, 1]] * (1, 1, -1) for name in ("rest_vertices", "rest_bone_heads")
        )
        floor = (0, vertices[:, 1].min(), 0)
        scale = _HEIGHT_M / np.ptp(vertices[:, 1])
        vertices = (vertices - floor) * scale
        heads = (heads - floor) * scale
        rest = np.array([heads[np.argmax(self._joint_of == joint)] for joint in range(len(JOINTS))])
        rest[pair("UpperLeg"), 0] *= _HIP_NARROWING
        rest[pair("UpperLeg"), 1] -= _HIP_DROP_M
        rest[pair("UpperArm"), 1] += _SHOULDER_RISE_M
        rest[0] = rest[pair("UpperLeg")].mean(0)

        faces = self._model.faces.numpy()
        weights = self._weights
        colours, thickness = _dress(rng, vertices, weights, rest)
        vertices = vertices + normals(vertices, faces) * thickness[:, None]
        if rng.random() < _HEADSET_CHANCE:
            corners = rest[_HEAD] + _HEADSET_CENTRE_M + _BOX * _HEADSET_HALF_SIZE_M
            faces = np.r_[faces, len(vertices) + _BOX_FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]
            vertices = np.r_[vertices, corners]
            weights = np.r_[weights, np.eye(len(JOINTS))[[_HEAD] * len(corners)]]
            grey = rng.choice([0.1, 0.9])
            colours = np.r_[colours, [(grey, grey, grey, 0.05)] * len(corners)]
        rest, shaping = _bind(rest, skeleton.offsets_for(proportions))
        return Character(faces, weights, apply(shaping, vertices[:, None] - rest), colours, vertices - rest[_HEAD])


def _joint_for(label: str) -> int:
    if label in _RIG:
        return JOINTS.index(_RIG[label])
    return pair(_LIMB_RIG.get(label[:-2], "Hand"))[label.endswith("_r")]


def _bind(rest: Array, offsets: Array) -> tuple[Array, Array]:
    """Each joint's place in the mesh, and the map (22, 3, 3) that rotates and stretches its part into our T-pose."""

    def onto(have: Array, want: Array) -> Array:
        stretch = np.eye(3) + (norm(want) / norm(have) - 1) * np.outer(unit(want), unit(want))
        return stretch @ matrix_between(have, want)

    rest = rest.copy()
    wanted = skeleton.ancestry() @ offsets
    shaping = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    shoulders = pair("UpperArm")
    shaping[_TRUNK] = onto(rest[shoulders].mean(0) - rest[0], wanted[shoulders].mean(0))
    rest[_TRUNK] = rest[0] + wanted[_TRUNK] @ np.linalg.inv(shaping[0]).T
    for bone in ("Shoulder", "UpperArm", "LowerArm", "UpperLeg", "LowerLeg"):
        for joint in pair(bone):
            shaping[joint] = onto(rest[joint + 1] - rest[joint], offsets[joint + 1])
    for elbow in pair("LowerArm"):  # the mesh's elbows are bent at rest, so the forearm carries on from the upper arm
        lifted = matrix_between(rest[elbow] - rest[elbow - 1], offsets[elbow])
        shaping[[elbow, elbow + 1]] = onto(lifted @ (rest[elbow + 1] - rest[elbow]), offsets[elbow + 1]) @ lifted
    return rest, shaping


def _dress(rng: Generator, vertices: Array, weights: Array, rest: Array) -> tuple[Array, Array]:
    """Each vertex's colour, and how far clothes and hair stand off the skin."""

    def cloth() -> Array:
        grey = rng.beta(0.8, 1.3)
        return np.r_[(grey + rng.normal(0, rng.choice([0.03, 0.2]), 3)).clip(0.03, 1), rng.uniform(0.08, 0.4)]

    def on(*bones: str) -> Array:
        return weights[:, [joint for bone in bones for joint in pair(bone)]].sum(1) > 0.5

    y = vertices[:, 1]
    head = vertices - rest[_HEAD]
    arm = on("UpperArm", "LowerArm", "Hand")
    skull = weights[:, _HEAD] > 0.5
    down_arm = norm(np.abs(vertices) - np.abs(rest[pair("UpperArm")[0]]))[:, 0]
    waist = rng.uniform(*_WAIST_RANGE_M)
    top = np.where(arm, down_arm < rng.choice(_SLEEVES_M), (y > waist) & (y < _COLLAR_M) & ~skull)
    trousers = ~arm & (y <= waist) & (y > rng.choice(_HEMS_M))
    shoes = (y < _SHOE_M) & (rng.random() < _SHOES_CHANCE)
    hairline = 0.075 - (0.07 - head[:, 2]).clip(0) * rng.uniform(0.7, 2)  # it falls from the forehead to the nape
    hair = skull & (head[:, 1] > hairline)
    tone = rng.beta(1, 1.6)
    colours = np.tile(np.r_[(1 - tone, tone) @ _SKIN, 0], (len(y), 1))
    thickness = np.zeros(len(y))
    hair_colour = np.r_[rng.beta(1, 3) * np.array([0.8, 0.6, 0.4]), 0.3]
    for part, colour, thickest_m in ((top, cloth(), 0.03), (trousers, cloth(), 0.022), (shoes, cloth(), 0.012)):
        colours[part] = colour
        thickness[part] = rng.uniform(0.1, 1) * thickest_m
    colours[hair] = hair_colour
    thickness[hair] = rng.uniform(0.003, 0.02)
    return colours, thickness
