"""Run an exported lifter, one frame at a time, for one person or many."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession

from posewire_models import inputs
from posewire_models.poseformer import is_poseformer
from posewire_models.runtime import open_session
from posewire_protocol.arrays import Array
from posewire_protocol.batch import Batch
from posewire_protocol.errors import InputError

SHIPPED = Path(__file__).parent / "weights"
REFINER_FILE = "refiner.onnx"
ENSEMBLE_FILE = "ensemble.onnx"
DEFAULT_MODEL = "refiner"
_BODY_MEMORY_S = 30.0  # of the refiner's running sums of proportions


@dataclass
class LiftedBody(Batch):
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


@dataclass
class RefinerCache(Batch):
    """What the refiner remembers of one person. The fields are named after its graph's inputs, and lead with 1."""

    past_ages: Array  # (1, slots + 1) seconds since each slot's frame; the last is the present frame's own
    past_rays: Array  # (slots, 81) each frame's keypoints
    past_memories: Array  # (heads, slots, width) each frame's attention keys and values
    past_body: Array  # (1, 36) running sums of the person's proportions


class LifterMemory:
    """One person's `RefinerCache`, as a ring whose oldest slot each frame overwrites. The ensemble has no cache."""

    def __init__(self, cache: RefinerCache | None, body_memory_s: float) -> None:
        self.cache = cache
        self._body_memory_s = body_memory_s
        self._newest_slot = 0
        self.forget()

    def forget(self) -> None:
        """Start again, as for another person."""
        if self.cache is not None:
            for array in vars(self.cache).values():
                array.fill(0)
            self.cache.past_ages[..., :-1] = inputs.NEVER

    def age(self, elapsed_s: float) -> None:
        if self.cache is not None:
            self.cache.past_ages[0, 0, :-1] += elapsed_s

    def keep(self, rays: Array, memories: Array, body: Array, elapsed_s: float) -> None:
        """Take in the graph's outputs for one frame."""
        if (cache := self.cache) is not None:
            slot = self._newest_slot = (self._newest_slot + 1) % cache.past_rays.shape[1]
            cache.past_ages[0, 0, slot] = 0
            cache.past_rays[0, slot] = rays[0]
            cache.past_memories[0, :, slot] = memories[:, 0]
            cache.past_body[0] = body * math.exp(-elapsed_s / self._body_memory_s)


_FRAME_INPUTS = ("points", "context", "devices")
_CACHE_INPUTS = tuple(field.name for field in fields(RefinerCache))
_BODY_OUTPUTS = tuple(field.name for field in fields(LiftedBody))
_CACHE_OUTPUTS = ("kept_rays", "kept_memories", "kept_body")


class Lifter:
    """A model's weights. It keeps nothing of anybody, so all people and threads share one.

    The graph is given those inputs that it declares, by name, in whatever order it has them.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._for_one = open_session(path)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path} is not an ONNX model: {error}") from None
        self._shapes = {tensor.name: tensor.shape[1:] for tensor in self._for_one.get_inputs()}
        self._has_cache = not self._shapes.keys().isdisjoint(_CACHE_INPUTS)
        self._outputs = [*_BODY_OUTPUTS, *(_CACHE_OUTPUTS if self._has_cache else ())]
        self._check_names()

    def _check_names(self) -> None:
        unknown = self._shapes.keys() - {*_FRAME_INPUTS, *_CACHE_INPUTS}
        missing = set(self._outputs) - {tensor.name for tensor in self._for_one.get_outputs()}
        if self._has_cache:
            missing |= _CACHE_INPUTS - self._shapes.keys()
        if unknown or missing:
            cause = f"has an unknown input, {min(unknown)[:40]!r}" if unknown else f"lacks {min(missing)!r}"
            raise InputError(f"{self._path} is not an ensemble or a refiner from `posewire train`: it {cause}")

    @cached_property
    def _for_many(self) -> InferenceSession:
        return open_session(self._path, batch=None)

    def new_memory(self, body_memory_s: float = _BODY_MEMORY_S) -> LifterMemory:
        if not self._has_cache:
            return LifterMemory(None, body_memory_s)
        cache = RefinerCache(*(np.zeros((1, *self._shapes[name]), np.float32) for name in _CACHE_INPUTS))
        return LifterMemory(cache, body_memory_s)

    def step(self, memories: Sequence[LifterMemory], points: Array, context: Array, devices: Array) -> LiftedBody:
        """Lift each person's next frame, given as the float32 arrays that `posewire_models.inputs` describes."""
        elapsed_s = context[:, inputs.TIME_STEP].tolist()
        for memory, seconds in zip(memories, elapsed_s, strict=True):
            memory.age(seconds)

        available = {"points": points, "context": context, "devices": devices}
        if self._has_cache:
            available |= vars(
                RefinerCache.concatenate([memory.cache for memory in memories if memory.cache is not None])
            )
        session = self._for_one if len(memories) == 1 else self._for_many
        results = session.run(self._outputs, {name: available[name] for name in self._shapes})

        if self._has_cache:
            kept = results[len(_BODY_OUTPUTS) :]
            for memory, seconds, rays, attention, body in zip(memories, elapsed_s, *kept, strict=True):
                memory.keep(rays, attention, body, seconds)
        return LiftedBody(*results[: len(_BODY_OUTPUTS)])


def shared(model: str = DEFAULT_MODEL) -> Lifter:
    """The lifter for a name that `model_file` takes, loaded once."""
    path = model_file(model)
    return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _load(path: Path, modified_ns: int) -> Lifter:
    return Lifter(path)
