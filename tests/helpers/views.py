"""A moving person filmed by several cameras, whose frames reach a tracker as they would live."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from helpers.scenes import LIMBS, Scene
from posewire import Tracker
from posewire_protocol import skeleton
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import JOINTS, pair

SIZE = (1280, 720)


def dance(times, seed=0):
    """Somebody who bends, turns, lifts their knees and waves, with no two parts in step."""
    rng = np.random.default_rng(seed)

    def wave(low, high):
        phases = np.outer(times, rng.uniform(1.2, 3.6, 2)) + rng.uniform(0, 7, 2)
        return low + (high - low) * (np.sin(phases).mean(1) + 1) / 2

    local = np.tile(np.eye(3), (len(times), len(JOINTS), 1, 1))
    local[:, 0] = matrix_from_euler("YX", np.stack([wave(-0.3, 1.1), wave(-0.05, 0.25)], 1))
    stepping = wave(-1, 1)
    for side, sign in enumerate((1, -1)):
        lift = np.maximum(sign * stepping, 0)[:, None] ** 2
        local[:, pair("UpperLeg")[side]] = matrix_from_euler("XZ", lift * (-1.3, 0) + (-0.2, 0.12 * sign))
        local[:, pair("LowerLeg")[side]] = matrix_from_euler("X", 1.5 * lift + 0.2)
        local[:, pair("UpperArm")[side]] = matrix_from_euler("YZ", -sign * np.stack([wave(0, 1.3), wave(0, 1.4)], 1))
        local[:, pair("LowerArm")[side]] = matrix_from_euler("Y", -sign * wave(0.1, 1.7)[:, None])
    world = skeleton.world_from_local(local)
    joints = skeleton.positions(world, skeleton.OFFSETS)
    joints[..., 1] -= joints[:, pair("Foot"), 1].min(1, keepdims=True)
    joints += np.stack([wave(-0.2, 0.2), np.full(len(times), skeleton.ANKLE_HEIGHT), wave(-0.2, 0.2)], 1)[:, None]
    return Scene(times, world, joints)


def stand(times):
    return dance(np.zeros_like(times))


def error_in_space_mm(got, want, joints=LIMBS):
    """Mean distance of the joints (frames, 22, 3) after one rotation, scale and shift for all frames."""
    got, want = (frames[:, joints].reshape(-1, 3) - frames[:, joints].mean((0, 1)) for frames in (got, want))
    u, s, vt = np.linalg.svd(got.T @ want)
    return 1000 * np.linalg.norm(got @ u @ vt * s.sum() / (got**2).sum() - want, axis=1).mean()


@dataclass
class Phone:
    name: str
    bearing_deg: float
    height_m: float = 1.3
    fps: float = 30
    start_s: float = 0.0
    stop_s: float = np.inf
    clock_s: float = 0.0  # what its clock shows at time 0
    late_s: float = 0.0
    jitter_s: float = 0.0
    focal_px: float = 1000
    knows_focal: bool = True
    act: Callable = dance
    spoil: Callable | None = None  # changes the keypoints (frames, 17, 3) in place, given their true times

    @property
    def eye(self):
        bearing = np.radians(self.bearing_deg)
        return np.array([3.6 * np.sin(bearing), self.height_m, 3.6 * np.cos(bearing)])

    def film(self, seconds):
        """The true times of its frames, and their keypoints."""
        times = np.arange(self.start_s, min(seconds, self.stop_s), 1 / self.fps)
        rows, _ = self.act(times).film(size=SIZE, focal=self.focal_px, eye=self.eye)
        rng = np.random.default_rng(list(self.name.encode()))
        rows[..., :2] += rng.normal(0, 2, (17, 2)) + rng.normal(0, 1.5, rows[..., :2].shape)
        if self.spoil:
            self.spoil(rows, times)
        return times, rows


@dataclass
class Played:
    """Of the new poses, in order."""

    tracker: Tracker
    times: np.ndarray  # the true ones
    arrivals: np.ndarray
    poses: list
    states: list  # of the cameras, by name

    def __post_init__(self):
        self.joints = np.array([pose.positions() for pose in self.poses])

    def error_mm(self, start_s, stop_s=np.inf, act=dance, joints=LIMBS):
        rows = (self.times >= start_s) & (self.times < stop_s)
        return error_in_space_mm(self.joints[rows], act(self.times).joints[rows], joints)

    def largest_jump_mm(self, start_s, act=dance):
        """How much further than in truth the average joint goes from one pose to the next."""
        got, want = (
            np.linalg.norm(np.diff(x[:, LIMBS], axis=0), axis=2) for x in (self.joints, act(self.times).joints)
        )
        return 1000 * (got - want).mean(1)[self.times[1:] >= start_s].max()

    def times_in(self, name, state):
        return self.times[[states.get(name) == state for states in self.states]]


def play(phones, seconds, tracker=None, before_frame=None):
    tracker = tracker or Tracker()
    frames = []
    for phone in phones:
        times, rows = phone.film(seconds)
        delays_s = phone.late_s + np.random.default_rng(1).uniform(0, phone.jitter_s, len(times))
        frames += zip(np.maximum.accumulate(times + delays_s), times, rows, [phone] * len(times), strict=True)

    joined = set()
    new = []
    for arrival, t, rows, phone in sorted(frames, key=lambda frame: frame[0]):
        if phone.name not in joined:
            joined.add(phone.name)
            tracker.add_camera(phone.name, phone.focal_px if phone.knows_focal else None)
        if before_frame:
            before_frame(tracker, arrival)
        pose = tracker.track_keypoints(rows, t + phone.clock_s, layout="coco17", size=SIZE, camera=phone.name)
        assert pose.t == t + phone.clock_s
        if not pose.is_repeat:
            new.append((t, arrival, pose, {camera.name: camera.state for camera in tracker.cameras()}))
    times, arrivals, poses, states = zip(*new, strict=True)
    return Played(tracker, np.array(times), np.array(arrivals), poses, states)
