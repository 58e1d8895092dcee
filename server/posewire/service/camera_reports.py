"""What pages are told of a room's cameras: the tracker's findings, and a better place for a camera that adds little."""

from collections.abc import Sequence

import numpy as np

from posewire.service.room_cameras import RoomCamera
from posewire.tracking.views.status import LITTLE_BENEFIT, CameraStatus
from posewire_protocol.api.rooms import CameraReport
from posewire_protocol.arrays import Array
from posewire_protocol.messages import CameraActivity, Vector
from posewire_protocol.rotations import matrix_from_euler, matrix_from_xyzw

_LENS_AXIS = np.array([0.0, 0, -1])  # in the camera's own frame
_TURNS_RAD = np.radians(sorted(range(-180, 180, 15), key=abs))  # the moves to choose from, the shortest first
_GOOD_ENOUGH = 0.97  # of the best move's benefit; so a short move is advised rather than a long one that is no better


def activity_of(camera: RoomCamera, found: CameraStatus | None) -> CameraActivity:
    if camera.rate.has_stopped:
        return "silent"
    if found is None or not camera.rate.has_started:
        return "starting"
    return found.state.value


def camera_reports(cameras: Sequence[RoomCamera], findings: dict[str, CameraStatus], hips: Array) -> list[CameraReport]:
    """`findings` are the tracker's, by camera name, and `hips` is where the person is."""
    reports = [_report(camera, findings.get(camera.name)) for camera in cameras]
    placed = [report for report in reports if report.position]
    # Two cameras on one line each add little to the other. Only the later need move, and only one at a time.
    for camera, report in reversed(list(zip(cameras, reports, strict=True))):
        benefit = findings[camera.name].benefit if report.position and report.activity == "in_use" else None
        others = np.array([other.position for other in placed if other is not report])
        if benefit is not None and benefit < LITTLE_BENEFIT and len(others):
            report.better_position = _rounded(better_position(np.array(report.position), others, hips))
            break
    return reports


def better_position(position: Array, others: Array, hips: Array) -> Array:
    """Carry a camera round the person, to where its line of sight best crosses those of the `others` (cameras, 3)."""
    candidates = matrix_from_euler("Y", _TURNS_RAD[:, None]) @ (position - hips)
    sines = np.abs(np.sin(_bearing(candidates)[:, None] - _bearing(others - hips)))
    benefits = sines.min(1)
    return hips + candidates[np.argmax(benefits >= _GOOD_ENOUGH * benefits.max())]


def _bearing(offsets: Array) -> Array:
    return np.arctan2(offsets[:, 0], offsets[:, 2])


def _report(camera: RoomCamera, found: CameraStatus | None) -> CameraReport:
    activity = activity_of(camera, found)
    report = CameraReport(name=camera.name or None, label=camera.label, activity=activity, frames_per_s=camera.rate.hz)
    if found is None or activity == "starting":  # what the tracker knows may be of the camera that this one replaced
        return report
    report.mirrored = found.is_mirrored
    if found.position is not None and found.rotation is not None and activity != "disagrees":
        report.position = _rounded(found.position)
        report.direction = _rounded(matrix_from_xyzw(found.rotation) @ _LENS_AXIS)
    if activity in ("in_use", "disagrees") and found.agreement is not None:
        report.agreement = round(found.agreement, 2)
    if activity == "in_use" and found.late_s is not None:
        report.late_ms = round(1000 * found.late_s)
    return report


def _rounded(vector: Array) -> Vector:
    x, y, z = vector.astype(float).round(3).tolist()
    return x, y, z
