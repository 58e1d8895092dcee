"""The programs in the first release's docs, word for word, but for the server's address."""

import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from helpers.server import running_server
from posewire.files.video import Video
from posewire_protocol import skeleton

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module")
def demo_server():
    with running_server("--demo") as server:
        yield server


def run(name, folder, replacements=()):
    code = (PROGRAMS / name).read_text()
    for old, new in replacements:
        assert old in code
        code = code.replace(old, new)
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True, timeout=120).splitlines()


def test_the_tracker_program_prints_a_pose_for_each_frame(videos, tmp_path):
    shutil.copy(videos / "tfjs_squats.mp4", tmp_path / "dance.mp4")
    lines = run("tracker.py", tmp_path)
    assert len(lines) == 65
    assert all(line.endswith("(22, 4) (22, 3)") for line in lines)


def test_the_client_program_gets_the_pose_in_its_picture(videos, demo_server, tmp_path):
    _, image = next(iter(Video(videos / "tfjs_squats.mp4")))
    cv2.imwrite(str(tmp_path / "frame.jpg"), image)
    output = "".join(run("client.py", tmp_path, [('(room="main")', f'("{demo_server.url}", room="main")')]))
    assert output.startswith("True")
    assert all(f"'{name}'" in output for name in skeleton.JOINTS)


def test_the_viewer_program_follows_the_demo(demo_server, tmp_path):
    lines = run("viewer.py", tmp_path, [("127.0.0.1:8000", demo_server.url.removeprefix("http://"))])
    assert len(lines) > 50
    assert all(line.startswith("LeftLowerLeg") for line in lines)
