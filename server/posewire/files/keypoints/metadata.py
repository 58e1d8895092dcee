"""What a file, or the user, says about the video that the keypoints were found in."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError

from posewire.files.keypoints.names import first_of
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import layout_name
from posewire_protocol.messages import FocalLength, FrameRate, Pixels, describe

T = TypeVar("T")

# What files call each field, in order of preference.
_SPELLINGS = {
    "width": ("width", "imagewidth", "framewidth", "videowidth", "imgwidth", "canvaswidth"),
    "height": ("height", "imageheight", "frameheight", "videoheight", "imgheight", "canvasheight"),
    "fps": ("fps", "framerate", "videofps"),
    "focal_px": ("focalpx",),
}


class ClipMetadata(BaseModel):
    layout: Annotated[str, AfterValidator(layout_name)] | None = None
    width: Pixels | None = None
    height: Pixels | None = None
    fps: FrameRate | None = None
    focal_px: FocalLength | None = None

    @classmethod
    def from_options(
        cls, layout: str | None, size: tuple[int, int] | None, fps: float | None, focal_px: float | None
    ) -> Self:
        width, height = size or (None, None)
        return cls._checked({"layout": layout, "width": width, "height": height, "fps": fps, "focal_px": focal_px})

    def overriding(self, in_file: dict[str, Any]) -> Self:
        """This, and the file's own metadata where this is silent."""
        return self._checked(in_file | self.model_dump(exclude_none=True))

    @property
    def size(self) -> tuple[int, int] | None:
        return (self.width, self.height) if self.width and self.height else None

    @classmethod
    def _checked(cls, fields: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(describe(error)) from None


def metadata_in(fields: Mapping[str, T]) -> dict[str, T]:
    """Those of a file's normalised `fields` that are metadata, unchecked, under `ClipMetadata`'s names."""
    found = {name: value for name, keys in _SPELLINGS.items() if (value := first_of(fields, keys)) is not None}
    if "width" not in found:
        found.pop("height", None)  # by itself, it is a person's
    return found
