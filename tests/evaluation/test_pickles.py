import collections
import io
import os
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from posewire import InputError
from posewire.files import pickles
from posewire.files.pickles import load_npz, load_pickle


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def again(value, protocol=4):
    return load_pickle(io.BytesIO(pickle.dumps(value, protocol)))


@given(
    arrays.arrays(st.sampled_from(["<f4", ">f8", "i2", "?", "U3", "S2"]), arrays.array_shapes()),
    st.integers(2, 5),
    st.booleans(),
)
def test_arrays_come_back_under_every_protocol(array, protocol, transposed):
    array = array.T if transposed else array
    got = again({"a": [array, (np.float32(1.5), np.str_("S9"), None)]}, protocol)["a"]
    np.testing.assert_array_equal(got[0], array)
    assert got[1] == (1.5, "S9", None)


def test_npz_members_are_arrays_or_what_they_wrap(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", plain=np.eye(2), wrapped={"S9": [np.ones(3)]}, ragged=np.array([{}, 1]))
    got = load_npz(tmp_path / "a.npz")
    assert got["plain"].tolist() == [[1, 0], [0, 1]]
    assert got["wrapped"]["S9"][0].tolist() == [1, 1, 1]
    assert got["ragged"].tolist() == [{}, 1]


def test_any_other_class_is_named_and_never_called(tmp_path):
    np.savez(tmp_path / "a.npz", member={"x": Calls(os.mkdir, (str(tmp_path / "made"),))})
    with pytest.raises(InputError, match=r"names '\w+\.mkdir'"):
        load_npz(tmp_path / "a.npz")
    assert not (tmp_path / "made").exists()
    with pytest.raises(InputError, match="OrderedDict"):
        again(collections.OrderedDict())


@pytest.mark.parametrize(
    "value",
    [
        Calls(np.ndarray, ((1,), np.dtype("O"), b"12345678")),
        Calls(*np.empty(0).__reduce__()[:2], (1, (1000,), np.dtype("O"), False, [])),
        Calls(*np.empty(0).__reduce__()[:2], (1, (2**40,), np.dtype("f8"), False, b"")),
        np.zeros(2, [("a", "O")]),
    ],
)
def test_arrays_that_misstate_their_content_are_refused(value):
    with pytest.raises(InputError):
        again(value)


@given(st.data())
def test_a_cut_off_pickle_is_an_input_error(data):
    whole = pickle.dumps({"a": np.arange(4.0), "b": ["x", np.float32(2)]})
    with pytest.raises(InputError, match="cut off"):
        load_pickle(io.BytesIO(whole[: data.draw(st.integers(0, len(whole) - 1))]))


def test_expansion_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(pickles, "MAX_BYTES", 10_000)
    np.savez_compressed(tmp_path / "a.npz", zeros=np.zeros(2000))
    with pytest.raises(InputError, match="expands past"):
        load_npz(tmp_path / "a.npz")
    reduced = np.zeros(500).__reduce__()
    with pytest.raises(InputError, match="expands past"):
        again([Calls(*reduced) for _ in range(3)])


def test_a_header_cannot_claim_more_than_its_member_holds(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("a.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    with pytest.raises(InputError, match="shorter than its header"):
        load_npz(tmp_path / "a.npz")
