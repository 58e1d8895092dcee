"""Run an exported lifter, one frame at a time, for one person or many."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnxruntime import InferenceSession

from posewire_models import inputs
from posewire_models.poseformer import is_poseformer
from posewire_models.runtime import open_session
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

SHIPPED = Path(__file__).parent / "weights"
REFINER_FILE, ENSEMBLE_FILE = "refiner.onnx", "ensemble.onnx"
DEFAULT_MODEL = "refiner"
_PAST = ("past_ages", "past_rays", "past_memories", "past_body")
_BODY_MEMORY_S = 30.0


class Lifted(NamedTuple):
    """A standard-size body in the camera frame of `posewire_models.inputs`. Arrays lead with the person."""

    rotations: Array  # (22, 3, 3), each relative to the camera
    proportions: Array  # (9,)
    root: Array  # (3,)
    velocity: Array  # (3,) of the root
    up: Array  # (3,)
    contacts: Array  # (4,) chance of being planted: left and right ankle, left and right toes


def model_file(model: str) -> Path:
    """The file for "refiner", "ensemble", a folder written by `posewire train`, or one of the files in it."""
    if f"{model.lower()}.onnx" in (REFINER_FILE, ENSEMBLE_FILE):
        return SHIPPED / f"{model.lower()}.onnx"
    if is_poseformer(model):
        raise InputError("PoseFormer waits for later frames and gives no rotations, so only evaluation can use it")
    path = Path(model) / REFINER_FILE if Path(model).is_dir() else Path(model)
    if not path.is_file():
        raise InputError(f"no model {model!r}; choose refiner, ensemble, or a folder written by `posewire train`")
    return path


class Past:
    """What the refiner remembers of one person: a ring of recent frames, and running sums of their proportions."""

    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        self.arrays = [np.zeros((1, *shape), np.float32) for shape in shapes]
        self._frames = 0
        self.forget()

    def forget(self) -> None:
        """Start again, as for another person."""
        for array in self.arrays:
            array.fill(0)
        if self.arrays:
            self.arrays[0][..., :-1] = inputs.NEVER

    def wait(self, seconds: float) -> None:
        self.arrays[0][0, 0, :-1] += seconds

    def keep(self, rays: Array, memories: Array, body: Array, seconds: float) -> None:
        ages, past_rays, past_memories, _ = self.arrays
        slot = self._frames = (self._frames + 1) % past_rays.shape[1]
        ages[0, 0, slot], past_rays[0, slot], past_memories[0, :, slot] = 0, rays[0], memories[:, 0]
        self.arrays[3][0] = body * math.exp(-seconds / _BODY_MEMORY_S)


class Lifter:
    """A model's weights. It keeps nothing of anybody, so all people and threads share one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._for_one = open_session(path)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path} is not an ONNX model: {error}") from None
        shapes = {tensor.name: tensor.shape[1:] for tensor in self._for_one.get_inputs()}
        self._inputs, self._outputs = list(shapes), [tensor.name for tensor in self._for_one.get_outputs()]
        if tuple(self._outputs[: len(Lifted._fields)]) != Lifted._fields or tuple(shapes)[3:] not in ((), _PAST):
            raise InputError(
                f"{path} is not an ensemble or a refiner from this version's `posewire train`, so it cannot track"
            )
        self._past_shapes = list(shapes.values())[3:]

    @cached_property
    def _for_many(self) -> InferenceSession:
        return open_session(self._path, batch=None)

    def new_past(self) -> Past:
        return Past(self._past_shapes)

    def step(self, pasts: Sequence[Past], points: Array, context: Array, devices: Array) -> Lifted:
        """Lift each person's next frame, given as the float32 arrays that `posewire_models.inputs` describes."""
        steps = list(zip(pasts, context[:, inputs.TIME_STEP].tolist(), strict=True)) if self._past_shapes else []
        for past, seconds in steps:
            past.wait(seconds)
        if len(pasts) == 1:
            session, earlier = self._for_one, pasts[0].arrays
        else:
            session = self._for_many
            earlier = [np.concatenate(arrays) for arrays in zip(*(past.arrays for past in pasts), strict=True)]
        results = session.run(
            self._outputs, dict(zip(self._inputs, (points, context, devices, *earlier), strict=False))
        )
        count = len(Lifted._fields)
        for (past, seconds), rays, memories, body in zip(steps, *results[count:], strict=True):
            past.keep(rays, memories, body, seconds)
        return Lifted(*results[:count])


def shared(model: str = DEFAULT_MODEL) -> Lifter:
    """The lifter for a name that `model_file` takes, loaded once."""
    path = model_file(model)
    return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _load(path: Path, modified_ns: int) -> Lifter:
    return Lifter(path)
