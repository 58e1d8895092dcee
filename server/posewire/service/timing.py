"""Frame rates, and the time that a room's frames spend in each stage."""

import time
from collections import defaultdict

from posewire.service.clock import LONGEST_FRAME_S
from posewire.service.frames import LiveFrame

_WORKING_STAGES = ("decoding", "detector", "tracking")
_STAGES = ("network", "waiting", *_WORKING_STAGES)  # in the order that pages show them
_SPAN_S = 1.0


class FrameRate:
    """One camera's, over the last whole second. Add each of its frames to `frames`."""

    def __init__(self) -> None:
        self.hz = 0.0
        self.frames = 0
        self._frames_before_span = 0
        self._started_at = time.perf_counter()
        self._counted_at = self._started_at  # the end of the last span that had a frame

    @property
    def has_started(self) -> bool:
        return self.frames > 0

    @property
    def has_stopped(self) -> bool:
        return self.frames == self._frames_before_span and self._started_at - self._counted_at > LONGEST_FRAME_S

    def review(self) -> None:
        now = time.perf_counter()
        if now - self._started_at < _SPAN_S:
            return
        self.hz = round((self.frames - self._frames_before_span) / (now - self._started_at), 1)
        if self.hz:
            self._counted_at = now
        self._frames_before_span = self.frames
        self._started_at = now


class StageTimes:
    """Means over the last whole second."""

    def __init__(self) -> None:
        self.frames_per_s = 0.0
        self.stages_ms: dict[str, float] = {}
        self._start_span(time.perf_counter())

    def add(self, frame: LiveFrame, latency_s: float) -> None:
        self._frames += 1
        self._latency_sum_s += latency_s
        for stage, seconds in frame.stages_s.items():
            self._sums_s[stage] += seconds

    def review(self) -> None:
        now = time.perf_counter()
        if now - self._started_at < _SPAN_S:
            return
        sums_s = self._sums_s
        if self._frames:  # a sender's round trip includes our latency, which in turn includes the working stages
            sums_s["waiting"] = self._latency_sum_s - sum(sums_s.get(stage, 0) for stage in _WORKING_STAGES)
            if "network" in sums_s:
                sums_s["network"] -= self._latency_sum_s
        self.frames_per_s = round(self._frames / (now - self._started_at), 1)
        self.stages_ms = {
            stage: round(1000 * max(sums_s[stage], 0) / self._frames, 2) for stage in _STAGES if stage in sums_s
        }
        self._start_span(now)

    def _start_span(self, now: float) -> None:
        self._started_at = now
        self._frames = 0
        self._latency_sum_s = 0.0
        self._sums_s: dict[str, float] = defaultdict(float)
