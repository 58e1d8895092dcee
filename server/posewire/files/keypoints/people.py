"""Follow one person through frames that list several, in any order."""

from dataclasses import dataclass

import numpy as np

from posewire_protocol.arrays import Array, norm

_MOST_IN_A_FRAME = 24  # the least prominent of a crowd are left out
_FORGOTTEN_AFTER_S = 2.0
_REACH, _REACH_PER_S = 0.3, 0.8  # how far somebody may move between two sightings, in body lengths
_SHARED_FRAMES = 3  # detectors sometimes list one person twice


@dataclass
class _Track:
    members: list[int]  # indices of detections
    rows: Array  # where each point was last seen
    time: float


def follow(rows: Array, frame: Array, times: Array, notes: list[str]) -> Array:
    """One person's keypoints (frames, points, 3), from detections (*, points, 3) and the frame of each.

    That is whoever is largest, clearest and longest in view. While they are away, others stand in only if they were
    never seen beside them, since those may be the same person coming back.
    """
    keypoints = np.zeros((len(times), *rows.shape[1:]))
    present = rows[..., 2].any(1)
    rows, frame = rows[present], frame[present]
    if (most := np.bincount(frame).max()) == 1:
        keypoints[frame] = rows
        return keypoints
    notes.append(f"Up to {most} people are in a frame; the most prominent one is followed")
    seen = np.where(rows[..., 2:] > 0, rows[..., :2], np.nan)
    length = np.maximum(norm(np.nanmax(seen, 1) - np.nanmin(seen, 1))[:, 0], 1)
    prominence = length * rows[..., 2].mean(1)
    taken = np.zeros(len(times), bool)
    for members in sorted(_link(rows, frame, times, length, prominence), key=lambda own: -prominence[own].sum()):
        free = members[~taken[frame[members]]]
        if len(members) - len(free) <= min(_SHARED_FRAMES, len(members) / 4):
            keypoints[frame[free]] = rows[free]
            taken[frame[free]] = True
    return keypoints


def _link(rows: Array, frame: Array, times: Array, length: Array, prominence: Array) -> list[Array]:
    """Group detections into tracks, frame by frame, closest pairs first."""
    order = np.lexsort((-prominence, frame))
    tracks: list[_Track] = []
    recent: list[_Track] = []
    for group in np.split(order, np.flatnonzero(np.diff(frame[order])) + 1):
        here, now = group[:_MOST_IN_A_FRAME], times[frame[group[0]]]
        recent = sorted((t for t in recent if now - t.time < _FORGOTTEN_AFTER_S), key=lambda t: -t.time)
        recent = recent[: 2 * _MOST_IN_A_FRAME]
        for new, track in zip(here, _match(rows[here], length[here], recent, now), strict=True):
            if track is None:
                track = _Track([], rows[new], now)
                tracks.append(track)
                recent.append(track)
            track.members.append(new)
            track.rows, track.time = rows[new], now
    return [np.array(track.members) for track in tracks]


def _match(rows: Array, length: Array, tracks: list[_Track], now: float) -> list[_Track | None]:
    """The track that each of a frame's detections continues."""
    matches: list[_Track | None] = [None] * len(rows)
    if not tracks:
        return matches
    before, age = np.array([track.rows for track in tracks]), now - np.array([track.time for track in tracks])
    weight = rows[:, None, :, 2] * before[..., 2]
    distance = (norm(rows[:, None, :, :2] - before[..., :2])[..., 0] * weight).sum(-1) / (weight.sum(-1) + 1e-12)
    distance /= length[:, None]
    cost = np.where(weight.any(-1) & (distance < _REACH + _REACH_PER_S * age), distance + 0.2 * age, np.inf)
    while np.isfinite(cost).any():
        new, old = divmod(int(cost.argmin()), len(tracks))
        matches[new] = tracks[old]
        cost[new], cost[:, old] = np.inf, np.inf
    return matches
