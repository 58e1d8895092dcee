"""Say when a clip has nobody in it, so that an animator knows which parts of the motion were not seen."""

from collections.abc import Sequence
from itertools import groupby

from posewire.tracking.pose import Pose

_MOST_RANGES = 12  # that are listed: the longest, in order of time


def describe_gaps(poses: Sequence[Pose]) -> str | None:
    """Such as "1.20 to 1.53 s, 4.00 to 6.10 s", counted from the first frame. None if somebody is in every frame."""
    start_t = poses[0].t
    runs = (list(run) for is_seen, run in groupby(poses, lambda pose: pose.seen) if not is_seen)
    ranges = [(run[0].t - start_t, run[-1].t - start_t) for run in runs]
    if not ranges:
        return None
    longest = sorted(ranges, key=lambda ends: ends[0] - ends[1])[:_MOST_RANGES]
    text = ", ".join(f"{first:.2f} to {last:.2f} s" for first, last in sorted(longest))
    return f"{text}, and {len(ranges) - len(longest)} shorter times" if len(ranges) > len(longest) else text
