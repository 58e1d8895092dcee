"""Run the real detector on short rendered sequences, and keep what it says beside the truth."""

import numpy as np
from numpy.random import Generator

from posewire_models.detector.blazepose import BlazePose
from posewire_models.detector.crop import Crop
from posewire_models.inputs import point_sources
from posewire_models.training.data.cameras import choose_cameras
from posewire_models.training.data.sampler import Sampler
from posewire_models.training.studio.characters import CharacterMaker
from posewire_models.training.studio.fit import Shots
from posewire_models.training.studio.renderer import Renderer
from posewire_protocol.arrays import cross, norm, unit
from posewire_protocol.skeleton import pair

_FRAMES = 8
_SIZE_PX = 352  # of the picture, which stays centred on the hips
_FIELD_M = 2.6  # that it spans there
_CROP_RADIUS_M = 0.9  # in the first frame
_BLAZEPOSE_ROWS = point_sources("blazepose33")[1]


class Studio:
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._characters = CharacterMaker()
        self._renderer = Renderer(_SIZE_PX, _SIZE_PX)
        self._detector = BlazePose()

    def shoot(self, rng: Generator) -> Shots:
        """One sequence."""
        motion = self._sampler.draw(rng, 1, _FRAMES)
        (camera_to_world,), (camera_position,) = choose_cameras(rng, motion.joints)
        back = unit(camera_position - motion.joints[0, :, 0])
        right = unit(cross(camera_to_world[:, 1], back))
        axes = np.stack([right, cross(back, right), back], -1)
        world = axes.swapaxes(1, 2)[:, None] @ motion.world[0]
        joints = (motion.joints[0] - camera_position) @ axes
        character = self._characters.make(rng, motion.proportions[0])
        self._renderer.new_scene(rng, axes[0, 1])
        focal_px = float(_SIZE_PX * norm(joints[:, 0]).mean() / _FIELD_M)

        centre = np.full(2, _SIZE_PX / 2)
        spine = unit(joints[0, pair("UpperArm"), :2].mean(0)) * (1, -1)
        crop = Crop.around(centre, centre + spine * _SIZE_PX * _CROP_RADIUS_M / _FIELD_M)
        detected = np.empty((1, _FRAMES, len(_BLAZEPOSE_ROWS), 4))
        presence = np.empty((1, _FRAMES))
        for frame in range(_FRAMES):
            picture = self._renderer.draw(rng, character, world[frame], joints[frame], focal_px)
            if frame == 0:  # our guess is not where the detector would have put its crop
                crop = self._detector.read(picture, crop).next_crop
            landmarks = self._detector.read(picture, crop)
            crop = landmarks.next_crop
            detected[0, frame] = landmarks.points[_BLAZEPOSE_ROWS]
            presence[0, frame] = landmarks.presence
        detected[..., :2] = (detected[..., :2] - centre) * (1, -1) / focal_px
        return Shots(motion.time, world[None], joints[None], detected, presence)
