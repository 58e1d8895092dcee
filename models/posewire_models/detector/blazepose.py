"""BlazePose's two networks: the person detector finds people, and the landmark network reads a crop around one."""

import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from posewire_models.detector import heatmaps
from posewire_models.detector.crop import Crop
from posewire_models.detector.heatmaps import sigmoid
from posewire_models.detector.keypoints import NAMES, SHOULDERS_TO_ANKLES
from posewire_models.detector.store import detector_files
from posewire_models.runtime import CPU, chosen_provider, open_session
from posewire_protocol.arrays import Array

LANDMARK_SIZE = 256  # the side of the landmark network's picture, in pixels
WHOLE_WIDTH = 0.5  # the half width of a whole crop, in its sides
_WIDTH_STEP = 64  # the landmark network's stride: a narrower picture loses as many whole cells on either side
_LEAST_WIDTH = 192
_ALIGNMENT_POINTS = slice(len(NAMES), len(NAMES) + 2)  # after the keypoints: the hips' middle, and above the head
_SCORED_PEAKS = 8  # fewer than half of the body's points, since the rest may be hidden
_PEAK_PER_LOGIT = 0.03  # by logistic regression, on real and rendered people behind occluders and cut off

_DETECTION_SIZE = 224  # the side of the person detector's picture, in pixels
_MOST_PEOPLE = 4
_ANCHOR_GRIDS = ((28, 2), (14, 2), (7, 6))  # cells along a side, and anchors in each cell
_ANCHORS = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, per_cell, axis=0)
        for cells, per_cell in _ANCHOR_GRIDS
    ]
)


class Landmarks(NamedTuple):
    """What the landmark network read from one crop."""

    points: Array  # (33, 4): x and y in pixels, visibility, and metres nearer to the camera than the hips
    presence: float  # the network's own probability that the crop holds a person
    heatmap_score: float  # mean height of the body's highest peaks; things that only resemble people score low
    next_crop: Crop  # the crop that fits these points
    source_crop: Crop  # the crop that they were read from
    grey: Array  # what the network saw there
    peaks: Array  # (33,) the height of each point's heat map nearby, from 0 to 1
    evidence: Array  # (33,) that each is really seen: its peak, with the network's own beliefs; about 1 in plain view


class BlazePose:
    """Keeps no state, so one instance serves every thread."""

    def __init__(self, folder: Path | None = None, eight_bits: bool = True) -> None:
        files = detector_files(folder)
        provider = chosen_provider()
        quantised = files.quantised_landmarks
        if not (eight_bits and provider == CPU and _are_8_bit_products_exact(files.overflow_probe)):
            quantised = None
        self._person_detector = open_session(files.person_detector, provider)
        self._landmarks = open_session(quantised or files.landmarks, provider)
        self._has_variable_width = self._landmarks.get_inputs()[0].shape[2] != LANDMARK_SIZE

        in_use = self._landmarks.get_providers()[0]  # ONNX Runtime falls back to the CPU if a driver is missing
        self.provider = in_use.removesuffix("ExecutionProvider") + (" in 8 bits" if quantised else "")

    def find(self, image: Array, region: Crop) -> list[Crop]:
        """Crops around the people who are roughly upright in this region of a BGR picture, found by their faces."""
        boxes, logits = self._person_detector.run(None, {"image": region.cut(image, _DETECTION_SIZE)[None]})
        likely = logits[0, :, 0] > 0
        scores = sigmoid(logits[0, likely, 0])
        anchors = _ANCHORS[likely]

        # Each anchor gives six pairs: the face's centre and size, the two alignment points, and two that go unused.
        boxes = boxes[0, likely].reshape(-1, 6, 2) / _DETECTION_SIZE
        face_centres = boxes[:, 0] + anchors
        face_sizes = boxes[:, 1].max(-1, initial=0)
        alignment_points = region.to_picture(boxes[:, 2:4] + anchors[:, None])

        # Weighted non-maximum suppression: the anchors that found the same face vote together.
        crops: list[Crop] = []
        while scores.any() and len(crops) < _MOST_PEOPLE:
            best = scores.argmax()
            is_same_face = np.abs(face_centres - face_centres[best]).max(-1) <= face_sizes[best] / 2
            crops.append(Crop.around(*np.average(alignment_points, axis=0, weights=scores * is_same_face)))
            scores = scores * ~is_same_face
        return crops

    def read(self, image: Array, crop: Crop, half_width: float = WHOLE_WIDTH) -> Landmarks:
        """The points of whoever is in the middle of `crop`, and within `half_width` of its side either way."""
        pixels = crop.cut(image, LANDMARK_SIZE, self._width(half_width))
        regressed, presence, heat, metres = self._landmarks.run(None, {"image": pixels[None]})
        regressed = regressed.reshape(-1, 5)  # x, y, z, and the logits of visibility and of being in the picture
        refined, peaks = heatmaps.refine(regressed[: _ALIGNMENT_POINTS.stop, :2] / LANDMARK_SIZE, heat[0])

        peaks = peaks[: len(NAMES)]
        positions = crop.to_picture(refined)
        visibility = sigmoid(regressed[:, 3])
        nearness = -metres[0, 2::3]
        return Landmarks(
            points=np.column_stack([column[: len(NAMES)] for column in (positions, visibility, nearness)]),
            presence=presence.item(),
            heatmap_score=float(np.sort(peaks[SHOULDERS_TO_ANKLES])[-_SCORED_PEAKS:].mean()),
            next_crop=Crop.around(*positions[_ALIGNMENT_POINTS]),
            source_crop=crop,
            grey=cv2.cvtColor(pixels, cv2.COLOR_BGRA2GRAY),
            peaks=peaks,
            evidence=peaks + _PEAK_PER_LOGIT * regressed[: len(NAMES), 3:].sum(1),
        )

    def _width(self, half_width: float) -> int:
        """How many of the crop's columns the network is given."""
        if not self._has_variable_width:
            return LANDMARK_SIZE
        width = math.ceil(2 * half_width * LANDMARK_SIZE / _WIDTH_STEP) * _WIDTH_STEP
        return min(max(width, _LEAST_WIDTH), LANDMARK_SIZE)


def _are_8_bit_products_exact(overflow_probe: Path) -> bool:
    session = open_session(overflow_probe)
    white = np.full(session.get_inputs()[0].shape, 255, np.uint8)
    (result,) = session.run(None, {"image": white})
    return int(result.min()) == 255


_cached = lru_cache(maxsize=2)(BlazePose)


def shared(folder: Path | None, eight_bits: bool = True) -> BlazePose:
    """The process's one pair of networks for that folder."""
    return _cached(folder, eight_bits)
