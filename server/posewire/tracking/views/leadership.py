"""Which of a rig's cameras leads, and which of them have a place.

The quickest camera that sees the person leads. Another that has a place takes over, with no jump, as soon as the leader
is overdue, sees nobody, or is found to have been knocked. If there is none, the rig starts again from any camera that
sees somebody, just as when a room's only camera is replaced.
"""

from posewire.tracking.observation import Observations
from posewire.tracking.timing import approach
from posewire.tracking.views.agreement import Agreement
from posewire.tracking.views.calibration import Search
from posewire.tracking.views.placement import Placement
from posewire.tracking.views.rig_camera import RigCamera

_STALE_S = 0.45  # a camera's rays are not current when the newest pose is this much later
_OVERDUE_INTERVALS = 1.6  # the leader is passed by a frame that is newer than its own by this many of its intervals
_AHEAD_MEMORY_S = 0.3
_QUICKER_BY_S = 0.005  # beyond what the phase between two cameras' frames explains
_GIVE_UP_S = 0.3  # on a leader that sees nobody
_START_AGAIN_S = 1.0  # of that, before a camera with no place takes over: it moves the body, and WiFi stalls
_GIVE_UP_FOR_STRANGER_S = 3.0  # the same for a camera that has been seen to follow somebody else
_ELDER_REROTATIONS_S = 3.0  # of disagreement, after which the camera that joined first has its way
_KNOCK_M = 0.03  # a jolt of the leader's that is this large, and twice the other camera's, puts the blame on it
_KNOCK_FRAMES = 20
_HARD_KNOCK_M = 0.08  # and this one does at once, beyond what a body can do between two frames
_MOST_ACCELERATION_M_S2 = 30.0


class Leadership:
    def __init__(self, first: RigCamera, *, is_recording: bool) -> None:
        self.views = {first.name: first}  # in order of joining
        self.searches: dict[RigCamera, Search] = {}  # for those that have no place
        self.leader = first
        first.placement = Placement()
        first.trust = 1.0
        self._preferred = first if is_recording else None
        self._leaving: list[RigCamera] = []  # they are kept while they fade out
        self._moment: float | None = None  # of the newest pose from the cameras, on the rig's clock
        self._is_new_rig = False  # since that pose

    @property
    def frame(self) -> Placement:
        """The leader's."""
        assert self.leader.placement
        return self.leader.placement

    @property
    def is_alone(self) -> bool:
        return len(self.views) == 1 and not self.leader.has_left and not self._leaving

    def followers(self) -> list[RigCamera]:
        """The cameras that have a place and a past, other than the leader."""
        views = (*self.views.values(), *self._leaving)
        return [view for view in views if view is not self.leader and view.placement and len(view.history)]

    def agreeing(self) -> list[RigCamera]:
        return [view for view in self.followers() if view.agreement.is_good and self.is_current(view)]

    def is_current(self, view: RigCamera) -> bool:
        """Whether a follower has seen the person lately."""
        assert view.placement
        is_recent = self._moment is None or self._moment - view.history.times[-1] - view.placement.clock_s < _STALE_S
        return is_recent and not view.has_left

    def is_leader_blind_to(self, view: RigCamera) -> bool:
        return view.leader_blind_s > _GIVE_UP_S + self.leader.interval_s

    def is_nobody_seen(self, view: RigCamera) -> bool:
        """Whether a frame with nobody in it speaks for the whole rig."""
        is_leader_gone = self.leader.has_left or view.leader_silent_s > _GIVE_UP_S + self.leader.interval_s
        return (view is self.leader or is_leader_gone) and not self._has_heir()

    def join(self, view: RigCamera) -> None:
        self.views[view.name] = view
        self.searches[view] = Search()

    def leave(self, name: str) -> None:
        view = self.views.pop(name)
        view.has_left = True
        view.sees = False
        self.searches.pop(view, None)
        if view.placement:
            self._leaving.append(view)

    def note_arrival(self, view: RigCamera, frame: Observations) -> None:
        if view.advance(frame):
            self.displace(view)
        if view is self.leader:
            for other in self.views.values():
                other.leader_silent_s = 0.0
                other.silent_s += view.elapsed_s * (other is not view)
        else:
            view.leader_silent_s += view.elapsed_s
            view.leader_blind_s += view.elapsed_s

    def note_pose(self) -> tuple[bool, float | None]:
        """The leader's frame makes one. Returns whether the rig has started again, and else the time since the last."""
        gap_s = None if self._moment is None else self.leader.moment - self._moment
        is_new_rig = self._is_new_rig
        self._moment = self.leader.moment
        self._is_new_rig = False
        self._leaving = [view for view in self._leaving if view.trust and len(view.history)]
        for view in self.views.values():
            view.leader_blind_s = 0.0
        return is_new_rig, gap_s

    def is_taken_by(self, view: RigCamera, has_pose: bool) -> bool:
        """Whether this camera's newest frame, in which somebody was found, is to make a pose."""
        if view is self.leader:  # time does not go back for a late camera that has just taken over
            return self._moment is None or view.moment > self._moment or not self.followers()
        if view.placement is None:
            if self._should_start_again(view, has_pose):
                self._start_again(view)
        elif self._moment is None:
            if not self.leader.sees and self.leader.frame:
                self._hand_over(view)
        elif self._should_take_over(view, view.moment - self._moment):
            self._hand_over(view)
        return view is self.leader

    def settle_disagreements(self) -> None:
        """Once the followers have been compared with the leader's newest frame."""
        leader = self.leader
        current = [view for view in self.followers() if self.is_current(view)]
        heirs = [view for view in current if view.trust == 1]
        if heirs and leader.history.jolt_m(frames=3) > _HARD_KNOCK_M + _MOST_ACCELERATION_M_S2 * leader.elapsed_s**2:
            self._hand_over(heirs[0])  # no other camera has a frame that is new enough to show it yet
            leader.agreement.note_knock(*leader.history.times[-2:].tolist())
            return
        disagreeing = [view for view in current if not view.agreement.is_good]
        for view in disagreeing:
            is_outvoted = len(disagreeing) == len(current) > 1 and view.agreement.is_lost
            jolt_m = leader.history.jolt_m(_KNOCK_FRAMES)
            if is_outvoted or jolt_m > max(_KNOCK_M, 2 * view.history.jolt_m(_KNOCK_FRAMES)):
                self._hand_over(view)
                return
            if view.agreement.is_lost:
                self.displace(view)

    def displace(self, view: RigCamera) -> None:
        """A camera's place is void. If it leads and no other can, the rig starts again from it."""
        if view is self.leader:
            heirs = [other for other in self.agreeing() if other.trust]
            if not heirs:
                self._start_again(view)
                view.history.clear()
                return
            self._hand_over(heirs[0])
        view.lose_place()
        self.searches[view] = Search()

    def _has_heir(self) -> bool:
        """Whether a follower that sees the person is about to take over."""
        return any(view.sees and view.silent_s < _GIVE_UP_S for view in self.agreeing())

    def _should_take_over(self, view: RigCamera, ahead_s: float) -> bool:
        """For a frame that is `ahead_s` newer than the newest pose."""
        view.ahead_s = approach(view.ahead_s, ahead_s, view.elapsed_s, _AHEAD_MEMORY_S)
        if ahead_s <= 0:
            return False
        overdue_s = _OVERDUE_INTERVALS * self.leader.interval_s + (_GIVE_UP_S if self._preferred else 0)
        if not self.leader.sees or ahead_s > overdue_s:
            return view.agreement.is_good or self.is_leader_blind_to(view)
        is_quicker = view.ahead_s > view.interval_s + _QUICKER_BY_S
        is_better = view is self._preferred if self._preferred else is_quicker
        return is_better and view.agreement.is_good and view.trust == 1

    def _should_start_again(self, view: RigCamera, has_pose: bool) -> bool:
        """For a camera with no place."""
        search = self.searches[view]
        if self._has_heir() and view.leader_blind_s < _GIVE_UP_FOR_STRANGER_S:
            return False
        if self.leader.has_left or (self.leader.frame is not None and not has_pose):
            return True
        is_elder = next(other for other in self.views.values() if other in (view, self.leader)) is view
        if is_elder and search.refused_s > _ELDER_REROTATIONS_S:
            return True
        return view.leader_blind_s > (_GIVE_UP_FOR_STRANGER_S if search.is_refused else _START_AGAIN_S)

    def _hand_over(self, view: RigCamera) -> None:
        """To a camera that has a place."""
        old = self.leader
        if old.frame and view.frame:
            old_lag_s = old.frame.headset_t.item() + old.headset_shift_s - old.moment
            view.headset_shift_s = old_lag_s - (view.frame.headset_t.item() - view.moment)
        old_frame = self.frame
        self.leader = view
        view.trust = 1.0
        old_agreement = view.agreement.reversed(old_frame.seen_from(self.frame))
        for other in self.views.values():
            other.agreement = Agreement()
            other.ahead_s = other.leader_silent_s = other.leader_blind_s = 0.0
        old.agreement = old_agreement

    def _start_again(self, view: RigCamera) -> None:
        for other in self.views.values():
            if other is not view and other.placement:
                other.lose_place()
                self.searches[other] = Search()
            other.leader_silent_s = other.leader_blind_s = 0.0
        self.searches.pop(view, None)
        self._is_new_rig |= view is not self.leader
        self._leaving = []
        self._moment = None
        self.leader = view
        view.placement = view.placement or Placement()
        view.trust = 1.0
