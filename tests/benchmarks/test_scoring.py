"""The accuracy benchmark's figures, on clips whose errors are known."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

TIMES = np.arange(121) / 30
LEFT_SIDE = [(0.2, 1.4, 0), (0.3, 1.1, 0), (0.3, 0.9, 0.2), (0.1, 0.9, 0), (0.1, 0.5, 0.05), (0.1, 0.08, 0)]
STANDING = np.array([(side * x, y, z) for x, y, z in LEFT_SIDE for side in (1, -1)])
LEFT_WRIST = 4
RIGHT_WRIST = 5


@pytest.fixture
def scoring(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("scoring")


@pytest.fixture
def accuracy(scoring):
    return importlib.import_module("accuracy")


@pytest.fixture
def against_waving(scoring):
    return lambda joints: scoring.score(scoring.Trajectory(TIMES, joints), scoring.Trajectory(TIMES, waving(TIMES)))


def waving(times):
    joints = np.tile(STANDING, (len(times), 1, 1))
    joints[:, LEFT_WRIST, 1] += 0.2 * np.sin(5 * times)
    return joints


def test_the_truth_scores_nothing_wherever_it_stands_and_faces(against_waving):
    turn = Rotation.from_euler("y", 70, degrees=True).as_matrix()
    assert against_waving(waving(TIMES) @ turn + (3, 0, -2)) == pytest.approx([0] * 10, abs=1e-3)


def test_tilt_size_and_floor_are_told_apart_from_pose(against_waving):
    tilted = against_waving(waving(TIMES) @ Rotation.from_euler("x", 12, degrees=True).as_matrix())
    larger = against_waving(1.1 * waving(TIMES))
    raised = against_waving(np.add(waving(TIMES), (0, 0.03, 0)))
    assert (tilted.tilt_deg, larger.size_pct, raised.floor_mm) == pytest.approx((12, 10, 30))
    assert (tilted.pose_mm, larger.pose_mm, raised.pose_mm) == pytest.approx((0, 0, 0), abs=1e-3)


def test_sliding_shows_in_world_and_skate_alone(against_waving):
    scores = against_waving(waving(TIMES) + TIMES[:, None, None] * (0.01, 0, 0))
    assert scores.skate_mm_s == pytest.approx(10, rel=0.01)
    assert scores.world_mm == pytest.approx(10, rel=0.02)  # the mean distance from the middle of a 40 mm slide
    assert (scores.pose_mm, scores.body_mm, scores.jitter_mm) == pytest.approx((0, 0, 0), abs=1e-3)


def test_a_trembling_wrist_shows_in_jitter(against_waving):
    joints = waving(TIMES)
    joints[:, RIGHT_WRIST, 2] += 0.012 * (-1) ** np.arange(len(TIMES))
    scores = against_waving(joints)
    assert (scores.body_mm, scores.jitter_mm) == pytest.approx((1, 4), rel=0.03)  # one joint of 12, by 12 and 48 mm


def test_a_brief_flip_shows_in_the_worst_frames(against_waving):
    joints = waving(TIMES)
    joints[60:64] *= (-1, 1, -1)
    scores = against_waving(joints)
    assert scores.worst_mm == pytest.approx(2000 * np.hypot(STANDING[:, 0], STANDING[:, 2]).mean(), rel=0.02)
    assert scores.pose_mm == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("lag_ms", [-20, 48])
def test_lag_is_found_between_frames(against_waving, lag_ms):
    assert against_waving(waving(TIMES - lag_ms / 1000)).lag_ms == pytest.approx(lag_ms)


def test_a_mirrored_person_waves_the_other_hand(scoring):
    mirrored = scoring.Trajectory(TIMES, waving(TIMES)).mirrored().joints
    assert mirrored[0] == pytest.approx(STANDING)
    assert mirrored[:, RIGHT_WRIST, 1] == pytest.approx(waving(TIMES)[:, LEFT_WRIST, 1])


def test_the_table_has_the_spread_between_runs_and_counts_failures(scoring, accuracy):
    def clip(error):
        return accuracy.Outcome(100, scoring.Scores(*[error] * 10)._replace(floor_mm=np.nan))

    row = accuracy.table_row("name", [[clip(10), clip(30)], [clip(40), accuracy.Outcome(0, None)]])
    cells = dict(zip([*scoring.Scores._fields, "found_pct", "failed"], row[1:], strict=True))
    assert cells["pose_mm"] == "30.0 ± 14.1"
    assert cells["floor_mm"] == "none"
    assert cells["found_pct"] == "75.0 ± 35.4"
    assert cells["failed"] == "1"


def test_mediapipes_body_is_placed_where_its_pixels_show_it(accuracy):
    in_view = np.add(STANDING, (0.4, -1, -3))
    in_image_axes = in_view * (1, -1, -1)
    rows = np.hstack([900 * in_image_axes[:, :2] / in_image_axes[:, 2:], in_image_axes - in_image_axes[6:8].mean(0)])
    landmarks = np.zeros((2, 33, 5))
    landmarks[0] = np.nan
    landmarks[1, [*range(11, 17), *range(23, 29)]] = rows
    placed = accuracy.peer_tracking.trajectory(TIMES[:2], landmarks, 900)
    assert placed.joints == pytest.approx(np.array([in_view, in_view]))
