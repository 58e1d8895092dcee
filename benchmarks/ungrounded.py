"""`posewire` without the steadier and grounding, to measure what they add. It takes the same arguments.

Each frame is placed by the lifter's own root and up alone, with the camera a metre above Y = 0.
"""

import numpy as np

from posewire.commands.main import main
from posewire.tracking import grounding, steadier
from posewire.tracking.estimator import Estimate
from posewire_protocol.arrays import Array, apply


def place(state: Array, estimate: Estimate) -> tuple[Array, Array, Array]:
    turn = grounding.world_from_camera(estimate.up)
    root = apply(turn, estimate.body.root) + np.array([0, 1, 0])
    return root, turn[:, None] @ estimate.body.rotations, np.zeros((len(state), 2))


if __name__ == "__main__":
    grounding.ground = place
    steadier.steady = lambda state, rotations, elapsed_s, is_first, is_picture: rotations
    main()
