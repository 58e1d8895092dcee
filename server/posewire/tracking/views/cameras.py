"""A person's cameras by name. One alone goes the plain way of `pipeline`, in batches; with more there is a `Rig`."""

from collections.abc import Sequence

import numpy as np

from posewire.tracking import pipeline
from posewire.tracking.observation import Observations, Source
from posewire.tracking.person import Person
from posewire.tracking.pose import Pose
from posewire.tracking.views.placement import Placement
from posewire.tracking.views.rig import Rig
from posewire.tracking.views.rig_camera import RigCamera
from posewire.tracking.views.shared_body import sine_between
from posewire.tracking.views.status import CameraRole, CameraStatus
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import xyzw_from_matrix

MOST_CAMERAS = 4
_SILENT_AFTER_S = 1.0


class Cameras:
    def __init__(self, person: Person) -> None:
        self.person = person
        self.rig: Rig | None = None
        self.only: str | None = None  # the name of the one camera, while there is no rig
        self.newest: tuple[Observations, int, Pose] | None = None  # that camera's frame, as a batch's row, and pose

    @property
    def names(self) -> list[str]:
        if self.rig:
            return list(self.rig.lead.views)
        return [] if self.only is None else [self.only]

    def join(self, name: str) -> None:
        if name in self.names:
            return
        if len(self.names) == MOST_CAMERAS:
            raise InputError(f"a person can have at most {MOST_CAMERAS} cameras; remove one first")
        if self.rig is None and self.only is not None:
            self.rig = Rig(self.person, self.only)
            if self.newest:
                observations, row, self.rig.newest_pose = self.newest
                self.rig.lead.leader.advance(observations[row : row + 1])
                self.rig.lead.leader.sees = self.rig.newest_pose.seen
            self.only = self.newest = None
        if self.rig:
            self.rig.join(name)
        else:
            self.only = name

    def leave(self, name: str) -> None:
        if name not in self.names:
            return
        if self.rig and len(self.names) > 1:
            self.rig.lead.leave(name)
            return
        self.rig = self.only = self.newest = None
        self.person.camera.last_frame.exists.fill(False)  # whichever comes next is another camera

    def track_in_rig(self, name: str, frame: Observations) -> Pose:
        assert self.rig
        pose = self.rig.track(name, frame)
        if self.rig.dissolve():
            self.rig = None
            self.only = name
            self.newest = (frame, 0, pose)
        return pose

    def take_strays(self) -> list[str]:
        """The cameras that seem to follow somebody else. Each is named only once in a few seconds."""
        searches = self.rig.lead.searches if self.rig else {}
        return [view.name for view, search in searches.items() if search.take_complaint()]

    def statuses(self) -> list[CameraStatus]:
        if self.rig:
            return [self._status(self.rig, view) for view in self.rig.lead.views.values()]
        if self.only is None:
            return []
        if self.newest is None:
            return [CameraStatus(self.only, CameraRole.NOBODY, is_leading=True)]
        observations, row, pose = self.newest
        position, rotation = self._in_pose_space(Placement(), pose)
        state = CameraRole.IN_USE if pose.seen else CameraRole.NOBODY
        focal_px = observations.focal_px[row].item() or None
        return [CameraStatus(self.only, state, True, position=position, rotation=rotation, focal_px=focal_px)]

    def _status(self, rig: Rig, view: RigCamera) -> CameraStatus:
        leader = rig.lead.leader
        is_leading = view is leader
        focal_px = view.frame.focal_px.item() * view.correction.zoom if view.frame else None
        state = _role(rig, view)
        if view.placement is None or leader.placement is None:
            return CameraStatus(view.name, state, is_leading, view.correction.is_mirrored, focal_px=focal_px)

        position, rotation = self._in_pose_space(view.placement.seen_from(rig.body.frame), rig.newest_pose)
        partners = [other for other in (leader, *rig.lead.followers()) if other is not view and other.trust]
        agreement = benefit = None
        if leader.estimate and any(rig.lead.followers()):
            agreement = (
                max(other.agreement.fraction for other in rig.lead.followers())
                if is_leading
                else view.agreement.fraction
            )
            person = leader.placement.to_rig(leader.estimate.body.root[0])
            sight = person - view.placement.position
            sines = [sine_between(sight, person - other.placement.position) for other in partners if other.placement]
            benefit = min(sines, default=None)
        late_s = 0.0 if is_leading else max(leader.interval_s / 2 - view.ahead_s, 0)
        return CameraStatus(
            view.name,
            state,
            is_leading,
            view.correction.is_mirrored,
            agreement,
            position,
            rotation,
            focal_px,
            late_s,
            benefit,
        )

    def _in_pose_space(self, placement: Placement, pose: Pose) -> tuple[Array, Array] | tuple[None, None]:
        """The position and rotation of a camera that has this placement in the leading camera's frame."""
        person = self.person
        if person.fusion and (pose.fused or person.fusion.has_moved_poses):
            if not (pose.fused and person.fusion.alignment.is_settled):
                return None, None
            extrinsics = person.fusion.alignment.extrinsics
            rotation = extrinsics.headset_from_camera
            position = extrinsics.camera_position - (0, pose.floor_m, 0)
        elif person.pose.tracked:
            rotation = person.camera.placement.world_from_camera[0]
            position = person.camera.placement.position[0]
        else:
            return None, None
        position = position + rotation @ placement.position * person.body.bones.scale.item()
        return position, xyzw_from_matrix(rotation @ placement.rotation)


def _role(rig: Rig, view: RigCamera) -> CameraRole:
    if view is rig.lead.leader:
        is_silent = any(other.leader_silent_s > _SILENT_AFTER_S for other in rig.lead.views.values())
    else:
        is_silent = view.silent_s > _SILENT_AFTER_S
    if is_silent:
        return CameraRole.SILENT
    if not view.sees:
        return CameraRole.NOBODY
    if view.placement is None:
        return CameraRole.DISAGREES if rig.lead.searches[view].is_refused else CameraRole.CALIBRATING
    return CameraRole.IN_USE if view.trust or view.agreement.is_good else CameraRole.DISAGREES


def track(people: Sequence[Cameras], names: Sequence[str], observations: Observations) -> list[Pose]:
    """A pose for each row, which is from that person's camera of that name. A person may have several rows."""
    has_frame = (observations.source != Source.NO_FRAME.value).tolist()
    is_plain = len(set(people)) == len(people)
    for cameras, name, is_frame in zip(people, names, has_frame, strict=True):
        if cameras.only != name and is_frame:
            cameras.join(name)
        is_plain &= cameras.rig is None
    if is_plain:
        return _track_plain(people, observations, has_frame)

    poses: dict[int, Pose] = {}
    rows = [row for row, cameras in enumerate(people) if cameras.rig is None and people.count(cameras) == 1]
    if rows:
        plain = _track_plain(
            [people[row] for row in rows], observations[np.array(rows)], [has_frame[row] for row in rows]
        )
        poses.update(zip(rows, plain, strict=True))
    for row, (cameras, name) in enumerate(zip(people, names, strict=True)):
        if row in poses:
            continue
        frame = observations if len(people) == 1 else observations[row : row + 1]
        if cameras.rig and has_frame[row]:
            poses[row] = cameras.track_in_rig(name, frame)
        else:
            poses[row] = _track_plain([cameras], frame, [has_frame[row]])[0]
    return [poses[row] for row in range(len(people))]


def _track_plain(people: Sequence[Cameras], observations: Observations, has_frame: Sequence[bool]) -> list[Pose]:
    poses = pipeline.track([cameras.person for cameras in people], observations)
    for row, (cameras, pose) in enumerate(zip(people, poses, strict=True)):
        if has_frame[row]:
            cameras.newest = (observations, row, pose)
    return poses
