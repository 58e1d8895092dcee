"""Follow one person through frames that list several, in any order: tracking by greedy nearest-neighbour matching."""

from dataclasses import dataclass

import numpy as np

from posewire_protocol.arrays import Array, norm

_MOST_IN_A_FRAME = 24  # the least prominent of a crowd are left out
_MOST_OPEN_TRACKS = 2 * _MOST_IN_A_FRAME
_FORGOTTEN_AFTER_S = 2.0

# How far somebody may move between two detections, in body lengths: so much at once, and so much more each second.
_REACH = 0.3
_REACH_PER_S = 0.8
_AGE_COST_PER_S = 0.2  # body lengths; of two tracks that are equally near, the more recent one continues

# Detectors sometimes list one person twice. So a track that overlaps by no more than both of these may be them.
_MOST_OVERLAP_FRAMES = 3
_MOST_OVERLAP_FRACTION = 0.25


@dataclass
class _Track:
    detections: list[int]  # their indices
    last_rows: Array  # (points, 3)
    last_time_s: float


def follow(rows: Array, frames: Array, times: Array, notes: list[str]) -> Array:
    """One person's keypoints (frames, points, 3), from detections (*, points, 3) and the frame of each.

    That is whoever is largest, clearest and longest in view. While they are away, others stand in only if they were
    never seen beside them, since those may be the same person coming back.
    """
    keypoints = np.zeros((len(times), *rows.shape[1:]))
    has_points = rows[..., 2].any(1)
    rows = rows[has_points]
    frames = frames[has_points]
    if (most := np.bincount(frames).max()) == 1:
        keypoints[frames] = rows
        return keypoints
    notes.append(f"Up to {most} people are in a frame; the most prominent one is followed")

    pixels = np.where(rows[..., 2:] > 0, rows[..., :2], np.nan)
    lengths_px = np.maximum(norm(np.nanmax(pixels, 1) - np.nanmin(pixels, 1))[:, 0], 1)
    prominence = lengths_px * rows[..., 2].mean(1)
    tracks = _link(rows, frames, times, lengths_px, prominence)
    is_filled = np.zeros(len(times), bool)
    for track in sorted(tracks, key=lambda track: -prominence[track].sum()):
        fresh = track[~is_filled[frames[track]]]
        if len(track) - len(fresh) <= min(_MOST_OVERLAP_FRAMES, _MOST_OVERLAP_FRACTION * len(track)):
            keypoints[frames[fresh]] = rows[fresh]
            is_filled[frames[fresh]] = True
    return keypoints


def _link(rows: Array, frames: Array, times: Array, lengths_px: Array, prominence: Array) -> list[Array]:
    """Group the detections' indices into tracks, frame by frame."""
    order = np.lexsort((-prominence, frames))
    tracks: list[_Track] = []
    open_tracks: list[_Track] = []
    for in_frame in np.split(order, np.flatnonzero(np.diff(frames[order])) + 1):
        now_s = times[frames[in_frame[0]]]
        detections = in_frame[:_MOST_IN_A_FRAME]
        open_tracks = [track for track in open_tracks if now_s - track.last_time_s < _FORGOTTEN_AFTER_S]
        open_tracks = sorted(open_tracks, key=lambda track: -track.last_time_s)[:_MOST_OPEN_TRACKS]
        matches = _match(rows[detections], lengths_px[detections], open_tracks, now_s)
        for detection, track in zip(detections, matches, strict=True):
            if track is None:
                track = _Track([], rows[detection], now_s)
                tracks.append(track)
                open_tracks.append(track)
            track.detections.append(detection)
            track.last_rows = rows[detection]
            track.last_time_s = now_s
    return [np.array(track.detections) for track in tracks]


def _match(rows: Array, lengths_px: Array, tracks: list[_Track], now_s: float) -> list[_Track | None]:
    """The track that each of a frame's detections continues, closest pairs first."""
    matches: list[_Track | None] = [None] * len(rows)
    if not tracks:
        return matches
    last_rows = np.array([track.last_rows for track in tracks])
    ages_s = now_s - np.array([track.last_time_s for track in tracks])
    weights = rows[:, None, :, 2] * last_rows[..., 2]  # (detections, tracks, points)
    point_distances_px = norm(rows[:, None, :, :2] - last_rows[..., :2])[..., 0]
    distances = (point_distances_px * weights).sum(-1) / (weights.sum(-1) + 1e-12) / lengths_px[:, None]
    is_in_reach = weights.any(-1) & (distances < _REACH + _REACH_PER_S * ages_s)
    costs = np.where(is_in_reach, distances + _AGE_COST_PER_S * ages_s, np.inf)
    while np.isfinite(costs).any():
        detection, track = divmod(int(costs.argmin()), len(tracks))
        matches[detection] = tracks[track]
        costs[detection] = np.inf
        costs[:, track] = np.inf
    return matches
