"""One person's headset: what it tells the lifter before a frame, and how it places the body afterwards."""

from dataclasses import replace

import numpy as np

from posewire.tracking import feet
from posewire.tracking.averages import gain
from posewire.tracking.estimator import USUAL_STEP_S, Estimate
from posewire.tracking.headset.alignment import Alignment, Sighting
from posewire.tracking.headset.alone import Alone
from posewire.tracking.headset.controllers import Controllers
from posewire.tracking.headset.footing import Footing
from posewire.tracking.headset.history import History, Worn
from posewire.tracking.headset.wearing import hang, wear
from posewire.tracking.pose import Pose
from posewire_models import inputs
from posewire_models.inputs import sided
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, apply, norm, unit
from posewire_protocol.devices import WORN_ON
from posewire_protocol.rotations import blend_xyzw, matrix_from_euler, matrix_from_xyzw, xyzw_from_matrix

HEIGHT_S, SWITCH_S = 2.0, 0.35
_ANKLES, _WRIST_POINTS = limbs.END[limbs.LEGS], sided("wrist")
_SURE = 0.5  # the confidence at which a wrist's keypoint counts
_HEIGHTS_M = (0.9, 2.3)
import os

FEED_UP = int(os.environ.get("FU", 0))


class Fusion:
    def __init__(self) -> None:
        self.history, self.alignment = History(), Alignment()
        self.height_m: float | None = None  # as the headset measures it
        self._controllers, self._feet = Controllers(), np.zeros(1, feet.STATE)
        self._footing = Footing()
        self._worn: Worn | None = None
        self._alone: Alone | None = None
        self._last: Pose | None = None  # the last fused pose
        self._last_t = self._height_weight = 0.0
        self._leaving: tuple[Array, Array, float] | None = (
            None  # the rotations and ankles being faded out, and for how long
        )
        self._carry: tuple[Array, Array] | None = None  # from the camera's own world to the headset's space

    def recentre(self) -> None:
        """The headset's space has moved."""
        self.history, self._alone, self._last = History(), None, None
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
            first = [[min(max(worn.positions[0, 1] / scale / inputs.HEAD_HEIGHT_M, 0), 1.6)], [1], [1]]
            used = np.append(True, self._controllers.held & worn.tracked[1:])[:, None]
            seen["devices"] = np.hstack([first, *(part @ self.alignment.turn for part in parts)]) * used
            if FEED_UP and not seen["up"].any():
                seen["up"] = self.alignment.turn[1]

    def finish(self, seen: np.void, pose: Pose, estimate: Estimate | None, scale: float) -> Pose:
        """The camera's own `pose`, moved into the headset's space. `estimate` is this person's row, if they are seen."""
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
            self._leaving = xyzw_from_matrix(self._last.world_rotations()), self._last.positions()[_ANKLES], 0.0
        if estimate and by_camera:
            self._alone = None
            world, ankles, contacts = self._from_camera(estimate, worn, offsets, scale, elapsed_s)
        else:
            self._footing = Footing()
            if not self._height_weight:
                self._measure_alone(worn)
            self._alone = self._alone or Alone(worn, self._last.positions()[_ANKLES] if self._last else None)
            world, ankles, contacts = self._alone.step(worn, offsets, elapsed_s)
        world, ankles = self._fade(world, ankles, elapsed_s)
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
        up_is_measured = bool(seen["up"].any()) and not FEED_UP
        self.alignment.step(
            Sighting(positions, body.rotations[WORN_ON[0]], body.up, up_is_measured, sure, both_move), worn, elapsed_s
        )
        gaps = positions - self.alignment.in_camera(worn.positions)
        gaps, along = gaps[1:] - gaps[0], unit(positions[0])
        return np.where(visible & self.alignment.is_settled, norm(gaps - np.outer(gaps @ along, along))[:, 0], np.nan)

    def _from_camera(
        self, estimate: Estimate, worn: Worn, offsets: Array, scale: float, elapsed_s: float
    ) -> tuple[Array, Array, Array]:
        world, contacts = self.alignment.turn @ estimate.body.rotations, estimate.body.contacts
        rays = skeleton.positions(world, offsets) + self.alignment.turn @ estimate.body.root * scale
        camera, contact = self.alignment.in_headset(np.zeros(3)), float(contacts.max() ** 2 * estimate.sees_feet[0])
        world = self._footing.step(hang(world, offsets, worn), rays, camera, contact, elapsed_s) @ world
        joints = hang(world, offsets, worn)
        clearance, head = skeleton.lowest_point(joints), worn.positions[0, 1]
        grounded = float(max(contacts.max(), ~estimate.sees_feet[0]))
        if (above_floor := head - clearance) > 0.8:  # standing or crouching, which shows how tall the body has to be
            self._measure(
                skeleton.height_of(offsets) * head / above_floor,
                elapsed_s,
                grounded**2 * (0.05 + estimate.sees_feet[0]),
            )
        ankles = joints[_ANKLES] - (0, clearance * (1 if clearance < 0 else grounded), 0)
        chance = (contacts[:2] * estimate.sees_feet)[None]
        return world, feet.hold(self._feet, ankles[None], chance, np.array([[elapsed_s]]))[0], contacts[:2]

    def _measure(self, height_m: Array, elapsed_s: float, weight: float) -> None:
        share = gain(elapsed_s * weight, HEIGHT_S).item()
        self._height_weight += share * (1 - self._height_weight)
        known = self.height_m or height_m.item()
        self.height_m = known + (height_m.clip(*_HEIGHTS_M).item() - known) * share / (self._height_weight + 1e-12)

    def _measure_alone(self, worn: Worn) -> None:
        """Until the camera has seen them, a person is as tall as their head has been high, and no less than 1.5 m."""
        crown = worn.positions[0, 1] + skeleton.END_SITES["Head"][1]
        self.height_m = min(max(self.height_m or 1.5, crown), _HEIGHTS_M[1])

    def _fade(self, world: Array, ankles: Array, elapsed_s: float) -> tuple[Array, Array]:
        """Ease over from the body of before the camera came or went."""
        if self._leaving is None:
            return world, ankles
        xyzw, old_ankles, seconds = self._leaving
        share = min((seconds + elapsed_s) / SWITCH_S, 1)
        self._leaving = (xyzw, old_ankles, seconds + elapsed_s) if share < 1 else None
        world = matrix_from_xyzw(blend_xyzw(xyzw, xyzw_from_matrix(world), np.array([share])))
        return world, old_ankles + (ankles - old_ankles) * share

    def _without_headset(self, pose: Pose) -> Pose:
        """The camera carries on from where the headset left the body."""
        if self._last is None:
            return pose
        if not pose.seen:
            return replace(self._last, t=pose.t, tracked=False, seen=False, fused=False, keypoints=None)
        hips = matrix_from_xyzw(pose.rotations[0])
        if self._carry is None:
            ours, theirs = (axes[:, 0] @ (1j, 0, 1) for axes in (hips, matrix_from_xyzw(self._last.rotations[0])))
            turn = matrix_from_euler("Y", np.angle([theirs * ours.conjugate()]))
            self._carry = turn, (self._last.root - turn @ pose.root) * (1, 0, 1)
        turn, shift = self._carry
        rotations = np.vstack([xyzw_from_matrix(turn @ hips), pose.rotations[1:]])
        self._last = replace(pose, root=apply(turn, pose.root) + shift, rotations=rotations)
        return self._last
