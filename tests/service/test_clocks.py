"""Timestamps that are not in seconds are named, and fast or slow senders of seconds are left alone."""

import pytest

from helpers.scenes import DEMO, DEMO_HELLO
from posewire.service.clock import SecondsCheck
from posewire_protocol.errors import ProtocolError


def refused(times, arrivals):
    """The indices of the messages that are refused."""
    check = SecondsCheck()
    indices = []
    for index, (sent, received) in enumerate(zip(times, arrivals, strict=True)):
        try:
            check.check(sent, received)
        except ProtocolError:
            indices.append(index)
    return indices


def steps(step, start=0):
    return [start + index * step for index in range(20)]


@pytest.mark.parametrize(
    ("times", "arrivals"),
    [
        (steps(33.3, 1.8e12), steps(0.0333)),
        (steps(8.3), steps(0.0083)),
        (steps(1000), steps(1)),
        (steps(33_333), steps(0.0333)),
        (steps(33.3), steps(0.0001)),
        (steps(33.3), [at + (index > 9) for index, at in enumerate(steps(0.0333))]),
    ],
    ids=["Date.now", "a headset", "one a second", "microseconds", "a file in milliseconds", "through a stall"],
)
def test_a_finer_unit_is_refused_from_the_fourth_message(times, arrivals):
    assert refused(times, arrivals) == list(range(3, 20))


@pytest.mark.parametrize(
    ("times", "arrivals"),
    [
        (steps(1 / 30), steps(1e-5)),
        (steps(2), steps(1e-5)),
        (steps(30), steps(30)),
        ([t + 100 * (index // 2) for index, t in enumerate(steps(1 / 30))], steps(1e-5)),
    ],
    ids=["a fast file", "a time-lapse file", "a slow camera", "a file with gaps"],
)
def test_seconds_are_taken_at_any_speed(times, arrivals):
    assert refused(times, arrivals) == []


def test_a_camera_in_milliseconds_is_told_spoils_no_recording_and_may_mend_its_ways(server, room):
    with server.socket(room, "camera", **DEMO_HELLO) as camera:
        server.change(room, recording=True)
        for seq in range(12):
            answer = camera.ask(type="keypoints", seq=seq, t=seq * 1000, points=DEMO["keypoints"][seq])
        assert (answer["code"], answer["seq"]) == ("bad_clock", 11)
        assert "milliseconds" in answer["message"]
        assert camera.ask(type="keypoints", seq=12, t=0.4, points=DEMO["keypoints"][12])["tracked"]
        assert server.change(room, recording=False)["last_recording"]["seconds"] < 100


def test_a_headset_in_milliseconds_is_told(server, room):
    with server.socket(room, "viewer") as headset:
        for index in range(6):
            headset.send(type="devices", t=index * 1000, head=[0, 1.6, 0, 0, 0, 0, 1])
        assert "milliseconds" in headset.until(code="bad_clock")["message"]
