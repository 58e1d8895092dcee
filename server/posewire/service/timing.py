"""A room's frame rate, and the time that its frames spend in each stage."""

import time
from collections import defaultdict

from posewire.service.frames import Frame

_STAGES = ("network", "waiting", "decoding", "detector", "tracking")
_SPAN_S = 1.0


class Timing:
    """Means over the last whole second."""

    def __init__(self) -> None:
        self.frames_per_s = 0.0
        self.stages_ms: dict[str, float] = {}
        self._since, self._frames = time.perf_counter(), 0
        self._sums: dict[str, float] = defaultdict(float)

    def add(self, frame: Frame, latency_s: float) -> None:
        self._frames += 1
        self._sums["latency"] += latency_s
        for stage, seconds in frame.stages_s.items():
            self._sums[stage] += seconds

    def review(self) -> None:
        now, sums = time.perf_counter(), self._sums
        if now - self._since < _SPAN_S:
            return
        if "latency" in sums:  # a sender's round trip includes our own time, which in turn includes the stages
            sums["waiting"] = sums["latency"] - sum(sums.get(stage, 0) for stage in _STAGES[2:])
            if "network" in sums:
                sums["network"] -= sums["latency"]
        self.frames_per_s = round(self._frames / (now - self._since), 1)
        self.stages_ms = {name: round(1000 * max(sums[name], 0) / self._frames, 2) for name in _STAGES if name in sums}
        self._since, self._frames = now, 0
        sums.clear()
