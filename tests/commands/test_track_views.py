"""One take from several files."""

import json
from dataclasses import replace

import numpy as np
import pytest

from helpers.scenes import positions
from helpers.server import posewire
from helpers.views import SIZE, Phone, dance, error_in_space_mm, stand
from posewire import InputError, Tracker
from posewire_protocol import bvh

FIRST = Phone("first", bearing_deg=-15, start_s=9.5)
EARLIER = Phone("earlier", bearing_deg=70, height_m=0.8, fps=12)
END_S = 13.5


def write(folder, phone):
    clip = {"layout": "coco17", "width": SIZE[0], "height": SIZE[1], "fps": phone.fps, "focal_px": phone.focal_px}
    path = folder / f"{phone.name}.json"
    path.write_text(json.dumps(clip | {"keypoints": phone.film(END_S)[1].tolist()}))
    return path


def track_views(phones, **options):
    tracker = Tracker(focal_px=1000)
    clips = []
    for phone in phones:
        times, rows = phone.film(END_S)
        frames = zip(rows, times - times[0], strict=True)
        clips.append([tracker.observe_keypoints(row, t, layout="coco17", size=SIZE) for row, t in frames])
    return tracker.track_views(clips, **options)


def test_files_that_start_far_apart_make_one_file_on_the_first_ones_time(tmp_path):
    assert (
        posewire("track", "--views", write(tmp_path, FIRST), write(tmp_path, EARLIER), "-o", tmp_path).returncode == 0
    )
    joints = bvh.read(tmp_path / "first.bvh").world()[1] / 100
    truth = dance(FIRST.film(END_S)[0]).joints
    assert len(joints) == len(truth)
    assert error_in_space_mm(joints[45:], truth[45:]) < 28


def test_offline_has_both_views_from_the_first_frame():
    joints = positions(track_views([FIRST, EARLIER], offline=True))
    assert error_in_space_mm(joints[:30], dance(FIRST.film(END_S)[0]).joints[:30]) < 22


def test_files_of_two_takes_are_refused_and_nothing_is_written(tmp_path):
    other = replace(EARLIER, act=lambda times: dance(times, seed=5))
    result = posewire("track", "--views", write(tmp_path, FIRST), write(tmp_path, other), "-o", tmp_path / "take.bvh")
    assert result.returncode != 0
    assert "are not of one take" in " ".join(result.stderr.split())
    assert not (tmp_path / "take.bvh").exists()


def test_a_still_person_is_one_take_and_an_empty_view_is_named():
    still = [replace(phone, act=stand, start_s=11) for phone in (FIRST, EARLIER)]
    assert error_in_space_mm(positions(track_views(still))[-15:], stand(np.zeros(15)).joints) < 22
    with pytest.raises(InputError, match=r"nobody was found .* view 2"):
        track_views([still[0], replace(still[1], spoil=lambda rows, _: rows.fill(0))])
