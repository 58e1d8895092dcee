"""The answer of an evaluation."""

from typing import Literal

from pydantic import BaseModel, Field

Stage = Literal["reading", "detecting", "lifting"]  # of a run that is under way


class Scores(BaseModel):
    """Errors between poses that are relative to their pelvis, in the camera's frame."""

    mpjpe_mm: float = Field(description="Protocol 1: mean distance of the joints, the pelvis included")
    p_mpjpe_mm: float = Field(description="Protocol 2: after fitting each frame's rotation, shift and scale")
    n_mpjpe_mm: float = Field(description="Protocol 3: after fitting each frame's scale")
    mpjve_mm: float | None = Field(description="Error of the step between frames; null if none are within 0.25 s")
    pck_percent: float = Field(description="Joints that are within 150 mm")
    auc_percent: float = Field(description="Mean PCK at 0, 5, … 150 mm")
    bone_length_mm: float | None = Field(description="Mean error of the bones' lengths; for a joint, of its own bones")
    frames: int


class WorstFrame(BaseModel):
    """The worst frame of one of the takes with the worst frames."""

    take: str
    frame: int = Field(description="Among the take's rows, from 0")
    mpjpe_mm: float
    predicted_mm: list[list[float]]
    truth_mm: list[list[float]]


class Published(BaseModel):
    """Another method's figures on Human3.6M's S9 and S11. Posewire did not measure them."""

    method: str
    keypoints: str
    mpjpe_mm: float
    p_mpjpe_mm: float | None
    trained_on_human36m: bool = True


class EvaluationResult(Scores):
    """The top-level figures weigh frames equally within each action, and then the actions equally."""

    model: str
    saw_future_frames: bool
    protocol: str
    layout: str = Field(description="Of the truth")
    keypoint_layouts: list[str]
    subjects: list[str]
    takes: int
    cameras: list[str] = Field(description="Where they came from: a file's name, or how they were solved")
    notes: list[str]
    by_action: dict[str, Scores]
    by_subject: dict[str, Scores]
    by_joint: dict[str, Scores]
    pck_curve_percent: list[float] = Field(description="At 0, 5, … 150 mm")
    worst_frames: list[WorstFrame]
    published: list[Published]
