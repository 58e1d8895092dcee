"""Many rooms, and too many."""

import asyncio
from contextlib import ExitStack

import msgpack
import numpy as np
import pytest
from numpy.testing import assert_allclose
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed

from helpers.scenes import DEMO, DEMO_HELLO, DEMO_SIZE, track_demo
from helpers.server import eventually, run_to_end, running_server
from posewire.service import engine, room, rooms
from posewire.service.access.tokens import Tokens
from posewire.service.frames import LiveFrame, RawKeypoints
from posewire.service.settings import Settings
from posewire_protocol.errors import ProtocolError


def metrics(server):
    families = text_string_to_metric_families(server.get("/metrics").text)
    return {sample.name: sample.value for family in families for sample in family.samples}


def frame(seq, answer=None):
    points = RawKeypoints(DEMO["layout"], DEMO_SIZE, np.array(DEMO["keypoints"][seq]), 1000, None)
    return LiveFrame(seq, seq / 30, 0, 0, 0, points, answer)


def test_rooms_share_calls_and_one_bad_frame_spoils_none_of_the_others(server):
    before, expected = metrics(server), track_demo(frames=DEMO["keypoints"][:8])
    with ExitStack() as stack:
        bad, *good = (stack.enter_context(server.socket(f"shared{i}", "camera", **DEMO_HELLO)) for i in range(16))
        for seq, pose in enumerate(expected):
            for camera in (*good[:7], bad, *good[7:]):
                points = np.array(DEMO["keypoints"][seq]) / ((1000, 1000, 1) if camera is bad else 1)
                camera.send(type="keypoints", seq=seq, t=seq / 30, points=points.tolist())
            assert "normalised" in bad.receive()["message"]
            assert_allclose([camera.receive()["root"] for camera in good], [pose.root] * 15, atol=0.01)
        after = metrics(server)
    calls, frames = (after[name] - before[name] for name in ("posewire_batch_rooms_count", "posewire_batch_rooms_sum"))
    assert calls < frames == 15 * 8
    assert after["posewire_cameras"] >= 16
    eventually(lambda: "shared" not in server.get("/rooms").text)


def test_past_capacity_rooms_slow_alike_and_new_ones_are_refused_until_it_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "_STRAIN_MEMORY_S", 0.05)
    monkeypatch.setattr(engine, "_LARGEST_BATCH", 2)
    monkeypatch.setattr(engine, "_SLOWEST_INTERVAL_S", 1e-4)
    monkeypatch.setattr(rooms, "_REVIEW_S", 0.02)

    async def overload():
        everybody = rooms.Rooms(Settings(tmp_path), Tokens(tmp_path))
        keeping, turns = asyncio.create_task(everybody.run()), [[] for _ in range(6)]
        with ExitStack() as stack:
            busy = [stack.enter_context(everybody.enter(f"r{i}")) for i in range(6)]
            for seq in range(90):
                for one, own in zip(busy, turns, strict=True):
                    one.submit(frame(seq, lambda _, result, own=own: own.append(result.seq)))
                await asyncio.sleep(0)
            with pytest.raises(ProtocolError, match="frames a second"), everybody.enter("late"):
                pass
            await asyncio.sleep(1)
            stack.enter_context(everybody.enter("late"))
        keeping.cancel()
        return turns

    turns = run_to_end(overload())
    assert {own[-1] for own in turns} == {89}
    assert max(map(len, turns)) - min(map(len, turns)) <= 1
    assert len(turns[0]) < 45


def test_an_abandoned_recording_ends_and_frees_its_room(tmp_path, monkeypatch):
    monkeypatch.setattr(rooms, "IDLE_S", 0.01)
    monkeypatch.setattr(room, "IDLE_S", 0.01)

    async def abandon():
        everybody = rooms.Rooms(Settings(tmp_path), Tokens(tmp_path))
        with everybody.enter("a") as one:
            everybody.start_recording("a")
            one.submit(frame(0))
            await asyncio.sleep(0)
        assert everybody.statuses()
        keeping = asyncio.create_task(everybody.run())
        while everybody.statuses():
            await asyncio.sleep(0.05)
        keeping.cancel()
        return everybody.recordings.all()

    assert len(run_to_end(abandon())) == 1


def test_the_limits_on_rooms_and_on_rate():
    with running_server("--max-rooms", 1) as server, server.socket("a", "camera", **DEMO_HELLO) as camera:
        eventually(lambda: server.get("/rooms").json())
        with server.socket("b", "viewer") as viewer:
            assert viewer.receive()["code"] == "full"
        message = msgpack.packb({"type": "keypoints", "seq": 0, "t": 0, "points": b""})

        def flood():
            for _ in range(1000):
                camera.raw.socket.sendall((b"\x82" + bytes([128 + len(message)]) + bytes(4) + message) * 1000)
                while True:
                    try:
                        camera.raw.recv(0)
                    except TimeoutError:
                        break

        with pytest.raises((ConnectionClosed, OSError)):
            flood()
        eventually(lambda: 'code="too_fast"' in server.get("/metrics").text)
