"""The literature's errors, between root-relative poses (frames, joints, 3). Each is in the poses' own unit."""

import numpy as np

from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import nearest_rotation

PCK_THRESHOLDS_M = np.linspace(0, 0.15, 31)  # AUC is the mean PCK at these, and PCK is that at the last


def distances(got: Array, truth: Array) -> Array:
    """(frames, joints), whose mean is MPJPE."""
    return norm(got - truth)[..., 0]


def scaled(got: Array, truth: Array) -> Array:
    """Each frame at the size that fits best, for N-MPJPE."""
    return got * (_inner(got, truth) / np.maximum(_inner(got, got), 1e-20))


def aligned(got: Array, truth: Array) -> Array:
    """Each frame turned, scaled and shifted to fit best, but never mirrored, for P-MPJPE."""
    middle = truth.mean(1, keepdims=True)
    got, truth = got - got.mean(1, keepdims=True), truth - middle
    return scaled(got @ nearest_rotation(got.swapaxes(1, 2) @ truth), truth) + middle


def velocity_errors(got: Array, truth: Array) -> Array:
    """(frames - 1, joints): how wrong each step from one frame to the next is."""
    return distances(np.diff(got, axis=0), np.diff(truth, axis=0))


def bone_errors(got: Array, truth: Array, bones: list[tuple[int, int]]) -> Array:
    """(frames, bones): how wrong each length is."""
    starts, ends = np.transpose(bones)
    return np.abs(distances(got[:, starts], got[:, ends]) - distances(truth[:, starts], truth[:, ends]))


def pck_curves(errors_m: Array) -> Array:
    """(thresholds, joints): the share of each joint's errors (frames, joints) that are below each threshold."""
    return np.array([(errors_m < threshold).mean(0) for threshold in PCK_THRESHOLDS_M])


def _inner(a: Array, b: Array) -> Array:
    return np.einsum("fji,fji->f", a, b)[:, None, None]
