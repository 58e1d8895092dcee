import time

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from helpers.headset import exercise, wearer
from helpers.server import eventually
from posewire.service.clock import ClockOffset
from posewire_client import Camera, Viewer

SCENE = exercise(4)
ROWS, WEARER = SCENE.film()[0], wearer(SCENE)


def test_a_headset_and_a_camera_on_their_own_clocks_are_fused_and_the_headset_carries_on_alone(server, room):
    errors = []
    with Viewer(server.url, room) as headset:
        with Camera(server.url, room, layout="coco17", size=(1280, 720), focal_px=1000) as camera:
            start = time.perf_counter()
            for t, rows, worn, joints in zip(SCENE.times, ROWS, WEARER.rows, WEARER.joints, strict=True):
                time.sleep(max(0, start + t - time.perf_counter()))
                headset.send_devices(7 + t, *map(tuple, worn))
                camera.send_keypoints(rows, 1.7e9 + t)
                errors.append(np.linalg.norm((pose := camera.wait(60)).root - joints[0]))
            status = server.get(f"/rooms/{room}").json()
        assert pose.fused
        assert pose.seen
        assert np.median(errors[60:]) < 0.08
        assert status["fusion"] == "aligned"
        assert [member["role"] for member in status["members"]] == ["camera", "headset"]
        assert list(status["stages_ms"]) == ["waiting", "tracking"]

        def has_followed():
            headset.send_devices(7 + time.perf_counter() - start, (3, 1.6, 3, 0, 0, 0, 1))
            pose = headset.receive(60) if time.perf_counter() - start > 5 else None
            return pose and pose.tracked and not pose.seen and abs(pose.root[0] - 3) < 0.3

        eventually(has_followed)


def test_a_bad_device_row_gets_an_error(server, room):
    with server.socket(room, "viewer") as viewer:
        viewer.send(type="devices", t=0, head=[0, 1.6, 0, 0, 0, 0, 9])
        assert "quaternion" in viewer.until(type="error")["message"]


@given(st.floats(-1e9, 1e9), st.lists(st.floats(0, 0.5), min_size=40, max_size=200))
def test_late_messages_do_not_move_a_clock_while_some_come_promptly(offset, delays):
    clock = ClockOffset()
    for index, delay in enumerate(delays):
        received = 100 + index / 30
        clock.update(received - offset - delay * (index % 30 > 0), received)
        assert abs(clock.seconds - offset) < 1e-5
