import struct
import zlib

import cv2
import numpy as np
import pytest

from helpers.index import package_index
from helpers.scenes import DEMO, DEMO_HELLO, knee_degrees
from helpers.server import running_server
from posewire import InputError
from posewire.files.video import Video
from posewire.service.pictures import Decoder
from posewire_client import Camera, Viewer

NOISE = np.random.default_rng(0).integers(0, 256, (640, 360, 3), np.uint8)


def encoded(image, kind=".jpg"):
    return cv2.imencode(kind, image)[1].tobytes()


def test_a_real_video_reaches_a_second_client_as_rotations(server, room, videos):
    knees = []
    with Viewer(server.url, room) as viewer, Camera(server.url, room) as camera:
        for t, image in Video(videos / "tfjs_squats.mp4"):
            seq = camera.send_image(encoded(cv2.resize(image, (360, 640))), t)
            pose = viewer.receive(60)
            assert (pose.seq, pose.tracked) == (seq, True)
            knees.append(knee_degrees(pose.array()).mean())
    assert min(knees) < 20
    assert max(knees) > 80


def test_in_a_flood_the_newest_frame_wins(server, room, videos):
    data = encoded(cv2.resize(next(iter(Video(videos / "tfjs_squats.mp4")))[1], (360, 640)))
    with server.socket(room, "camera") as camera:
        for seq in range(400):
            camera.send(type="image", seq=seq, t=seq / 600, data=data)
        answered = [camera.receive()["seq"]]
        while answered[-1] < 399:
            answered.append(camera.receive()["seq"])
    assert answered == sorted(answered)
    assert len(answered) < 200


def test_without_the_detector_images_are_explained_and_keypoints_work(tmp_path):
    with (
        package_index(b"cut off", 1000) as url,
        running_server(env={"POSEWIRE_CACHE_DIR": str(tmp_path), "PIP_INDEX_URL": url}) as server,
        server.socket("a", "camera") as images,
        server.socket("b", "camera", **DEMO_HELLO) as keypoints,
    ):
        images.send(type="image", seq=3, t=0, data=encoded(NOISE))
        assert "--detector-dir" in images.until(code="no_detector", seq=3)["message"]
        keypoints.send(type="keypoints", seq=0, t=0, points=DEMO["keypoints"][0])
        assert keypoints.receive()["tracked"]
    assert not list(tmp_path.iterdir())


def claiming_to_be(side):
    png = encoded(NOISE[:4, :4], ".png")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (encoded(NOISE)[:5000], "cut off"),
        (encoded(NOISE, ".bmp"), "not a JPEG or PNG"),
        (claiming_to_be(9000), "over 8192 pixels"),
        (claiming_to_be(60000), "over 8192 pixels"),
        (encoded(np.zeros((8, 9000, 3), np.uint8)), "over 8192 pixels"),
    ],
    ids=["cut off", "bmp", "large", "huge", "wide JPEG"],
)
def test_bad_pictures_are_named(data, cause):
    decoder = Decoder()
    decoder.decode(encoded(NOISE))  # an earlier frame vouches for no later one
    with pytest.raises(InputError, match=cause):
        decoder.decode(data)


@pytest.mark.parametrize("image", [NOISE[..., 0], np.dstack([NOISE, NOISE[..., 0]])], ids=["grey", "alpha"])
def test_any_png_becomes_bgr(image):
    assert Decoder().decode(encoded(image, ".png"))[0].shape == NOISE.shape
