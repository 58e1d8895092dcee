"""The way of a frame, from an observation to a pose. Every stage but fusion takes many people on in one call."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posewire.tracking import (
    bone_lengths,
    camera_up,
    grounding,
    lifting,
    rest_pose,
    rotation_filter,
    side_swaps,
    timing,
)
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import Observations
from posewire.tracking.person import Person, Stages
from posewire.tracking.pose import Pose
from posewire.tracking.state import BodyState, CameraState, StateRow, gather
from posewire_models import inputs
from posewire_models.lifter import Lifter, LifterMemory
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import xyzw_from_matrix

_LEFT_ANKLE, _RIGHT_ANKLE = inputs.sided("ankle")


def track(people: Sequence[Person], observations: Observations) -> list[Pose]:
    """Each person's pose in their own row of `observations`."""
    first = people[0]
    if all(observations.found.tolist()) and all(p.lifter is first.lifter and p.stages == first.stages for p in people):
        return _track_found(people, observations)

    poses: dict[int, Pose] = {}
    batches: dict[tuple[Lifter, Stages], list[int]] = defaultdict(list)
    for row, (person, is_found) in enumerate(zip(people, observations.found.tolist(), strict=True)):
        if is_found:
            batches[person.lifter, person.stages].append(row)
        else:
            poses[row] = track_unseen(person, observations[row : row + 1])
    for rows in batches.values():
        poses.update(zip(rows, _track_found([people[row] for row in rows], observations[rows]), strict=True))
    return [poses[row] for row in range(len(people))]


def _track_found(people: Sequence[Person], observations: Observations) -> list[Pose]:
    """The whole way, for people who were all found, and who have the same lifter and stages."""
    devices = read_headsets(people, observations)
    state = gather([person.state_row for person in people])
    cameras = state.cameras
    bodies = state.bodies
    estimate = estimate_bodies(people[0].lifter, [person.memory for person in people], cameras, observations, devices)
    body = estimate.body
    if people[0].stages.rotation_filter:
        body.rotations = rotation_filter.smooth(
            bodies.rotation_filter, body.rotations, observations.source, estimate.step
        )
    bone_lengths.measure(bodies.bones, body.proportions, estimate.step)
    poses = place_in_world(people, cameras, bodies, observations, estimate)
    for row, person in enumerate(people):
        person.state_row = StateRow(state, row)
    return fuse_headsets(people, observations, poses, estimate)


def estimate_bodies(
    lifter: Lifter, memories: Sequence[LifterMemory], cameras: CameraState, observations: Observations, devices: Array
) -> Estimate:
    """The stages in the camera's frame: timing, side swaps, lifting, up, and rest for what is out of view."""
    step = timing.advance(cameras.last_frame, observations)
    camera_up.before_lifting(cameras.up, observations.points, cameras.sides.last_points, step)
    points = side_swaps.undo(cameras.sides, observations.points, step)
    sees_feet = points[:, _LEFT_ANKLE, 2:3] + points[:, _RIGHT_ANKLE, 2:3] > 0

    lifting.forget(memories, step.is_restart)
    context = lifting.context(observations, points, cameras.up.top, step)
    body, is_body = lifting.lift(lifter, memories, points, context, devices)
    cameras.last_frame.exists &= is_body  # nothing of a non-body may linger, so the next frame starts afresh

    up = camera_up.update(cameras.up, observations, body, sees_feet, step)
    if np.count_nonzero(up.has_new_top):
        lifting.forget(memories, up.has_new_top)
        step.is_new_view |= up.has_new_top
        step.is_restart |= up.has_new_top
    estimate = Estimate(body, is_body, up, step, points, sees_feet)
    rest_pose.rest_unseen_parts(cameras.rest, estimate, devices)
    return estimate


def place_in_world(
    people: Sequence[Person],
    cameras: CameraState,
    bodies: BodyState,
    observations: Observations,
    estimate: Estimate,
    triangulation: float = 0.0,
) -> list[Pose]:
    """Everybody's pose without a headset. Only `views` gives `triangulation`: how well several cameras fix depth."""
    has_new_bones = bone_lengths.refit(bodies.bones)
    if people[0].stages.grounding:
        placed = grounding.ground(cameras.placement, bodies.stance, bodies.bones, estimate, triangulation)
    else:
        placed = grounding.without_grounding(bodies.bones, estimate)
    rotations = xyzw_from_matrix(skeleton.local_from_world(placed.rotations))
    keypoints = observations.in_pixels(estimate.points)

    poses = []
    per_person = zip(people, observations.t.tolist(), estimate.is_body.tolist(), has_new_bones.tolist(), strict=True)
    for row, (person, t, is_body, has_new_offsets) in enumerate(per_person):
        if not is_body:
            poses.append(person.pose.held_at(t))
            continue
        # Viewers are sent a skeleton whenever a pose's offsets are another array.
        offsets = bodies.bones.offsets[row].copy() if has_new_offsets else person.pose.offsets
        contacts = placed.contacts[row]
        pose = Pose(t, True, placed.root[row], rotations[row], offsets, contacts, keypoints[row], seen=True)
        person.pose = person.gap.blend(pose, estimate.step[row]) if person.gap.is_open else pose
        poses.append(person.pose)
    return poses


def read_headsets(people: Sequence[Person], observations: Observations) -> Array:
    """Fusion's first half: the lifter's `devices`, and the height of everybody who wears a headset."""
    devices = np.zeros((len(people), *inputs.DEVICES_SHAPE), np.float32)
    for row, person in enumerate(people):
        if person.fusion:
            person.update_height()
            devices[row] = person.fusion.read_devices(observations[row], person.body.bones.scale.item())
    return devices


def fuse_headsets(
    people: Sequence[Person],
    observations: Observations,
    poses: Sequence[Pose],
    estimate: Estimate | None,
    triangulation: float = 0.0,
) -> list[Pose]:
    """Fusion's second half: the poses, with those of people who wear a headset moved into its space."""
    fused = list(poses)
    for row, person in enumerate(people):
        if person.fusion:
            own = estimate[row] if estimate is not None and estimate.is_body[row] else None
            scale = person.body.bones.scale.item()
            fused[row] = person.fusion.fuse(
                observations[row], poses[row], own, scale, person.given_height_m, triangulation
            )
    return fused


def track_unseen(person: Person, observation: Observations) -> Pose:
    """The last pose again, or one that follows the headset, for somebody whom the camera has not found."""
    read_headsets([person], observation)
    if person.stages.gap_blending:
        person.gap.open(person.pose)
    if bone_lengths.refit(person.body.bones).item():
        person.pose = replace(person.pose, offsets=person.body.bones.offsets[0].copy())
    return fuse_headsets([person], observation, [person.pose.held_at(observation.t.item())], None)[0]
