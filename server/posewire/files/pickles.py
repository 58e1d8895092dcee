"""Read pickles and .npz files from strangers: NumPy arrays and plain containers, and nothing else.

NumPy's own unpickling hooks trust their arguments, so a pickle never gets to call them. It gets the stand-ins below,
which check what they are given.
"""

import math
import pickle
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from posewire_protocol.errors import InputError

MAX_BYTES = 4 * 2**30  # of arrays in one file; the largest that Human3.6M's users hold is under half of this
_MAX_MEMBERS = 1000


class _Dtype:
    """A number, string or object type. Of its pickled state, only the byte order counts."""

    def __init__(self, code: str) -> None:
        if not re.fullmatch(r"[biufSUO]\d{1,5}", code):
            raise InputError(f"the pickle holds an array of type {code[:20]!r}; only numbers and text are read")
        self.dtype = np.dtype("O" if code[0] == "O" else code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Unpickler(pickle._Unpickler):  # the C one sizes its memo by a number in the file
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")  # what Python 2's arrays need
        self._bytes_left = MAX_BYTES

    def find_class(self, module: str, name: str) -> Any:
        match module.replace("numpy.core", "numpy._core"), name:
            case "numpy", "ndarray":
                return None  # only ever passed to _reconstruct
            case "numpy", "dtype":
                return lambda code, *_: _Dtype(code)
            case "numpy._core.multiarray", "_reconstruct":
                return lambda *_: _PickledArray.awaiting_state(self)
            case "numpy._core.multiarray", "scalar":
                return lambda kind, data: np.frombuffer(self.checked((), kind, data), kind.dtype)[0]
            case "numpy._core.numeric", "_frombuffer":
                return lambda data, kind, shape, order: np.frombuffer(
                    self.checked(shape, kind, data), kind.dtype
                ).reshape(shape, order=order)
            case "_codecs", "encode":  # how protocol 2 spells bytes
                return lambda text, _: self.checked((len(text),), _Dtype("u1"), text)
        raise InputError(
            f"the pickle names {f'{module}.{name}'[:80]!r}, but only NumPy arrays and plain containers are admitted; "
            "save it again with nothing else in it"
        )

    def checked(self, shape: tuple[int, ...], kind: _Dtype, data: Any) -> Any:
        """An array's data, if it is what the shape and type call for and the file is still within its limit."""
        data = data.encode("latin1") if isinstance(data, str) else data
        count = math.prod(map(int, shape))
        if kind.dtype.hasobject:
            fits = isinstance(data, list) and len(data) == count
        else:
            fits = isinstance(data, bytes | bytearray) and len(data) == count * kind.dtype.itemsize
        if not fits:
            raise ValueError("an array's data does not fit its shape")
        self._bytes_left -= count * kind.dtype.itemsize
        _check_size(MAX_BYTES - self._bytes_left)
        return data


class _PickledArray(np.ndarray[Any, Any]):
    """An array that checks the state that a pickle fills it with."""

    _unpickler: _Unpickler

    @classmethod
    def awaiting_state(cls, unpickler: _Unpickler) -> "_PickledArray":
        array = cls((0,), np.uint8)
        array._unpickler = unpickler
        return array

    def __setstate__(self, state: Any) -> None:
        *_, shape, kind, is_fortran, data = state
        data = self.__dict__.pop("_unpickler").checked(shape, kind, data)
        super().__setstate__((1, shape, kind.dtype, is_fortran, data))


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it expands past the limit of {MAX_BYTES / 2**30:g} GiB; split it")


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"not a whole {what}; is it cut off? ({type(error).__name__}: {str(error)[:120]})") from None


def load_pickle(file: IO[bytes]) -> Any:
    """What a pickle holds."""
    with _reading("pickle"):
        return _Unpickler(file).load()


def load_npz(path: Path) -> dict[str, Any]:
    """Each member by name. One that only wraps a Python object, such as a dict, is given as that object."""
    with _reading(".npz file"), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if len(members) > _MAX_MEMBERS:
            raise InputError(f"an .npz file may hold at most {_MAX_MEMBERS} arrays")
        _check_size(sum(member.file_size for member in members))
        return {member.filename.removesuffix(".npy"): _load_member(archive, member) for member in members}


def _load_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with archive.open(member) as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            array = load_pickle(file)
            return array.item() if shape == () else np.asarray(array)
        if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
            raise ValueError(f"{member.filename} is shorter than its header says")
        file.seek(0)
        return npy.read_array(file)
