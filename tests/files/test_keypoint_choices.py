"""The two things that a reader has to decide: the layout, and whom to follow."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from helpers.scenes import perform, squats
from posewire import InputError
from posewire.files.keypoints import ordering, people, read_keypoints
from posewire_protocol.layouts import LAYOUTS

RIVALS = {name: pair for pair in (["coco17", "h36m17"], ["body25", "body25b"]) for name in pair}
TIMES = np.arange(90) / 30
PERSON = squats(TIMES).film(eye=(0, 1.3, 5))[0]


def whole(scene, layout, **camera):
    """With the points in the middle of the trunk too, which the tracker does not use."""
    rows, names = scene.film(layout, **camera)[0], LAYOUTS[layout]
    hips, shoulders = (rows[:, [names.index(f"{s}_{part}") for s in ("left", "right")]] for part in ("hip", "shoulder"))
    middles = {"pelvis": hips, "mid_shoulder": shoulders, "spine": np.hstack([hips, shoulders])}
    for name in middles.keys() & names:
        rows[:, names.index(name)] = middles[name].mean(1)
    return rows


@given(st.sampled_from(list(RIVALS)), st.floats(0, 1), st.floats(0, 6.3), st.floats(0, 6.3), st.floats(0.3, 3))
def test_one_frame_from_any_side_tells_the_layout(layout, squat, yaw, roll, height):
    rows = whole(perform(np.zeros(1), squat, yaw), layout, roll=roll, eye=(0, height, 4), noise_px=2)
    assert ordering.choose(rows, RIVALS[layout], []) == layout


def test_an_order_that_is_neither_asks_for_the_layout(tmp_path):
    rows = whole(squats(TIMES), "h36m17")
    left_leg_first = rows[:, [0, 4, 5, 6, 1, 2, 3, *range(7, 17)]]
    for strange in (left_leg_first, rows[:, ::-1], rows * (np.arange(17) < 3)[:, None]):
        np.save(tmp_path / "a.npy", strange)
        with pytest.raises(InputError, match=r"may be coco17 or h36m17.*pass --layout"):
            read_keypoints(tmp_path / "a.npy")
    assert read_keypoints(tmp_path / "a.npy", layout="H36M-17").layout == "h36m17"
    with pytest.raises(InputError, match="has 17 points, but body25 has 25"):
        read_keypoints(tmp_path / "a.npy", layout="body25")


def followed(*sightings):
    """Each sighting is somebody's rows in every frame, and the frames that show them."""
    rows = np.concatenate([own[frames] for own, frames in sightings])
    frame = np.concatenate([np.arange(len(TIMES))[frames] for _, frames in sightings])
    order = np.random.default_rng(0).permutation(len(rows))
    return people.follow(rows[order], frame[order], TIMES, [])


def test_a_larger_passer_by_who_crosses_in_front_is_not_followed():
    passing = (PERSON - (640, 360, 0)) * (1.4, 1.4, 1) + np.outer(TIMES, (600, 0, 0))[:, None] + (-260, 380, 0)
    assert_allclose(followed((PERSON, slice(None)), (passing, slice(25, 65))), PERSON)


def test_somebody_who_comes_back_elsewhere_is_followed_again_and_nobody_stands_in():
    back, bystander = PERSON + np.array([500, 0, 0]), PERSON * (0.4, 0.4, 1)
    got = followed((PERSON, slice(40)), (back, slice(55, None)), (bystander, slice(None)))
    assert_allclose(got, np.concatenate([PERSON[:40], 0 * PERSON[40:55], back[55:]]))


def test_a_person_who_is_listed_twice_in_a_frame_is_not_lost():
    assert_allclose(followed((PERSON, slice(None)), (PERSON + np.array([1, 1, 0]), slice(30, 32))), PERSON, atol=1.01)
