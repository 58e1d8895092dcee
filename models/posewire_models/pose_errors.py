"""The literature's errors between predicted and true joints (frames, joints, 3). Each is in the joints' own unit."""

from collections.abc import Sequence

import numpy as np

from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import nearest_rotation

PCK_THRESHOLDS_M = np.linspace(0, 0.15, 31)  # AUC is the mean PCK at these, and PCK is that at the last


def distances(predicted: Array, truth: Array) -> Array:
    """(frames, joints), whose mean is MPJPE."""
    return norm(predicted - truth)[..., 0]


def scaled(predicted: Array, truth: Array) -> Array:
    """Each predicted frame at the size that fits best, for N-MPJPE."""
    return predicted * (_inner(predicted, truth) / np.maximum(_inner(predicted, predicted), 1e-20))


def aligned(predicted: Array, truth: Array) -> Array:
    """Procrustes alignment, for P-MPJPE: each frame rotated, scaled and shifted to fit best, but never mirrored."""
    true_centre = truth.mean(1, keepdims=True)
    truth = truth - true_centre
    predicted = predicted - predicted.mean(1, keepdims=True)
    rotation = nearest_rotation(predicted.swapaxes(1, 2) @ truth)
    return scaled(predicted @ rotation, truth) + true_centre


def velocity_errors(predicted: Array, truth: Array) -> Array:
    """(frames - 1, joints): how wrong each step from one frame to the next is."""
    return distances(np.diff(predicted, axis=0), np.diff(truth, axis=0))


def bone_errors(predicted: Array, truth: Array, bones: Sequence[tuple[int, int]]) -> Array:
    """(frames, bones): how wrong the distance between each pair of joints is."""
    starts, ends = np.transpose(bones)
    return np.abs(distances(predicted[:, starts], predicted[:, ends]) - distances(truth[:, starts], truth[:, ends]))


def pck_curves(errors_m: Array) -> Array:
    """(thresholds, joints): the fraction of each joint's errors (frames, joints) that are below each threshold."""
    return np.array([(errors_m < threshold).mean(0) for threshold in PCK_THRESHOLDS_M])


def _inner(a: Array, b: Array) -> Array:
    return np.einsum("fji,fji->f", a, b)[:, None, None]
