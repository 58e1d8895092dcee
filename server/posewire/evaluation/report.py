"""A result as one HTML page that loads nothing. Its plots are SVG, drawn by the template."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from posewire.evaluation import skeletons, tables
from posewire.evaluation.result import EvaluationResult, WorstFrame
from posewire_models.whole_files import first_bytes

Format = Literal["json", "csv", "html"]
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_VIEWS = {"From the camera": [0, 1], "From the side": [2, 1]}  # the axes that run across and down
_DRAWING_REACH = 92  # of the 100 from a drawing's middle to its edge
_LEAST_REACH_MM = 900  # so that a crouching body is drawn to the scale of a standing one

# How each format begins.
_SIGNATURES: dict[Format, bytes] = {
    "json": rb'\{\s*"mpjpe_mm":.*"saw_future_frames":',
    "csv": rb"group,name,mpjpe_mm,.*,saw_future_frames,",
    "html": rb"<!doctype html>.*<title>Posewire evaluation: ",
}
_SIGNATURE_BYTES = 1024


def is_report(path: Path, kind: Format) -> bool:
    """Whether the file holds what `render` gives in that format."""
    return bool(re.match(_SIGNATURES[kind], first_bytes(path, _SIGNATURE_BYTES), re.DOTALL))


def render(result: EvaluationResult, kind: Format) -> str:
    match kind:
        case "json":
            return result.model_dump_json(indent=1) + "\n"
        case "csv":
            return tables.to_csv(result)
        case "html":
            return _to_html(result)


def _to_html(result: EvaluationResult) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # kept out of the server's start

    loader = PackageLoader("posewire.evaluation", ".")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    drawings = [(frame, _draw(frame, result.layout)) for frame in result.worst_frames]
    return pages.get_template("report.html").render(result=result, tables=tables, drawings=drawings, policy=POLICY)


def _draw(frame: WorstFrame, layout: str) -> dict[str, list[str]]:
    """For each view, SVG paths of the truth and the prediction, in a square from -100 to 100."""
    bodies = np.array([frame.truth_mm, frame.predicted_mm])
    bodies -= (bodies.min((0, 1)) + bodies.max((0, 1))) / 2
    bodies *= _DRAWING_REACH / max(np.abs(bodies).max(), _LEAST_REACH_MM)
    bones = bodies[:, np.array(skeletons.bones(layout))]
    return {
        view: [
            "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*bone[:, axes].ravel()) for bone in body) for body in bones
        ]
        for view, axes in _VIEWS.items()
    }
