"""Keypoints whose truth is known, and measurements of poses."""

import json
from dataclasses import dataclass

import numpy as np

from posewire import Tracker
from posewire.service.demo import CLIP
from posewire_models import markers
from posewire_models.inputs import point_sources
from posewire_protocol import skeleton
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import JOINTS, pair

DEMO = json.loads(CLIP.read_text())
DEMO_SIZE = (DEMO["width"], DEMO["height"])
DEMO_HELLO = {name: DEMO[name] for name in ("layout", "width", "height")}
LIMBS = [j for bone in ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot") for j in pair(bone)]


@dataclass
class Scene:
    times: np.ndarray
    world: np.ndarray
    joints: np.ndarray

    def film(self, layout="coco17", size=(1280, 720), focal=1000, eye=(1.2, 1.3, 3.6), roll=0.0, noise_px=0.0):
        """Each frame's rows of x, y and confidence, and gravity in the image's axes."""
        yaw, pitch = np.arctan2(eye[0], eye[2]), np.arctan2(0.9 - eye[1], np.hypot(eye[0], eye[2]))
        camera = matrix_from_euler("YXZ", np.array([yaw, pitch, roll]))
        seen = (markers.for_average_person(self.world, self.joints, layout) - eye) @ camera * (1, -1, -1)
        pixels = focal * seen[..., :2] / seen[..., 2:] + np.divide(size, 2)
        pixels += np.random.default_rng(0).normal(0, noise_px, pixels.shape)
        ours, theirs = point_sources(layout)
        rows = np.zeros((len(pixels), len(LAYOUTS[layout]), 3))
        rows[:, theirs, :2], rows[:, theirs, 2] = pixels[:, ours], 1
        return rows, -camera[1] * (1, -1, -1)

    def track(self, layout="coco17", size=(1280, 720), focal=1000, with_gravity=False, tracker=None, **camera):
        rows, gravity = self.film(layout, size, focal, **camera)
        tracker, gravity = tracker or Tracker(focal_px=focal), gravity if with_gravity else None
        frames = zip(rows, self.times, strict=True)
        return [tracker.track_keypoints(row, t, layout=layout, size=size, gravity=gravity) for row, t in frames]


def perform(times, squat=0.0, yaw=0.0, jump=0.0):
    """A standard body with lowered arms, which squats by 0 to 1 over still feet, turns, and leaves the floor."""
    squat, yaw, jump = (np.broadcast_to(value, times.shape) for value in (squat, yaw, jump))
    local = np.tile(np.eye(3), (len(times), len(JOINTS), 1, 1))
    local[:, 0] = matrix_from_euler("YX", np.stack([yaw, 0.6 * squat], 1))
    for bone, angle in (("UpperLeg", -1.85), ("LowerLeg", 1.8), ("Foot", -0.55)):
        local[:, pair(bone)] = matrix_from_euler("X", angle * squat[:, None, None])
    local[:, pair("UpperArm")] = matrix_from_euler("Z", np.array([[-1.35], [1.35]]))
    local[:, pair("LowerArm")] = matrix_from_euler("Y", np.array([[-0.5], [0.5]]))
    world = skeleton.world_from_local(local)
    joints = skeleton.positions(world, skeleton.OFFSETS)
    joints -= joints[:, pair("Foot")].mean(1, keepdims=True)
    joints[..., 1] += skeleton.ANKLE_HEIGHT + jump[:, None]
    return Scene(times, world, joints)


def squats(times=None):
    times = np.arange(120) / 30 if times is None else times
    return perform(times, squat=np.sin(np.pi * times / 2) ** 2)


def track_demo(tracker=None, frames=None):
    tracker, frames = tracker or Tracker(), DEMO["keypoints"] if frames is None else frames
    return [
        tracker.track_keypoints(rows, i / 30, layout=DEMO["layout"], size=DEMO_SIZE) for i, rows in enumerate(frames)
    ]


def positions(poses):
    return np.array([pose.positions() for pose in poses])


def pose_error_mm(got, want):
    """Mean distance of the limb joints (frames, 22, 3) after fitting each frame's rotation, scale and shift."""
    a, b = (joints[:, LIMBS] - joints[:, LIMBS].mean(1, keepdims=True) for joints in (got, want))
    u, s, vt = np.linalg.svd(a.swapaxes(1, 2) @ b)
    flip = np.ones_like(s)
    flip[:, 2] = np.sign(np.linalg.det(u @ vt))
    fitted = a @ (u * flip[:, None]) @ vt * ((s * flip).sum(1) / (a**2).sum((1, 2)))[:, None, None]
    return 1000 * np.linalg.norm(fitted - b, axis=-1).mean()


def knee_degrees(xyzw):
    """Flexion of both knees, from local rotations (*, 22, 4)."""
    knees = np.asarray(xyzw)[..., pair("LowerLeg"), :]
    return np.degrees(2 * np.arctan2(knees[..., 0], knees[..., 3]))


def lean_degrees(joints):
    """How far the line from the ankles to the neck is from vertical."""
    axis = joints[..., JOINTS.index("Neck"), :] - joints[..., pair("Foot"), :].mean(-2)
    return np.degrees(np.arccos(axis[..., 1] / np.linalg.norm(axis, axis=-1)))
