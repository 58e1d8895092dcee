"""What every request's body has in common."""

from pydantic import BaseModel, ConfigDict


class Request(BaseModel):
    """A field that we do not know is refused, so that a misspelt one is not silently ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
