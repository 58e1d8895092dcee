import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from posewire_models import markers
from posewire_models.training.data import arm_augmentation, postures
from posewire_models.training.data.clip import RATE
from posewire_models.training.data.sampler import Sampler
from posewire_protocol import skeleton
from posewire_protocol.rotations import matrix_from_xyzw


@pytest.fixture(scope="module")
def sampler():
    rng = np.random.default_rng(0)
    return Sampler([postures.synthesise(rng) for _ in range(30)], [])


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_made_up_motion_is_smooth_and_rests_on_the_floor(seed):
    clip = postures.synthesise(np.random.default_rng(seed))
    joints = skeleton.positions(skeleton.world_from_local(matrix_from_xyzw(clip.xyzw)), skeleton.OFFSETS)
    joints += clip.root[:, None]
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() * RATE < 25
    assert np.median(skeleton.lowest_point(joints)) < 0.02


def test_the_same_seed_gives_the_same_batch_and_its_points_project_its_truth(torch, sampler):
    from posewire_models.training.data.filming import film
    from posewire_models.training.network.body import LIMB_JOINTS

    batch, again = (film(rng, sampler, 200, 6, "whole") for rng in map(np.random.default_rng, (4, 4)))
    assert all(map(torch.equal, batch, again))
    joints = (batch.joints + batch.root[:, :, None])[:, :, LIMB_JOINTS].numpy()
    points = batch.points[:, :, 5:17].numpy()
    metres = np.linalg.norm(points[..., :2] * -joints[..., 2:] - joints[..., :2], axis=-1)[points[..., 2] > 0]
    assert 0.05 < (metres < 1e-4).mean() < 0.3  # some are exact
    assert 0.01 < np.median(metres) < 0.05


def test_fitting_the_stand_in_detector_recovers_a_known_bias(torch, sampler):
    from posewire_models.training.data.blazepose_errors import ROWS
    from posewire_models.training.studio.fit import Shots, fit, measure

    rng = np.random.default_rng(0)
    motion = sampler.draw(rng, 150, 8)
    joints = motion.joints - motion.joints[:, :, :1] - (0, 0, 3)
    points = markers.for_average_person(motion.world, joints, "blazepose33")[:, :, ROWS]
    plane = points[..., :2] / -points[..., 2:] + rng.normal(0, 0.003, (150, 8, 25, 2))
    rest = np.stack(
        [rng.uniform(0.8, 0.9, plane.shape[:3]), points[..., 2] + rng.normal(3.1, 0.03, plane.shape[:3])], -1
    )
    detected = np.concatenate([plane, rest], -1)
    shots = Shots.joined([Shots(motion.time, motion.world, joints, detected, presence=np.ones((150, 8)))])
    model = fit(shots, steps=400)
    centre, spread = (tensor.detach().numpy() for tensor in model(torch.from_numpy(measure(shots)[0])))
    assert_allclose(centre[..., :3].mean((0, 1, 2)), (0, 0, 0.1), atol=0.01)
    assert spread[..., :2].mean() == pytest.approx(0.008, abs=0.003)
    assert model.time_shares[0, 0] > 0.8  # the noise was white


def test_a_sequences_history_is_only_earlier_ones_of_the_same_body(torch, sampler):
    from posewire_models.training.data.filming import film

    rng = np.random.default_rng(0)
    batch = film(rng, sampler, 60, 4)
    later, earlier = np.nonzero(batch.history.numpy())
    assert len(later) > 20
    assert (earlier < later).all()
    assert np.array_equal(batch.proportions[later], batch.proportions[earlier])


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_arms_that_are_held_out_move_smoothly_and_bend_forwards(seed):
    local, time = np.tile(np.eye(3), (4, 30, 22, 1, 1)), np.tile(np.arange(30) / 30, (4, 1))
    arm_augmentation.hold_out(np.random.default_rng(seed), time, local, np.ones(4))
    wrists = skeleton.positions(skeleton.world_from_local(local), skeleton.OFFSETS)[:, :, skeleton.pair("Hand")]
    assert 0 < np.linalg.norm(np.diff(wrists, axis=1), axis=-1).max() * 30 < 8
    assert (local[:, :, skeleton.pair("LowerArm"), 2, 0] * (1, -1) >= -1e-9).all()
