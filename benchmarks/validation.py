"""The project's own validation set: motion that training never saw, rendered as video and tracked for real.

    python benchmarks/validation.py render CASES FOLDER_OF_BVH...     (needs the `studio` extra)
    python benchmarks/validation.py score CASES [--model NAME]

Settings of the detector, the tracker and the grounding are chosen on these clips. Their truth has rotations too.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from posewire import Tracker
from posewire.files.video import Video
from posewire_models import pose_errors
from posewire_models.lifter import DEFAULT_MODEL
from posewire_models.training.data import corpus
from posewire_models.training.data.cameras import choose_cameras
from posewire_models.training.data.clip import RATE, TrainingClip
from posewire_models.training.network.body import LIMB_JOINTS
from posewire_models.training.studio.characters import CharacterMaker
from posewire_models.training.studio.renderer import Renderer
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import matrix_from_xyzw, rotvec_from_matrix

CLIPS = 40
SECONDS = 5
FPS = 30
SIZE = (540, 720)
FOCAL = 620.0
BONES = ("Hips", "UpperChest", "Head", "UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")


def render(cases: Path, folders: list[Path]) -> None:
    rng = np.random.default_rng(0)
    characters = CharacterMaker()
    renderer = Renderer(*SIZE)
    clips = corpus.load(path for folder in folders for path in corpus.find_files(folder))
    clips = [clip for clip in clips if len(clip.root) > SECONDS * RATE]
    cases.mkdir(parents=True, exist_ok=True)
    for number in range(CLIPS):
        clip = clips[number % len(clips)]
        world, joints, camera, eye = _stage(rng, clip)
        figure = characters.make(rng, clip.proportions)
        renderer.new_scene(rng, camera[1])
        writer = cv2.VideoWriter(str(cases / f"{number:02}.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
        for rotations, points in zip(camera.T @ world, (joints - eye) @ camera, strict=True):
            writer.write(renderer.draw(rng, figure, rotations, points, FOCAL))
        writer.release()
        truth = {"time": np.arange(len(joints)) / FPS, "joints": joints[:, LIMB_JOINTS], "focal_px": FOCAL}
        np.savez(cases / f"{number:02}.truth.npz", **truth, rotations=world, all_joints=joints)  # type: ignore[arg-type]


def _stage(rng: Generator, clip: TrainingClip) -> tuple[Array, Array, Array, Array]:
    """A stretch of the clip, and a roughly upright camera that keeps it in view."""
    while True:
        start = rng.integers(len(clip.root) - SECONDS * RATE)
        frames = slice(start, start + SECONDS * RATE, RATE // FPS)
        world, joints = clip.posed(frames)
        (camera,), (eye,) = choose_cameras(rng, joints[None])
        in_camera = (joints - eye) @ camera
        in_view = (np.abs(FOCAL * in_camera[..., :2] / in_camera[..., 2:]) < 0.45 * np.array(SIZE)).all()
        if in_view and camera[1, 1] > 0.75 and norm(in_camera).max() < 5.5:
            return world, joints, camera, eye


def score(cases: Path, model: str) -> None:
    errors: dict[str, list[float]] = defaultdict(list)
    for path in sorted(cases.glob("*.mp4")):
        truth = np.load(path.with_suffix(".truth.npz"))
        tracker = Tracker(model=model, focal_px=FOCAL)
        poses = [tracker.track_image(image, t) for t, image in Video(path)]
        tracked = np.array([pose.tracked for pose in poses])
        errors["frames tracked, %"] += (100 * tracked).tolist()
        if not tracked.any():
            continue
        got = np.array([pose.positions() for pose in poses])[tracked]
        want = truth["all_joints"][tracked]
        aligned = pose_errors.aligned(got[:, LIMB_JOINTS], want[:, LIMB_JOINTS])
        errors["P-MPJPE, mm"] += (1000 * pose_errors.distances(aligned, want[:, LIMB_JOINTS]).mean(1)).tolist()
        a, b = ((joints - joints[:, :1])[..., ::2].reshape(-1, 2) @ (1, 1j) for joints in (got, want))
        yaw = np.angle(np.vdot(b, a))  # the one thing that a camera cannot know: which way the room faces
        facing = matrix_from_xyzw(np.array([0, np.sin(yaw / 2), 0, np.cos(yaw / 2)]))
        world = (
            facing @ skeleton.world_from_local(matrix_from_xyzw(np.array([pose.rotations for pose in poses])))[tracked]
        )
        degrees = np.degrees(norm(rotvec_from_matrix(world.swapaxes(-1, -2) @ truth["rotations"][tracked])))
        for bone in BONES:
            joints = [skeleton.JOINTS.index(bone)] if bone in skeleton.JOINTS else skeleton.pair(bone)
            errors[f"{bone}, degrees"] += degrees[:, joints].ravel().tolist()
    for name, values in errors.items():
        print(f"{name:22} mean {np.mean(values):5.1f}   median {np.median(values):5.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("render", "score"))
    parser.add_argument("cases", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    asked = parser.parse_args()
    if asked.action == "render":
        render(asked.cases, asked.folders)
    else:
        score(asked.cases, asked.model)
