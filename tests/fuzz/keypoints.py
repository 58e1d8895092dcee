"""Any file is a sound clip or an InputError. An input's first byte picks the format."""

import json
import tempfile
from pathlib import Path

import fuzzing
import numpy as np

with fuzzing.instrumented():
    from posewire.files.keypoints import read_keypoints
    from posewire_protocol.errors import InputError
    from posewire_protocol.layouts import LAYOUTS

from helpers import keypoint_files as files
from helpers.scenes import DEMO, squats

NAMES = ["a.json", "a.jsonl", "a.csv", "a.npy", "a.npz", "a.txt", "frames/1.json", "labels/1.txt"]
CELLS = ["", "nan", "1e308", "-1", "0", "x", "y", "frame", "time", "nose_x", "x0", "1:2", "2020-01-01", '"', "99999999"]
SCRATCH = Path(tempfile.mkdtemp(prefix="posewire-fuzz-"))


def read(data):
    path = SCRATCH / NAMES[sum(data[:1]) % len(NAMES)]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data[1:])
    if path.parent != SCRATCH:
        path.with_stem("3").write_bytes(data[1:])
    try:
        clip = read_keypoints(
            path if path.parent == SCRATCH else path.parent, size=files.SIZE if len(data) % 4 else None
        )
        assert clip.keypoints.shape == (len(clip.times), len(LAYOUTS[clip.layout]), 3)
        assert np.isfinite(clip.keypoints).all()
        assert (np.diff(clip.times) > 0).all()
        clip.observations()
    except InputError:
        pass


def restructure(data, rng):
    if data[1:2] in (b"[", b"{"):
        return data[:1] + json.dumps(fuzzing.damaged(json.loads(data[1:]), rng)).encode()
    rows = [line.split(",") for line in data[1:].decode().split("\n")]
    row = rng.choice(rows)
    row[min(rng.randrange(len(row)), rng.choice([0, 1, 2, 999]))] = rng.choice(CELLS)
    return data[:1] + "\n".join(map(",".join, rows)).encode()


def seeds():
    yield b"\0" + json.dumps(DEMO | {"keypoints": DEMO["keypoints"][:1], "truth": DEMO["keypoints"][:1]}).encode()
    for write in (*files.COCO_WRITERS, files.videopose3d, *files.MEDIAPIPE_WRITERS):
        rows = squats(np.zeros(1)).film("blazepose33" if write in files.MEDIAPIPE_WRITERS else "coco17")[0][0].round(-1)
        rows[:, 2] = 1
        with tempfile.TemporaryDirectory() as folder:
            path = write(Path(folder), {0: [rows, rows // (2, 2, 1)], 1: [rows]})
            file = max(path.rglob("*.*")) if path.is_dir() else path
            kind = [name.endswith(file.suffix) and ("/" in name) == path.is_dir() for name in NAMES].index(True)
            yield bytes([kind]) + file.read_bytes()


fuzzing.run(read, seeds(), restructure)
