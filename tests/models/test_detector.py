import shutil
import subprocess
from itertools import islice

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from conftest import lacking
from helpers.index import package_index
from posewire import SetupError
from posewire.files.video import Video
from posewire_models.detector import store
from posewire_models.detector.blazepose import BlazePose
from posewire_models.detector.crop import Crop
from posewire_models.detector.default import default_detector, load_networks
from posewire_models.detector.keypoints import TRUNK
from posewire_models.detector.quantise import RANGES_FILE
from posewire_models.detector.settings import DetectorSettings
from posewire_models.detector.tflite_to_onnx import convert
from posewire_models.training.calibrate import measure

NPM_PACKAGE = "@mediapipe/pose@0.5.1675469404"


@pytest.fixture(scope="module")
def wheel(detector):
    return store.download_wheel()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("POSEWIRE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize(("which", "graph"), [(0, store.DETECTION_GRAPH), (1, store.LANDMARK_GRAPH)])
def test_converted_networks_agree_with_litert(wheel, litert, videos, which, graph):
    source = store.from_wheel(wheel)[which]
    interpreter = litert.Interpreter(model_content=source)
    interpreter.allocate_tensors()
    (image,), (sizes, (low, high)) = interpreter.get_input_details(), graph
    picture = Crop(330, 580, 1080, 0).cut(
        cv2.VideoCapture(str(videos / "tfjs_squats.mp4")).read()[1], image["shape"][1]
    )
    interpreter.set_tensor(image["index"], np.float32(low + (high - low) * (picture[None, ..., 2::-1] / 255)))
    interpreter.invoke()
    expected = {(t := interpreter.get_tensor(o["index"])).size: t for o in interpreter.get_output_details()}

    outputs = onnxruntime.InferenceSession(convert(source, *graph).SerializeToString()).run(
        None, {"image": picture[None]}
    )
    assert tuple(output.size for output in outputs) == sizes
    for output in outputs:
        got = output.transpose(0, 2, 3, 1) if output.ndim == 4 else output
        assert_allclose(got, expected[output.size], rtol=1e-3, atol=0.02)


def test_the_mask_branch_is_cut(detector):
    graph = onnx.load(store.detector_files().landmarks).graph
    assert sum(node.op_type == "Resize" for node in graph.node) == 3  # the mask needs two more, up to full size


def test_a_broken_download_leaves_nothing_and_the_next_one_works(wheel, cache, monkeypatch):
    faults = [(wheel[:1000], len(wheel), "could not be downloaded"), (wheel[:-1] + b"x", len(wheel), "SHA-256")]
    for body, length, cause in faults:
        with package_index(body, length) as url:
            monkeypatch.setenv("PIP_INDEX_URL", url)
            with pytest.raises(SetupError, match=cause):
                store.detector_files()
        assert not list(cache.rglob("*"))
    with package_index(wheel, len(wheel)) as url:
        monkeypatch.setenv("PIP_INDEX_URL", url)
        files = store.detector_files()
    assert sorted(cache.iterdir()) == sorted(files)
    assert store.detector_files() == files  # the index is gone, so this came from the cache


def test_a_folder_may_hold_the_wheel_or_loose_files(wheel, cache, tmp_path):
    with pytest.raises(SetupError, match="must hold"):
        store.detector_files(tmp_path)
    (tmp_path / store.WHEEL).write_bytes(wheel)
    files = store.detector_files(tmp_path)
    (tmp_path / store.WHEEL).unlink()
    for name, content in zip((store.DETECTION_FILE, "pose_landmark_lite.tflite"), store.from_wheel(wheel), strict=True):
        (tmp_path / name).write_bytes(content)
    assert store.detector_files(tmp_path) == files
    (tmp_path / "pose_landmark_lite.tflite").write_bytes(b"not a network")
    with pytest.raises(SetupError, match="not BlazePose's"):
        store.detector_files(tmp_path)


@pytest.fixture(scope="module")
def npm_package(node, tmp_path_factory):
    """Google's npm package, unpacked. npm keeps its own cache of it."""
    folder = tmp_path_factory.mktemp("npm")
    command = [shutil.which("npm"), "pack", "--prefer-offline", "--ignore-scripts", NPM_PACKAGE]
    if subprocess.run(command, cwd=folder, capture_output=True).returncode:
        lacking(f"{NPM_PACKAGE}, which npm could not fetch")
    shutil.unpack_archive(next(folder.glob("*.tgz")), folder, filter="data")
    return folder / "package"


@pytest.mark.parametrize("size", ["heavy", "lite"])
def test_the_heavy_and_lite_networks_follow_a_person_as_the_full_one_does(
    wheel, npm_package, videos, request, tmp_path, size
):
    images = [image for _, image in islice(Video(videos / "tfjs_squats.mp4"), 8)]

    def follow(settings):
        detector = default_detector(settings)
        return np.array([detector.detect(image, 1 / 15)[TRUNK, :2] for image in images])

    full = follow(DetectorSettings())
    request.getfixturevalue("cache")
    (tmp_path / store.WHEEL).write_bytes(wheel)
    shutil.copy(npm_package / f"pose_landmark_{size}.tflite", tmp_path)
    settings = DetectorSettings(folder=tmp_path)
    assert 0 < np.linalg.norm(follow(settings) - full, axis=-1).mean() < 15  # pixels, of a body 900 tall
    assert load_networks(settings) == "CPU"


@given(st.floats(150, 400), st.floats(-4, 4))
def test_a_crop_maps_back_to_where_it_was_cut_from(side, angle):
    picture = np.zeros((300, 400, 3), np.uint8)
    picture[120:140, 200:220] = 255
    crop = Crop(190, 150, side, angle)
    spot = cv2.moments(crop.cut(picture, 96)[..., 0])
    centre = (np.array([spot["m10"], spot["m01"]]) / spot["m00"] + 0.5) / 96
    assert_allclose(crop.to_picture(centre), (210, 130), atol=0.12 * side / 96 + 0.5)


def test_the_8_bit_network_reads_the_same_points_as_the_float_one(detector, videos):
    exact = BlazePose(eight_bits=False)
    gaps = []
    for _, image in islice(Video(videos / "tfjs_squats.mp4"), 3, None, 5):
        crop = detector.read(image, detector.find(image, Crop(360, 640, 1280, 0))[0]).next_crop
        gap = detector.read(image, crop).points - exact.read(image, crop).points
        gaps.append(np.hypot(gap[:, 0], gap[:, 1]) * 256 / crop.side)
    assert np.median(gaps) < 0.6  # pixels of the network's 256


def test_measured_ranges_cover_every_map_that_is_quantised(wheel):
    network = convert(store.from_wheel(wheel)[1], *store.LANDMARK_GRAPH)
    measured, shipped = measure(network, [np.full((256, 256, 4), 90, np.uint8)]), np.load(RANGES_FILE)
    assert {name: r.shape for name, r in measured.items()} == {name: r.shape for name, r in shipped.items()}
