"""What a server and the process that evaluates for it tell each other, as files in the job's scratch folder."""

from pathlib import Path

from pydantic import BaseModel

from posewire.evaluation.options import Options

ORDER_FILE, REFUSAL_FILE = "order.json", "refusal.txt"


class Order(BaseModel):
    files: list[tuple[Path, str]]
    options: Options
    model: str
    detector_dir: Path | None
