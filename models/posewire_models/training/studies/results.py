"""A study's results so far. Each is saved as it comes, so that a stopped study carries on where it was."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from posewire_models.training.out_folder import read_json_object
from posewire_models.training.plan import check_same
from posewire_models.whole_files import check_replaceable, replacing

StudyResult = dict[str, Any]


class SavedResults:
    def __init__(self, path: Path, asked: dict[str, Any]) -> None:
        self._path = path
        self._asked = asked
        self.results: dict[str, StudyResult] = {}
        check_replaceable(path, _holds_results, "the results of `posewire study`")
        if path.exists() and (saved := read_json_object(path)):
            check_same(saved["asked"], asked, path.parent)
            self.results = saved["results"]

    def get(self, name: str, measure: Callable[[], StudyResult]) -> StudyResult:
        """The saved result of this name, measured first if there is none."""
        if name not in self.results:
            self.results[name] = measure()
            with replacing(self._path) as unfinished:
                unfinished.write_text(json.dumps({"asked": self._asked, "results": self.results}, indent=1) + "\n")
        return self.results[name]


def _holds_results(path: Path) -> bool:
    return read_json_object(path).keys() == {"asked", "results"}
