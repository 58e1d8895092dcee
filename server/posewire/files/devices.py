"""A devices file: what a headset and its controllers recorded while a camera filmed."""

from pathlib import Path

import numpy as np

from posewire.files.keypoints.json_files import parse_json
from posewire.tracking.bulk import Recorded
from posewire_models.inputs import POINTS, sided
from posewire_protocol.arrays import Array
from posewire_protocol.devices import checked_devices
from posewire_protocol.errors import InputError

MAX_BYTES = 2**29
_LONGEST_S = 24 * 3600
_STEP_S, _NEAR_S = 0.05, 0.25  # the tracker itself finds a difference between the clocks of up to about the second
_CLEAR_MATCH, _CLEARLY_BETTER = 0.6, 0.2
_FACE = [POINTS.index("nose"), *sided("eye", "ear")]


def read_devices(path: Path) -> tuple[Array, Array]:
    """Times (samples,) and rows (samples, 3, 7)."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a devices file may be at most {MAX_BYTES // 2**20} MiB; split it")
    try:
        content = parse_json(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path} is {error}") from None
    fields = {key.strip().lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    if not all(isinstance(fields.get(name), list) and fields[name] for name in ("time", "head")):
        raise InputError(f'{path} is not a devices file: that is a JSON object with the lists "time" and "head"')
    columns = [fields.get(name) or [None] * len(fields["time"]) for name in ("time", "head", "left", "right")]
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        raise InputError(f'{path}: "head", "left" and "right" must each have one row, or null, for each "time"')
    times, rows = [], []
    for number, (t, head, left, right) in enumerate(zip(*columns, strict=True)):
        try:
            if head is not None:
                rows.append(checked_devices(float(t), head, left, right))
                times.append(float(t))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{path}, row {number}: {error}") from None
    steps = np.diff(times)
    if not times or (steps < 0).any() or steps.sum() > _LONGEST_S or (len(steps) and np.median(steps) > 0.5):
        raise InputError(f'{path}: "time" must rise, in seconds, with the head tracked at least twice a second')
    return np.array(times), np.array(rows)


def synchronise(seen: Array, times: Array, rows: Array) -> Recorded:
    """Put the devices on the camera's clock. They are taken to be on it already, unless the movements say otherwise."""
    points = np.where(seen["points"][..., 2] > 0, seen["points"][..., 1], np.nan)
    face = np.fmax.reduce(points[:, _FACE], 1)[:, None]
    filmed = _rises(seen["t"], np.hstack([face, points[:, sided("wrist")] - face]))
    worn = _rises(times, np.hstack([rows[:, :1, 1], rows[:, 1:, 1] - rows[:, :1, 1]]))
    count = len(filmed) + len(worn) - 1

    def slid(a: Array, b: Array) -> Array:
        return np.fft.irfft(np.fft.rfft(a, count, 0) * np.fft.rfft(b[::-1], count, 0), count, 0).sum(1)

    energies = slid(filmed**2, np.ones_like(worn)) * slid(np.ones_like(filmed), worn**2)
    overlap_s = slid(np.ones_like(filmed), np.ones_like(worn)) / 3 * _STEP_S
    match = slid(filmed, worn) / np.sqrt(energies.clip(1e-6)) * (overlap_s > max(2, overlap_s.max() / 2))
    shifts = seen["t"][0] - times[0] + (np.arange(count) - len(worn) + 1) * _STEP_S
    as_given = match[np.abs(shifts) < _NEAR_S].max(initial=0)
    if match.max() > max(_CLEAR_MATCH, as_given + _CLEARLY_BETTER):
        times = times + shifts[match.argmax()]
    if times[0] > seen["t"][-1] or times[-1] < seen["t"][0]:
        raise InputError(
            f"the devices run from {times[0]:.1f} to {times[-1]:.1f} s and the camera to {seen['t'][-1]:.1f} s, and "
            'their movements do not match; count "time" from the first frame'
        )
    return Recorded(seen, times, rows)


def _rises(times: Array, heights: Array) -> Array:
    """How each column of `heights`, in which NaN is missing, changes over a fifth of a second, at even steps."""
    grid = np.arange(times[0], times[-1] + 5 * _STEP_S, _STEP_S)
    known = ~np.isnan(heights)
    even = np.column_stack(
        [np.interp(grid, times[ok], h[ok]) if ok.any() else 0 * grid for h, ok in zip(heights.T, known.T, strict=True)]
    )
    rises = even[4:] - even[:-4]
    return np.tanh(rises / (2 * rises.std() + 1e-9))
