from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from scipy.spatial.transform import Rotation

from helpers import h36m
from posewire.evaluation import scoring
from posewire_models import pose_errors

SEEDS = st.integers(0, 2**32 - 1)
BODY = h36m.exercise(4)


def scored(got, truth, action="Walking", step_s=0.02):
    take = SimpleNamespace(key="a take", action=action, truth=truth, truth_layout="h36m17")
    take.times = step_s * np.arange(len(truth))
    return scoring.score(take, got)


def figures(*takes, joint=None):
    return scoring.figures(scoring.overall(takes), "h36m17", joint)


def test_one_wrong_wrist_by_hand():
    got = BODY + 7.0  # where the pelvis is does not matter
    forearm = BODY[:, 13] - BODY[:, 12]
    got[2, 13] += 0.172 * forearm[2] / np.linalg.norm(forearm[2])
    one = scored(got, BODY)
    whole, wrist = figures(one), figures(one, joint=13)
    assert whole.mpjpe_mm == pytest.approx(172 / 17 / 4, abs=0.01)
    assert whole.mpjve_mm == pytest.approx(2 * 172 / 17 / 3, abs=0.01)
    assert whole.bone_length_mm == pytest.approx(172 / 16 / 4, abs=0.01)
    assert whole.pck_percent == pytest.approx(100 * 67 / 68, abs=0.01)
    assert whole.auc_percent == pytest.approx(100 * 67 / 68 * 30 / 31, abs=0.01)
    assert (wrist.mpjpe_mm, wrist.pck_percent, wrist.bone_length_mm) == (43, 75, 43)
    assert (one.worst.frame, one.worst.mpjpe_mm) == (2, round(172 / 17, 2))


def test_each_protocol_forgives_only_its_own_kind_of_error():
    larger, turned = figures(scored(1.1 * BODY, BODY)), figures(scored(BODY[..., [1, 2, 0]], BODY))
    assert larger.mpjpe_mm == pytest.approx(100 * np.linalg.norm(BODY - BODY[:, :1], axis=2).mean(), abs=0.01)
    assert larger.n_mpjpe_mm == larger.p_mpjpe_mm == turned.p_mpjpe_mm == 0
    assert turned.n_mpjpe_mm > 200
    assert figures(scored(BODY * (1, 1, -1), BODY)).p_mpjpe_mm > 50


def test_frames_count_alike_within_an_action_and_actions_count_alike():
    def off_by(mm, frames, action):
        truth = h36m.exercise(frames)
        return scored(truth + np.r_[0, np.full(16, mm / 1000 * 17 / 16)][:, None] * (1, 0, 0), truth, action)

    takes = off_by(10, 30, "Walking"), off_by(50, 10, "Walking"), off_by(100, 5, "Photo")
    assert figures(*takes).mpjpe_mm == pytest.approx(((10 * 30 + 50 * 10) / 40 + 100) / 2)
    assert figures(*takes).frames == 45


def test_frames_far_apart_have_no_velocity():
    assert figures(scored(1.1 * BODY, BODY, step_s=64 / 50)).mpjve_mm is None


@given(SEEDS)
def test_alignment_is_scipys_procrustes(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(17, 3))
    got = rng.uniform(0.2, 5) * Rotation.from_rotvec(rng.normal(size=3)).apply(truth + rng.normal(0, 0.2, (17, 3))) + 3
    _, theirs, _ = procrustes(truth, got)
    theirs = theirs * np.linalg.norm(truth - truth.mean(0)) + truth.mean(0)
    np.testing.assert_allclose(pose_errors.aligned(got[None], truth[None])[0], theirs, atol=1e-9)


@given(SEEDS)
def test_alignment_of_unrelated_poses_is_scipys_best_rotation(seed):
    got, truth = (pose - pose.mean(0) for pose in np.random.default_rng(seed).normal(size=(2, 17, 3)))
    turned = Rotation.align_vectors(truth, got)[0].apply(got)
    theirs = turned * np.vdot(turned, truth) / np.vdot(turned, turned)
    np.testing.assert_allclose(pose_errors.aligned(got[None], truth[None])[0], theirs, atol=1e-8)
