"""Tiny VRM files: a humanoid of coloured sticks, skinned to its bones, with a tail of hair."""

import json
import struct

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from posewire_protocol.skeleton import JOINTS, OFFSETS, PARENTS, ancestry

REQUIRED = [name for name in JOINTS if not name.endswith(("Chest", "Neck", "Shoulder", "Toes"))]


def _bone(name):
    return name[0].lower() + name[1:]


def vrm(version, joints=JOINTS, scale=0.7, eyes_up=0.025, eyes_by="viewpoint"):
    """Version 0 faces -Z. Version 1 faces +Z, and here has the arbitrary rest rotations that it allows.

    The eyes are `eyes_up` above the head's bone before scaling, and the crown three times that. The file tells of them
    by "viewpoint", by "bone", or by "nothing".
    """
    names = [*joints, "Hair", "HairTip", "LeftEye", "Crown"]
    rest = dict(zip(JOINTS, ancestry() @ OFFSETS + (0, 0.9, 0), strict=True))
    rest |= {"Hair": rest["Head"] + (0, 0.12, -0.1), "HairTip": rest["Head"] + (0, -0.15, -0.15)}
    rest |= {"LeftEye": rest["Head"] + (0, eyes_up, 0), "Crown": rest["Head"] + (0, 3 * eyes_up, 0)}
    parents = {"Hair": "Head", "HairTip": "Hair", "LeftEye": "Head", "Crown": "Head"}
    for name in joints[1:]:
        parent = PARENTS[JOINTS.index(name)]
        while JOINTS[parent] not in joints:
            parent = PARENTS[parent]
        parents[name] = JOINTS[parent]

    world = np.tile(np.eye(4), (len(names), 1, 1))
    world[:, :3, 3] = np.array([rest[name] for name in names]) * scale * ((1, 1, 1) if version else (-1, 1, -1))
    if version:
        world[:, :3, :3] = Rotation.from_rotvec(np.random.default_rng(0).normal(size=(len(names), 3))).as_matrix()
    nodes, corners, owners = [{"name": f"raw{name}"} for name in names], [], []
    for index, name in enumerate(names):
        local = world[index]
        if name in parents:
            parent = names.index(parents[name])
            local = np.linalg.inv(world[parent]) @ local
            nodes[parent].setdefault("children", []).append(index)
            for width in 0.04 * np.eye(3):
                corners += [world[parent, :3, 3] - width, world[parent, :3, 3] + width, world[index, :3, 3]]
                owners += [parent] * 3
        rotation = Rotation.from_matrix(local[:3, :3]).as_quat()
        nodes[index] |= {"translation": local[:3, 3].tolist(), "rotation": rotation.tolist()}

    corners, first = np.array(corners, "<f4"), np.eye(4)[0]
    blocks = [
        (corners, {"type": "VEC3", "min": corners.min(0).tolist(), "max": corners.max(0).tolist()}),
        (np.outer(owners, first).astype("u1"), {"type": "VEC4", "componentType": 5121}),
        (np.tile(first, (len(owners), 1)).astype("<f4"), {"type": "VEC4"}),
        (np.zeros((len(owners), 2), "<f4"), {"type": "VEC2"}),
        (np.linalg.inv(world).swapaxes(1, 2).astype("<f4"), {"type": "MAT4"}),
        (np.arange(len(corners), dtype="<u4"), {"type": "SCALAR", "componentType": 5125}),
    ]
    magenta = cv2.imencode(".png", np.full((2, 2, 3), (255, 0, 255), np.uint8))[1]
    chunks = [array.tobytes() for array, _ in blocks] + [magenta.tobytes()]
    starts = np.cumsum([0, *map(len, chunks)]).tolist()
    bones = {_bone(name): names.index(name) for name in [*joints, *(["LeftEye"] if eyes_by == "bone" else [])]}
    viewpoint = nodes[names.index("LeftEye")]["translation"] if eyes_by == "viewpoint" else [0, 0.06, 0]
    extensions = _extensions(version, bones, names.index("Hair"), viewpoint)
    attributes = {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2, "TEXCOORD_0": 3}
    toon = {"specVersion": "1.0", "shadeColorFactor": [1, 0, 1], "outlineWidthMode": "worldCoordinates"}
    shading = {"VRMC_materials_mtoon": toon | {"outlineWidthFactor": 0.001}} if version else {"KHR_materials_unlit": {}}
    paint = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}, "extensions": shading}
    return glb(
        b"".join(chunks),
        scenes=[{"nodes": [0, len(nodes)]}],
        nodes=[*nodes, {"mesh": 0, "skin": 0}],
        meshes=[{"primitives": [{"attributes": attributes, "indices": 5, "material": 0}]}],
        skins=[{"joints": list(range(len(nodes))), "inverseBindMatrices": 4}],
        materials=[paint | {"doubleSided": True}],
        textures=[{"source": 0}],
        images=[{"bufferView": len(blocks), "mimeType": "image/png"}],
        accessors=[{"bufferView": i, "count": len(of), "componentType": 5126} | m for i, (of, m) in enumerate(blocks)],
        bufferViews=[{"buffer": 0, "byteOffset": starts[i], "byteLength": len(of)} for i, of in enumerate(chunks)],
        buffers=[{"byteLength": starts[-1]}],
        extensions=extensions,
        extensionsUsed=[*extensions, *shading],
    )


def _extensions(version, nodes, hair, viewpoint):
    head = nodes["head"]
    if version == 0:
        bones = [{"bone": bone, "node": node} for bone, node in nodes.items()]
        skull = {"node": head, "colliders": [{"offset": {"x": 0, "y": 0, "z": 0}, "radius": 0.05}]}
        springs = {"boneGroups": [{"bones": [hair], "stiffiness": 1, "colliderGroups": [0]}], "colliderGroups": [skull]}
        eyes = {"firstPersonBoneOffset": dict(zip("xyz", viewpoint, strict=True)), "lookAtTypeName": "BlendShape"}
        model = {"meta": {"title": "Sticks"}, "humanoid": {"humanBones": bones}, "blendShapeMaster": {}}
        return {"VRM": model | {"firstPerson": eyes, "secondaryAnimation": springs}}
    meta = {"name": "Sticks", "authors": ["Posewire's tests"], "licenseUrl": "https://vrm.dev/licenses/1.0/"}
    bones = {bone: {"node": node} for bone, node in nodes.items()}
    face = {"expressions": {"preset": {"blink": {}}}, "lookAt": {"type": "expression", "offsetFromHeadBone": viewpoint}}
    springs = {
        "springs": [{"joints": [{"node": hair}, {"node": hair + 1}], "colliderGroups": [0]}],
        "colliderGroups": [{"colliders": [0]}],
        "colliders": [{"node": head, "shape": {"sphere": {"offset": [0, 0, 0], "radius": 0.05}}}],
    }
    return {
        "VRMC_vrm": {"specVersion": "1.0", "meta": meta, "humanoid": {"humanBones": bones}} | face,
        "VRMC_springBone": {"specVersion": "1.0"} | springs,
    }


def glb(binary=b"", **fields):
    """A binary glTF file with these top-level fields."""
    text = json.dumps({"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]} | fields).encode()
    padded = ((b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", binary + bytes(-len(binary) % 4)))
    body = b"".join(struct.pack("<I", len(data)) + kind + data for kind, data in padded)
    return b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body
