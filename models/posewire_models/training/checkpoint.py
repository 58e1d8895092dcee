"""The file that lets a training run survive being killed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from posewire_models.whole_files import replacing

CHECKPOINT_FILE = "checkpoint.pt"


@dataclass
class Checkpoint:
    """Stored as a dictionary with these keys."""

    asked: dict[str, Any]  # the plan, and a digest of the data's names
    done: dict[str, int] = field(default_factory=dict)  # steps of each stage
    weights: dict[str, Tensor] = field(default_factory=dict)
    optimiser: dict[str, Any] = field(default_factory=dict)  # of the last stage that ran

    def write(self, path: Path) -> None:
        with replacing(path) as unfinished:
            torch.save(vars(self), unfinished)


def read_checkpoint(path: Path) -> Checkpoint | None:
    """None if there is no such file, or it is not one of ours."""
    try:
        return Checkpoint(**torch.load(path, "cpu", weights_only=True))
    except PermissionError:
        raise
    except Exception:  # PyTorch's errors for other files have no narrower base
        return None
