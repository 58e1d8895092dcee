"""Play the shipped keypoint clip through a real tracker, round and round, in the room "demo"."""

import asyncio
import itertools
import time
from pathlib import Path

from posewire.files.keypoints import read_keypoints
from posewire.service.frames import Frame
from posewire.service.rooms import Rooms

ROOM = "demo"
CLIP = Path(__file__).parents[1] / "demo" / "squats.json"


async def play_demo(rooms: Rooms) -> None:
    """Runs until it is cancelled, or a real camera takes the room."""
    clip = read_keypoints(CLIP)
    seen, step_s, start = clip.observations(), float(clip.times[1]), time.perf_counter()
    with rooms.enter(ROOM) as room, room.filming(None):
        for seq in itertools.count():
            await asyncio.sleep(start + seq * step_s - time.perf_counter())
            now = time.perf_counter()
            start = max(start, now - (seq + 1) * step_s)  # after a stall, carry on rather than catch up
            if room.camera:
                return
            observation = seen[[seq % len(seen)]]
            observation["t"] = t = seq * step_s
            room.submit(Frame(seq, t, start + t, now, CLIP, observation))
