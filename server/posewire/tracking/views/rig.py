"""A person's cameras, while there are several, and the way of a frame through them.

One camera leads, as `leadership` decides. Each of its frames makes a pose at once, from whatever the others have sent
so far and still agrees. The others' frames pay for calibration, and are answered with the newest pose again.
"""

from dataclasses import replace

import numpy as np

from posewire.tracking import pipeline
from posewire.tracking.clips import no_devices
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import Observations
from posewire.tracking.person import Person
from posewire.tracking.pose import Pose
from posewire.tracking.state import CameraState
from posewire.tracking.timing import LONGEST_STEP_S, SHORTEST_STEP_S, TimeStep
from posewire.tracking.views import agreement, sides
from posewire.tracking.views.calibration import ARRIVAL_ERROR_S, Refinement
from posewire.tracking.views.leadership import Leadership
from posewire.tracking.views.placement import Placement
from posewire.tracking.views.rig_camera import PictureCorrection, RigCamera
from posewire.tracking.views.shared_body import SharedBody
from posewire_protocol.arrays import norm, unit

_FADE_S = 0.3  # of a camera's trust, in or out
_NO_DEVICES = no_devices(1)


class Rig:
    """`first` names the camera that has followed the person so far, or will begin to.

    With `shared_clock_error_s`, the frames are a recording's, whose times are on one clock to within that much. The
    first camera then leads whenever it can, since none is late.
    """

    def __init__(self, person: Person, first: str, *, shared_clock_error_s: float | None = None) -> None:
        self.person = person
        self.newest_pose = person.pose
        view = RigCamera(first, person.lifter, person.camera, person.memory)
        self.lead = Leadership(view, is_recording=shared_clock_error_s is not None)
        self.body = SharedBody(person, self.lead.frame)
        self._shared_clock_error_s = shared_clock_error_s
        self._refinement = Refinement()

    def join(self, name: str) -> None:
        lifter = self.person.lifter
        self.lead.join(RigCamera(name, lifter, CameraState.new(1), lifter.new_memory()))

    def place(self, view: RigCamera, placement: Placement) -> None:
        """Trust a camera from its first frame on, since an earlier pass over the same recording found it."""
        view.placement = placement
        view.trust = 1.0
        del self.lead.searches[view]
        self._refinement = Refinement(is_settled=True)

    def track(self, name: str, frame: Observations, lifted: Estimate | None = None) -> Pose:
        """One camera's one frame. If it has been `lifted` already, its picture has been corrected too."""
        view = self.lead.views[name]
        self.lead.note_arrival(view, frame)
        if view.headset_shift_s:
            frame = replace(frame, headset_t=frame.headset_t + view.headset_shift_s)
        if not frame.found.item():
            return self._track_unseen(view, frame)

        leads = self.lead.is_taken_by(view, has_pose=self.person.pose.tracked)
        observation = frame if lifted else self._with_true_sides(view, view.correction.correct(frame))
        points = observation.points
        if leads or lifted or not view.trust or not view.keep_unlifted(points):
            estimate = self._lift(view, observation, lifted, leads)
            if not estimate.is_body.item():
                return self._track_unseen(view, frame)
            points = estimate.points
        view.sees = True
        keypoints = view.correction.in_pixels(frame, points)

        if leads and view is self.lead.leader:
            self._check_others()
        if leads and view is self.lead.leader:  # it may just have been blamed
            self.newest_pose = replace(self._pose(view, observation), keypoints=keypoints)
            return self.newest_pose
        self._calibrate(view, may_zoom=lifted is None)
        return replace(self.newest_pose, t=view.t, keypoints=keypoints, seen=True, is_repeat=True)

    def dissolve(self) -> bool:
        """Give the person back to the plain way, if one camera is left and its frames need no correction."""
        view = self.lead.leader
        if (
            not self.lead.is_alone
            or view.correction != PictureCorrection()
            or (self.person.fusion and view.headset_shift_s)
        ):
            return False
        camera = self.person.camera
        camera.last_frame = view.camera.last_frame
        camera.sides = view.camera.sides
        camera.up = view.camera.up
        camera.rest = view.camera.rest
        if self.body.up is not None:
            camera.up.weighted_up = unit(self.body.up) * norm(camera.up.weighted_up)
        self.person.memory = view.memory
        return True

    def _track_unseen(self, view: RigCamera, frame: Observations) -> Pose:
        if self.lead.is_nobody_seen(view):
            self.newest_pose = pipeline.track_unseen(self.person, frame)
            return self.newest_pose
        return replace(self.newest_pose, t=view.t, keypoints=None, seen=False, is_repeat=True)

    def _with_true_sides(self, view: RigCamera, observation: Observations) -> Observations:
        """The last body and another camera, by its own sides, must both find a swap, lest a mistake feed on itself."""
        view.swapped_groups = np.zeros(2, bool)
        if self.body.joints is None or view.placement is None or not view.trust:
            return observation
        groups = sides.swapped_groups(observation.points[0], view.placement.from_rig(self.body.joints))
        if not groups.any():
            return observation
        for other in (self.lead.leader, *self.lead.followers()):
            if other is not view and other.placement and other.trust and len(other.history):
                joints = other.history.at(np.array([view.moment - other.placement.clock_s])).joints[0]
                joints = view.placement.from_rig(other.placement.to_rig(joints))
                is_confirmed = sides.swapped_groups(observation.points[0], joints) & ~other.swapped_groups
                view.swapped_groups |= groups & is_confirmed
        return replace(observation, points=sides.swap_back(observation.points, view.swapped_groups[None]))

    def _lift(self, view: RigCamera, observation: Observations, lifted: Estimate | None, leads: bool) -> Estimate:
        devices = _NO_DEVICES
        if leads:
            self.body.move_to(self.lead.frame)
            devices = pipeline.read_headsets([self.person], observation)
        estimate = lifted or view.lift(observation, devices)
        if not estimate.is_body.item():
            return estimate
        person = observation.person.item()
        if view.estimate is not None and (estimate.step.is_new_view.item() or person != view.person):
            self.lead.displace(view)
        view.person = person
        view.estimate = estimate
        if self.lead.is_alone:
            view.history.clear()
        else:
            view.keep(estimate)
        return estimate

    def _check_others(self) -> None:
        """Compare each with the leader at the newest moment that both have, before anything of it is used."""
        leader = self.lead.leader
        for view in self.lead.followers():
            assert view.placement
            if self.lead.is_current(view):
                placement = view.placement.seen_from(self.lead.frame)
                t = np.minimum(view.history.times[-1:], leader.t - placement.clock_s)
                comparison = agreement.compare(leader.history.at(t + placement.clock_s), view.history.at(t), placement)
                view.agreement.update(comparison, t.item(), leader.elapsed_s)
        self.lead.settle_disagreements()

    def _pose(self, leader: RigCamera, observation: Observations) -> Pose:
        assert leader.estimate
        followers = self.lead.followers()
        for view in followers:
            is_wanted = view.agreement.is_good and self.lead.is_current(view)
            change = leader.elapsed_s / (_FADE_S if is_wanted else -_FADE_S)
            view.trust = min(max(view.trust + change, 0), 1)
        trusted = [view for view in followers if view.trust]

        # The body's time step is from the last pose, whichever camera made that.
        step = leader.estimate.step
        is_new_rig, gap_s = self.lead.note_pose()
        if is_new_rig:
            step = TimeStep(step.elapsed_s, np.ones(1, bool), np.ones(1, bool))
        elif gap_s is not None and 0 < gap_s < LONGEST_STEP_S:
            is_restart = step.is_restart & (not trusted)
            step = TimeStep(np.array([[max(gap_s, SHORTEST_STEP_S)]]), step.is_new_view & is_restart, is_restart)
        if step.is_new_view.item():
            self.body.start_again(self.lead.frame)
        return self.body.pose(observation, step, leader, trusted)

    def _calibrate(self, view: RigCamera, may_zoom: bool) -> None:
        """Search for a camera that has no place, or refine those that have."""
        leader = self.lead.leader
        if view is leader or not len(leader.history) or self.lead.is_leader_blind_to(view):
            return
        if view.placement is None:
            expected_s = leader.t - view.t if self._shared_clock_error_s is None else 0.0
            if self.lead.searches[view].step(view, leader, expected_s, self._shared_clock_error_s or ARRIVAL_ERROR_S):
                del self.lead.searches[view]
                self._refinement = Refinement()
            return
        agreeing = self.lead.agreeing()
        if agreeing and view is agreeing[0]:
            for stranger in self._refinement.step([leader, *agreeing], view.elapsed_s, may_zoom):
                self.lead.displace(stranger)
