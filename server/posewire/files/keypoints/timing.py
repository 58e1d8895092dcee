"""From frame numbers and time stamps to a run of frames with no gaps."""

import numpy as np

from posewire.files.keypoints.detections import check_length
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_USUAL_FPS = 30
_LONGEST_GAPS = 20_000  # frames left out in all, beyond ten for each one listed
_UNITS_S = (1, 1e-3, 1e-6, 1e-9)
_STEPS_S = (0.001, 0.9)  # from 1,000 frames a second to about one: no two units can both fit


def place(numbers: Array, stamps: Array | None, fps: float | None, notes: list[str]) -> tuple[Array, Array]:
    """Each entry's index in the run, and the run's times in seconds. Skipped numbers become frames with nobody."""
    listed, firsts = np.unique(numbers, return_index=True)
    stride = max(int(np.gcd.reduce(np.diff(listed))), 1)  # a file of every fifth frame has no gaps
    count = int(listed[-1] - listed[0]) // stride + 1
    if count > 10 * len(listed) + _LONGEST_GAPS or (stamps is None and stride > _LONGEST_GAPS):
        raise InputError(
            f"{len(listed)} frames are numbered from {listed[0]} to {listed[-1]}, so they are not frames of one video"
        )
    check_length(count)
    if listed[0] > stride:
        notes.append(f"The first frame listed is {listed[0]}, so the result starts there")
    index = (numbers - listed[0]) // stride
    if stamps is not None and (seconds := _seconds(stamps[firsts], index[firsts], count)) is not None:
        return index, seconds
    if fps is None and count > 1:
        lack = "The frame rate is not given" if stamps is None else "The time stamps do not rise with every frame"
        notes.append(f"{lack}, so {_USUAL_FPS} frames a second is assumed; set it with --fps")
    return index, np.arange(count) * stride / (fps or _USUAL_FPS)


def _seconds(stamps: Array, index: Array, count: int) -> Array | None:
    """Every frame's time, reading the stamps in whichever unit gives a video's rate. None if they are no clock."""
    stamps, index = stamps[~np.isnan(stamps)], index[~np.isnan(stamps)]
    steps = np.diff(stamps) / np.diff(index)
    if not len(steps) or not (steps > 0).all():
        return None
    usual = np.median(steps)
    unit = next((unit for unit in _UNITS_S if _STEPS_S[0] < usual * unit <= _STEPS_S[1]), None)
    if unit is None or steps.min() * unit < 1e-6:
        return None
    if (stamps[-1] - stamps[0]) / usual > 10 * len(stamps) + _LONGEST_GAPS:
        raise InputError(f"the time stamps jump by {steps.max() * unit:.0f} s; split the file there, or pass --fps")
    frames = np.arange(count)
    beyond = frames - frames.clip(index[0], index[-1])  # frames before the first stamp, or after the last
    times = (np.interp(frames, index, stamps - stamps[0]) + usual * beyond) * unit
    return times - times[0]
