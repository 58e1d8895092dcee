"""A devices file: what a headset and its controllers recorded while a camera filmed."""

from pathlib import Path

import numpy as np

from posewire.files.keypoints.json_files import parse_json
from posewire_protocol.arrays import Array
from posewire_protocol.devices import checked_devices
from posewire_protocol.errors import InputError

MAX_BYTES = 2**29
_LONGEST_S = 24 * 3600
_LONGEST_USUAL_STEP_S = 0.5  # longer steps mean that the times are in another unit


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
    times = []
    rows = []
    for number, (t, head, left, right) in enumerate(zip(*columns, strict=True)):
        if head is None:
            continue
        if t is None:
            raise InputError(f'{path}, row {number}: the head has a pose, but its "time" is null')
        try:
            rows.append(checked_devices(float(t), head, left, right))
            times.append(float(t))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{path}, row {number}: {error}") from None
    steps = np.diff(times)
    if (
        not times
        or (steps < 0).any()
        or steps.sum() > _LONGEST_S
        or (len(steps) and np.median(steps) > _LONGEST_USUAL_STEP_S)
    ):
        raise InputError(f'{path}: "time" must rise, in seconds, with the head tracked at least twice a second')
    return np.array(times), np.array(rows)
