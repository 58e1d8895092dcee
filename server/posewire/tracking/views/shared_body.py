"""The stages that a person's cameras fraction: one body from all their estimates, and its way on into the world.

They work in the leading camera's frame. When another camera takes the lead, or calibration moves this one, what they
remember is carried over into the new frame, so that the world stays where it is.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posewire.tracking import bone_lengths, grounding, pipeline, rotation_filter
from posewire.tracking.camera_up import Up
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import Observations
from posewire.tracking.person import Person
from posewire.tracking.pose import Pose
from posewire.tracking.timing import TimeStep, approach
from posewire.tracking.views import body_model
from posewire.tracking.views.body_fit import BodyFit, Evidence, freshness, ray_error_m
from posewire.tracking.views.floor_plane import FloorPlane
from posewire.tracking.views.joint_rays import ANKLES
from posewire.tracking.views.placement import Placement
from posewire.tracking.views.rig_camera import RigCamera
from posewire_models.lifter import LiftedBody
from posewire_protocol.arrays import Array, unit

_PROPORTION_GAIN = 3.0  # one frame's fit goes only a part of the way to the proportions that its rays show
_UP_MEMORY_S = 0.5  # so that the world does not tip when a camera comes or goes
_OWN_MOTION_SPAN_S = 0.067
_OWN_MOTION_FRACTION = 0.5
_UNSEEN_FEET_WEIGHT = 0.05
# The sines of the angles between two lines of sight at which depth begins to be measured, and is measured well.
_TRIANGULATION_SINES = (0.15, 0.55)


class SharedBody:
    def __init__(self, person: Person, frame: Placement) -> None:
        self._person = person
        self.measures_bones = True
        self._fit = BodyFit()
        self._floor = FloorPlane()
        self.frame = frame  # the one that the person's state is in
        self.up: Array | None = None  # in that frame
        # The measured ones in the rig, if the newest body was fitted to several cameras.
        self.joints: Array | None = None

    def start_again(self, frame: Placement) -> None:
        """With a camera whose place has nothing to do with the last one's."""
        self._fit = BodyFit()
        self._floor = FloorPlane()
        self.frame = frame
        self.up = None
        self.joints = None

    def move_to(self, frame: Placement) -> None:
        if frame is self.frame:
            return
        old = self.frame.seen_from(frame)
        person = self._person
        shift = old.position * person.body.bones.scale.item()
        rotation_filter.change_frame(person.body.rotation_filter, old.rotation)
        grounding.change_frame(person.camera.placement, old.rotation, shift)
        if person.fusion:
            person.fusion.alignment.change_frame(old.rotation, shift)
        self._fit.change_frame(old.rotation)
        if self.up is not None:
            self.up = old.rotation @ self.up
        self.frame = frame

    def pose(self, observation: Observations, step: TimeStep, leader: RigCamera, others: Sequence[RigCamera]) -> Pose:
        """For the leading camera's newest frame. `others` are the cameras that have some trust."""
        assert leader.estimate
        person = self._person
        estimate = replace(leader.estimate, step=step, body=replace(leader.estimate.body))
        triangulation = 0.0
        self.joints = None
        if others:
            estimate, triangulation = self._merge(estimate, leader, others)
            if not observation.has_up.item():
                self._level_by_floor(estimate, triangulation)
        if others or self.up is not None:
            mean_up = estimate.up.mean[0]
            self.up = mean_up if self.up is None else approach(self.up, mean_up, step.elapsed_s.item(), _UP_MEMORY_S)
            estimate.up = replace(estimate.up, mean=unit(self.up)[None])

        state = person.body
        body = estimate.body
        if person.stages.rotation_filter:
            body.rotations = rotation_filter.smooth(state.rotation_filter, body.rotations, observation.source, step)
        if self.measures_bones:
            bone_lengths.measure(state.bones, body.proportions, step)
        if triangulation:
            self._resize_in_place(body.root[0])
        poses = pipeline.place_in_world([person], person.camera, state, observation, estimate, triangulation)
        return pipeline.fuse_headsets([person], observation, poses, estimate, triangulation)[0]

    def _merge(self, estimate: Estimate, leader: RigCamera, others: Sequence[RigCamera]) -> tuple[Estimate, float]:
        """One estimate from them all, and how far its depth was measured, from 0 to 1."""
        placements = [Placement(), *(view.placement.seen_from(self.frame) for view in others if view.placement)]
        trust = max(view.trust for view in others)
        newest = leader.history.newest[0]
        error_m = ray_error_m(leader.source, age_s=0)
        evidence = [
            Evidence(estimate.body.rotations[0], newest.joints, unit(newest.joints), newest.weights, 1, error_m, 1)
        ]
        evidence += [_evidence(view, placement, leader) for view, placement in zip(others, placements[1:], strict=True)]

        own = estimate.body
        proportions = self._person.body.bones.proportions[0]
        fitted = self._fit.fit(evidence, own.root[0], proportions, trust, estimate.step.elapsed_s.item())
        self.joints = self.frame.to_rig(body_model.predict(fitted))
        measured = proportions + (fitted.proportions - proportions) * _PROPORTION_GAIN

        velocity = np.zeros(3)
        contacts = np.zeros(own.contacts.shape[1])
        ups = np.zeros((2, 3))  # the mean, and this frame's
        total = contacts_total = 0.0
        sees_feet = False
        for view, placement, part in zip([leader, *others], placements, evidence, strict=True):
            assert view.estimate
            weight = part.trust * part.freshness
            has_feet = view.estimate.sees_feet.item()
            sees_feet |= has_feet
            total += weight
            velocity += placement.rotation @ view.estimate.body.velocity[0] * weight
            feet_weight = weight * (has_feet + _UNSEEN_FEET_WEIGHT)
            contacts_total += feet_weight
            contacts += view.estimate.body.contacts[0] * feet_weight
            up = view.estimate.up
            ups += np.concatenate([up.mean, up.this_frame]) @ placement.rotation.T * (part.trust * view.up_weight)
        ups = unit(ups)

        body = LiftedBody(
            rotations=fitted.rotations[None],
            proportions=own.proportions + (measured - own.proportions) * trust,
            root=fitted.root[None],
            velocity=velocity[None] / total,
            up=ups[1:],
            contacts=contacts[None] / contacts_total,
        )
        merged = replace(
            estimate, body=body, up=Up(ups[:1], ups[1:], estimate.up.has_new_top), sees_feet=np.array([[sees_feet]])
        )
        sine = max(
            view.trust * sine_between(fitted.root, fitted.root - placement.position)
            for view, placement in zip(others, placements[1:], strict=True)
        )
        least, enough = _TRIANGULATION_SINES
        return merged, min(max((sine - least) / (enough - least), 0), 1)

    def _level_by_floor(self, estimate: Estimate, triangulation: float) -> None:
        assert self.joints is not None
        seconds = estimate.step.elapsed_s.item() * triangulation * estimate.sees_feet.item()
        self._floor.add(self.joints[ANKLES], estimate.body.contacts[0, :2], seconds)
        guess = estimate.up.mean[0]
        change = self._floor.up(self.frame.rotation @ guess) @ self.frame.rotation - guess
        estimate.up = replace(estimate.up, mean=guess[None] + change, this_frame=unit(estimate.up.this_frame + change))

    def _resize_in_place(self, root: Array) -> None:
        """A new size would move the person along the line of sight. Several cameras would follow that, so they move."""
        person = self._person
        bones = person.body.bones
        old_scale = bones.scale.item()
        if not bone_lengths.refit(bones).item():
            return
        person.pose = replace(person.pose, offsets=bones.offsets[0].copy())
        shift = root * (bones.scale.item() - old_scale)
        grounding.change_frame(person.camera.placement, np.eye(3), shift)
        if person.fusion:
            person.fusion.alignment.change_frame(np.eye(3), shift)


def sine_between(first: Array, second: Array) -> float:
    """Of the angle between two vectors (3,)."""
    return max(1 - (first @ second).item() ** 2 / ((first @ first) * (second @ second) + 1e-12).item(), 0) ** 0.5


def _evidence(view: RigCamera, placement: Placement, leader: RigCamera) -> Evidence:
    """A camera's newest rays are of a moment ago, so they are carried on by how the body has moved since."""
    assert view.estimate
    now = leader.t - placement.clock_s  # on the camera's own clock
    then = min(view.history.times[-1].item(), now)
    if not view.agreement.is_good and view.agreement.good_t is not None:
        then = min(then, view.agreement.good_t)  # it fades out from the last moment at which it agreed
    age_s = now - then
    own = view.history.at(np.array([then, then - _OWN_MOTION_SPAN_S]))
    by_leader = leader.history.at(np.array([leader.t, leader.t - age_s]))
    rays = own.joints[0] @ placement.rotation.T

    moved = by_leader.moving[0] - by_leader.moving[1]
    extrapolated = (own.moving[0] - own.moving[1]) @ placement.rotation.T * (age_s / _OWN_MOTION_SPAN_S)
    moved += (extrapolated - moved) * (_OWN_MOTION_FRACTION * freshness(age_s))
    return Evidence(
        rotations=placement.rotation @ view.estimate.body.rotations[0],
        joints=rays + placement.position + moved,
        rays=unit(rays),
        weights=own.weights[0],
        trust=view.trust,
        error_m=ray_error_m(view.source, age_s),
        freshness=freshness(view.lifted_age_s(now)),
    )
