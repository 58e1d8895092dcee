"""Put a sender's timestamps on the server's clock."""

import math

_WINDOW_S = 1.5


class Clock:
    """The quickest recent message is taken to have had no delay, so jitter and stalls do not move the offset."""

    def __init__(self) -> None:
        self.offset = 0.0  # the server's time less the sender's
        self._window, self._least, self._least_before = -1, math.inf, math.inf

    def note(self, sent: float, received: float) -> None:
        if (window := int(received / _WINDOW_S)) != self._window:
            self._least_before = self._least if window == self._window + 1 else math.inf
            self._window, self._least = window, math.inf
        self._least = min(self._least, received - sent)
        self.offset = min(self._least, self._least_before)
