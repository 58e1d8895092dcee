"""The whole lifter, from keypoints to a body."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from posewire_models.training.network.body import BodyPrediction, Kinematics
from posewire_models.training.network.ensemble import Ensemble
from posewire_models.training.network.refiner import CacheTensors, CacheUpdate, Refiner
from posewire_models.training.network.view import CanonicalView


@dataclass(frozen=True)
class LifterSizes:
    components: int = 96  # that PCA keeps
    encoder_width: int = 112
    refiner_width: int = 224
    refiner_blocks: int = 5


class LifterNetwork(nn.Module):
    """Inputs are those of `posewire_models.inputs`, behind (batch, time) axes."""

    def __init__(self, sizes: LifterSizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.low_precision = False  # bfloat16 for the large products, while training
        self.view = CanonicalView()
        self.kinematics = Kinematics()
        self.ensemble = Ensemble(sizes.components, sizes.encoder_width)
        self.refiner = Refiner(sizes.refiner_width, sizes.refiner_blocks)

    def single_frames(self, points: Tensor, context: Tensor) -> BodyPrediction:
        """The ensemble alone."""
        view = self.view(points, context)
        return self.kinematics(*self.ensemble(points, view, self.low_precision), view)

    def forward(
        self,
        points: Tensor,
        context: Tensor,
        devices: Tensor,
        cache: CacheTensors | None = None,
        history: Tensor | None = None,
    ) -> tuple[BodyPrediction, CacheUpdate]:
        view = self.view(points, context)
        with torch.no_grad():  # the ensemble is trained first, on its own
            ensemble = self.ensemble(points, view, self.low_precision)
        raw, proportions, update = self.refiner(
            points, context, devices, view, ensemble, cache, history, self.low_precision
        )
        return self.kinematics(raw, proportions, view), update
