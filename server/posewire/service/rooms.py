"""Rooms: one person's poses, passed from one camera to any number of viewers."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from posewire.service.newest import Newest
from posewire.tracking.pose import Pose
from posewire_protocol import bvh, messages, skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.errors import ProtocolError
from posewire_protocol.rotations import matrix_from_xyzw, zxy_from_matrix

MAX_ROOMS, MAX_VIEWERS = 1024, 256


def skeleton_message(offsets: Array) -> bytes:
    return messages.encode(
        messages.Skeleton(
            names=list(skeleton.JOINTS),
            parents=list(skeleton.PARENTS),
            offsets=offsets.tolist(),
            end_sites=dict(skeleton.END_SITES),
            hierarchy=bvh.hierarchy_text(offsets),
        )
    )


@dataclass(frozen=True)
class Result:
    """A frame's pose, packed once however many sockets it goes to."""

    seq: int
    pose: Pose
    latency_ms: float

    @cached_property
    def packed(self) -> bytes:
        return self._pack(self.pose.rotations)

    def packed_as_bvh(self, near: Array | None) -> tuple[bytes, Array]:
        """With Euler angles that carry on from `near`, a viewer's last ones; and those angles."""
        angles = zxy_from_matrix(matrix_from_xyzw(self.pose.rotations), near)
        return self._pack(np.degrees(angles)), angles

    def _pack(self, rotations: Array) -> bytes:
        pose, data = self.pose, rotations.astype("<f4").tobytes()
        message = messages.Pose(
            seq=self.seq,
            t=pose.t,
            tracked=pose.tracked,
            root=pose.root.tolist(),
            rotations=data,
            latency_ms=self.latency_ms,
            at=time.monotonic(),
            seen=pose.tracked,
            fused=False,
        )
        return messages.encode(message)


class Room:
    def __init__(self) -> None:
        self.viewers: set[Newest[Result]] = set()
        self.camera: asyncio.Event | None = None  # set to tell the present camera that another has taken over
        self._last: Result | None = None

    @property
    def offsets(self) -> Array:
        """The skeleton of the last pose, or the standard one before any."""
        return self._last.pose.offsets if self._last else skeleton.OFFSETS

    def publish(self, seq: int, pose: Pose, received: float) -> Result:
        """Offer a pose to every viewer, waiting for none. `received` is when its frame came, by `time.perf_counter`."""
        self._last = Result(seq, pose, round(1000 * (time.perf_counter() - received), 2))
        for viewer in self.viewers:
            viewer.put(self._last)
        return self._last

    @contextmanager
    def filming(self) -> Iterator[asyncio.Event]:
        """Be the room's camera. The newest wins, since a phone that reconnects leaves its old socket half open."""
        if self.camera:
            self.camera.set()
        self.camera = replaced = asyncio.Event()
        try:
            yield replaced
        finally:
            if self.camera is replaced:
                self.camera = None
                if self._last and self._last.pose.tracked:
                    self.publish(self._last.seq, replace(self._last.pose, tracked=False), time.perf_counter())

    @contextmanager
    def watching(self) -> Iterator[Newest[Result]]:
        if len(self.viewers) >= MAX_VIEWERS:
            raise ProtocolError("full", f"this room already has {MAX_VIEWERS} viewers; close one")
        results: Newest[Result] = Newest()
        self.viewers.add(results)
        try:
            yield results
        finally:
            self.viewers.remove(results)


class Rooms:
    """A room exists for as long as somebody is in it."""

    def __init__(self) -> None:
        self._rooms: dict[str, Room] = {}
        self._occupants: Counter[str] = Counter()

    @contextmanager
    def enter(self, name: str) -> Iterator[Room]:
        if not re.fullmatch(messages.ROOM_NAME, name):
            raise ProtocolError("bad_room", "a room's name is up to 64 letters, digits, dots, dashes or underscores")
        if name not in self._rooms and len(self._rooms) >= MAX_ROOMS:
            raise ProtocolError(
                "full", f"this server already has {MAX_ROOMS} rooms; leave one, or start another server"
            )
        self._occupants[name] += 1
        try:
            yield self._rooms.setdefault(name, Room())
        finally:
            self._occupants[name] -= 1
            if not self._occupants[name]:
                del self._rooms[name], self._occupants[name]

    def status(self) -> list[dict]:
        return [
            dict(name=name, camera=room.camera is not None, viewers=len(room.viewers))
            for name, room in sorted(self._rooms.items())
        ]
