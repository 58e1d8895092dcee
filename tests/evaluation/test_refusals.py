import json
import pickle
import zipfile
from dataclasses import replace

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import h36m
from posewire import InputError
from posewire.evaluation import dataset, sources

ONE = h36m.sessions(["S9"], ["Walking"], frames=40, cameras=1)
WRITERS = [h36m.write_videopose3d, h36m.write_official, h36m.write_mmpose, h36m.write_annot, h36m.write_motionbert]
WRITERS += [h36m.write_clips]


def with_nan(array):
    array[7, 3, 1] = np.nan
    return array


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"edit_2d": lambda points: points[:, :16]}, "2D of S9 Walking .* has 16 joints"),
        ({"edit_3d": lambda joints: joints[:, :24]}, "3D of S9 Walking has 24 joints"),
        ({"edit_2d": lambda points: points[:-1]}, "lengths do not match.* 39 frames of 2D.* 40 frames of 3D"),
        ({"edit_3d": lambda joints: joints[:10]}, "lengths do not match"),
        ({"edit_2d": lambda points: points[:0], "edit_3d": lambda joints: joints[:0]}, " 0 frames"),
        ({"edit_2d": with_nan}, "data_2d.* holds NaN or infinity, first in frame 7"),
        ({"edit_3d": with_nan}, "data_3d.* holds NaN"),
        ({"edit_3d": lambda joints: 1000 * joints}, "units"),
        ({"edit_2d": lambda points: points / 500 - 1}, "normalised"),
        ({"edit_2d": np.zeros_like}, "nobody is seen"),
        ({"edit_2d": lambda points: points[:, ::-1]}, "same take, with the joints in the same order"),
    ],
)
def test_wrong_arrays_are_named(edits, cause, score, tmp_path):
    with pytest.raises(InputError, match=cause):
        score(h36m.write_videopose3d(tmp_path, ONE, **edits))


@pytest.mark.parametrize("write", WRITERS)
def test_nan_is_refused_in_every_format(write, score, tmp_path):
    with pytest.raises(InputError, match="NaN"):
        score(write(tmp_path, [h36m.with_world(ONE[0], with_nan)]))


@pytest.mark.parametrize("write", WRITERS)
def test_a_cut_off_file_is_refused_in_every_format(write, score, tmp_path):
    files = write(tmp_path, ONE)
    files[0].write_bytes(files[0].read_bytes()[: files[0].stat().st_size // 2])
    with pytest.raises(InputError, match=rf"{files[0].name}.*(cut off|not valid JSON)"):
        score(files)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_damaged_files_are_read_or_refused(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    writers = [write for write in WRITERS if write is not h36m.write_annot]  # HDF5's own library can crash or hang
    files = [*data.draw(st.sampled_from(writers))(folder, ONE), h36m.write_metadata(folder)]
    content = bytearray((path := data.draw(st.sampled_from(files))).read_bytes())
    for _ in range(3):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path.write_bytes(content)
    try:
        takes = dataset.load(files)
    except InputError:
        return
    assert all(np.isfinite(take.truth).all() and len(take.truth) == len(take.keypoints) for take in takes)


def test_each_half_needs_the_other(score, tmp_path):
    flat, solid = h36m.write_videopose3d(tmp_path, ONE)
    (clip,) = h36m.write_clips(tmp_path, ONE)
    clip.write_text(
        json.dumps({name: value for name, value in json.loads(clip.read_text()).items() if name != "truth"})
    )
    for files, cause in (([flat], "2D without 3D"), ([clip], "2D without 3D"), ([solid], "3D without 2D")):
        with pytest.raises(InputError, match=cause):
            score(files)
    with pytest.raises(InputError, match=r"none of the subjects S1 .* have S9"):
        score([flat, solid], subjects="S1")


def test_nothing_is_paired_by_guessing(score, tmp_path):
    flat, solid = h36m.write_videopose3d(tmp_path / "a", ONE)
    again, _ = h36m.write_videopose3d(tmp_path / "b", ONE)
    with pytest.raises(InputError, match="given twice"):
        score([flat, again, solid])
    _, both = h36m.write_videopose3d(tmp_path, [ONE[0], replace(ONE[0], subject="S11")])
    nameless = h36m.write_cdf(tmp_path / "Walking.54138969.cdf", h36m.all_32(next(ONE[0].views())[2]))
    with pytest.raises(InputError, match="more than one 3D take"):
        score([nameless, both])


def test_a_camera_file_of_other_cameras_is_refused(score, tmp_path):
    flat, _ = h36m.write_videopose3d(tmp_path / "a", ONE)
    _, solid = h36m.write_videopose3d(tmp_path, [h36m.with_world(ONE[0], lambda world: world + 1)])
    with pytest.raises(InputError, match=r"metadata\.xml, the 3D of S9 Walking"):
        score([flat, solid, h36m.write_metadata(tmp_path)])


def test_a_pickle_that_names_a_class_is_refused(score, tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"test": tmp_path}))
    with pytest.raises(InputError, match=r"a\.pkl: the pickle names 'pathlib"):
        score([tmp_path / "a.pkl"])


def test_hdf5_cannot_point_at_other_files(score, tmp_path):
    (other,), (path,) = h36m.write_annot(tmp_path / "other", ONE), h36m.write_annot(tmp_path, ONE)
    with h5py.File(path, "a") as file:
        del file["pose"]
        file["pose"] = h5py.ExternalLink(str(other), "pose")
    with pytest.raises(InputError, match="is a link"):
        score([path])
    with h5py.File(path, "w") as file:
        file.create_dataset("pose/2d", (4, 32, 2), "f4", external=[(str(other), 0, 1024)])
    with pytest.raises(InputError, match="stored in the file itself"):
        score([path])
    with h5py.File(path, "w") as file:
        file.create_dataset("pose/2d", (2**30, 32, 2), "f4", chunks=True)
    with pytest.raises(InputError, match="expands past"):
        score([path])


def test_archives_are_bounded_and_cannot_write_elsewhere(standard_files, standard, score, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(str(tmp_path / "escaped.npz"), standard_files[0].read_bytes())
        archive.writestr("../../escaped.npz", standard_files[1].read_bytes())
    assert score([tmp_path / "a.zip"]).mpjpe_mm == standard.mpjpe_mm
    assert not list(tmp_path.parent.rglob("escaped.npz"))
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.write(tmp_path / "a.zip", "a.zip")
    with pytest.raises(InputError, match="archive within an archive"):
        score([tmp_path / "b.zip"])
    monkeypatch.setattr(sources, "MAX_EXPANDED_BYTES", 1000)
    with pytest.raises(InputError, match="expands past the limit"):
        score([tmp_path / "a.zip"])
