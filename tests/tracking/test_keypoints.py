import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from helpers.scenes import DEMO, DEMO_SIZE, knee_degrees, pose_error_mm, positions, squats, track_demo
from posewire import InputError, Tracker
from posewire.tracking.observation import observe
from posewire_protocol.layouts import LAYOUTS

FRAME = np.array(DEMO["keypoints"][0])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", ["refiner", "ensemble"])
def test_every_layout_gives_the_pose(layout, model):
    scene = squats()
    assert pose_error_mm(positions(scene.track(layout, tracker=Tracker(model=model, focal_px=1000))), scene.joints) < 45


@pytest.mark.parametrize("rate", [5, 15, 120, None], ids=["5", "15", "120", "uneven"])
def test_any_frame_rate_will_do(rate):
    scene = squats(np.arange(0, 4, 1 / rate) if rate else np.random.default_rng(0).exponential(0.04, 100).cumsum())
    assert pose_error_mm(positions(scene.track(noise_px=1)), scene.joints) < 40


def test_the_pictures_shape_and_resolution_do_not_matter():
    landscape, portrait = squats().track(), squats().track(size=(360, 640), focal=500)
    assert_allclose(positions(landscape), positions(portrait), atol=8e-3)  # the lifter rounds to 8 bits


def test_real_squats_bend_the_knees_and_straighten_them_again():
    knees = knee_degrees([pose.rotations for pose in track_demo()])
    assert (knees.max(0) > 70).all()
    assert (knees.min(0) < 15).all()


@pytest.mark.parametrize("nobody", [[], np.zeros((33, 3)), np.full((33, 3), np.nan), np.full((33, 3), 50.0)])
def test_nobody_is_not_tracked_and_holds_the_last_pose(nobody):
    before, seen, after = track_demo(frames=[nobody, FRAME, nobody])
    assert (before.tracked, seen.tracked, after.tracked) == (False, True, False)
    assert_allclose(after.positions(), seen.positions())


def test_nan_and_zero_confidence_both_mean_missing():
    nan, zero = FRAME.copy(), FRAME.copy()
    nan[15, :2], zero[15] = np.nan, (5, 5, 0)
    assert_allclose(positions(track_demo(frames=[nan])), positions(track_demo(frames=[zero])))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"points": FRAME[:17]}, r"blazepose33 has 33 rows.*\(17, 3\)"),
        ({"points": [[1, 2], [3]]}, "equal rows"),
        ({"points": FRAME * (np.inf, 1, 1)}, "infinite"),
        ({"points": FRAME / (*DEMO_SIZE, 1)}, "normalised"),
        ({"size": (100, 100)}, "outside the 100 x 100 picture"),
        ({"size": (0, 0)}, "width and height"),
        ({"layout": "kinect"}, "unknown keypoint layout"),
        ({"t": np.nan}, "finite"),
        ({"gravity": (0, 0, 0)}, "gravity"),
    ],
)
def test_a_bad_frame_is_named_and_leaves_the_tracker_as_it_was(change, cause):
    frames = DEMO["keypoints"][20:32]
    usual = {"layout": "blazepose33", "size": DEMO_SIZE}
    tracker = Tracker()
    track_demo(tracker, frames[:-1])
    with pytest.raises(InputError, match=cause):
        tracker.track_keypoints(**{"points": FRAME, "t": 0.35} | usual | change)
    after = tracker.track_keypoints(frames[-1], 11 / 30, **usual)
    assert_allclose(after.positions(), track_demo(frames=frames)[-1].positions())


@pytest.mark.parametrize(("options", "cause"), [({"height_m": 175}, "metres"), ({"model": "best"}, "choose refiner")])
def test_bad_settings_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        Tracker(**options)


@example(250, 900, 100_000, False)  # these seem to lie on their side, so they are lifted twice
@example(281, 900, 100_000, False)
@given(st.integers(0, 10_000), st.sampled_from([50, 900, 1e6]), st.sampled_from([720, 100_000]), st.booleans())
def test_nonsense_points_lenses_and_clocks_never_give_a_nonsense_number(seed, focal, side, with_gravity):
    rng, tracker = np.random.default_rng(seed), Tracker(focal_px=focal)
    for t in rng.choice([0, 1e-9, 0.03, 5, -3, 1e300], 10).cumsum():
        points = np.column_stack([5 + rng.uniform(0, rng.choice([2, side]), (17, 2)), rng.choice([0, 1, 1e30], 17)])
        gravity = rng.permutation([rng.choice([-1, 1]), rng.choice([0, 1]), 0]) if with_gravity else None
        pose = tracker.track_keypoints(points, t, layout="coco17", size=(side, side), gravity=gravity)
        assert np.isfinite(pose.root).all()
        assert_allclose(np.linalg.norm(pose.rotations, axis=1), 1, atol=1e-5)
    assert np.isfinite(tracker.track_keypoints(FRAME, 0, layout="blazepose33", size=DEMO_SIZE).root).all()


def test_serving_does_not_import_pytorch():
    code = "import sys, posewire.commands.main, posewire.service.app; posewire.Tracker(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_clip_survives_somebody_stepping_out_of_the_picture_but_not_a_wrong_size():
    scene = squats()
    rows, _ = scene.film()
    rows[100:, :, 0] += 900
    assert observe(scene.times, (1280, 720), "coco17", rows).found[:100].all()
    with pytest.raises(InputError, match="real size"):
        observe(scene.times, (320, 180), "coco17", rows)
