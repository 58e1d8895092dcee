"""The shipped weights in PyTorch: against their own ONNX files, and stepping against running."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from posewire_models import inputs
from posewire_models.lifter import SHIPPED, shared
from posewire_models.training.data import postures
from posewire_models.training.data.sampler import Sampler
from posewire_protocol import skeleton
from posewire_protocol.rotations import matrix_from_euler

FRAMES = 40  # well past the attention window


@pytest.fixture(scope="module")
def lifter(torch):
    from posewire_models.training.export import load

    return load("refiner").requires_grad_(False)


@pytest.fixture(scope="module")
def batch(torch):
    from posewire_models.training.data.filming import film

    rng = np.random.default_rng(0)
    return film(rng, Sampler([postures.synthesise(rng) for _ in range(8)], []), 16, FRAMES)


def run(lifter, batch):
    return lifter(batch.points, batch.context, batch.devices)


@pytest.mark.parametrize("people", [slice(0, 1), slice(None)])
@pytest.mark.parametrize("model", ["refiner", "ensemble"])
def test_stepping_in_onnx_equals_running_the_sequence_in_pytorch(lifter, batch, model, people):
    assert batch.devices.any()
    body = run(lifter, batch)[0] if model == "refiner" else lifter.single_frames(batch.points, batch.context)
    body = body._replace(contacts=body.contacts.sigmoid())
    served, errors = shared(model), []
    # Training's sequences are too short to forget anybody's proportions.
    memories = [served.new_memory(body_memory_s=np.inf) for _ in batch.points[people]]
    for frame in range(FRAMES):
        lifted = served.step(
            memories, *(getattr(batch, name)[people, frame].numpy() for name in ("points", "context", "devices"))
        )
        for name, got in vars(lifted).items():
            errors.append(np.abs(got - getattr(body, name)[people, frame].numpy()).mean())
    assert np.mean(errors) < 0.005  # the large products are served in 8 bits
    assert np.max(errors) < 0.05


def test_the_networks_kinematics_are_the_protocols(lifter, batch):
    body, _ = run(lifter, batch)
    expected = skeleton.positions(body.rotations.numpy(), skeleton.offsets_for(body.proportions.numpy()))
    assert_allclose(body.joints, expected, atol=1e-5)


def test_a_missing_points_coordinates_are_never_read(lifter, batch):
    points = batch.points.clone()
    points[points[..., 2] == 0] = points.new_tensor([0.3, -0.2, 0, 0.5])
    assert_allclose(run(lifter, batch._replace(points=points))[0].joints, run(lifter, batch)[0].joints, atol=1e-6)


def test_the_canonical_view_does_not_depend_on_where_the_camera_points(torch, lifter, batch):
    turn = torch.from_numpy(matrix_from_euler("YXZ", np.array([0.15, -0.1, 0.5]))).float()
    points, context = batch.points.clone(), batch.context.clone()
    before = lifter.view(points, context)
    rays = torch.cat([points[..., :2], -torch.ones_like(points[..., :1])], -1) @ turn.T
    points[..., :2], context[..., inputs.UP_HINT] = (
        rays[..., :2] / -rays[..., 2:],
        context[..., inputs.UP_HINT] @ turn.T,
    )
    assert_allclose(lifter.view(points, context).xy, before.xy, atol=1e-3)


def test_the_proportions_penalty_sees_lengths_and_not_directions(torch):
    from posewire_models.training.losses import PENALISED, proportions_penalty

    rest = torch.from_numpy(skeleton.ancestry() @ skeleton.OFFSETS)
    assert proportions_penalty(rest[:, [1, 2, 0]], rest, PENALISED) == pytest.approx(0, abs=1e-9)
    assert proportions_penalty(1.1 * rest, rest, PENALISED) == pytest.approx((0.035**2 + 2 * 0.041**2) / 3, rel=1e-3)


def test_the_shipped_weights_stay_within_their_budget():
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED.glob("*.onnx")) < 20e6
