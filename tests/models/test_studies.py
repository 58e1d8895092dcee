"""The pieces of the papers' methods, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import procrustes

from posewire_models.training.data import postures
from posewire_models.training.studies import nsrm
from posewire_protocol.layouts import LAYOUTS


@pytest.mark.parametrize(("inputs", "parameters"), [(15, 32_000), (210, 105_000), (323, 153_000)])
def test_an_encoder_has_its_parameters_whatever_the_input_size(torch, inputs, parameters):
    from posewire_models.training.studies.encoders import ChannelEncoders

    encoders = ChannelEncoders(2, inputs, parameters)
    assert sum(tensor.numel() for tensor in encoders.parameters()) / 2 == pytest.approx(parameters, rel=0.01)


def test_bearings_do_not_depend_on_where_the_body_is_or_how_the_picture_is_turned():
    points = np.random.default_rng(0).normal(size=(17, 2))
    moved = 3 * points @ np.array([[0.6, 0.8], [-0.8, 0.6]]) + (5, -2)
    first, second = (nsrm.describe(own * (9, 16))[34:] for own in (points, moved))
    assert len(first) == 17 * 17
    assert_allclose(first, second, atol=1e-5)
    assert first[1] == pytest.approx(np.pi / 2)  # from the hips to the neck is up


def test_the_regressed_channels_are_all_that_move_the_scored_joints():
    rng = np.random.default_rng(0)
    _, channels = nsrm.draw(rng, [postures.synthesise(rng)], 20)
    regressed = np.isin(np.arange(69), [channel for half in nsrm.HALVES.values() for channel in half.channels])
    assert_allclose(nsrm.scored_joints(channels * regressed), nsrm.scored_joints(channels), atol=1e-6)


def test_the_loss_and_the_aligned_error_match_their_definitions(torch):
    from posewire_models.training.published import objective

    truth, knee, ankle = torch.randn(1, 17, 3, generator=torch.manual_seed(0)), *(5, 6)
    assert (LAYOUTS["h36m17"][knee], LAYOUTS["h36m17"][ankle]) == ("left_knee", "left_ankle")
    joints, shin = truth.clone(), truth[0, ankle] - truth[0, knee]
    joints[0, ankle] += 0.1 * shin / shin.norm()
    assert objective.loss(joints, truth, 100).item() == pytest.approx(0.1 / 17 + 100 * 0.1**2 / 3, rel=1e-4)
    errors = objective.errors_mm(joints, truth)
    assert errors["bones"] == pytest.approx(100 / 16)
    fixed, fitted, _ = procrustes(truth[0].numpy(), joints[0].numpy())
    size = (truth[0] - truth[0].mean(0)).norm().item()
    assert errors["p_mpjpe"] == pytest.approx(1000 * size * np.linalg.norm(fixed - fitted, axis=1).mean(), abs=0.02)
