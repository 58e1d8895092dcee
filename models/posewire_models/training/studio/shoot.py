"""Run the real detector on short rendered sequences, and keep what it says beside the truth."""

import numpy as np
from numpy.random import Generator

from posewire_models.detector.blazepose import BlazePose
from posewire_models.detector.crop import Crop
from posewire_models.inputs import point_sources
from posewire_models.training.data.filming import choose_cameras
from posewire_models.training.data.sampler import Sampler
from posewire_models.training.studio.figure import Wardrobe
from posewire_models.training.studio.renderer import Renderer
from posewire_protocol.arrays import Array, cross, norm, unit
from posewire_protocol.skeleton import pair

FRAMES = 8
_SIZE, _FIELD_M = 352, 2.6  # of the picture, which stays centred on the hips


class Studio:
    def __init__(self, sampler: Sampler) -> None:
        self._sampler, self._wardrobe = sampler, Wardrobe()
        self._renderer, self._detector = Renderer(_SIZE, _SIZE), BlazePose()

    def shoot(self, rng: Generator) -> dict[str, Array]:
        """One sequence, each frame in the axes of a camera that looks at the hips.

        `seen` (frames, 25, 4) holds x and y on the plane one unit ahead, visibility, and depth.
        """
        motion = self._sampler.draw(rng, 1, FRAMES)
        (camera,), (eye,) = choose_cameras(rng, motion.joints)
        back = unit(eye - motion.joints[0, :, 0])
        right = unit(cross(camera[:, 1], back))
        axes = np.stack([right, cross(back, right), back], -1)
        world, joints = axes.swapaxes(1, 2)[:, None] @ motion.world[0], (motion.joints[0] - eye) @ axes
        figure = self._wardrobe.person(rng, motion.proportions[0])
        self._renderer.new_scene(rng, axes[0, 1])
        focal = float(_SIZE * norm(joints[:, 0]).mean() / _FIELD_M)

        spine = unit(joints[0, pair("UpperArm"), :2].mean(0)) * (1, -1)
        crop = Crop.around(np.full(2, _SIZE / 2), _SIZE * (0.5 + spine * 0.9 / _FIELD_M))
        seen, presence = [], []
        for frame in range(FRAMES):
            picture = self._renderer.draw(rng, figure, world[frame], joints[frame], focal)
            for _ in range(1 if frame else 2):
                points, chance, _, crop, *_ = self._detector.read(picture, crop)
            points[:, :2] = (points[:, :2] - _SIZE / 2) * (1, -1) / focal
            seen.append(points[point_sources("blazepose33")[1]])
            presence.append(chance)
        arrays = {"time": motion.time[0], "world": world, "joints": joints, "seen": seen, "presence": presence}
        return {name: np.asarray(array, np.float32) for name, array in arrays.items()}
