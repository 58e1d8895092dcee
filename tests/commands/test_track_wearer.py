"""`posewire track --devices` follows the headset's wearer in a video of two people."""

import json

import cv2
from typer.testing import CliRunner

from helpers.two_people import HEIGHT, RATE, WIDTH, Actor, Scene, sitting_man, squatting_woman, times
from posewire.commands import track
from posewire.commands.main import app


def test_the_wearer_is_found_in_a_file_though_somebody_else_is_nearer(videos, tmp_path, monkeypatch):
    wearer = Actor(squatting_woman(videos), 650, 300)
    scene = Scene(stranger=Actor(sitting_man(videos), 0, 470), wearer=wearer)
    moments = times(0, 6)
    video = cv2.VideoWriter(str(tmp_path / "two.avi"), cv2.VideoWriter_fourcc(*"MJPG"), RATE, (WIDTH, HEIGHT))
    for t in moments:
        video.write(scene.picture(t))
    video.release()
    head, left, right = zip(*(wearer.devices(t).tolist() for t in moments), strict=True)
    (tmp_path / "devices.json").write_text(json.dumps({"time": moments, "head": head, "left": left, "right": right}))

    observed = []
    synchronise = track.synchronise
    monkeypatch.setattr(track, "synchronise", lambda clip, *rest: observed.append(clip) or synchronise(clip, *rest))
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["track", "two.avi", "--devices", "devices.json", "-o", "two.bvh"])
    assert result.exit_code == 0, result.output

    (observations,) = observed
    keypoints = observations.in_pixels(observations.points)
    assert scene.who(keypoints[0], moments[0]) == "stranger"
    assert scene.who(keypoints[-1], moments[-1]) == "wearer"
