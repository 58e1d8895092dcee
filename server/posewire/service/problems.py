"""How the OpenAPI description tells of a refused request."""

from typing import Any

from pydantic import BaseModel, Field


class Problem(BaseModel):
    detail: str = Field(description="The cause and the cure")


def problems(causes: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": cause} for status, cause in causes.items()}


def failures(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return problems(dict.fromkeys(statuses, "`detail` names the cause"))
