"""BlazePose's two networks: one finds people in a picture, the other reads 33 points from a crop around one."""

import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from posewire_models.detector.crop import Crop
from posewire_models.detector.store import detector_files
from posewire_models.runtime import CPU, chosen_provider, open_session
from posewire_protocol.arrays import Array

_FINDER_SIZE, LANDMARK_SIZE, _HEAT_SIZE = 224, 256, 64
_STRIP_STEP = 64
_MOST_PEOPLE = 4
_ANCHORS = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, per_cell, axis=0)
        for cells, per_cell in ((28, 2), (14, 2), (7, 6))
    ]
)
_HEAT_WINDOW, _HEAT_REACH = np.arange(-7, 8), 5.0  # in cells
_BODY_POINTS = 33
_LIMBS = slice(11, 29)  # shoulders to ankles


class Sighting(NamedTuple):
    """One person in one picture."""

    points: Array  # (33, 4): x and y in pixels, visibility, and metres nearer to the camera than the hips
    presence: float  # chance that the crop holds a person at all
    clarity: float  # mean height of the body's eight best heat maps; things that only resemble people score low
    crop: Crop  # where to look in the next picture
    read_from: Crop
    grey: Array  # what the network saw there


def _sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


class BlazePose:
    """Keeps no state, so one instance serves every thread."""

    def __init__(self, folder: Path | None = None, eight_bits: bool = True) -> None:
        files = detector_files(folder)
        (white,) = open_session(files.overflow_probe).run(None, {"image": np.full((1, 1, 1, 64), 255, np.uint8)})
        provider = chosen_provider()
        is_quick = eight_bits and provider == CPU and int(white.min()) == 255
        self._finder = open_session(files.finder, provider)
        self._landmarks = open_session(files.quick_landmarks if is_quick else files.landmarks, provider)
        in_use = self._landmarks.get_providers()[0]  # ONNX Runtime falls back to the CPU if a driver is missing
        self.provider = in_use.removesuffix("ExecutionProvider") + " in 8 bits" * is_quick

    def find(self, image: Array, region: Crop) -> list[Crop]:
        """Crops around the people who are roughly upright in this region of a BGR picture."""
        boxes, logits = self._finder.run(None, {"image": region.cut(image, _FINDER_SIZE)[None]})
        likely = logits[0, :, 0] > 0
        boxes, scores = boxes[0, likely].reshape(-1, 6, 2) / _FINDER_SIZE, _sigmoid(logits[0, likely, 0])
        faces, sizes = boxes[:, 0] + _ANCHORS[likely], boxes[:, 1].max(-1, initial=0)
        points = region.to_picture(boxes[:, 2:4] + _ANCHORS[likely, None])
        crops: list[Crop] = []
        while scores.any() and len(crops) < _MOST_PEOPLE:  # anchors that found the same face vote together
            best = scores.argmax()
            same = np.abs(faces - faces[best]).max(-1) <= 0.5 * sizes[best]
            crops.append(Crop.around(*np.average(points, axis=0, weights=scores * same)))
            scores = scores * ~same
        return crops

    def read(self, image: Array, crop: Crop, reach: float = 0.5) -> Sighting:
        """The points of whoever is in the middle of `crop`, and within `reach` of its side to the left and right."""
        width = min(max(math.ceil(2 * reach * LANDMARK_SIZE / _STRIP_STEP), 3) * _STRIP_STEP, LANDMARK_SIZE)
        strip = crop.cut(image, LANDMARK_SIZE, width)
        raw, presence, heat, rough = self._landmarks.run(None, {"image": strip[None]})
        raw = raw.reshape(-1, 5)
        sharpened, peaks = _sharpen(raw[: _BODY_POINTS + 2, :2] / LANDMARK_SIZE, heat[0])
        pixels = crop.to_picture(sharpened)
        points = np.column_stack([part[:_BODY_POINTS] for part in (pixels, _sigmoid(raw[:, 3]), -rough[0, 2::3])])
        return Sighting(
            points,
            presence.item(),
            float(np.sort(peaks[_LIMBS])[-8:].mean()),
            Crop.around(*pixels[_BODY_POINTS:]),
            crop,
            cv2.cvtColor(strip, cv2.COLOR_BGRA2GRAY),
        )


def _sharpen(points: Array, heat: Array) -> tuple[Array, Array]:
    """Move each regressed point (*, 2) to its heat map's nearby peak, as far as there is one. Gives its height too.

    MediaPipe averages a plain 7 × 7 window. On rendered people, this wider and softer window over the heat's fourth
    power has a tenth less error, and no edge or threshold at which points jump.
    """
    first = np.array([(_HEAT_SIZE - heat.shape[2]) // 2, 0])  # the cell at which a strip's maps begin
    at = points * _HEAT_SIZE - 0.5
    cells = at.round().astype(int)[..., None] + _HEAT_WINDOW
    safe = np.minimum(np.maximum(cells, first[:, None]), _HEAT_SIZE - 1 - first[:, None])
    near = (cells == safe) * np.exp(-0.5 * ((cells - at[..., None]) / _HEAT_REACH) ** 2)
    rows = (np.arange(len(points))[:, None] * _HEAT_SIZE + safe[:, 1]) * heat.shape[2] - first[0]
    chance = _sigmoid(heat.take(rows[:, :, None] + safe[:, 0, None]))
    weight = np.square(chance * chance)
    marginals = np.concatenate([near[:, 1:] @ weight, near[:, :1] @ weight.swapaxes(1, 2)], 1) * near
    peak = (marginals * cells).sum(2) / (marginals.sum(2) + 1e-30) / _HEAT_SIZE
    heights = chance.reshape(len(points), -1).max(1)
    return points + ((heights[:, None] - 0.02) / 0.18).clip(0, 1) * (peak - points), heights


_cached = lru_cache(maxsize=2)(BlazePose)


def shared(folder: Path | None, eight_bits: bool = True) -> BlazePose:
    """The process's one pair of networks for that folder."""
    return _cached(folder, eight_bits)
