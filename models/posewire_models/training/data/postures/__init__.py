"""Synthetic motion for what capture lacks: standing still, squats, lunges, chairs, the floor, and arms anywhere.

A clip eases between a few random key poses. Numbers are in degrees and metres, for the body's left side. They describe
plausible poses, and were not fitted to anything.
"""

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.clip import TrainingClip, make_clip
from posewire_models.training.data.noise import choice
from posewire_models.training.data.postures.arms import move_arms
from posewire_models.training.data.postures.keyframes import FRAMES, KEYS, NECK, SECONDS, Timeline, rotation
from posewire_models.training.data.postures.on_feet import on_feet
from posewire_models.training.data.postures.on_floor import on_floor
from posewire_protocol import skeleton
from posewire_protocol.skeleton import JOINTS, OFFSETS, PROPORTIONS

__all__ = ["SECONDS", "synthesise"]

_SUPPORT_CHANCES = {"feet": 0.64, "seat": 0.14, "floor": 0.22}
_GAZE_SPREAD_DEG = (12, 22, 5)  # pitch, yaw and roll


def synthesise(rng: Generator) -> TrainingClip:
    """One clip of SECONDS, on the standard body."""
    local = np.tile(np.eye(3), (FRAMES, len(JOINTS), 1, 1))
    gaze = rng.normal(size=(KEYS, 3)) * _GAZE_SPREAD_DEG * rng.uniform(0.2, 1.3)
    local[:, NECK] = rotation(Timeline(rng).values(gaze) / len(NECK))[:, None]
    move_arms(rng, local)
    support = choice(rng, _SUPPORT_CHANCES, ())
    world, root = on_floor(rng, local) if support == "floor" else on_feet(rng, local, is_seated=support == "seat")
    return make_clip(world, skeleton.positions(world, OFFSETS) + root[:, None], np.ones(len(PROPORTIONS)))
