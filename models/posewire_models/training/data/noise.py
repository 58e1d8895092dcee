"""Random draws for a batch of sequences, whose times (batch, time) need not be evenly spaced."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from posewire_protocol.arrays import Array, unit

_LARGEST_EXPONENT = 30  # beyond this, weights are nothing, and would be slow subnormal numbers


def choice(rng: Generator, chances: Mapping[Any, float], shape: tuple[int, ...]) -> Array:
    """An array of the table's keys, each drawn with the chance that stands beside it."""
    return rng.choice(np.array(list(chances)), shape, p=list(chances.values()))


def drift(rng: Generator, time: Array, shape: tuple[int, ...], time_scale_s: Array | float) -> Array:
    """Smooth noise (batch, time, *shape) of unit variance: white noise under a Gaussian filter this wide."""
    distance = (time[:, :, None] - time[:, None]) / np.reshape(time_scale_s, (-1, 1, 1))
    kernel = np.exp(-(distance**2).clip(0, _LARGEST_EXPONENT))
    white = rng.standard_normal((*time.shape, int(np.prod(shape))), np.float32)
    return (unit(kernel).astype(np.float32) @ white).reshape(*time.shape, *shape)


def intervals(rng: Generator, time: Array, count: int, chance: Array | float, mean_length_s: float) -> Array:
    """A mask (batch, time, count). With `chance`, a column is true for one interval of random place and length."""
    shape = (len(time), 1, count)
    middle = time[:, :1, None] + rng.random(shape) * np.ptp(time, axis=1)[:, None, None]
    is_inside = np.abs(time[..., None] - middle) < rng.exponential(mean_length_s / 2, shape)
    return is_inside & (rng.random(shape) < np.reshape(chance, (-1, 1, 1)))


def rate_of_change(values: Array, time: Array) -> Array:
    """Per second, by central differences, of values (batch, time, *)."""
    steps_s = np.gradient(time, axis=1)
    return np.gradient(values, axis=1) / steps_s.reshape(*time.shape, *[1] * (values.ndim - 2))
