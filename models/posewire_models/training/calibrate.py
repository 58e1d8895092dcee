"""Measure the ranges of the landmark network's channels on people in videos, for its 8-bit form.

python -m posewire_models.training.calibrate VIDEO...
"""

import copy
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
import onnx

from posewire_models.detector import store
from posewire_models.detector.blazepose import LANDMARK_SIZE, BlazePose
from posewire_models.detector.quantise import RANGES_FILE, Ranges, feature_maps
from posewire_models.detector.region_tracking import RegionTracker
from posewire_models.detector.tflite_to_onnx import convert
from posewire_models.runtime import open_session
from posewire_protocol.arrays import Array

_CROPS_A_VIDEO = 8


def crops(video: str) -> Iterator[Array]:
    """The landmark network's pictures of the person, at even steps through the video."""
    networks = BlazePose()
    capture = cv2.VideoCapture(video)
    for position in np.linspace(0, capture.get(cv2.CAP_PROP_FRAME_COUNT), _CROPS_A_VIDEO, endpoint=False):
        capture.set(cv2.CAP_PROP_POS_FRAMES, int(position))
        _, image = capture.read()
        if image is not None and (landmarks := RegionTracker(networks).step(image, elapsed_s=1)):
            yield landmarks.next_crop.cut(image, LANDMARK_SIZE)


def measure(model: onnx.ModelProto, images: Iterable[Array]) -> Ranges:
    """Each channel's largest size and mean, over these pictures."""
    names = feature_maps(model)
    probed = copy.deepcopy(model)
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(probed.SerializeToString())

    sizes = defaultdict(list)
    means = defaultdict(list)
    for image in images:
        for name, maps in zip(names, session.run(names, {"image": image[None]}), strict=True):
            sizes[name].append(np.abs(maps).max((0, 2, 3)))
            means[name].append(maps.mean((0, 2, 3)))
    return {name: np.stack([np.max(sizes[name], 0), np.mean(means[name], 0)]) for name in names}


if __name__ == "__main__":
    network = convert(store.from_wheel(store.download_wheel()).landmarks, *store.LANDMARK_GRAPH)
    ranges = measure(network, [crop for video in sys.argv[1:] for crop in crops(video)])
    np.savez_compressed(RANGES_FILE, allow_pickle=False, **{name: r.astype(np.float16) for name, r in ranges.items()})
