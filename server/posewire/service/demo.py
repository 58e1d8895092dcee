"""Play the shipped keypoint clip through a real tracker, round and round, in the room "demo"."""

import asyncio
import itertools
import time
from pathlib import Path

from posewire.files.keypoints import read_keypoints
from posewire.service.frames import LiveFrame
from posewire.service.rooms import Rooms
from posewire.tracking.observation import CAMERA_NUMBERS
from posewire_protocol.messages import DEMO_ROOM

CLIP = Path(__file__).parents[1] / "demo" / "squats.json"


async def play_demo(rooms: Rooms) -> None:
    """Runs until it is cancelled, or a real camera takes the room."""
    clip = read_keypoints(CLIP)
    observations = clip.observations()
    camera = next(CAMERA_NUMBERS)
    observations.camera[:] = camera
    step_s = float(clip.times[1])
    start = time.perf_counter()
    with rooms.enter_as_demo(DEMO_ROOM) as room:
        for seq in itertools.count():
            await asyncio.sleep(start + seq * step_s - time.perf_counter())
            if not room.is_demo:
                return
            now = time.perf_counter()
            start = max(start, now - (seq + 1) * step_s)  # after a stall, carry on rather than catch up
            observation = observations[[seq % len(observations)]]
            t = seq * step_s
            observation.t[0] = t
            room.submit(LiveFrame(seq, t, at=start + t, received=now, camera=camera, content=observation))
