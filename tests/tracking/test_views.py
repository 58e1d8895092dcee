"""Several cameras, live. Errors are in space, against a known body, and one camera's is about 60 mm."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from helpers.headset import wearer
from helpers.scenes import LIMBS, positions
from helpers.views import SIZE, Phone, dance, play, stand
from posewire import InputError, Tracker
from posewire.tracker import track_together
from posewire.tracking.observation import Observations, observe
from posewire.tracking.views.status import LITTLE_BENEFIT
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.mirroring import mirror_indices
from posewire_protocol.rotations import matrix_from_xyzw

FIRST = Phone("first", bearing_deg=-15)
SECOND = Phone("second", bearing_deg=70, height_m=0.8, start_s=0.51, clock_s=500, focal_px=900)
OTHER_SIDE = np.array(mirror_indices(LAYOUTS["coco17"]))
TRIANGULATED_MM = 22
NO_JUMP_MM = 25  # a moved camera that was believed would move the body by 300


@cache
def alone():
    return play([FIRST], 4)


def status(played, name):
    return next(camera for camera in played.tracker.cameras() if camera.name == name)


def test_a_second_camera_is_found_where_it_stands_and_more_than_halves_the_error():
    played = play([FIRST, SECOND], 4)
    assert played.times_in("second", "in_use")[0] < SECOND.start_s + 1.5
    assert played.error_mm(2) < min(TRIANGULATED_MM, alone().error_mm(2) / 2)
    assert played.largest_jump_mm(0.5) < NO_JUMP_MM

    first, second = played.tracker.cameras()
    assert (first.is_leading, second.is_leading) == (True, False)
    assert second.agreement > 0.9
    assert second.benefit > 0.95
    assert_allclose([first.position[1], second.position[1]], [FIRST.height_m, SECOND.height_m], atol=0.2)
    assert_allclose(np.linalg.norm(first.position - second.position), np.linalg.norm(FIRST.eye - SECOND.eye), rtol=0.06)
    to_person = played.poses[-1].root - second.position
    assert -matrix_from_xyzw(second.rotation)[:, 2] @ to_person > 0.98 * np.linalg.norm(to_person)


def test_four_cameras_at_their_own_rates_and_no_fifth():
    third = Phone("third", 140, fps=24, start_s=1.2, clock_s=-9)
    played = play([FIRST, SECOND, third, Phone("fourth", -80, fps=10, start_s=0.2)], 4)
    assert set(played.states[-1].values()) == {"in_use"}
    assert played.error_mm(2.5) < TRIANGULATED_MM
    with pytest.raises(InputError, match="at most 4 cameras"):
        played.tracker.add_camera("fifth")


def test_a_guessed_focal_length_is_refined():
    played = play([FIRST, replace(SECOND, focal_px=600, knows_focal=False)], 6)
    assert status(played, "first").focal_px == FIRST.focal_px
    assert 550 < status(played, "second").focal_px < 900  # from 1024
    assert played.error_mm(3) < TRIANGULATED_MM


def test_a_camera_on_a_stranger_changes_nothing():
    played = play([FIRST, replace(SECOND, act=lambda times: dance(times, seed=5))], 4)
    assert played.states[-1]["second"] == "disagrees"
    assert_allclose(played.joints, alone().joints, atol=1e-5)


def test_cameras_side_by_side_do_no_harm_and_are_told_to_move():
    beside = replace(SECOND, bearing_deg=-10, height_m=FIRST.height_m, start_s=0.01)
    played = play([FIRST, beside], 4)
    assert played.error_mm(1) < min(alone().error_mm(1), play([beside], 4).error_mm(1))
    assert status(played, "second").benefit < LITTLE_BENEFIT


def test_a_person_who_keeps_still_gains_too():
    phones = [replace(phone, act=stand) for phone in (FIRST, SECOND)]
    errors_mm = [play(some, 3).error_mm(2, act=stand) for some in (phones, phones[:1], phones[1:])]
    assert errors_mm[0] < min(errors_mm[1:])


def test_a_mirrored_camera_is_used_and_gets_its_own_keypoints_back():
    def mirror(rows, _):
        rows[:] = rows[:, OTHER_SIDE]
        rows[..., 0] = SIZE[0] - rows[..., 0]

    mirrored = replace(SECOND, spoil=mirror, knows_focal=False)
    played = play([FIRST, mirrored], 4)
    assert status(played, "second").is_mirrored
    assert played.error_mm(2) < TRIANGULATED_MM

    times, rows = mirrored.film(4.02)
    answer = played.tracker.track_keypoints(rows[-1], times[-1] + 500, layout="coco17", size=SIZE, camera="second")
    assert_allclose(answer.keypoints[:17], rows[-1], atol=0.01)


@pytest.mark.parametrize("bumped", [0, 1])
def test_a_bumped_camera_moves_nobody_and_is_found_again(bumped):
    def bump(rows, times):
        rows[times > 2.5, :, :2] += (120, 10)

    phones = [FIRST, SECOND]
    phones[bumped] = replace(phones[bumped], spoil=bump)
    played = play(phones, 5.5)
    assert 2.5 < played.times_in(phones[bumped].name, "calibrating")[-1] < 4.5
    assert played.largest_jump_mm(1) < 2 * NO_JUMP_MM
    assert played.error_mm(4.7) < TRIANGULATED_MM


@pytest.mark.parametrize(("swapping", "points"), [(0, slice(13, 17)), (1, slice(17))])
def test_one_view_overrules_the_others_swapped_sides(swapping, points):
    def swap(rows, times):
        rows[times > 2.5, points] = rows[times > 2.5][:, OTHER_SIDE[points]]

    phones = [FIRST, SECOND]
    phones[swapping] = replace(phones[swapping], spoil=swap)
    assert play(phones, 4).error_mm(2.5) < TRIANGULATED_MM


def test_a_low_camera_adds_the_legs_that_the_other_does_not_show():
    def hide(points):
        return lambda rows, _: rows[:, points].fill(0)

    to_the_knees = replace(FIRST, spoil=hide(slice(15, 17)))
    from_the_hips = replace(SECOND, height_m=0.4, spoil=hide(slice(11)))
    errors_mm = [
        play(some, 5).error_mm(3, joints=LIMBS[-4:]) for some in ([to_the_knees, from_the_hips], [to_the_knees])
    ]
    assert errors_mm[0] < 0.6 * errors_mm[1]


@pytest.mark.parametrize("late", [0, 1])
def test_a_late_camera_helps_and_does_not_delay_the_pose(late):
    phones = [FIRST, SECOND]
    phones[late] = replace(phones[late], late_s=0.15, jitter_s=0.06)
    played = play(phones, 5)
    settled = played.times > 2.5
    assert_array_equal(played.arrivals[settled], played.times[settled])
    assert np.diff(played.times[settled]).max() < 1.01 / 30
    assert np.diff(played.times).min() > 0
    assert 0.1 < status(played, phones[late].name).late_s < 0.22
    assert played.error_mm(2.5) < 0.8 * play([phones[1 - late]], 5).error_mm(2.5)


@pytest.mark.parametrize("is_announced", [False, True])
@pytest.mark.parametrize("going", [0, 1])
def test_the_body_carries_on_without_a_jump_when_a_camera_goes(going, is_announced):
    phones = [FIRST, SECOND]
    name = phones[going].name
    phones[going] = replace(phones[going], stop_s=2.5)

    def announce(tracker, now):
        if is_announced and now > 2.5:
            tracker.remove_camera(name)

    played = play(phones, 4, before_frame=announce)
    assert played.largest_jump_mm(0.5) < NO_JUMP_MM
    assert np.diff(played.arrivals).max() < 0.1
    assert played.states[-1].get(name) == (None if is_announced else "silent")
    assert (played.tracker.views.rig is None) == is_announced  # so that it is batched again


def test_a_camera_with_no_place_takes_over_from_one_that_sees_nobody():
    played = play([replace(FIRST, spoil=lambda rows, _: rows.fill(0)), SECOND], 2)
    assert played.states[-1] == {"first": "nobody", "second": "in_use"}
    assert all(pose.tracked for pose, t in zip(played.poses, played.times, strict=True) if t > SECOND.start_s)


def test_with_a_headset_the_feet_and_the_cameras_are_in_its_space_whichever_leads():
    times = np.arange(5 * 60) / 60
    worn = wearer(dance(times))
    samples = list(zip(times, worn.rows, strict=True))

    def send_devices(tracker, now):
        while samples and samples[0][0] <= now:
            t, rows = samples.pop(0)
            tracker.add_devices(t, *rows)

    played = play([replace(FIRST, stop_s=4.5), SECOND], 5, before_frame=send_devices)
    errors_mm = 1000 * np.linalg.norm(played.joints - wearer(dance(played.times)).joints, axis=2)
    assert errors_mm[(played.times > 3) & (played.times < 4.5)][:, LIMBS[-2:]].mean() < 35
    assert errors_mm[played.times > 4.5][:, LIMBS].mean() < 50
    eye = wearer(replace(dance(times[:1]), joints=np.tile(SECOND.eye, (1, 22, 1)))).joints[0, 0]
    assert_allclose(status(played, "second").position, eye, atol=0.25)


def test_rooms_of_one_and_of_two_cameras_share_a_call():
    first, second = (
        observe(times, SIZE, "coco17", rows, 1000)
        for times, rows in (FIRST.film(2), replace(SECOND, start_s=0).film(2))
    )
    together = [Tracker(), Tracker()]
    apart = [Tracker(), Tracker()]
    rows = [(0, "first"), (1, ""), (0, "second")]
    for trackers in (together, apart):
        for room, name in rows:
            trackers[room].add_camera(name)
    for frames in zip(first.split(), first.split(), second.split(), strict=False):
        trackers = [together[room] for room, _ in rows]
        poses = track_together(trackers, Observations.concatenate(frames), [name for _, name in rows])
        expected = [apart[room].track(frame, name) for (room, name), frame in zip(rows, frames, strict=True)]
        assert [pose.is_repeat for pose in poses] == [False, False, True]
        assert_allclose(positions(poses), positions(expected), atol=1e-4)
    assert together[0].cameras()[1].state == "in_use"
