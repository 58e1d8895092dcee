"""Human3.6M's own .cdf files, each with the 2D or the 3D of one take."""

from collections.abc import Iterator

from posewire.evaluation import h36m
from posewire.evaluation.options import Options
from posewire.evaluation.parts import InputFile, Note, Part, Take3D
from posewire.evaluation.readers.common import check_count, h36m_take, library
from posewire_protocol.errors import InputError

_DIMENSIONS = {64: 2, 34: 2, 96: 3, 51: 3}  # by the numbers in a frame
_NOT_POSITIONS = ("_universal", "d3_angles", "rawangles")


def read(source: InputFile, options: Options) -> Iterator[Part]:
    if any(word in "/".join(source.name.lower().split("/")[-2:]) for word in _NOT_POSITIONS):
        yield Note("Files of angles or of the universal skeleton were passed over: they are not the metric truth.")
        return
    if source.key.take.startswith("_ALL"):
        yield Note("The _ALL takes were passed over, as the literature does.")
        return
    file = library("cdflib").CDF(source.path.absolute())
    layout = file.varinq("Pose")
    *frames, width = layout.Dim_Sizes
    if width not in _DIMENSIONS or len(frames) > 1:
        raise InputError(f"a frame has {width} numbers, but Human3.6M's 32 joints make 64 in 2D and 96 in 3D")
    check_count((layout.Last_Rec + 1) * max(frames, default=1))
    dimensions = _DIMENSIONS[width]
    pose = h36m.kept_joints(file.varget("Pose").reshape(-1, width // dimensions, dimensions), (dimensions,), "Pose")
    if dimensions == 2:
        yield h36m_take(source.key, source.name, pose, options)
    else:
        yield Take3D(source.key, source.name, h36m.LAYOUT, pose / h36m.MM_PER_M, "unknown")
