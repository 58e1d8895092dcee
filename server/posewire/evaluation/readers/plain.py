"""Files that are not Human3.6M's own: the keypoint files that `track` reads, and 3D as a bare array."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.options import Options
from posewire.evaluation.parts import InputFile, Note, Part, Take2D, Take3D
from posewire.files.clip import KeypointClip
from posewire.files.keypoints import arrays
from posewire.files.keypoints.assembly import assemble_clip
from posewire.files.keypoints.metadata import ClipMetadata
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_LONGEST_IN_METRES = 20  # no body is 20 m long, nor under 20 mm
_HIGHEST_PERCENTAGE = 100


def metadata_for(source: InputFile, options: Options) -> ClipMetadata:
    """A file that is named after one of Human3.6M's cameras has that camera's size and rate, unless told otherwise."""
    camera = source.key.camera
    size = options.picture_size or h36m.CAMERA_SIZES.get(camera)
    fps = options.fps or (h36m.FPS if camera in h36m.CAMERAS else None)
    return ClipMetadata.from_options(options.layout, size, fps, options.focal_px)


def parts_of(source: InputFile, clip: KeypointClip) -> Iterator[Part]:
    key = source.key
    truth = None
    if clip.truth is not None:
        truth = Take3D(key, source.name, clip.layout, np.asarray(clip.truth, np.float32), "camera")
    yield Take2D(key, source.name, clip.layout, clip.keypoints, clip.times, clip.size, clip.focal_px, truth=truth)
    yield from (Note(f"{source.label}: {note}") for note in clip.notes)


def open_array(source: InputFile) -> Array:
    if not (array := arrays.load_npy(source.path)).size:
        raise InputError(f"an .npy file must hold numbers, but this one is shaped {array.shape}")
    return array


def read_array(source: InputFile, options: Options) -> Iterator[Part]:
    """2D keypoints, or 3D in metres or millimetres."""
    array = open_array(source)
    if not _is_3d(array):
        yield from parts_of(source, assemble_clip(arrays.read_array(array, {}), metadata_for(source, options)))
        return
    joints = array[:, h36m.KEPT_OF_32] if array.shape[1] == h36m.RECORDED_JOINT_COUNT else array
    truth = Take3D(source.key, source.name, None, joints.astype(np.float32), "unknown")
    yield replace(truth, joints=truth.joints / h36m.MM_PER_M) if truth.body_length > _LONGEST_IN_METRES else truth


def _is_3d(array: Array) -> bool:
    """Whether the third of each point's numbers is a coordinate rather than a confidence."""
    if array.ndim != 3 or array.shape[2] != 3:
        return False
    xy = np.nan_to_num(array[..., :2])
    third = np.nan_to_num(array[..., 2])
    is_fraction = third.max() <= 1
    is_percentage = third.max() <= _HIGHEST_PERCENTAGE < xy.max()
    return not (third.min() >= 0 and (is_fraction or is_percentage))
