"""When cameras are searched for and refined, and whether a search has succeeded."""

from collections.abc import Sequence

import numpy as np

from posewire.tracking.views import agreement, bundle, matching
from posewire.tracking.views.agreement import Agreement
from posewire.tracking.views.bundle import BundleCamera
from posewire.tracking.views.placement import Placement
from posewire.tracking.views.rig_camera import RigCamera
from posewire_protocol.arrays import Array, norm

ARRIVAL_ERROR_S = 0.6  # two frames that arrive together were taken within this of each other

_SEARCH_SPAN_S = 2.5
_COMPLAIN_EVERY_S = 3.0
_LEAST_OVERLAP_S = 0.25
_LEAST_STILL_S = 1.0  # a person must keep still for this long before their one pose is used instead of movement
# The less two cameras' movements correlate, the more of their joints must agree, as a stranger's pose may be similar.
_CORRELATIONS = (0.22, 0.45, 0.65)  # below the first, a match is not tried
_LEAST_FRACTIONS = (0.97, 0.86, 0.7)
_LEAST_STILL_FRACTION = 0.88
_SURE_FRACTION = 0.9  # under which a camera in use must show that its movements still correlate
_FIRST_STEPS = 2  # of bundle adjustment, before a match is judged
_FIRST_MOMENTS = 14

_WINDOW_S = 20.0
_MOMENTS = 40
_CANDIDATE_STEP_S = 0.1
_LEAST_SPEED_M_S = 0.05  # the moments of a still person are chosen as if they moved this fast
_LEAST_TRAVEL_M = 1.0  # of the average joint in the window; with less, a settled calibration is left alone
_SETTLED_AFTER_S = 4.0
_SETTLED_GAIN = 0.5  # of a step, since each window's choice of moments adds noise
_PAUSE_FRACTION = 0.2  # of the time since a camera was found, between two refinements
_PAUSES_S = (0.25, 2.0)  # the shortest and the longest


class Search:
    """The search for one camera that has no place."""

    _PAUSES_S = (0.15, 0.5)  # the first, and that once it has been refused for long
    _REFUSED_AFTER_S = 1.5

    def __init__(self) -> None:
        self.refused_s = 0.0  # for how long there has been enough to judge it by, and it did not agree
        self._since_s = 0.0
        self._complained_at_s = 0.0  # on the scale of `refused_s`

    @property
    def is_refused(self) -> bool:
        return self.refused_s > self._REFUSED_AFTER_S

    def take_complaint(self) -> bool:
        """Whether it has been refused for a while since this was last true."""
        if self.refused_s - self._complained_at_s < _COMPLAIN_EVERY_S:
            return False
        self._complained_at_s = self.refused_s
        return True

    def step(self, view: RigCamera, leader: RigCamera, expected_s: float, within_s: float) -> bool:
        """Call with each of its frames. `expected_s` is the leader's time less its own. Returns if it is placed."""
        self._since_s += view.elapsed_s
        if self._since_s < self._PAUSES_S[self.is_refused]:
            return False
        since_s = self._since_s
        self._since_s = 0.0
        match = matching.match(leader.history, view.history, expected_s, within_s, _SEARCH_SPAN_S, _LEAST_OVERLAP_S)
        if match is None or (match.is_still and np.ptp(view.history.times) < _LEAST_STILL_S):
            return False
        if (match.is_still or match.correlation > _CORRELATIONS[0]) and _try(view, leader, match):
            return True
        self.refused_s += since_s
        return False


def _try(view: RigCamera, leader: RigCamera, match: matching.RoughPlacement) -> bool:
    """Refine a match, and place the camera if the two then agree."""
    assert leader.placement
    if match.is_mirrored:
        view.history.mirror()
    cameras = [BundleCamera(leader.history, Placement(), None), BundleCamera(view.history, match.placement, None)]
    start, end = _common_span(cameras, _SEARCH_SPAN_S)
    moments = np.linspace(start, end, _FIRST_MOMENTS)
    for _ in range(_FIRST_STEPS):
        adjusted = bundle.adjust(cameras, moments)
        cameras[1] = cameras[1]._replace(placement=adjusted[1].placement.seen_from(adjusted[0].placement))
    found = cameras[1].placement
    comparison = agreement.compare(leader.history.at(moments), view.history.at(moments - found.clock_s), found)
    if match.is_mirrored:
        view.history.mirror()

    known = comparison.is_known
    if not known.any():
        return False
    usual_gap = comparison.gap[known].mean(0)
    fraction = (comparison.fraction * comparison.is_in_place(usual_gap))[known].mean().item()
    least = _LEAST_STILL_FRACTION if match.is_still else np.interp(match.correlation, _CORRELATIONS, _LEAST_FRACTIONS)
    if fraction < least:
        return False
    if match.is_mirrored:
        view.mirror()
    view.placement = found.seen_from(Placement().seen_from(leader.placement))
    view.agreement = Agreement(fraction, usual_gap)
    return True


class Refinement:
    """Bundle adjustment of all the cameras in use: often at first, and then seldom."""

    def __init__(self, *, is_settled: bool = False) -> None:
        self._age_s = _WINDOW_S if is_settled else 0.0
        self._wait_s = _WINDOW_S if is_settled else 0.0  # until the cameras' histories say more than is known
        self._since_s = 0.0

    def step(self, views: Sequence[RigCamera], elapsed_s: float, may_zoom: bool) -> list[RigCamera]:
        """The leading camera comes first. Returns those that have turned out to follow somebody else."""
        self._age_s += elapsed_s
        self._since_s += elapsed_s
        shortest_s, longest_s = _PAUSES_S
        if self._since_s >= self._wait_s + min(max(_PAUSE_FRACTION * self._age_s, shortest_s), longest_s):
            self._wait_s = 0.0
            self._since_s = 0.0
            if strangers := [view for view in views[1:] if _follows_stranger(view, views[0])]:
                return strangers
            refine(views, may_zoom, is_settled=self._age_s > _SETTLED_AFTER_S)
        return []


def _follows_stranger(view: RigCamera, leader: RigCamera) -> bool:
    """Two people who stand about agree in many joints, but not in how they move."""
    assert view.placement
    assert leader.placement
    if view.agreement.fraction > _SURE_FRACTION:
        return False
    clock_s = view.placement.clock_s - leader.placement.clock_s
    match = matching.match(leader.history, view.history, clock_s, 0, _SEARCH_SPAN_S, _LEAST_STILL_S)
    return match is not None and not match.is_still and match.correlation < _CORRELATIONS[0]


def refine(views: Sequence[RigCamera], may_zoom: bool, is_settled: bool) -> None:
    cameras = [
        BundleCamera(view.history, view.placement, view.correction.zoom if may_zoom and view.is_focal_guessed else None)
        for view in views
        if view.placement
    ]
    start, end = _common_span(cameras, _WINDOW_S)
    if end - start < _LEAST_OVERLAP_S:
        return
    moments, travel_m = _moments_by_movement(cameras[0], start, end)
    if is_settled and travel_m < _LEAST_TRAVEL_M:
        return
    for view, adjusted in zip(views, bundle.adjust(cameras, moments, _SETTLED_GAIN if is_settled else 1), strict=True):
        view.placement = adjusted.placement
        view.zoom(adjusted.zoom)


def _common_span(cameras: Sequence[BundleCamera], longest_s: float) -> tuple[float, float]:
    """The last stretch of the rig's time that all of them have, less a margin for measuring velocities."""
    start = max(camera.history.times[0] + camera.placement.clock_s for camera in cameras) + bundle.MARGIN_S
    end = min(camera.history.times[-1] + camera.placement.clock_s for camera in cameras) - bundle.MARGIN_S
    return max(start, end - longest_s), end


def _moments_by_movement(camera: BundleCamera, start: float, end: float) -> tuple[Array, float]:
    """Moments between which the body moves equally far, and how far its average joint goes in all."""
    times = np.linspace(start, end, int((end - start) / _CANDIDATE_STEP_S) + 2)
    moving = camera.history.at(times - camera.placement.clock_s).moving
    travel_m = np.append(0, norm(np.diff(moving, axis=0)).mean((1, 2)).cumsum())
    progress = travel_m + _LEAST_SPEED_M_S * (times - start)
    return np.interp(np.linspace(0, progress[-1], min(_MOMENTS, len(times))), progress, times), travel_m[-1].item()
