"""Track the newest frame of every room that has one, all in one call.

It runs on the event loop: a call takes less time than handing it to a thread is worth. Frames that arrive meanwhile
make up the next, so batches grow with the load, and past capacity every room slows down alike.
"""

import asyncio
import itertools
import math
import time
from collections import defaultdict
from typing import Protocol

import numpy as np

from posewire.service import metrics
from posewire.service.frames import Frame, Points
from posewire.tracking.observation import OBSERVATION, observe
from posewire.tracking.pose import Pose
from posewire.tracking.tracker import Tracker, track_together
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_MOST_AT_ONCE = 32
_CROWD, _GATHER_S = 12, 0.003  # with this many rooms sending, waiting for more of them saves much CPU
_SLOWEST_S = 0.1  # rooms that wait this long for each turn are barely usable, so no more are let in
_FEWEST_TO_BE_FULL = 3
_STRAIN_MEMORY_S = 1.5


class Tracked(Protocol):
    """What the engine needs of a room."""

    @property
    def tracker(self) -> Tracker: ...

    @property
    def headset_offset(self) -> float: ...

    def publish(self, frame: Frame, pose: Pose) -> None: ...


class Engine:
    def __init__(self) -> None:
        self._waiting: dict[Tracked, Frame] = {}
        self._is_due = False
        self._last_turn: dict[Tracked, float] = {}  # of the rooms that have had one lately
        self._turns, self._late_s = 0, 0.0
        self._strain_s, self._reviewed = 0.0, time.perf_counter()

    @property
    def is_overloaded(self) -> bool:
        return self._strain_s > _SLOWEST_S and len(self._last_turn) >= _FEWEST_TO_BE_FULL

    def submit(self, room: Tracked, frame: Frame) -> None:
        if room in self._waiting:
            frame.is_late = True
            metrics.DROPPED.inc()
        self._waiting[room] = frame
        if not self._is_due:
            self._schedule(_GATHER_S if len(self._last_turn) >= _CROWD else 0)

    def withdraw(self, room: Tracked) -> None:
        """Track the room's waiting frame now, since its camera is leaving."""
        if room in self._waiting:
            self._track([(room, self._waiting.pop(room))])

    def review(self) -> None:
        """Call often. Strain is the mean time between a room's turns, counting those that dropped no frame as 0."""
        now = time.perf_counter()
        share = -math.expm1((self._reviewed - now) / _STRAIN_MEMORY_S)
        self._strain_s += (self._late_s / max(self._turns, 1) - self._strain_s) * share
        self._turns, self._late_s, self._reviewed = 0, 0.0, now
        self._last_turn = {room: at for room, at in self._last_turn.items() if now - at < 2}

    def _schedule(self, delay_s: float) -> None:
        self._is_due, loop = True, asyncio.get_running_loop()
        if delay_s:
            loop.call_later(delay_s, self._run)
        else:
            loop.call_soon(self._run)

    def _run(self) -> None:
        batch = [(room, self._waiting.pop(room)) for room in list(itertools.islice(self._waiting, _MOST_AT_ONCE))]
        self._is_due = False
        if self._waiting:
            self._schedule(0)
        self._track(batch)

    def _track(self, batch: list[tuple[Tracked, Frame]]) -> None:
        started = time.perf_counter()
        seen, refused = _observe([frame for _, frame in batch])
        if refused:
            seen, batch = np.delete(seen, refused), [job for row, job in enumerate(batch) if row not in refused]
        if not batch:
            return
        seen["headset_t"] = [frame.at - room.headset_offset for room, frame in batch]
        poses = track_together([room.tracker for room, _ in batch], seen)
        took_s = time.perf_counter() - started
        for (room, frame), pose in zip(batch, poses, strict=True):
            if frame.is_late:
                self._late_s += started - self._last_turn.get(room, started)
            self._last_turn[room], frame.stages_s["tracking"] = started, took_s
            room.publish(frame, pose)
        self._turns += len(batch)
        metrics.BATCH.observe(len(batch))


def _observe(frames: list[Frame]) -> tuple[Array, list[int]]:
    """An observation for each frame, and the rows of those that are refused and have been answered so."""
    seen, refused = np.zeros(len(frames), OBSERVATION), []
    by_layout: dict[str, list[int]] = defaultdict(list)
    for row, frame in enumerate(frames):
        if isinstance(frame.content, Points):
            by_layout[frame.content.layout].append(row)
        elif frame.content is None:
            seen["t"][row] = frame.t
        else:
            seen[row] = frame.content[0]
    groups = list(by_layout.values())
    while groups:
        rows = groups.pop()
        layouts, sizes, points, focals, ups = zip(*(frames[row].content for row in rows), strict=True)
        try:
            observed = observe(
                [frames[row].t for row in rows], sizes, layouts[0], np.array(points), focals, np.array(ups)
            )
        except InputError as error:
            if len(rows) > 1:  # find whose it is
                groups += [rows[::2], rows[1::2]]
            else:
                refused += rows
                if answer := frames[rows[0]].answer:
                    answer(frames[rows[0]], error)
        else:
            if len(rows) == len(frames):
                return observed, []
            seen[rows] = observed
    return seen, refused
