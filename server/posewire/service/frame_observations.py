"""Observations for the frames of many rooms. Keypoints of one layout are checked and converted in one call."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from posewire.service.frames import LiveFrame, RawKeypoints
from posewire.tracking.observation import Observations, observe
from posewire_protocol.errors import InputError

_Group = dict[int, RawKeypoints]  # by the frame's index


def observe_frames(frames: list[LiveFrame]) -> tuple[list[int], Observations] | None:
    """The indices of the frames that can be tracked, and their observations in that order; or None if none can.

    A frame that cannot be is answered with the reason.
    """
    indices: list[int] = []
    parts: list[Observations] = []
    by_layout: dict[str, _Group] = defaultdict(dict)
    for index, frame in enumerate(frames):
        if isinstance(frame.content, RawKeypoints):
            by_layout[frame.content.layout][index] = frame.content
        else:
            indices.append(index)
            parts.append(Observations.without_frames(np.array([frame.t])) if frame.content is None else frame.content)
    for group in by_layout.values():
        for accepted, observations in _observe_or_refuse(frames, group):
            indices += accepted
            parts.append(observations)
    return (indices, Observations.concatenate(parts)) if parts else None


def _observe_or_refuse(frames: list[LiveFrame], group: _Group) -> Iterator[tuple[list[int], Observations]]:
    """A group with a bad frame in it is halved until that frame is alone."""
    indices = list(group)
    try:
        yield indices, _observe([frames[index] for index in indices], list(group.values()))
    except InputError as error:
        if len(indices) > 1:
            for half in (indices[::2], indices[1::2]):
                yield from _observe_or_refuse(frames, {index: group[index] for index in half})
        elif answer := frames[indices[0]].answer:
            answer(frames[indices[0]], error)


def _observe(frames: list[LiveFrame], keypoints: list[RawKeypoints]) -> Observations:
    layouts, sizes, rows, focals_px, ups = zip(*keypoints, strict=True)
    observations = observe([frame.t for frame in frames], sizes, layouts[0], np.array(rows), focals_px)
    observations.camera[:] = [frame.camera for frame in frames]
    for row, up in enumerate(ups):
        observations.set_up(row, up)
    return observations
