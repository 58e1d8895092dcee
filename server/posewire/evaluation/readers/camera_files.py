"""Camera tables: the official metadata.xml, camera-parameters.json, and mmpose's cameras.pkl."""

from typing import Any
from xml.etree import ElementTree

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.cameras import DatasetExtrinsics, Lens
from posewire.evaluation.parts import CameraTable, InputFile
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import matrix_from_euler

MAX_BYTES = 4 * 2**20
_SHORTEST_FOCAL_PX = 10  # anything less is in millimetres, or normalised

# The shape of metadata.xml's list.
_SUBJECTS = 11
_CAMERAS = 4
_POSE_NUMBERS = 6  # three angles and a position
_LENS_NUMBERS = 9  # two focal lengths, the centre, three radial and two tangential coefficients


def read_xml(source: InputFile) -> CameraTable:
    """`w0` lists a pose for each camera and subject, and then each camera's lens."""
    if source.path.stat().st_size > MAX_BYTES:
        raise InputError(f"a camera file may be at most {MAX_BYTES // 2**20} MiB")
    root = ElementTree.parse(source.path).getroot()
    listed = (root.findtext("w0") or "").strip().strip("[]").replace(",", " ").split()
    if len(listed) != _CAMERAS * (_POSE_NUMBERS * _SUBJECTS + _LENS_NUMBERS):
        raise InputError(f"Human3.6M's metadata.xml has 300 numbers in <w0>, but this has {len(listed)}")
    poses, lenses = np.split(_numbers(listed, -1), [_POSE_NUMBERS * _SUBJECTS * _CAMERAS])
    names = [(entry.text or "").strip() for entry in root.iterfind("dbcameras/index2id/*")] or h36m.CAMERAS
    table = CameraTable(source.label, {})
    poses = poses.reshape(_CAMERAS, _SUBJECTS, _POSE_NUMBERS)
    for name, lens, rows in zip(names, lenses.reshape(_CAMERAS, _LENS_NUMBERS), poses, strict=True):
        table.lenses[name] = _lens(lens[:2], lens[2:4], _in_opencv_order(lens[4:7], lens[7:]))
        for subject, row in enumerate(rows, 1):
            rotation = matrix_from_euler("XYZ", row[:3])
            table.extrinsics[f"S{subject}", name] = DatasetExtrinsics(rotation, -rotation @ row[3:] / h36m.MM_PER_M)
    return table


def is_camera_json(content: Any) -> bool:
    return isinstance(content, dict) and "intrinsics" in content and "keypoints" not in content


def read_json(source: InputFile, content: dict[str, Any]) -> CameraTable:
    table = CameraTable(source.label, {})
    for name, lens in content["intrinsics"].items():
        matrix = _numbers(lens["calibration_matrix"], 3, 3)
        table.lenses[name] = _lens(matrix.diagonal()[:2], matrix[:2, 2], lens["distortion"])
    for subject, cameras in content.get("extrinsics", {}).items():
        for name, pose in cameras.items():
            origin_m = _numbers(pose["t"], 3) / h36m.MM_PER_M
            table.extrinsics[h36m.subject_name(subject), name] = DatasetExtrinsics(_numbers(pose["R"], 3, 3), origin_m)
    return table


def read_mmpose(source: InputFile, cameras: dict[tuple[str, str], dict[str, Any]]) -> CameraTable:
    """Only its lenses are taken: mmpose's truth is in the camera's frame already."""
    return CameraTable(
        source.label,
        {str(name): _lens(c["f"], c["c"], _in_opencv_order(c["k"], c["p"])) for (_, name), c in cameras.items()},
    )


def _in_opencv_order(radial: Any, tangential: Any) -> Array:
    k1, k2, k3 = _numbers(radial, 3)
    p2, p1 = _numbers(tangential, 2)
    return np.array([k1, k2, p1, p2, k3])


def _lens(focal: Any, centre: Any, distortion: Any) -> Lens:
    lens = Lens(_numbers(focal, 2), _numbers(centre, 2), _numbers(distortion, 5))
    if not (lens.focal > _SHORTEST_FOCAL_PX).all():
        raise InputError(f"focal lengths must be in pixels, not {lens.focal}")
    return lens


def _numbers(values: Any, *shape: int) -> Array:
    numbers = np.array(values, float).reshape(shape)
    if not np.isfinite(numbers).all():
        raise InputError("a camera's number is NaN or infinite")
    return numbers
