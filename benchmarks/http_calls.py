"""Time the HTTP addresses that do work, on a small and a larger input."""

import importlib
import sys
import tempfile
from pathlib import Path
from typing import Any

import httpx

from live import serving
from posewire.files.keypoints import read_keypoints
from posewire.service.demo import CLIP
from posewire_client import Camera


def time_http() -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    h36m = importlib.import_module("helpers.h36m")
    clip = read_keypoints(CLIP)
    with serving() as server, httpx.Client(base_url=server.url, timeout=600, trust_env=False) as client:

        def timed(name: str, method: str, path: str, **options: Any) -> httpx.Response:
            answer = client.request(method, path, **options).raise_for_status()
            print(f"HTTP, {name}: {answer.elapsed.total_seconds():.3f} s")
            return answer

        code = timed("an invitation", "POST", "/rooms/main/invitation").json()["code"]
        timed("pairing", "POST", "/pair", json={"secret": code})
        for takes, frames in ((1, 60), (6, 1000)):
            with tempfile.TemporaryDirectory() as folder:
                paths = h36m.write_videopose3d(folder, h36m.sessions(takes=h36m.ACTIONS[:takes], frames=frames))
                files = [("file", (path.name, path.read_bytes())) for path in paths]
            timed(f"/evaluate on {8 * takes * frames:,} frames", "POST", "/evaluate", files=files)
        for seconds in (5, 300):
            with Camera(server.url, layout=clip.layout, size=clip.size) as camera:
                recording = client.patch("/rooms/main", json={"recording": True}).json()["recording"]["id"]
                for seq in range(30 * seconds):
                    camera.send_keypoints(clip.keypoints[seq % len(clip.keypoints)], seq / 30)
                    camera.wait()
                client.patch("/rooms/main", json={"recording": False})
            timed(f"a {seconds} s recording as BVH", "GET", f"/rooms/main/recordings/{recording}.bvh")
            client.delete(f"/rooms/main/recordings/{recording}")
