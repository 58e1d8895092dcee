"""A sender's clock, compared with the server's by when its messages arrive."""

import math

from posewire_protocol.errors import ProtocolError

_WINDOW_S = 1.5  # the offset looks back one or two of these: long enough to hold a prompt message, short against drift

LONGEST_FRAME_S = 2.5  # the slowest files that we read have a frame every 2 s
_RUNAWAY_SPEED = 10  # times real time; milliseconds run at 1,000, and a stalled network lowers that for one message
_RUNAWAY_STEPS = 3  # in a row; fewer may be seeks or pauses in a file


class ClockOffset:
    """A sliding minimum filter. The quickest recent message counts as undelayed, so jitter and stalls do not matter."""

    def __init__(self) -> None:
        self.seconds = 0.0  # the server's time less the sender's
        self._window: int | None = None
        self._least = math.inf  # in this window
        self._least_before = math.inf  # in the one before it

    def update(self, sent: float, received: float) -> None:
        window = int(received / _WINDOW_S)
        if window != self._window:
            self._least_before = self._least if window - 1 == self._window else math.inf
            self._least = math.inf
            self._window = window
        self._least = min(self._least, received - sent)
        self.seconds = min(self._least, self._least_before)


class SecondsCheck:
    """Notices timestamps that are in milliseconds, or in any finer unit.

    Their steps are both far longer than the time between arrivals, and too long for a frame. A file that is streamed
    faster than real time has only the first mark, and a camera that seldom sends has only the second.
    """

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None  # sent, received
        self._runaway_steps = 0

    def check(self, sent: float, received: float) -> None:
        """Raises for as long as the sender's clock runs away."""
        last_sent, last_received = self._last or (sent, received)
        self._last = (sent, received)
        step = sent - last_sent
        elapsed_s = received - last_received
        if step > max(LONGEST_FRAME_S, _RUNAWAY_SPEED * elapsed_s):
            self._runaway_steps += 1
        elif step != 0:  # a repeated timestamp says nothing either way
            self._runaway_steps = 0
        if self._runaway_steps >= _RUNAWAY_STEPS:
            raise ProtocolError(
                "bad_clock",
                f"t rose by {step:.4g} between messages that came {elapsed_s:.3f} s apart, so it is not in seconds; "
                "if it is in milliseconds, as JavaScript's clocks are, divide it by 1000",
            )
