"""Rotations as matrices (*, 3, 3) and as quaternions (*, 4) in x, y, z, w order. Angles are radians."""

import numpy as np

from posewire_protocol.arrays import Array, cross, dot, norm, unit


def _outer_product_basis() -> Array:
    """The linear map from a quaternion's outer product (16) to its matrix (9)."""
    basis = np.zeros((4, 4, 3, 3))
    basis[3, 3] = np.eye(3)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        basis[i, i] = -np.eye(3)
        basis[i, i, i, i] = 1
        for a, b in ((i, j), (j, i)):
            basis[a, b, i, j] = basis[a, b, j, i] = 1
        for a, b in ((k, 3), (3, k)):
            basis[a, b, j, i] = 1
            basis[a, b, i, j] = -1
    return basis.reshape(16, 9).astype(np.float32)


_OUTER_TO_MATRIX = _outer_product_basis()
_MATRIX_TO_OUTER = _OUTER_TO_MATRIX.T.copy()
_ANY_DIRECTION = np.sqrt(np.array([0.02, 0.03, 0.05, 0.9], np.float32))
_FOUR = np.eye(4, dtype=np.float32).ravel()


def matrix_from_xyzw(xyzw: Array) -> Array:
    """Quaternions of any non-zero length to matrices."""
    q = unit(xyzw)
    outer = (q[..., :, None] * q[..., None, :]).reshape(-1, 16)
    return (outer @ _OUTER_TO_MATRIX).reshape(*q.shape[:-1], 3, 3)


def xyzw_from_matrix(matrix: Array) -> Array:
    """Matrices to unit quaternions with w >= 0, by power iteration on the quaternion's outer product."""
    outer = (matrix.reshape(-1, 9) @ _MATRIX_TO_OUTER + _FOUR).reshape(-1, 4, 4)  # four times q qᵀ
    q = np.matvec(outer, np.matvec(outer, _ANY_DIRECTION))  # twice, in case that direction is nearly at right angles
    return (q / np.copysign(norm(q), q[:, 3:])).reshape(*matrix.shape[:-2], 4)


def matrix_from_rotvec(rotvec: Array) -> Array:
    """Axis times angle (*, 3) to matrices."""
    half = norm(rotvec) / 2
    return matrix_from_xyzw(np.concatenate([unit(rotvec) * np.sin(half), np.cos(half)], -1))


def rotvec_from_matrix(matrix: Array) -> Array:
    """Matrices to axis times angle (*, 3), the angle at most pi."""
    q = xyzw_from_matrix(matrix)
    return unit(q[..., :3]) * 2 * np.arctan2(norm(q[..., :3]), q[..., 3:])


def matrix_from_euler(order: str, angles: Array) -> Array:
    """Multiply rotations about the named axes left to right, as BVH does: "ZXY" is Rz Rx Ry."""
    matrix = np.broadcast_to(np.eye(3), (*angles.shape[:-1], 3, 3))
    for index, axis in enumerate(order):
        matrix = matrix @ matrix_from_rotvec(angles[..., index, None] * np.eye(3)["XYZ".index(axis)])
    return matrix


def zxy_from_matrix(matrix: Array, near: Array | None = None) -> Array:
    """Z, X, Y angles (*, 3) with Rz Rx Ry equal to `matrix`.

    Two triples, and whole turns of each angle, give the same rotation. With `near`, usually the frame before,
    the closest of them is returned, so that curves have no jumps.
    """
    x = np.arctan2(matrix[..., 2, 1], np.hypot(matrix[..., 2, 0], matrix[..., 2, 2]))
    z = np.arctan2(-matrix[..., 0, 1], matrix[..., 1, 1])
    z = np.where(np.abs(np.cos(x)) < 1e-6, 0 if near is None else near[..., 0], z)  # gimbal lock leaves Z free
    cos = np.cos(z)
    sin = np.sin(z)
    y = np.arctan2(cos * matrix[..., 0, 2] + sin * matrix[..., 1, 2], cos * matrix[..., 0, 0] + sin * matrix[..., 1, 0])
    angles = np.stack([z, x, y], -1)
    if near is None:
        return angles
    first, second = ((triple - near + np.pi) % (2 * np.pi) - np.pi for triple in (angles, np.pi + angles * (1, -1, 1)))
    return near + np.where(dot(first, first) <= dot(second, second), first, second)


def matrix_between(source: Array, target: Array) -> Array:
    """The smallest rotation that turns direction `source` (*, 3) into `target`."""
    a = unit(source)
    b = unit(target)
    xyzw = np.concatenate([cross(a, b), 1 + dot(a, b)], -1)
    opposite = xyzw[..., 3:] < 1e-7  # half a turn about any perpendicular axis will do
    if opposite.any():
        axis = cross(a, np.eye(3)[np.abs(a).argmin(-1)])
        xyzw = np.where(opposite, np.concatenate([axis, np.zeros_like(axis[..., :1])], -1), xyzw)
    return matrix_from_xyzw(xyzw)


def nearest_rotation(matrices: Array) -> Array:
    """The rotation, never a mirroring, that is closest to each of (*, 3, 3)."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def blend_xyzw(start: Array, end: Array, fraction: Array) -> Array:
    """Normalised linear interpolation (nlerp): `fraction` (*, 1) of the way along the short arc."""
    return unit(start * (1 - fraction) + end * np.where(dot(start, end) < 0, -fraction, fraction))
