"""A person's cameras, while there are several: which one leads, which ones count, and the way of a frame.

Every frame is lifted by its own camera. One camera leads: the quickest that sees the person. Each of its frames makes a
pose at once, from whatever the others have sent so far. The others' frames are checked against the leader's, pay for
calibration, and are answered with the newest pose again.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posewire.tracking import pipeline
from posewire.tracking.clips import no_devices
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import Observations
from posewire.tracking.person import Person
from posewire.tracking.pose import Pose
from posewire.tracking.state import CameraState
from posewire.tracking.timing import LONGEST_STEP_S, TimeStep, approach
from posewire.tracking.views import agreement, sides
from posewire.tracking.views.agreement import Agreement
from posewire.tracking.views.calibration import ARRIVAL_ERROR_S, Refinement, Search
from posewire.tracking.views.placement import Placement
from posewire.tracking.views.shared_body import SharedBody
from posewire.tracking.views.view import Lens, View
from posewire_protocol.arrays import norm, unit

_FADE_S = 0.3  # of a camera's trust, in or out
_STALE_S = 0.45  # older sightings fade out
_OVERDUE_INTERVALS = 1.6  # the leader is passed by a frame that is newer than its own by this many of its intervals
_AHEAD_MEMORY_S = 0.3
_QUICKER_BY_S = 0.005  # beyond what the phase between two cameras' frames explains
_GIVE_UP_S = 0.3  # on a leader that sees nobody, for a camera that has no place yet
_GIVE_UP_FOR_STRANGER_S = 3.0  # and for one that has been seen to follow somebody else
_ELDER_RETURNS_S = 3.0  # of disagreement, after which the camera that joined first has its way
_KNOCK_M = 0.05  # a jolt of the leader's that is this large, and twice the other camera's, puts the blame on it
_KNOCK_SPAN_S = 0.7
_NO_DEVICES = no_devices(1)


class Rig:
    """`first` names the camera that has followed the person so far, or will begin to.

    With `shared_clock_error_s`, the frames are a recording's, whose times are on one clock to within that much. The
    first camera then leads whenever it can, since none is late.
    """

    def __init__(self, person: Person, first: str, *, shared_clock_error_s: float | None = None) -> None:
        self.person = person
        self.leader = View(first, person.lifter, person.camera, person.memory)
        self.leader.placement = Placement()
        self.leader.trust = 1.0
        self.views = {first: self.leader}  # in order of joining
        self.searches: dict[View, Search] = {}  # for those that have no place
        self._shared_clock_error_s = shared_clock_error_s
        self.newest_pose = person.pose
        self._preferred = None if shared_clock_error_s is None else self.leader
        self._leaving: list[View] = []
        self._body = SharedBody(person)
        self._refinement = Refinement()
        self._moment: float | None = None  # of the newest pose with a body from the cameras, on the rig's clock
        self._is_new_rig = False

    def join(self, name: str) -> View:
        lifter = self.person.lifter
        view = self.views[name] = View(name, lifter, CameraState.new(1), lifter.new_memory())
        self.searches[view] = Search()
        return view

    def place(self, view: View, placement: Placement) -> None:
        """Trust a camera from its first frame on, since an earlier pass over the same recording found it."""
        view.placement = placement
        view.trust = 1.0
        del self.searches[view]
        self._refinement = Refinement(is_settled=True)

    def hold_bones(self) -> None:
        """Such a pass has measured them."""
        self._body.measures_bones = False

    def leave(self, name: str) -> None:
        view = self.views.pop(name)
        view.has_left = True
        view.sees = False
        self.searches.pop(view, None)
        if view.placement:
            self._leaving.append(view)

    def track(self, name: str, frame: Observations, lifted: Estimate | None = None) -> Pose:
        """One camera's one frame. If it has been `lifted` already, its lens has been corrected for too."""
        view = self.views[name]
        if view.advance(frame):
            self._displace(view)
        self._count_silence(view)
        observation = frame if lifted else view.lens.correct(frame)
        if not frame.found.item():
            return self._track_unseen(view, observation)

        leads = self._takes_lead(view)
        if view.headset_shift_s:
            observation = replace(observation, headset_t=observation.headset_t + view.headset_shift_s)
        devices = pipeline.read_headsets([self.person], observation) if leads else _NO_DEVICES
        observation = observation if lifted else self._with_true_sides(view, observation)
        points = observation.points
        if leads or lifted or not view.trust or not view.keep_unlifted(points):
            estimate = lifted or view.lift(observation, devices)
            if not estimate.is_body.item():
                return self._track_unseen(view, observation)
            points = estimate.points
            self._keep(view, estimate)
        view.sees = True
        keypoints = view.lens.in_pixels(observation, points)

        if leads and view is self.leader:
            self.newest_pose = replace(self._lead(view, observation), keypoints=keypoints)
            return self.newest_pose
        self._follow(view, may_zoom=lifted is None)
        return replace(self.newest_pose, t=view.t, keypoints=keypoints, seen=True, is_repeat=True)

    def dissolve(self) -> bool:
        """Give the person back to the plain way, if one camera is left and its pictures need no correction."""
        view = self.leader
        if list(self.views.values()) != [view] or self._leaving or view.lens != Lens() or view.headset_shift_s:
            return False
        camera = self.person.camera
        camera.last_frame = view.camera.last_frame
        camera.sides = view.camera.sides
        camera.up = view.camera.up
        if self._body.up is not None:
            camera.up.weighted_up = unit(self._body.up) * norm(camera.up.weighted_up)
        camera.rest = view.camera.rest
        self.person.memory = view.memory
        return True

    def placed(self) -> Iterator[View]:
        """The cameras that have a place and a past, other than the leader."""
        views = (*self.views.values(), *self._leaving)
        return (view for view in views if view is not self.leader and view.placement and len(view.history))

    def is_current(self, view: View) -> bool:
        """Whether a placed camera has seen the person lately."""
        assert view.placement
        is_recent = self._moment is None or self._moment - view.history.times[-1] - view.placement.clock_s < _STALE_S
        return is_recent and not view.has_left

    # A frame's way

    def _track_unseen(self, view: View, observation: Observations) -> Pose:
        is_leader_gone = self.leader.has_left or view.leader_silent_s > _GIVE_UP_S
        is_seen_by_another = any(
            other.sees and self.is_current(other) and other.silent_s < _GIVE_UP_S for other in self.placed()
        )
        if (view is self.leader or is_leader_gone) and not is_seen_by_another:
            self.newest_pose = pipeline.track_unseen(self.person, observation)
            return self.newest_pose
        return replace(self.newest_pose, t=view.t, keypoints=None, seen=False, is_repeat=True)

    def _with_true_sides(self, view: View, observation: Observations) -> Observations:
        """Both the last body and another camera's own must say that they are swapped, lest a mistake feed on itself."""
        view.swapped_groups = np.zeros(2, bool)
        if self._body.joints is None or view.placement is None or not view.trust:
            return observation
        groups = sides.swapped_groups(observation.points[0], view.placement.from_rig(self._body.joints))
        if not groups.any():
            return observation
        for other in (self.leader, *self.placed()):
            if other is not view and other.placement and other.trust and len(other.history):
                joints = other.history.at(np.array([view.moment - other.placement.clock_s])).joints[0]
                joints = view.placement.from_rig(other.placement.to_rig(joints))
                view.swapped_groups |= groups & sides.swapped_groups(observation.points[0], joints)
        return replace(observation, points=sides.swap_back(observation.points, view.swapped_groups[None]))

    def _keep(self, view: View, estimate: Estimate) -> None:
        assert view.frame
        person = view.frame.person.item()
        if view.estimate is not None and (estimate.step.is_new_view.item() or person != view.person):
            self._displace(view)
        view.person = person
        view.estimate = estimate
        if len(self.views) > 1 or self._leaving:
            view.keep(estimate)
        else:
            view.history.clear()

    def _lead(self, leader: View, observation: Observations) -> Pose:
        assert leader.placement
        assert leader.estimate
        for view in self.views.values():
            view.leader_blind_s = 0.0
        for view in self.placed():
            is_wanted = view.agreement.is_good and self.is_current(view)
            view.trust = min(max(view.trust + (leader.elapsed_s if is_wanted else -leader.elapsed_s) / _FADE_S, 0), 1)
        self._leaving = [view for view in self._leaving if view.trust and view.placement and len(view.history)]
        others = [view for view in self.placed() if view.trust]

        step = leader.estimate.step
        if self._is_new_rig:
            step = TimeStep(step.elapsed_s, np.ones(1, bool), np.ones(1, bool))
        elif self._moment is not None and 0 < (gap_s := leader.moment - self._moment) < LONGEST_STEP_S:
            is_restart = step.is_restart & (not others)
            step = TimeStep(np.array([[max(gap_s, 1e-3)]]), step.is_new_view & is_restart, is_restart)
        if step.is_new_view.item():
            self._body.start_again()
        self._is_new_rig = False
        self._moment = leader.moment
        return self._body.pose(observation, step, leader, others)

    def _follow(self, view: View, may_zoom: bool) -> None:
        """Search for the camera, or check that it still agrees and refine the rig."""
        leader = self.leader
        if not len(leader.history) or leader.placement is None:
            return
        if view.placement is None:
            expected_s = leader.t - view.t if self._shared_clock_error_s is None else 0.0
            within_s = self._shared_clock_error_s or ARRIVAL_ERROR_S
            if view.leader_blind_s < _GIVE_UP_S and self.searches[view].step(view, leader, expected_s, within_s):
                del self.searches[view]
                self._refinement = Refinement()
            return

        placement = view.placement.seen_from(leader.placement)
        t = np.array([min(leader.history.times[-1], view.t + placement.clock_s)])
        if view.leader_blind_s < _GIVE_UP_S:
            comparison = agreement.compare(leader.history.at(t), view.history.at(t - placement.clock_s), placement)
            view.agreement.update(comparison, view.elapsed_s)
        if not view.agreement.is_good and self._is_leader_to_blame(view):
            leader.agreement = view.agreement
            self._hand_over(view)
            leader.trust = 0.0
        elif view.agreement.is_lost:
            self._displace(view)
        else:
            agreeing = [other for other in self.placed() if other.agreement.is_good and self.is_current(other)]
            if agreeing and view is agreeing[0]:
                self._refinement.step([leader, *agreeing], view.elapsed_s, may_zoom)
                self._body.move_to(leader.placement)

    # Who leads

    def _count_silence(self, view: View) -> None:
        if view is self.leader:
            for other in self.views.values():
                other.leader_silent_s = 0.0
                other.silent_s += view.elapsed_s * (other is not view)
        else:
            view.leader_silent_s += view.elapsed_s
            view.leader_blind_s += view.elapsed_s

    def _takes_lead(self, view: View) -> bool:
        """Whether this frame, in which somebody was found, is to make a pose."""
        leader = self.leader
        if view is leader:
            return self._moment is None or view.moment > self._moment or not any(self.placed())
        if view.placement is None:
            if self._may_start_again(view):
                self._start_again(view)
        elif self._moment is not None:
            ahead_s = view.moment - self._moment
            view.ahead_s = approach(view.ahead_s, ahead_s, view.elapsed_s, _AHEAD_MEMORY_S)
            is_overdue = ahead_s > _OVERDUE_INTERVALS * leader.interval_s + (_GIVE_UP_S if self._preferred else 0)
            is_leader_out = not leader.sees or is_overdue
            is_quicker = view.ahead_s > view.interval_s + _QUICKER_BY_S
            is_better = view is self._preferred if self._preferred else is_quicker
            is_trusted = view.agreement.is_good and view.trust == 1
            is_needed = is_leader_out and (view.agreement.is_good or view.leader_blind_s > _GIVE_UP_S)
            if ahead_s > 0 and (is_needed or (is_better and is_trusted)):
                self._hand_over(view)
        return view is self.leader

    def _may_start_again(self, view: View) -> bool:
        """Whether a camera with no place should take the person over, as a new camera does in a room of one."""
        if any(
            other.sees
            and other.silent_s < _GIVE_UP_S
            and other.leader_blind_s < 2 * _GIVE_UP_S
            and other.agreement.is_good
            for other in self.placed()
        ):
            return False
        search = self.searches[view]
        if self.leader.has_left or (self.leader.frame is not None and not self.person.pose.tracked):
            return True
        is_elder = next(other for other in self.views.values() if other in (view, self.leader)) is view
        if is_elder and search.refused_s > _ELDER_RETURNS_S:
            return True
        return (
            view.leader_blind_s
            > (_GIVE_UP_FOR_STRANGER_S if search.is_refused else _GIVE_UP_S) + self.leader.interval_s
        )

    def _is_leader_to_blame(self, view: View) -> bool:
        """For the disagreement with this camera. It is if it was knocked, or if several others all say so."""
        if self.leader.history.jolt_m(_KNOCK_SPAN_S) > max(_KNOCK_M, 2 * view.history.jolt_m(_KNOCK_SPAN_S)):
            return True
        others = [other for other in self.placed() if self.is_current(other)]
        return len(others) > 1 and not any(other.agreement.is_good for other in others)

    def _hand_over(self, view: View) -> None:
        """To a placed camera."""
        assert view.placement
        old = self.leader
        if old.frame and view.frame and old.placement:
            old_lag_s = old.frame.headset_t.item() + old.headset_shift_s - old.moment
            view.headset_shift_s = old_lag_s - (view.frame.headset_t.item() - view.moment)
        self.leader = view
        view.trust = 1.0
        view.agreement = Agreement(max(view.agreement.share, 0.5))
        for other in self.views.values():
            if other is not old or other.agreement.is_good:
                other.agreement.usual_gap = None
            other.ahead_s = other.leader_silent_s = other.leader_blind_s = 0.0
        self._body.move_to(view.placement)

    def _displace(self, view: View) -> None:
        """A camera's place is void. If it leads and no other can, the rig starts again from it."""
        if view is self.leader:
            heir = next((other for other in self.placed() if other.trust and self.is_current(other)), None)
            if heir is None:
                self._start_again(view)
                view.history.clear()
                return
            self._hand_over(heir)
        view.lose_place()
        self.searches[view] = Search()

    def _start_again(self, view: View) -> None:
        for other in self.views.values():
            if other is not view and other.placement:
                other.lose_place()
                self.searches[other] = Search()
            other.leader_silent_s = other.leader_blind_s = 0.0
        self.searches.pop(view, None)
        self._is_new_rig = self._is_new_rig or view is not self.leader or view.placement is None
        self._leaving = []
        self.leader = view
        view.placement = Placement()
        view.trust = 1.0
        view.headset_shift_s = 0.0
        self._moment = None
        self._body.start_again()
