"""The rest pose of a VRM avatar, as the dashboard reads it from the file.

It is in our frame, which is that of VRM 1.0. A node is a glTF node, and a bone's parent node need not be a bone.
"""

import math
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from posewire_protocol.api.request import Request
from posewire_protocol.skeleton import JOINTS

_LARGEST = 1e4  # for any length or scale: far beyond a real avatar's, and far within what OSC's float32 holds
_LENGTH_TOLERANCE = 0.01  # exporters round their quaternions


def _checked_quaternion(xyzw: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    if abs(math.hypot(*xyzw) - 1) > _LENGTH_TOLERANCE:
        raise ValueError("a rotation must be a quaternion of length one")
    return xyzw


Coordinate = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]
Size = Annotated[float, Field(ge=1 / _LARGEST, le=_LARGEST)]
UnitXyzw = Annotated[tuple[float, float, float, float], AfterValidator(_checked_quaternion)]


class AvatarBone(Request):
    """One humanoid bone at rest."""

    position: tuple[Coordinate, Coordinate, Coordinate] = Field(description="In its parent node's frame")
    rotation: UnitXyzw = Field(description="x, y, z, w, in its parent node's frame")
    parent_rotation: UnitXyzw = Field(description="Its parent node's, in the world")


class AvatarSkeleton(Request):
    """As much of an avatar as it takes to pose it without changing its shape."""

    name: str = Field(max_length=260)
    bones: dict[str, AvatarBone] = Field(description="By the names of our joints; an avatar may lack some")
    hips_height_m: Size
    hips_parent_scale: Size = Field(default=1, description="Metres in one unit of the hips' `position`")

    @model_validator(mode="after")
    def _check_bones(self) -> Self:
        if "Hips" not in self.bones or not set(self.bones) <= set(JOINTS):
            raise ValueError(f"an avatar's bones must include Hips, and be among {', '.join(JOINTS)}")
        return self
