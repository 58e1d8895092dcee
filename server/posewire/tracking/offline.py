"""Use later frames as well as earlier ones: lift forwards and backwards, average the two, smooth, and then ground."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posewire.tracking import camera_up, pipeline
from posewire.tracking.clips import DevicePlayer, ObservedClip, OnProgress, estimate_clips, no_devices
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import Observations
from posewire.tracking.person import Person
from posewire.tracking.pose import Pose
from posewire_models import inputs
from posewire_models.lifter import LiftedBody, Lifter
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, dot, unit
from posewire_protocol.rotations import nearest_rotation

# Standard deviations of Gaussian windows.
_BODY_SMOOTHING_S = 0.04
_UP_SMOOTHING_S = 10.0
_UP_SAMPLE_STEP_S = 0.5  # up changes slowly, and so wide a window would cost a lot at the frames' own rate
_WIDEST_WINDOW = 100  # samples to each side
_LEAST_WINDOW_WEIGHT = 0.01

_WARM_AFTER_S = 0.4  # a pass counts for less until it has this much behind it
_COLD_WEIGHT = 0.2  # a warm pass weighs 1 more
_BACKWARDS = slice(None, None, -1)


def track_clips_offline(
    people: Sequence[Person], clips: Sequence[ObservedClip], on_progress: OnProgress = None
) -> list[list[Pose]]:
    """As `clips.track_clips`, using later frames as well as earlier ones."""
    poses: dict[int, list[Pose]] = {}
    for lifter in {person.lifter for person in people}:
        indices = [index for index, person in enumerate(people) if person.lifter is lifter]
        found = [clips[index].observations[clips[index].observations.found] for index in indices]
        devices = [_devices_by_live_pass(people[index], clips[index]) for index in indices]
        for index, estimate in zip(indices, estimate_both_ways(lifter, found, devices, on_progress), strict=True):
            poses[index] = _place(people[index], clips[index], estimate)
    return [poses[index] for index in range(len(people))]


def _devices_by_live_pass(person: Person, clip: ObservedClip) -> Array:
    """The lifter's `devices` in each frame with somebody in it. They need the camera's place in the headset's space."""
    if not clip.has_devices:
        return no_devices(int(clip.observations.found.sum()))
    devices = np.zeros((len(clip.observations), *inputs.DEVICES_SHAPE), np.float32)
    player = DevicePlayer(person, clip)
    for frame, observation in enumerate(clip.observations.split()):
        player.play_until(observation.headset_t.item())
        pipeline.track([person], observation)
        if person.fusion:
            devices[frame] = person.fusion.lifter_devices
    return devices[clip.observations.found]


def estimate_both_ways(
    lifter: Lifter, clips: Sequence[Observations], devices: Sequence[Array] | None, on_progress: OnProgress = None
) -> list[Estimate | None]:
    """As `clips.estimate_clips`, averaged with a second pass from each clip's end to its start."""
    forwards = estimate_clips(lifter, clips, devices, on_progress)
    reversed_clips = [_reverse(clip, forward) for clip, forward in zip(clips, forwards, strict=True)]
    backwards = estimate_clips(lifter, reversed_clips, devices and [reverse_devices(rows) for rows in devices])
    for clip, forward, backward in zip(clips, forwards, backwards, strict=True):
        if forward is not None and backward is not None:
            _merge(clip.t, forward, backward[_BACKWARDS])
    return forwards


def _reverse(clip: Observations, forward: Estimate | None) -> Observations:
    """The backward pass takes the forward pass's left and right, so that the two never disagree about them."""
    if forward is None:
        return clip
    return replace(clip, t=-clip.t, points=forward.points)[_BACKWARDS]


def reverse_devices(devices: Array) -> Array:
    """The lifter's `devices` (frames, 3, 10) as they would be if time ran backwards."""
    backwards = devices[_BACKWARDS].copy()
    backwards[inputs.HEAD_MOTION] *= -1
    return backwards


def _merge(times: Array, forward: Estimate, backward: Estimate) -> None:
    """Improve `forward` in place, one unbroken run of frames at a time."""
    forward.is_body &= backward.is_body
    backward.body.velocity *= -1
    for frames in np.split(np.arange(len(times)), np.flatnonzero(forward.step.is_restart))[1:]:
        run = frames[forward.is_body[frames]]
        if len(run):
            forward.body[run] = _merge_bodies(times[run], forward.body[run], backward.body[run])
            forward.up.mean[run] = _merge_ups(times, run, forward.up.mean[run], backward.up.mean[run])


def _merge_bodies(times: Array, forward: LiftedBody, backward: LiftedBody) -> LiftedBody:
    history_s = np.stack([times - times[0], times[-1] - times])
    weights = np.minimum(history_s / _WARM_AFTER_S, 1) + _COLD_WEIGHT
    weights /= weights.sum(0)
    pairs = zip(vars(forward).values(), vars(backward).values(), strict=True)
    averages = (np.einsum("pf,pf...->f...", weights, np.stack(pair)) for pair in pairs)
    merged = LiftedBody(*(_gaussian_average(times, average, _BODY_SMOOTHING_S) for average in averages))
    merged.rotations = nearest_rotation(merged.rotations)
    return merged


def _merge_ups(all_times: Array, run: Array, forward: Array, backward: Array) -> Array:
    """Where one pass has taken the camera for turned and the other has not, the one that has seen more decides."""
    times = all_times[run]
    forward_has_seen_more = times - all_times[0] > all_times[-1] - times
    better_informed = np.where(forward_has_seen_more[:, None], forward, backward)
    ups = np.where(dot(forward, backward) > camera_up.AGREES, (forward + backward) / 2, better_informed)
    samples = np.arange(times[0], times[-1] + 2 * _UP_SAMPLE_STEP_S, _UP_SAMPLE_STEP_S)
    smoothed = _gaussian_average(samples, _interpolate(samples, times, ups), _UP_SMOOTHING_S)
    return unit(_interpolate(times, samples, smoothed))


def _interpolate(wanted: Array, times: Array, vectors: Array) -> Array:
    return np.column_stack([np.interp(wanted, times, component) for component in vectors.T])


def _gaussian_average(times: Array, values: Array, deviation_s: float) -> Array:
    """Smoothing that has no delay, and takes uneven times."""
    flat = values.reshape(len(times), -1)
    total = flat.copy()
    total_weight = np.ones((len(times), 1))
    for shift in range(1, min(len(times), _WIDEST_WINDOW)):
        earlier = slice(None, -shift)
        later = slice(shift, None)
        weight = np.exp(-0.5 * ((times[later] - times[earlier]) / deviation_s) ** 2)[:, None]
        if weight.max() < _LEAST_WINDOW_WEIGHT:
            break
        for own, neighbours in ((later, earlier), (earlier, later)):
            total[own] += weight * flat[neighbours]
            total_weight[own] += weight
    return (total / total_weight).reshape(values.shape)


def smooth_points(times: Array, points: Array) -> Array:
    """The lifter's points (frames, 27, 4), each averaged with its neighbours in time by their confidence."""
    confidence = points[..., 2:3]
    averages = _gaussian_average(times, np.dstack([points[..., :2] * confidence, confidence]), _BODY_SMOOTHING_S)
    return np.dstack([averages[..., :2] / (averages[..., 2:] + 1e-9), points[..., 2:]])


def rewind(person: Person, proportions: Array) -> None:
    """For a second pass over a clip, keep only the person's size and how far apart the clocks are."""
    if person.fusion:
        person.given_height_m = person.given_height_m or person.fusion.measured_height_m
        person.fusion = person.fusion.rewound()
    person.reset(proportions)


def _place(person: Person, clip: ObservedClip, estimate: Estimate | None) -> list[Pose]:
    """Ground a clip with one set of bone lengths. `estimate` has a row for each frame in which somebody was found."""
    if estimate is not None and estimate.is_body.any():
        rewind(person, estimate.body.proportions[estimate.is_body].mean(0))
    else:
        rewind(person, np.ones(len(skeleton.PROPORTIONS)))

    poses = []
    player = DevicePlayer(person, clip)
    estimates = iter([] if estimate is None else estimate.split())
    for observation in clip.observations.split():
        player.play_until(observation.headset_t.item())
        if observation.found.item():
            own = next(estimates)
            pipeline.read_headsets([person], observation)
            placed = pipeline.place_in_world([person], person.camera, person.body, observation, own)
            poses += pipeline.fuse_headsets([person], observation, placed, own)
        else:
            poses.append(pipeline.track_unseen(person, observation))
    return poses
