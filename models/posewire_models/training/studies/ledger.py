"""A study's results so far. Each is saved as it comes, so that a stopped study carries on where it was."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from posewire_models.training.plan import check_same
from posewire_models.whole_files import replacing

Result = dict[str, Any]


class Ledger:
    def __init__(self, path: Path, asked: dict[str, Any]) -> None:
        self._path, self._asked = path, asked
        self.results: dict[str, Result] = {}
        if path.exists():
            saved = json.loads(path.read_text())
            check_same(saved["asked"], asked, path.parent)
            self.results = saved["results"]

    def get(self, name: str, measure: Callable[[], Result]) -> Result:
        """The saved result of this name, measured first if there is none."""
        if name not in self.results:
            self.results[name] = measure()
            with replacing(self._path) as file:
                file.write_text(json.dumps({"asked": self._asked, "results": self.results}, indent=1) + "\n")
        return self.results[name]
