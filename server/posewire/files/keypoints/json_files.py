"""JSON from OpenPose, AlphaPose, mmpose, COCO results, MediaPipe and their like, which differ mostly in nesting."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from posewire.files.keypoints import names
from posewire.files.keypoints.detections import (
    IS_3D,
    MAX_COLUMNS,
    Detections,
    Entry,
    PersonPoints,
    gather,
    numbers_in,
    unflatten,
)
from posewire.files.keypoints.metadata import metadata_in
from posewire.files.keypoints.names import first_of, normalised
from posewire.files.keypoints.stamps import TimeStamp, frame_number, time_stamp
from posewire.files.keypoints.tables import read_records
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

# The normalised keys that hold each part of a file, in order of preference.
_FRAME_LISTS = ("instanceinfo", "frames", "annotations", "results", "data", "sequence")
_PEOPLE_OF_A_FRAME = ("people", "instances", "bodies", "persons")
_HOLDERS = (  # of people, or of one person's points
    *_PEOPLE_OF_A_FRAME,
    *("poses", "predictions", "detections", "posekeypoints2d"),
    *("posekeypoints", "keypoints", "keypoints2d", "poselandmarks", "landmarks", "landmarks2d", "landmark", "joints"),
    *("points", "pose", "normalizedlandmarks"),
)
_HOLDERS_3D = {"poseworldlandmarks", "worldlandmarks", "keypoints3d", "landmarks3d"}
_METADATA = ("metadata", "meta", "info", "videoinfo", "video")

_DEEPEST = 8  # levels between a frame and its points
_NOT_KEYPOINTS = "not a keypoint clip, nor JSON from OpenPose, AlphaPose, mmpose, COCO results or MediaPipe"


class FrameFile(NamedTuple):
    """What a file of one frame holds."""

    entry: Entry
    labels: list[str] | None  # its points' names
    metadata: dict[str, Any]


def parse_json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None


def read_json(content: Any) -> Detections:
    fields = normalised(content) if isinstance(content, dict) else {}
    listed = _frame_list(fields) if fields else content
    if isinstance(listed, list) and listed and all(map(_is_record, listed)) and not _is_one_person(listed):
        return read_records(listed, _metadata(fields))
    entries = _entries(listed)
    if not fields and isinstance(listed, list) and listed and isinstance(listed[0], dict):
        fields = normalised(listed[0])
    return gather(entries, _point_names(fields), _metadata(fields))


def read_frame_file(content: Any) -> FrameFile:
    fields = normalised(content) if isinstance(content, dict) else {}
    listed = first_of(fields, _FRAME_LISTS) or content
    entries = [_entry(item) for item in listed] if _is_list_of(listed, dict) and not _is_points(listed) else []
    if "layout" in fields or len({entry.frame_number for entry in entries}) > 1:
        raise InputError("this holds a whole clip, not one frame; name the folder's files instead of the folder")
    return FrameFile(_entry(listed), _point_names(fields), _metadata(fields))


def _frame_list(fields: dict[str, Any]) -> Any:
    """The part of a top-level object that lists the frames."""
    if (listed := first_of(fields, _FRAME_LISTS)) is not None:
        return listed
    holder = next((name for name in _HOLDERS if name in fields), None)
    if holder is None:
        return {key: value for key, value in fields.items() if frame_number(key) is not None} or [fields]
    held = fields[holder]
    lists_frames = holder not in _PEOPLE_OF_A_FRAME and isinstance(held, list) and not _is_points(held)
    return held if lists_frames and not first_of(fields, names.FRAME) else [fields]


def _entries(listed: Any) -> list[Entry]:
    if isinstance(listed, dict):  # keyed by each picture's name or number
        return [replace(_entry(item), frame_number=frame_number(key)) for key, item in listed.items()]
    if not isinstance(listed, list) or any(isinstance(entry, int | float | str) for entry in listed):
        raise InputError(_NOT_KEYPOINTS)
    if _is_points(listed):
        return [_entry(listed)]
    entries = [_entry(item) for item in listed]
    # mmpose lists a single picture's people with no frame around them.
    if _is_list_of(listed, dict) and "bbox_score" in listed[0] and entries[0].frame_number is None:
        return [_entry(listed)]
    return entries


def _entry(item: Any) -> Entry:
    if not isinstance(item, dict):
        return Entry(_people(item, 0))
    return Entry(_people(item, 0), frame_number(first_of(normalised(item), names.FRAME)), _stamp(item))


def _stamp(item: dict[str, Any]) -> TimeStamp | None:
    key = first_of(normalised({key: key for key, value in item.items() if value is not None}), names.TIME)
    return None if key is None else time_stamp(item[key], names.time_unit_s(key))


def _people(node: Any, depth: int) -> list[PersonPoints]:
    """Everybody in one frame's part of the file."""
    if not node:
        return []
    if depth > _DEEPEST or not isinstance(node, list | dict):
        raise InputError(_NOT_KEYPOINTS)
    if isinstance(node, list):
        return [_rows(node)] if _is_points(node) else [one for part in node for one in _people(part, depth + 1)]
    fields = normalised(node)
    if isinstance(fields.get("x"), list):  # Ultralytics: a list of each coordinate
        return [numbers_in(_row(fields, np.ones(len(fields["x"])))).T]
    if holders := [name for name in _HOLDERS if name in fields]:
        people = _people(fields[holders[0]], depth + 1)
        scores = first_of(fields, ("keypointscores", "scores"))
        return people if scores is None else _with_scores(people, numbers_in(scores, "keypoint scores"))
    if _HOLDERS_3D & fields.keys():
        raise InputError(IS_3D)
    labels = tuple(key for key, value in node.items() if _is_point(value))
    points = {
        key: node[key] for key, point in zip(labels, names.points_meant(labels), strict=True) if point is not None
    }
    if not points and first_of(fields, names.FRAME + names.TIME) is None:
        raise InputError(_NOT_KEYPOINTS)
    return [{key: _point(value) for key, value in points.items()}] if points else []


def _with_scores(people: list[PersonPoints], scores: Array) -> list[PersonPoints]:
    rows = [person for person in people if isinstance(person, np.ndarray) and person.ndim == 2]
    if len(rows) != len(people) or scores.size != sum(map(len, rows)) or len({len(own) for own in rows}) > 1:
        raise InputError("the keypoints and their scores differ in number")
    return [np.column_stack(both) for both in zip(rows, scores.reshape(len(rows), -1), strict=True)] if rows else []


def _is_list_of(node: Any, kind: type) -> bool:
    return isinstance(node, list) and bool(node) and all(isinstance(part, kind) for part in node)


def _is_point(node: Any) -> bool:
    if isinstance(node, dict):
        return "position" in node or not isinstance(node.get("x", node.get("X", [])), list)
    return isinstance(node, list) and 2 <= len(node) <= MAX_COLUMNS and not isinstance(node[0], list | dict)


def _is_points(node: list[Any]) -> bool:
    """Whether a list is one person's: of numbers, or of points."""
    sample = next((part for part in node if part is not None), None)
    return isinstance(sample, int | float | str) or _is_point(sample)


def _is_record(entry: Any) -> bool:
    """Whether it is a table's row, as pandas writes them."""
    return isinstance(entry, dict) and len(entry) > 2 and not any(isinstance(v, list | dict) for v in entry.values())


def _is_one_person(records: list[dict[str, Any]]) -> bool:
    return _is_point(records[0]) and first_of(normalised(records[0]), names.FRAME + names.TIME) is None


def _rows(points: list[Any]) -> PersonPoints:
    present = [point for point in points if point is not None]
    if isinstance(present[0], int | float | str):
        return unflatten(numbers_in(points))
    if not all(map(_is_point, present)):
        raise InputError("every keypoint must have an x and a y")
    if isinstance(present[0], list):
        return numbers_in([[None] * len(present[0]) if point is None else point for point in points])
    labels = [first_of(normalised(point), names.POINT) if isinstance(point, dict) else None for point in points]
    pairs = enumerate(zip(labels, points, strict=True))
    return {str(index if label is None else label): _point(point) for index, (label, point) in pairs if point}


def _point(node: Any) -> Array:
    if isinstance(node, dict):
        fields = normalised(node)
        node = _row(fields | (normalised(fields["position"]) if isinstance(fields.get("position"), dict) else {}), 1)
    row = numbers_in(node)
    if row.ndim != 1:
        raise InputError("a keypoint's x and y must be single numbers")
    return row


def _row(fields: dict[str, Any], default_confidence: Any) -> list[Any]:
    """x, y, any depth, and confidence."""
    confidence = first_of(fields, names.CONFIDENCE)
    depth = [fields["z"]] if "z" in fields else []
    return [fields.get("x"), fields.get("y"), *depth, default_confidence if confidence is None else confidence]


def _point_names(fields: dict[str, Any]) -> list[str] | None:
    meta_info = fields.get("metainfo")
    by_id = meta_info.get("keypoint_id2name") if isinstance(meta_info, dict) else None
    return [str(by_id.get(str(index))) for index in range(len(by_id))] if isinstance(by_id, dict) else None


def _metadata(fields: dict[str, Any]) -> dict[str, Any]:
    """From the top level, and else from COCO's first picture or an object of metadata."""
    pictures = fields.get("images")
    nested = pictures[0] if isinstance(pictures, list) and pictures else first_of(fields, _METADATA)
    return (metadata_in(normalised(nested)) if isinstance(nested, dict) else {}) | metadata_in(fields)
