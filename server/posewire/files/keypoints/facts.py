"""What a file, or the user, says about the picture that the keypoints were found in."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ValidationError

from posewire_protocol.errors import InputError
from posewire_protocol.layouts import layout_name
from posewire_protocol.messages import FocalLength, FrameRate, Pixels, describe


class Facts(BaseModel):
    layout: Annotated[str, AfterValidator(layout_name)] | None = None
    width: Pixels | None = None
    height: Pixels | None = None
    fps: FrameRate | None = None
    focal_px: FocalLength | None = None

    @classmethod
    def checked(cls, fields: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(describe(error)) from None

    def over(self, in_file: dict[str, Any]) -> Self:
        """These facts, and the file's own where these are silent."""
        return self.checked(in_file | self.model_dump(exclude_none=True))

    @property
    def size(self) -> tuple[int, int] | None:
        return (self.width, self.height) if self.width and self.height else None
