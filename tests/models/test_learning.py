"""A small refiner, trained for a few seconds by the real loop, optimiser and loss."""

import numpy as np
import pytest
from rich.progress import Progress

from posewire_models.training.data import postures
from posewire_models.training.data.sampler import Sampler
from posewire_models.training.plan import Plan

STEPS = 120


def people(seed, count):
    rng = np.random.default_rng(seed)
    return Sampler([postures.synthesise(rng) for _ in range(count)], [])


@pytest.fixture(scope="module")
def trained(torch, tmp_path_factory):
    """The network, its weights and its error before training, and the held-out batch. Its ensemble stays untrained."""
    from posewire_models.training import hardware
    from posewire_models.training.network.lifter import LifterNetwork, LifterSizes
    from posewire_models.training.run import TrainingRun
    from posewire_models.training.trainer import BatchShape, LifterTrainer

    torch.manual_seed(0)
    network = LifterNetwork(LifterSizes(components=4, encoder_width=4, refiner_width=64, refiner_blocks=2))
    trainer = LifterTrainer(network, Plan(rate=0.03), hardware.prepare(threads=1))
    held_out = trainer.batch(people(1, 20), [BatchShape(200, 4)])
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    error_before = trainer.score("refiner", held_out)
    run = TrainingRun(network, tmp_path_factory.mktemp("run"), {}, Progress(disable=True))
    run.train(trainer.stage("refiner", STEPS, people(0, 40), [BatchShape(48, 3)], None))
    return trainer, network, before, error_before, held_out


def test_the_refiner_learns_to_read_poses_that_it_has_not_seen(trained):
    trainer, _, _, error_before, held_out = trained
    error = trainer.score("refiner", held_out)
    somebody_elses_points = held_out._replace(points=held_out.points.roll(100, 0))
    assert error < 0.75 * error_before
    assert error < 0.8 * trainer.score("refiner", somebody_elses_points)  # so it is more than an average pose


def test_its_stage_moves_every_parameter_of_the_refiner_and_none_of_the_ensemble(torch, trained):
    _, network, before, _, _ = trained
    moved = {name for name, tensor in network.state_dict().items() if not torch.equal(tensor, before[name])}
    assert moved == {name for name, _ in network.refiner.named_parameters(prefix="refiner")}
