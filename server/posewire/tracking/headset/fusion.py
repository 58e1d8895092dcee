"""One person's headset: what it tells the lifter before a frame, and how it places the body afterwards.

The devices know where the head and hands are, in metres. The camera knows the rest of the body, but not where it
stands itself. So `fuse` does this:

1. Aligns the camera with the headset's space, by the head and wrists that both of them have.
2. Decides which controllers are in the hands.
3. Takes the camera's body, with its feet corrected by their rays; or a likely one, while the camera has none.
4. Hangs that body from the headset, and bends its limbs to the controllers and the feet.
"""

from dataclasses import replace

import numpy as np

from posewire.tracking import foot_locking
from posewire.tracking.estimate import Estimate
from posewire.tracking.foot_locking import FootLocks
from posewire.tracking.headset import device_ik
from posewire.tracking.headset.alignment import Alignment, CameraMeasurement
from posewire.tracking.headset.alignment_model import HEAD, WRISTS
from posewire.tracking.headset.ankle_rays import AnkleCorrection, AnkleRays
from posewire.tracking.headset.controllers import UNKNOWN_GAPS, Controllers, WristGaps
from posewire.tracking.headset.floor import FloorFinder
from posewire.tracking.headset.handover import BodyGoal, CrossFade, FloorTransform
from posewire.tracking.headset.headset_only import HeadsetOnlyBody
from posewire.tracking.headset.height import HeightEstimator
from posewire.tracking.headset.history import DeviceHistory, DevicePoses
from posewire.tracking.observation import SURE_CONFIDENCE, Observations, Source
from posewire.tracking.pose import Pose
from posewire.tracking.timing import LONGEST_STEP_S, USUAL_STEP_S
from posewire_models import inputs
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, norm, unit
from posewire_protocol.devices import WORN_ON
from posewire_protocol.rotations import xyzw_from_matrix

_ANKLES = np.array(skeleton.pair("Foot"))
_ANKLE_POINTS = np.array(inputs.sided("ankle"))
_WRIST_POINTS = np.array(inputs.sided("wrist"))
_WEIGHT_WITHOUT_FEET = 0.05  # of a measurement of height in which the legs are only guessed
_TRIANGULATED = 0.5  # from here on, the body is better than the rays of any one camera
_OF_MEASURED_PLACE = 0.75  # the fraction of the way that triangulated feet go there, from under the head
_OF_MEASURED_HEIGHT = 0.7  # and towards their measured height, from the floor
_HORIZONTAL = np.array([1.0, 0, 1])
_HEAD_COUNTS = np.array([True])  # always, where a hand must be holding its controller
_NO_DEVICES = np.zeros(inputs.DEVICES_SHAPE)


class Fusion:
    """For each frame, call `read_devices` and then `fuse`. Both take one row of their batches."""

    def __init__(self, delay_s: float = 0.0) -> None:
        self.alignment = Alignment(delay_s)
        self.lifter_devices = _NO_DEVICES  # as `read_devices` last gave them
        self._controllers = Controllers()
        self._height = HeightEstimator()
        self._ankle_correction = AnkleCorrection()
        self._devices: DevicePoses | None = None  # at the present frame
        self._triangulation = 0.0  # of the present frame
        self._last_t = 0.0  # of `_last_pose`, on the headset's clock
        self._floor_transform: FloorTransform | None = None  # while the headset is silent
        self.recentre(floor_is_known=True)

    def recentre(self, floor_is_known: bool) -> None:
        """The headset's space has moved."""
        self.history = DeviceHistory()
        self.alignment.restart()
        self._height.doubt()
        self._floor_finder = None if floor_is_known else FloorFinder()
        self._feet = FootLocks.released(1)
        self._headset_only: HeadsetOnlyBody | None = None  # while the camera gives no body
        self._cross_fade: CrossFade | None = None
        self._last_pose: Pose | None = None  # in the headset's space

    def rewound(self) -> "Fusion":
        """A fresh one for a second pass over the same recording, which knows how far apart the clocks are."""
        return Fusion(self.alignment.extrinsics.delay_s)

    @property
    def measured_height_m(self) -> float | None:
        return self._height.height_m

    @property
    def has_moved_poses(self) -> bool:
        """Whether poses are in the headset's space, as they stay when it stops."""
        return self._last_pose is not None

    @property
    def _floor_m(self) -> float:
        return self._floor_finder.floor_m if self._floor_finder else 0.0

    def read_devices(self, observation: Observations, scale: float) -> Array:
        """Read the devices at this frame's moment, and give them as the lifter takes them, for a body of this scale."""
        extrinsics = self.alignment.extrinsics
        delay_s = 0.0 if observation.source == Source.NO_FRAME else extrinsics.delay_s
        devices = self._devices = self.history.at(observation.headset_t.item() + delay_s)
        # While the floor is sought, the camera's measurements must owe nothing to the devices.
        is_withheld = self._floor_finder is not None and self._floor_finder.is_searching
        self.lifter_devices = _NO_DEVICES
        if devices and self.alignment.is_settled and not is_withheld:
            headset_from_camera = extrinsics.headset_from_camera
            self.lifter_devices = inputs.pack_devices(
                positions=devices.positions @ headset_from_camera / scale,
                rotations=headset_from_camera.T @ devices.rotations,
                head_velocity=devices.velocities[HEAD] @ headset_from_camera / scale,
                head_height=(devices.positions[HEAD, 1] - self._floor_m) / scale,
                tracked=devices.is_tracked & np.concatenate([_HEAD_COUNTS, self._controllers.is_held]),
            )
        return self.lifter_devices

    def fuse(
        self,
        observation: Observations,
        pose: Pose,
        estimate: Estimate | None,
        scale: float,
        given_height_m: float | None,
        triangulation: float = 0.0,
    ) -> Pose:
        """The camera's own `pose`, moved into the headset's space. There is an `estimate` if the camera has a body.

        `triangulation` is how far other cameras have measured that body's depth, from 0 to 1.
        """
        self._triangulation = triangulation
        devices = self._devices
        if devices is None:
            return self._without_headset(pose)
        elapsed_s = self._advance_clock(observation.headset_t.item())

        gaps = UNKNOWN_GAPS
        if estimate is not None:
            gaps = self._align(estimate, bool(observation.has_up), devices, pose.offsets, scale, elapsed_s)
        self._controllers.step(devices, gaps, elapsed_s)

        floor_m = self._floor_m
        if floor_m:
            devices = devices._replace(positions=devices.positions - (0, floor_m, 0))
        if estimate is not None and self.alignment.is_settled:
            goal = self._goal_by_camera(estimate, devices, pose.offsets, scale, given_height_m, elapsed_s)
        else:
            goal = self._goal_by_headset(devices, pose.offsets, given_height_m, elapsed_s)
        if self._cross_fade:
            goal = self._cross_fade.step(goal, elapsed_s)

        hand_weights = self._controllers.weight * devices.is_tracked[WRISTS]
        root = device_ik.solve(goal.rotations, pose.offsets, devices, hand_weights, goal.ankles)
        rotations = xyzw_from_matrix(skeleton.local_from_world(goal.rotations))
        self._floor_transform = None
        self._last_pose = replace(
            pose, tracked=True, fused=True, root=root, rotations=rotations, contacts=goal.contacts, floor_m=floor_m
        )
        return self._last_pose

    def _advance_clock(self, t: float) -> float:
        gap_s = t - self._last_t
        self._last_t = t
        return min(gap_s, LONGEST_STEP_S) if self._last_pose and gap_s > 0 else USUAL_STEP_S

    def _align(
        self, estimate: Estimate, has_up: bool, devices: DevicePoses, offsets: Array, scale: float, elapsed_s: float
    ) -> WristGaps:
        """Take the frame into the alignment, and say how far each controller is from its wrist."""
        if estimate.step.is_restart:
            self.alignment.restart()
            self._height.doubt()
            if self._floor_finder:
                self._floor_finder.restart()
        is_visible = estimate.points[_WRIST_POINTS, 2] >= SURE_CONFIDENCE
        is_comparable = is_visible & devices.is_tracked[WRISTS]
        measurement = CameraMeasurement(
            positions=_head_and_wrists(estimate, offsets, scale, is_visible & (self._triangulation < _TRIANGULATED)),
            head_rotation=estimate.body.rotations[WORN_ON[HEAD]],
            up=estimate.up.this_frame,
            is_up_measured=has_up,
            is_usable=np.concatenate([_HEAD_COUNTS, is_comparable & self._controllers.is_held]),
            are_both_hands_moving=bool((is_comparable & self._controllers.is_moving).all()),
            triangulation=self._triangulation,
        )
        self.alignment.step(measurement, devices, elapsed_s)

        device_arms = (
            devices.positions[WRISTS] - devices.positions[HEAD]
        ) @ self.alignment.extrinsics.headset_from_camera
        arms = np.concatenate([measurement.positions[WRISTS] - measurement.positions[HEAD], device_arms])
        by_camera, by_devices = measurement.across_sight(arms).reshape(2, 2, 3)
        if self._floor_finder and self._floor_finder.is_searching:
            body_height_m = skeleton.height_of(offsets).item()
            self._floor_finder.measure_arms(by_camera[is_comparable], by_devices[is_comparable], body_height_m)
        return WristGaps(norm(by_camera - by_devices)[:, 0], is_visible & self.alignment.is_settled)

    def _goal_by_camera(
        self,
        estimate: Estimate,
        devices: DevicePoses,
        offsets: Array,
        scale: float,
        given_height_m: float | None,
        elapsed_s: float,
    ) -> BodyGoal:
        if self._headset_only and self._last_pose:
            self._cross_fade = CrossFade(self._last_pose)
        self._headset_only = None

        contacts = estimate.body.contacts[:2]
        rays = self._ankle_rays(estimate)
        world = self.alignment.extrinsics.headset_from_camera @ estimate.body.rotations
        upright = device_ik.hang_from_head(world, offsets, devices)
        world = self._ankle_correction.lean(upright, rays, contacts, elapsed_s) @ world
        joints = device_ik.hang_from_head(world, offsets, devices)

        # Hung from the headset, a body that is not quite the person's size misses the floor by this much.
        clearance_m = skeleton.lowest_point(joints).item()
        sees_feet = estimate.sees_feet.item()
        on_floor = estimate.body.contacts.max().item() if sees_feet else 1.0
        evidence_s = elapsed_s * on_floor**2 * (_WEIGHT_WITHOUT_FEET + sees_feet)
        self._measure_height(offsets, devices.positions[HEAD, 1].item(), clearance_m, given_height_m, evidence_s)

        to_floor_m = (
            clearance_m * (1 if clearance_m < 0 else on_floor) * (1 - _OF_MEASURED_HEIGHT * self._triangulation)
        )
        ankles = joints[_ANKLES] - (0, to_floor_m, 0)
        if self._triangulation:
            # Several cameras know where the feet stand, without the errors of the whole body up to the head.
            extrinsics = self.alignment.extrinsics
            root = extrinsics.camera_position + extrinsics.headset_from_camera @ estimate.body.root * scale
            ankles += (root - joints[0]) * _HORIZONTAL * (_OF_MEASURED_PLACE * self._triangulation)
        ankles = self._ankle_correction.move_ankles(ankles, rays, elapsed_s)
        ankles = foot_locking.lock(
            self._feet, ankles[None], (contacts * sees_feet)[None], np.array([[elapsed_s]]), self._triangulation
        )[0]
        return BodyGoal(world, ankles, contacts)

    def _ankle_rays(self, estimate: Estimate) -> AnkleRays:
        extrinsics = self.alignment.extrinsics
        points = estimate.points[_ANKLE_POINTS]
        in_camera = unit(np.column_stack([points[:, :2], (-1, -1)]))  # the points are on the plane z = -1
        origin = extrinsics.camera_position - (0, self._floor_m, 0)
        is_needed = (points[:, 2:3] >= SURE_CONFIDENCE) & (self._triangulation < _TRIANGULATED)
        return AnkleRays(origin, in_camera @ extrinsics.headset_from_camera.T, is_needed)

    def _measure_height(
        self, offsets: Array, head_m: float, clearance_m: float, given_height_m: float | None, evidence_s: float
    ) -> None:
        body_height_m = skeleton.height_of(offsets).item()
        body_head_m = head_m - clearance_m
        if finder := self._floor_finder:
            old_floor_m = finder.floor_m
            finder.measure(body_height_m, body_head_m, head_m + old_floor_m, given_height_m, evidence_s)
            head_m += old_floor_m - finder.floor_m
            self._height.lower_floor(old_floor_m - finder.floor_m)
        self._height.measure(body_height_m, body_head_m, head_m, evidence_s)

    def _goal_by_headset(
        self, devices: DevicePoses, offsets: Array, given_height_m: float | None, elapsed_s: float
    ) -> BodyGoal:
        if self._headset_only is None:
            self._cross_fade = CrossFade(self._last_pose) if self._last_pose else None
            self._headset_only = HeadsetOnlyBody(devices, self._cross_fade.ankles if self._cross_fade else None)
            self._ankle_correction = AnkleCorrection()
        head_m = devices.positions[HEAD, 1].item()
        self._height.guess(head_m, elapsed_s)
        if self._floor_finder:
            self._floor_finder.guess(head_m + self._floor_m, given_height_m, elapsed_s)
        return self._headset_only.follow(devices, offsets, elapsed_s)

    def _without_headset(self, pose: Pose) -> Pose:
        """The camera carries on from where the headset left the body."""
        if self._last_pose is None:
            return pose
        if not pose.seen:
            return self._last_pose.held_at(pose.t)
        self._floor_transform = self._floor_transform or FloorTransform(pose, self._last_pose)
        self._last_pose = self._floor_transform.apply(pose)
        return self._last_pose


def _head_and_wrists(estimate: Estimate, offsets: Array, scale: float, is_wrist_visible: Array) -> Array:
    """Their positions (3, 3) in the camera's frame. A wrist that is in view is put on its keypoint's ray."""
    positions = skeleton.positions(estimate.body.rotations, offsets)[WORN_ON] + estimate.body.root * scale
    on_rays = estimate.points[_WRIST_POINTS, :2] * -positions[WRISTS, 2:]
    positions[WRISTS, :2] = np.where(is_wrist_visible[:, None], on_rays, positions[WRISTS, :2])
    return positions
