"""What a server and the process that evaluates for it tell each other."""

from pathlib import Path

from pydantic import BaseModel

from posewire.evaluation.options import Options

# In the job's scratch folder.
INPUT_FILE = "input.json"
REFUSAL_FILE = "refusal.txt"  # why the files cannot be evaluated

DISK_FULL_EXIT_STATUS = 74  # a full disk could not hold a refusal


class WorkerInput(BaseModel):
    files: list[tuple[Path, str]]  # where each is stored, and the name that it was uploaded under
    options: Options
    model: str
    detector_dir: Path | None
