"""One person's headset: what it tells the lifter before a frame, and how it places the body afterwards."""

from dataclasses import replace

import numpy as np

from posewire.tracking import feet
from posewire.tracking.estimator import USUAL_STEP_S, Estimate
from posewire.tracking.headset.alignment import Alignment, Sighting
from posewire.tracking.headset.alone import Alone
from posewire.tracking.headset.controllers import Controllers
from posewire.tracking.headset.footing import Footing
from posewire.tracking.headset.handover import Carry, Fade
from posewire.tracking.headset.history import History, Worn
from posewire.tracking.headset.stature import Stature
from posewire.tracking.headset.wearing import hang, wear
from posewire.tracking.pose import Pose
from posewire_models import inputs
from posewire_models.inputs import sided
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, norm, unit
from posewire_protocol.devices import WORN_ON
from posewire_protocol.rotations import xyzw_from_matrix

_ANKLES, _ANKLE_POINTS, _WRIST_POINTS = limbs.END[limbs.LEGS], sided("ankle"), sided("wrist")
_SURE = 0.5  # the confidence at which a keypoint counts


class Fusion:
    def __init__(self) -> None:
        self.history, self.alignment, self.stature = History(), Alignment(), Stature()
        self._controllers, self._footing, self._feet = Controllers(), Footing(), np.zeros(1, feet.STATE)
        self._worn: Worn | None = None  # at the present frame
        self._alone: Alone | None = None  # while the camera gives no body
        self._last: Pose | None = None  # the last pose in the headset's space
        self._last_t = 0.0
        self._fade: Fade | None = None
        self._carry: Carry | None = None

    def recentre(self) -> None:
        """The headset's space has moved."""
        self.history, self._alone, self._last, self._fade = History(), None, None, None
        self.alignment.restart()
        feet.let_go(self._feet, slice(None))

    def rewound(self) -> "Fusion":
        """A fresh one for a second pass over the same recording, which knows how far apart the clocks are."""
        fresh = Fusion()
        fresh.alignment.delay_s = self.alignment.delay_s
        return fresh

    def prepare(self, seen: np.void, scale: float) -> None:
        """Read the devices at this frame's moment, and write them into it for the lifter."""
        has_frame = seen["size"].any()
        self._worn = worn = self.history.at(seen["headset_t"] + self.alignment.delay_s * has_frame)
        if worn and self.alignment.is_settled:
            offsets = np.vstack([inputs.HEAD_STRIDE_S * worn.velocities[0], worn.positions[1:] - worn.positions[0]])
            parts = [offsets.clip(-3, 3) / scale, worn.rotations[..., 0], worn.rotations[..., 1]]
            first = np.array([[worn.positions[0, 1] / scale / inputs.HEAD_HEIGHT_M], [1], [1]]).clip(0, 1.6)
            used = np.append(True, self._controllers.held & worn.tracked[1:])[:, None]
            seen["devices"] = np.hstack([first, *(part @ self.alignment.turn for part in parts)]) * used

    def finish(self, seen: np.void, pose: Pose, estimate: Estimate | None, scale: float) -> Pose:
        """The camera's own `pose`, moved into the headset's space. `estimate` is this person's, if they are seen."""
        worn, offsets = self._worn, pose.offsets
        if worn is None:
            return self._without_headset(pose)
        gap_s = seen["headset_t"] - self._last_t
        elapsed_s = min(gap_s, 0.4) if self._last and gap_s > 0 else USUAL_STEP_S
        apart_m = np.full(2, np.nan)
        if estimate:
            apart_m = self._align(seen, estimate, worn, offsets, scale, elapsed_s)
        self._controllers.step(worn, apart_m, elapsed_s)

        by_camera = estimate is not None and self.alignment.is_settled
        if self._last and by_camera == bool(self._alone):
            self._fade = Fade(self._last)
        if estimate and by_camera:
            self._alone = None
            world, ankles, contacts = self._from_camera(estimate, worn, offsets, elapsed_s)
        else:
            self.stature.guess(worn.positions[0, 1])
            self._alone = self._alone or Alone(worn, self._fade.ankles if self._fade else None)
            self._footing = Footing()
            world, ankles, contacts = self._alone.step(worn, offsets, elapsed_s)
        if self._fade:
            world, ankles = self._fade.step(world, ankles, elapsed_s)
        joints = hang(world, offsets, worn)
        wear(world, joints, offsets, worn, self._controllers.share * worn.tracked[1:], ankles)
        rotations = xyzw_from_matrix(skeleton.local_from_world(world))
        self._last = replace(pose, tracked=True, fused=True, root=joints[0], rotations=rotations, contacts=contacts)
        self._last_t, self._carry = seen["headset_t"], None
        return self._last

    def _align(
        self, seen: np.void, estimate: Estimate, worn: Worn, offsets: Array, scale: float, elapsed_s: float
    ) -> Array:
        """Take in the frame, and say how far each controller is from its wrist's keypoint."""
        body, wrists = estimate.body, estimate.points[_WRIST_POINTS]
        if estimate.is_first:
            self.alignment.restart()
        positions = skeleton.positions(body.rotations, offsets)[WORN_ON] + body.root * scale
        visible = wrists[:, 2] >= _SURE
        positions[1:, :2] = np.where(visible[:, None], wrists[:, :2] * -positions[1:, 2:], positions[1:, :2])
        sure = np.append(1.0, visible & worn.tracked[1:] & self._controllers.held)
        both_move = bool((visible & worn.tracked[1:] & self._controllers.is_moving).all())
        up_is_measured = bool(seen["up"].any())
        self.alignment.step(
            Sighting(positions, body.rotations[WORN_ON[0]], body.up, up_is_measured, sure, both_move), worn, elapsed_s
        )
        gaps = positions - self.alignment.in_camera(worn.positions)
        gaps, along = gaps[1:] - gaps[0], unit(positions[0])
        return np.where(visible & self.alignment.is_settled, norm(gaps - np.outer(gaps @ along, along))[:, 0], np.nan)

    def _from_camera(
        self, estimate: Estimate, worn: Worn, offsets: Array, elapsed_s: float
    ) -> tuple[Array, Array, Array]:
        world, contacts = self.alignment.turn @ estimate.body.rotations, estimate.body.contacts
        points, camera = estimate.points[_ANKLE_POINTS], self.alignment.in_headset(np.zeros(3))
        rays = unit(np.column_stack([points[:, :2], (-1, -1)]) * (points[:, 2:3] >= _SURE)) @ self.alignment.turn.T
        world = self._footing.lean(hang(world, offsets, worn), camera, rays, contacts[:2], elapsed_s) @ world
        joints = hang(world, offsets, worn)
        clearance, head = skeleton.lowest_point(joints), worn.positions[0, 1]
        grounded = float(max(contacts.max(), ~estimate.sees_feet[0]))
        seconds = elapsed_s * grounded**2 * (0.05 + estimate.sees_feet[0])
        self.stature.measure(skeleton.height_of(offsets).item(), head - clearance, head, seconds)
        ankles = joints[_ANKLES] - (0, clearance * (1 if clearance < 0 else grounded), 0)
        ankles = self._footing.place(ankles, camera, rays, elapsed_s)
        chance = (contacts[:2] * estimate.sees_feet)[None]
        return world, feet.hold(self._feet, ankles[None], chance, np.array([[elapsed_s]]))[0], contacts[:2]

    def _without_headset(self, pose: Pose) -> Pose:
        """The camera carries on from where the headset left the body."""
        if self._last is None:
            return pose
        if not pose.seen:
            return replace(self._last, t=pose.t, tracked=False, seen=False, fused=False, keypoints=None)
        self._carry = self._carry or Carry(pose, self._last)
        self._last = self._carry.move(pose)
        return self._last
