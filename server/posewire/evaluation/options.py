"""What can be chosen about a run, alike on the command line and over HTTP."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

from posewire.files.clip import parse_size
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.messages import FocalLength, FrameRate, PersonHeight


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    subjects: str | None = Field(
        default=None,
        max_length=400,
        description="Such as `S1,S5`, or `all`. Default: S9 and S11 if present, or else all.",
    )
    offline: bool = Field(default=False, description="Let the model see future frames.")
    height: PersonHeight | None = Field(
        default=None, description="The person's height in metres, which sets the scale."
    )
    focal_px: FocalLength | None = Field(default=None, description="The focal length in pixels. Default: solved.")
    size: str | None = Field(default=None, description="The picture's size, such as `1280x720`.")
    fps: FrameRate | None = Field(default=None, description="Frames a second.")
    layout: str | None = Field(default=None, max_length=40, description=f"Of a keypoint file: {', '.join(LAYOUTS)}.")

    @field_validator("size")
    @classmethod
    def _is_a_size(cls, size: str | None) -> str | None:
        parse_size(size)
        return size

    @property
    def picture_size(self) -> tuple[int, int] | None:
        return parse_size(self.size)
