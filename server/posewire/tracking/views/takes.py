"""One take that several cameras recorded: put the clips on one clock, and play them to a rig as they would arrive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posewire.tracking import offline
from posewire.tracking.clips import DevicePlayer, ObservedClip, OnProgress, estimate_clips
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import Observations, Source
from posewire.tracking.person import Person
from posewire.tracking.pose import Pose
from posewire.tracking.views import calibration, matching, sides
from posewire.tracking.views.cameras import MOST_CAMERAS
from posewire.tracking.views.joint_rays import RayHistory
from posewire.tracking.views.placement import Placement
from posewire.tracking.views.rig import Rig
from posewire.tracking.views.rig_camera import PictureCorrection, RigCamera
from posewire_models.lifter import Lifter
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

FURTHEST_APART_S = 10.0  # that the clips of a take may start

_SEARCH_MARGIN_S = 0.5
_MATCHED_S = 60.0  # of each clip, from when somebody is first found in it
_LEAST_OVERLAP_S = 3.0  # or half of the shorter clip
_LEAST_CORRELATION = 0.3
_CLOCK_ERROR_S = 0.06  # that is left after matching

# The less a clip's movements correlate with the first's, the longer it must agree with it closely to be of its take.
_CORRELATIONS = (_LEAST_CORRELATION, 0.85)
_LEAST_AGREEING = (0.85, 0.45)  # of the time for which both see somebody
_LENIENCE_IN_PICTURES = 0.2  # times that, since our own detector may blunder for seconds on end
_CLOSE_FRACTION = 0.8  # of a frame's joints
_FINDING_S = 1.5  # is not counted

_CALIBRATED_BY_S = 20.0  # offline, the cameras start where they were found to be after this long
_FINAL_STEPS = 6  # of bundle adjustment then
_LOOK_AHEAD_S = 0.1  # offline, the other cameras' frames are played this early


class _Frame(NamedTuple):
    camera: int
    row: int
    observation: Observations


class _FoundCamera(NamedTuple):
    placement: Placement | None  # in the first camera's frame
    correction: PictureCorrection


@dataclass
class _Pass:
    """What came of playing a take."""

    poses: list[Pose]  # for the first camera's frames
    swapped_groups: list[Array]  # for each camera, (frames, 2)
    seeing_s: Array  # for each camera, how long it saw somebody while another did
    agreeing_s: Array  # and how long it agreed closely meanwhile
    calibrations: list[_FoundCamera]  # empty unless they were asked for


def track_take(
    person: Person,
    first: ObservedClip,
    others: Sequence[Observations],
    names: Sequence[str],
    *,
    is_offline: bool = False,
    on_progress: OnProgress = None,
) -> list[Pose]:
    """A pose for each frame of the first clip. `names` are all the clips', for errors. Progress is in those frames."""
    if len(others) >= MOST_CAMERAS:
        raise InputError(f"a take can have at most {MOST_CAMERAS} views, not {len(others) + 1}")
    clips, correlations = _on_one_clock(person.lifter, [first.observations, *others], names)
    live = _play(_new_rig(person, len(clips)), first, clips, on_progress, calibrates=is_offline)
    for camera, correlation in enumerate(correlations, 1):
        least = np.interp(correlation, _CORRELATIONS, _LEAST_AGREEING)
        if Source.PICTURE in (first.observations.source[0], others[camera - 1].source[0]):
            least *= _LENIENCE_IN_PICTURES
        judged_s = live.seeing_s[camera] - _FINDING_S
        if judged_s > _FINDING_S and live.agreeing_s[camera] < least * judged_s:
            raise _not_one_take(names[0], names[camera])
    return _play_offline(person, first, clips, live) if is_offline else live.poses


def _not_one_take(first: str, other: str) -> InputError:
    return InputError(
        f"{first} and {other} are not of one take: the movements in them do not match. Views must show one person "
        f"clearly, at the same time, from cameras that stand still, and start within {FURTHEST_APART_S:g} s"
    )


def _on_one_clock(
    lifter: Lifter, clips: Sequence[Observations], names: Sequence[str]
) -> tuple[list[Observations], list[float]]:
    """The clips on the first one's clock, less the frames outside it, and how well each other one matches it."""
    for clip, name in zip(clips, names, strict=True):
        if not clip.found.any():
            raise InputError(f"nobody was found in any of the {len(clip)} frames of {name}")
    first = clips[0]
    histories = _histories(lifter, clips)
    shifted = [first]
    correlations = []
    for clip, history, name in zip(clips[1:], histories[1:], names[1:], strict=True):
        shorter_s = min(np.ptp(own.times) if len(own) else 0 for own in (histories[0], history))
        match = matching.match(
            histories[0],
            history,
            expected_s=first.t[0] - clip.t[0],
            within_s=FURTHEST_APART_S + _SEARCH_MARGIN_S,
            span_s=_MATCHED_S,
            least_overlap_s=min(_LEAST_OVERLAP_S, shorter_s / 2),
        )
        if match is None or not (match.is_still or match.correlation > _LEAST_CORRELATION):
            raise _not_one_take(names[0], name)
        correlations.append(1.0 if match.is_still else match.correlation)
        t = clip.t + match.placement.clock_s
        is_inside = (t > first.t[0] - _LOOK_AHEAD_S) & (t < first.t[-1] + _LOOK_AHEAD_S)
        shifted.append(replace(clip, t=t, headset_t=t + (first.headset_t[0] - first.t[0]))[is_inside])
    return shifted, correlations


def _histories(lifter: Lifter, clips: Sequence[Observations]) -> list[RayHistory]:
    """The rays in the beginning of each clip."""
    beginnings = [clip[clip.found & (clip.t < clip.t[clip.found][0] + _MATCHED_S)] for clip in clips]
    histories = []
    for clip, estimate in zip(beginnings, estimate_clips(lifter, beginnings, None), strict=True):
        assert estimate
        histories.append(RayHistory.of_clip(clip[estimate.is_body], estimate[estimate.is_body]))
    return histories


def _new_rig(person: Person, count: int) -> Rig:
    rig = Rig(person, "0", shared_clock_error_s=_CLOCK_ERROR_S)
    for camera in range(1, count):
        rig.join(str(camera))
    return rig


def _in_order(clips: Sequence[Observations], look_ahead_s: float) -> Iterator[_Frame]:
    """Of frames at the same time, the first camera's comes last, so that its pose has the others."""
    times = np.concatenate([clip.t - (look_ahead_s + 1e-4) * (camera > 0) for camera, clip in enumerate(clips)])
    frames = [(camera, row) for camera, clip in enumerate(clips) for row in range(len(clip))]
    for index in times.argsort(kind="stable").tolist():
        camera, row = frames[index]
        yield _Frame(camera, row, clips[camera][row : row + 1])


def _play(
    rig: Rig, first: ObservedClip, clips: Sequence[Observations], on_progress: OnProgress, calibrates: bool
) -> _Pass:
    views = list(rig.lead.views.values())
    swapped_groups = [np.zeros((len(clip), 2), bool) for clip in clips]
    result = _Pass([], swapped_groups, np.zeros(len(clips)), np.zeros(len(clips)), [])
    player = DevicePlayer(rig.person, first)
    for camera, row, observation in _in_order(clips, 0):
        view = views[camera]
        player.play_until(observation.headset_t.item())
        pose = rig.track(view.name, observation)
        swapped_groups[camera][row] = view.swapped_groups
        if view.sees and views[0].sees:
            result.seeing_s[camera] += view.elapsed_s
            result.agreeing_s[camera] += view.elapsed_s * all(_agrees_closely(own, rig) for own in (view, views[0]))
        if camera == 0:
            result.poses.append(replace(pose, seen=rig.newest_pose.seen, is_repeat=False))
            if on_progress:
                on_progress(1)
        if calibrates and not result.calibrations and result.agreeing_s[1:].min(initial=np.inf) > _CALIBRATED_BY_S:
            result.calibrations = _calibrations(rig, views)
    if calibrates and not result.calibrations:
        result.calibrations = _calibrations(rig, views)
    return result


def _agrees_closely(view: RigCamera, rig: Rig) -> bool:
    return view is rig.lead.leader or (view.placement is not None and view.agreement.newest_fraction > _CLOSE_FRACTION)


def _calibrations(rig: Rig, views: Sequence[RigCamera]) -> list[_FoundCamera]:
    placed = [rig.lead.leader, *rig.lead.followers()]
    for _ in range(_FINAL_STEPS if len(placed) > 1 and len(rig.lead.leader.history) else 0):
        calibration.refine(placed, may_zoom=True, is_settled=False)
    origin = views[0].placement
    return [
        _FoundCamera(view.placement.seen_from(origin) if view.placement and origin else None, replace(view.correction))
        for view in views
    ]


def _play_offline(person: Person, first: ObservedClip, clips: Sequence[Observations], live: _Pass) -> list[Pose]:
    """A second pass, with the cameras calibrated from the first frame on, and each clip lifted in both directions."""
    corrected = []
    for clip, found, groups in zip(clips, live.calibrations, live.swapped_groups, strict=True):
        own = found.correction.correct(clip)
        corrected.append(replace(own, points=sides.swap_back(own.points, groups)))
    with_somebody = [clip[clip.found] for clip in corrected]
    estimates = offline.estimate_both_ways(person.lifter, with_somebody, None)
    lifted = [_smoothed(clip, estimate) for clip, estimate in zip(with_somebody, estimates, strict=True)]

    offline.rewind(person, person.body.bones.proportions[0].copy())
    rig = _new_rig(person, len(clips))
    rig.body.measures_bones = False
    views = list(rig.lead.views.values())
    for view, found in zip(views[1:], live.calibrations[1:], strict=True):
        if found.placement:
            rig.place(view, found.placement)

    poses: list[Pose] = []
    player = DevicePlayer(person, first)
    for camera, _, observation in _in_order(corrected, _LOOK_AHEAD_S):
        player.play_until(observation.headset_t.item())
        pose = rig.track(views[camera].name, observation, next(lifted[camera]) if observation.found.item() else None)
        if camera == 0:
            keypoints = live.poses[len(poses)].keypoints
            poses.append(replace(pose, keypoints=keypoints, seen=rig.newest_pose.seen, is_repeat=False))
    return poses


def _smoothed(clip: Observations, estimate: Estimate | None) -> Iterator[Estimate]:
    """Each frame's estimate, with points that are as smooth as its body."""
    if estimate is None:
        return iter([])
    return iter(replace(estimate, points=offline.smooth_points(clip.t, estimate.points)).split())
