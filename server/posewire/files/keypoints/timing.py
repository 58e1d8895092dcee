"""From frame numbers and time stamps to a run of frames with no gaps."""

import numpy as np

from posewire.files.frame_rates import USUAL_FPS
from posewire.files.keypoints.detections import TimeColumn, check_length
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

# A file may leave out this many frames for each that it lists, and this many more in all.
_SKIPPED_PER_FRAME = 10
_SKIPPED_BESIDES = 20_000

_UNITS_S = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
# Where a file names no unit, a step must lie between these in one. No two units can both fit.
_SHORTEST_USUAL_STEP_S = 0.0035  # a little over 240 frames a second
_LONGEST_USUAL_STEP_S = 0.9
_SHORTEST_STEP_S = 0.0005  # 2,000 frames a second, the most that `--fps` takes
_SAME_TICK = 1e-3  # of the usual step: stamps that are closer than this are repeats


def frame_times(
    frame_numbers: Array, stamps: TimeColumn | None, fps: float | None, notes: list[str]
) -> tuple[Array, Array]:
    """Each entry's index in the run, and the run's times in seconds. Skipped numbers become frames with nobody."""
    listed, first_entries = np.unique(frame_numbers, return_index=True)
    stride = max(int(np.gcd.reduce(np.diff(listed))), 1)  # a file of every fifth frame has no gaps
    count = int(listed[-1] - listed[0]) // stride + 1
    if _skips_too_many(count, len(listed)) or (stamps is None and stride > _SKIPPED_BESIDES):
        raise InputError(
            f"{len(listed)} frames are numbered from {listed[0]} to {listed[-1]}, so they are not frames of one video"
        )
    check_length(count)
    if listed[0] > stride:
        notes.append(f"The first frame listed is {listed[0]}, so the result starts there")
    frame_of_entry = (frame_numbers - listed[0]) // stride

    if stamps is not None:
        stamp_of_frame = np.full(count, np.nan)
        stamp_of_frame[frame_of_entry[first_entries]] = stamps.values[first_entries]
        if (times := _times_from(stamp_of_frame, stamps.unit_s, fps, notes)) is not None:
            return frame_of_entry, times
    if fps is None and count > 1:
        lack = "The frame rate is not given" if stamps is None else "The time stamps give no frame rate"
        notes.append(f"{lack}, so {USUAL_FPS:g} frames a second is assumed; set it with --fps")
    return frame_of_entry, np.arange(count) * stride / (fps or USUAL_FPS)


def _skips_too_many(frames: float, listed: int) -> bool:
    return frames > _SKIPPED_PER_FRAME * listed + _SKIPPED_BESIDES


def _times_from(stamps: Array, unit_s: float | None, fps: float | None, notes: list[str]) -> Array | None:
    """Every frame's time in seconds, from stamps (frames,) that are NaN where left out. None if they are no clock."""
    stamped = np.flatnonzero(~np.isnan(stamps))
    anchors = _anchors(stamps, stamped)
    frames_apart = np.diff(anchors)
    steps = np.diff(stamps[anchors]) / frames_apart  # for one frame, in the file's unit
    if not len(steps) or (usual_step := float(np.median(steps))) <= 0:
        return None
    unit_s = unit_s or _unit_for(usual_step, fps, notes)
    if unit_s is None:
        return None
    if usual_step * unit_s < _SHORTEST_STEP_S:
        raise InputError(f"the time stamps step by {usual_step * unit_s:.2g} s; is the unit in their name right?")
    if usual_step * unit_s > _LONGEST_USUAL_STEP_S:
        notes.append(f"By the time stamps, the frames are {usual_step * unit_s:g} s apart")

    is_set_back = steps < _SAME_TICK * usual_step  # as at midnight
    steps = np.where(is_set_back, usual_step, steps)
    if replaced := len(stamped) - len(anchors) + int(is_set_back.sum()):
        notes.append(f"Time stamps that repeat or go back ({replaced} of {len(stamped)}) are placed by the others")
    anchor_times = np.r_[0, np.cumsum(steps * frames_apart)]
    if _skips_too_many(anchor_times[-1] / usual_step, len(stamped)):
        raise InputError(f"the time stamps jump by {steps.max() * unit_s:.0f} s; split the file there, or pass --fps")

    frames = np.arange(len(stamps))
    beyond = frames - frames.clip(anchors[0], anchors[-1])  # frames before the first anchor, or after the last
    times = (np.interp(frames, anchors, anchor_times) + usual_step * beyond) * unit_s
    return times - times[0]


def _anchors(stamps: Array, stamped: Array) -> Array:
    """Those of the `stamped` frames whose stamps can be believed: not a repeat, and not out of line by themselves."""
    anchors = stamped[np.diff(stamps[stamped], prepend=np.nan) != 0]
    is_coarse = 2 * len(anchors) <= len(stamped)
    if is_coarse:  # the first frame comes part of the way through a tick
        anchors = anchors[1:]
    values = stamps[anchors]
    before = values[:-2]
    middle = values[1:-1]
    after = values[2:]
    is_stray = (before < after) & ((middle < before) | (middle > after))
    return np.delete(anchors, 1 + np.flatnonzero(is_stray))


def _unit_for(step: float, fps: float | None, notes: list[str]) -> float | None:
    """The unit in which a step between frames is a video's. None if the frame rate must come from elsewhere."""
    if _SHORTEST_STEP_S <= step <= _LONGEST_USUAL_STEP_S:
        return _UNITS_S["seconds"]
    for name, unit_s in _UNITS_S.items():
        if _SHORTEST_USUAL_STEP_S <= step * unit_s <= _LONGEST_USUAL_STEP_S:
            notes.append(f"The time stamps name no unit, so they are taken to be in {name}")
            return unit_s
    counts_frames = step == 1
    if counts_frames or step < _SHORTEST_STEP_S or fps is not None:
        return None
    raise InputError(
        f"the time stamps step by {step:g}, which fits no usual frame rate in any unit; "
        "put the unit in their name, as in time_s or time_ms, or pass --fps"
    )
