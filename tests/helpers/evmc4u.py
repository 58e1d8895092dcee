"""A stand-in for EVMC4U with its default settings, after its `ExternalReceiver.cs`.

For each bone message that names one of the avatar's bones, it overwrites that node's local position and rotation.
"""

import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation


class Evmc4u:
    """Holds a VRM file's nodes in Unity's frame, as UniVRM imports them: 0.x with z reversed, and 1.0 with x."""

    def __init__(self, vrm_file):
        (length,) = struct.unpack_from("<I", vrm_file, 12)
        gltf = json.loads(vrm_file[20 : 20 + length])
        if "VRM" in gltf["extensions"]:
            signs = np.array([1, 1, -1])
            bones = {bone["bone"]: bone for bone in gltf["extensions"]["VRM"]["humanoid"]["humanBones"]}
        else:
            signs = np.array([-1, 1, 1])
            bones = gltf["extensions"]["VRMC_vrm"]["humanoid"]["humanBones"]
        nodes = gltf["nodes"]
        self.bones = {name[0].upper() + name[1:]: bone["node"] for name, bone in bones.items()}
        self._parents = {child: parent for parent, node in enumerate(nodes) for child in node.get("children", ())}
        self._positions = [signs * node.get("translation", (0, 0, 0)) for node in nodes]
        self._rotations = [np.append(-signs, 1) * node.get("rotation", (0, 0, 0, 1)) for node in nodes]

    def apply(self, messages):
        for address, _, (name, *values) in messages:
            if address == "/VMC/Ext/Bone/Pos" and name.decode() in self.bones:
                node = self.bones[name.decode()]
                self._positions[node] = np.array(values[:3])
                self._rotations[node] = np.array(values[3:])

    def position(self, bone):
        """In the world."""
        position = np.zeros(3)
        node = self.bones[bone]
        while node is not None:
            position = self._positions[node] + Rotation.from_quat(self._rotations[node]).apply(position)
            node = self._parents.get(node)
        return position

    def bone_lengths(self):
        return [np.linalg.norm(self._positions[node]) for bone, node in self.bones.items() if bone != "Hips"]
