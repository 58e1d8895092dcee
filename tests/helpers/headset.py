"""A person who wears a headset whose space is turned and shifted from the camera's."""

from dataclasses import dataclass

import numpy as np

from helpers.scenes import LIMBS, Scene, perform
from posewire_protocol import devices, skeleton
from posewire_protocol.rotations import matrix_from_euler


def exercise(seconds=6):
    """Squats while turning and swinging the arms, to no steady beat."""
    times = np.arange(30 * seconds) / 30
    scene = perform(times, squat=0.7 * np.sin(times + 0.1 * times**2) ** 2, yaw=0.5 * np.sin(0.9 * times))
    for side, speed in enumerate((3.1, 2.3)):
        arm = [skeleton.pair(bone)[side] for bone in ("UpperArm", "LowerArm", "Hand")]
        swing = matrix_from_euler("Z", (0.5 + 0.5 * np.sin(speed * times))[:, None] * (1 - 2 * side))
        hips = scene.world[:, :1]
        scene.world[:, arm] = hips @ swing[:, None] @ hips.swapaxes(-1, -2) @ scene.world[:, arm]
    return Scene(times, scene.world, scene.joints[:, :1] + skeleton.positions(scene.world, skeleton.OFFSETS))


@dataclass
class Wearer:
    joints: np.ndarray  # in the headset's space
    rows: np.ndarray

    def error_mm(self, poses, frames=slice(60, None), joints=LIMBS):
        got = np.array([pose.positions() for pose in poses])
        return 1000 * np.linalg.norm(got - self.joints[: len(got)], axis=-1)[frames][:, joints].mean()


def wearer(scene, yaw=2.0, shift=(1.5, 0, -0.7), scale=1.0):
    turn = matrix_from_euler("Y", np.array([yaw]))
    joints = scale * scene.joints @ turn.T + shift
    return Wearer(joints, devices.rows_from_joints(joints[:, devices.WORN_ON], turn @ scene.world[:, devices.WORN_ON]))
