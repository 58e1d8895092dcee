"""A camera's lens and its place in the world. The camera's frame has x right, y down and z ahead."""

from typing import NamedTuple

import cv2
import numpy as np

from posewire_protocol.arrays import Array

# These keep the projection finite for a point beside or behind the camera.
_NEAREST_M = 1e-3
_WIDEST_TANGENT = 10


class Lens(NamedTuple):
    """A pinhole with Brown-Conrady distortion, as in OpenCV."""

    focal: Array  # (2,) in pixels
    centre: Array  # (2,) in pixels
    distortion: Array  # (5,) in OpenCV's order: k1, k2, p1, p2, k3

    def project(self, points: Array) -> Array:
        """Pixels (*, 2) of points (*, 3) in the camera's frame."""
        k1, k2, p1, p2, k3 = self.distortion
        plane = np.clip(points[..., :2] / np.maximum(points[..., 2:], _NEAREST_M), -_WIDEST_TANGENT, _WIDEST_TANGENT)
        r2 = (plane**2).sum(-1, keepdims=True)
        radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        tangential = np.array([p2, p1])
        return self.focal * (plane * (radial + 2 * plane @ tangential[:, None]) + tangential * r2) + self.centre

    def unproject(self, pixels: Array) -> Array:
        """Where the rays through pixels (*, 2) meet the plane one unit ahead."""
        plane = ((pixels - self.centre) / self.focal).astype(np.float32)
        if not self.distortion.any():
            return plane
        return cv2.undistortPoints(plane.reshape(-1, 1, 2), np.eye(3), self.distortion).reshape(plane.shape)


class DatasetExtrinsics(NamedTuple):
    world_to_camera: Array  # (3, 3)
    world_origin: Array  # (3,) in the camera's frame, in metres

    def to_camera(self, points: Array) -> Array:
        """Points (*, 3) of the world, in the camera's frame."""
        return points @ self.world_to_camera.T + self.world_origin


IDENTITY = DatasetExtrinsics(np.eye(3), np.zeros(3))  # for points that are in the camera's frame already


class CalibratedCamera(NamedTuple):
    lens: Lens
    extrinsics: DatasetExtrinsics
