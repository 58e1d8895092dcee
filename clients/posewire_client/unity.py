"""Unity's frame, in which VRChat and VMC programs work: ours with x reversed. Each conversion works either way."""

import numpy as np

from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_euler, zxy_from_matrix

_POSITION_SIGNS = np.array([-1, 1, 1])
_XYZW_SIGNS = np.array([1, -1, -1, 1])
_MATRIX_SIGNS = np.outer(_POSITION_SIGNS, _POSITION_SIGNS)


def convert_positions(positions: Array) -> Array:
    """(*, 3)."""
    return positions * _POSITION_SIGNS


def convert_xyzw(xyzw: Array) -> Array:
    """Quaternions (*, 4)."""
    return xyzw * _XYZW_SIGNS


def degrees_from_matrix(matrices: Array) -> Array:
    """Our rotations (*, 3, 3) as Unity's Euler angles x, y and z, which it composes as Ry Rx Rz."""
    # The inverse of Ry(y) Rx(x) Rz(z) is Rz(-z) Rx(-x) Ry(-y), which is the order that we can decompose.
    inverse = (matrices * _MATRIX_SIGNS).swapaxes(-1, -2)
    zxy = -np.degrees(zxy_from_matrix(inverse))
    return zxy[..., [1, 2, 0]]


def matrix_from_degrees(xyz: Array) -> Array:
    """The reverse."""
    yxz = np.radians(xyz[..., [1, 0, 2]])
    return matrix_from_euler("YXZ", yxz) * _MATRIX_SIGNS
