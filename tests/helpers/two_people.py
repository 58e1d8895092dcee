"""Scenes of several people, made by setting real clips side by side in one picture."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from posewire import Tracker
from posewire.files.video import Video
from posewire_models.inputs import sided
from posewire_protocol import devices

RATE = 10
WIDTH = 960
HEIGHT = 480


class Clip(NamedTuple):
    """One person's pictures at RATE, the place of their trunk in each, and the devices that they would wear."""

    pictures: list
    trunks: list
    devices: list


def trunk(keypoints):
    return keypoints[sided("shoulder", "hip"), :2].mean(0)


def scaled(image, height):
    return cv2.resize(image, (image.shape[1] * height // image.shape[0], height), interpolation=cv2.INTER_AREA)


def _clip(images):
    pictures = [scaled(image, HEIGHT) for image in images]
    tracker = Tracker()
    poses = [tracker.track_image(picture, index / RATE) for index, picture in enumerate(pictures)]
    worn = [(pose.positions()[devices.WORN_ON], pose.world_rotations()[devices.WORN_ON]) for pose in poses]
    return Clip(pictures, [trunk(pose.keypoints) for pose in poses], [devices.rows_from_joints(*at) for at in worn])


@cache
def squatting_woman(videos):
    return _clip(image for _, image in islice(Video(videos / "tfjs_squats.mp4"), 30))


@cache
def sitting_man(videos):
    return _clip(image[:, 60:660] for _, image in islice(Video(videos / "bodypose3d_sit_stand.mp4"), 14, 134, 2))


@dataclass(frozen=True)
class Actor:
    """A clip that plays forwards and backwards, `height` pixels high, while it is in the scene."""

    clip: Clip
    left: int
    height: int
    start_s: float = 0
    end_s: float = np.inf
    speed: float = 0  # to the right, in pixels a second

    def during(self, start_s, end_s=np.inf):
        return replace(self, start_s=start_s, end_s=end_s)

    def index(self, t):
        last = len(self.clip.pictures) - 1
        return last - abs(round(t * RATE) % (2 * last) - last)

    def devices(self, t):
        return self.clip.devices[self.index(t)]

    def corner(self, t):
        return np.array([self.left + round(self.speed * (t - self.start_s)), (HEIGHT - self.height) // 2])

    def trunk(self, t):
        return self.corner(t) + self.clip.trunks[self.index(t)] * self.height / HEIGHT

    def tap(self, t):
        return (self.trunk(t) / (WIDTH, HEIGHT)).tolist()

    def draw(self, picture, t):
        if self.start_s <= t < self.end_s:
            own = scaled(self.clip.pictures[self.index(t)], self.height)
            shift = np.column_stack([np.eye(2), self.corner(t)])
            cv2.warpAffine(own, shift, (WIDTH, HEIGHT), picture, borderMode=cv2.BORDER_TRANSPARENT)


class Scene:
    """Later actors are in front."""

    def __init__(self, **actors):
        self.actors = actors

    def picture(self, t):
        picture = np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
        for actor in self.actors.values():
            actor.draw(picture, t)
        return picture

    def who(self, keypoints, t):
        """The name of the actor whom these keypoints are on, or None without keypoints."""
        if keypoints is None:
            return None
        return min(self.actors, key=lambda name: np.linalg.norm(self.actors[name].trunk(t) - trunk(keypoints)))


def times(start_s, end_s):
    return [frame / RATE for frame in range(round(start_s * RATE), round(end_s * RATE))]
