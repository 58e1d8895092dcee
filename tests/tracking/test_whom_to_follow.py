"""Whom a camera follows when several people are in view, with the real detector."""

from itertools import groupby

import numpy as np
import pytest

from helpers.two_people import WIDTH, Actor, Scene, sitting_man, squatting_woman, times
from posewire import InputError, Tracker
from posewire.tracking.image_observer import ImageObserver
from posewire_models.detector.blazepose import BlazePose
from posewire_models.detector.default import default_detector
from posewire_models.detector.region_tracking import RegionTracker


@pytest.fixture(scope="module")
def far(videos):
    return Actor(squatting_woman(videos), left=650, height=300)


@pytest.fixture(scope="module")
def near(videos):
    return Actor(sitting_man(videos), left=0, height=470)


def followed(tracker, scene, start_s, end_s, wearer=None, hands=True):
    """Who is followed in each picture. The headset's clock is 0.1 s off."""
    names = []
    for t in times(start_s, end_s):
        if wearer:
            tracker.add_devices(t + 0.1, *wearer.devices(t)[: 3 if hands else 1])
        names.append(scene.who(tracker.track_image(scene.picture(t), t).keypoints, t))
    return names


def in_turn(names):
    return [name for name, _ in groupby(filter(None, names))]


def test_somebody_nearer_who_stays_takes_over_from_a_television_as_a_new_person(far, near):
    scene = Scene(television=far, user=near.during(1))
    observer = ImageObserver(default_detector(), None)
    seen = []
    for t in times(0, 5):
        observation = observer.observe(scene.picture(t), t)
        if observation.found.item():
            keypoints = observation.in_pixels(observation.points)[0]
            seen.append((scene.who(keypoints, t), observation.person.item(), observation.camera.item()))
    assert in_turn(seen) == [("television", 0, 0), ("user", 1, 0)]
    assert seen[25][0] == "television"


def test_somebody_at_about_the_same_distance_does_not_take_over(far, near):
    scene = Scene(first=Actor(far.clip, 650, 450), second=near.during(1))
    assert in_turn(followed(Tracker(), scene, 0, 5)) == ["first"]


def test_a_nearer_passer_by_who_hides_the_person_for_over_a_second_is_never_followed(far, near):
    scene = Scene(user=Actor(far.clip, 400, 300), passer_by=Actor(near.clip, WIDTH, 470, start_s=1, speed=-350))
    names = followed(Tracker(), scene, 0, 5.5)
    assert in_turn(names) == ["user"]
    assert names[-1] == "user"


@pytest.mark.parametrize("hands", [True, False])
def test_the_wearer_is_followed_though_somebody_nearer_came_first(far, near, hands):
    tracker = Tracker()
    names = followed(tracker, Scene(stranger=near, wearer=far.during(0.5)), 0, 6, far, hands)
    assert in_turn(names) == ["stranger", "wearer"]
    assert set(names[45:]) == {"wearer"}
    assert tracker.is_aligned


def test_the_wearer_is_not_given_up_for_somebody_nearer(far, near):
    assert in_turn(followed(Tracker(), Scene(wearer=far, stranger=near.during(1)), 0, 5, far)) == ["wearer"]


def test_somebody_alone_is_kept_whatever_the_headset_does(far, near):
    assert set(followed(Tracker(), Scene(alone=near), 0, 4, wearer=far)) == {"alone"}


def test_a_tap_chooses_until_a_tap_on_nobody(far, near):
    scene = Scene(near=near, far=far)
    tracker = Tracker()
    assert followed(tracker, scene, 0, 0.5)[-1] == "near"
    tracker.follow(*far.tap(0.5))
    assert set(followed(tracker, scene, 0.5, 4.5)[5:]) == {"far"}
    tracker.follow(0.99, 0.01)
    assert followed(tracker, scene, 4.5, 8)[-1] == "near"


def test_a_tap_on_the_person_followed_keeps_somebody_nearer_from_taking_over(far, near):
    scene = Scene(far=far, near=near.during(1))
    tracker = Tracker()
    followed(tracker, scene, 0, 0.5)
    tracker.follow(*far.tap(0.5))
    assert in_turn(followed(tracker, scene, 0.5, 5)) == ["far"]


def test_a_tapped_person_who_comes_back_is_taken_up_again(far, near):
    other = Actor(near.clip, 0, 320)
    scene = Scene(other=other, tapped=far.during(0, 1), back=Actor(far.clip, 760, 300, start_s=3.5))
    tracker = Tracker()
    tracker.follow(*far.tap(0))
    assert in_turn(followed(tracker, scene, 0, 6)[5:]) == ["tapped", "other", "back"]


@pytest.mark.parametrize("place", [(320, 240), (-0.1, 0.5), (np.nan, 0.5)])
def test_a_tap_outside_the_picture_is_refused(place):
    with pytest.raises(InputError, match="fractions of the picture's sides"):
        Tracker().follow(*place)


def test_a_camera_tries_each_other_person_in_turn_unless_it_is_sure(far, near):
    scene = Scene(left=Actor(far.clip, 0, 400), middle=Actor(near.clip, 230, 400), right=Actor(far.clip, 735, 400))
    observer = ImageObserver(default_detector(), None)

    def last_followed(start_s):
        for t in times(start_s, start_s + 2):
            observation = observer.observe(scene.picture(t), t)
        return scene.who(observation.in_pixels(observation.points)[0], t)

    names = [last_followed(0)]
    for start_s in (2, 4):
        observer.steering.try_another()
        names.append(last_followed(start_s))
    assert sorted(names) == ["left", "middle", "right"]

    observer.steering.tap(*scene.actors[names[-1]].tap(6))
    last_followed(6)
    observer.steering.try_another()
    assert last_followed(8) == names[-1]


@pytest.mark.parametrize("has_headset", [False, True])
def test_somebody_alone_gets_the_region_trackers_points_and_no_more_searches(detector, near, has_headset, monkeypatch):
    searches = []
    find = BlazePose.find
    monkeypatch.setattr(BlazePose, "find", lambda *arguments: searches.append(1) or find(*arguments))
    region_tracker = RegionTracker(detector)
    expected = [region_tracker.step(picture, 0.1).points for picture in near.clip.pictures]
    own_searches = len(searches)

    chooser = default_detector()
    for picture, rows, points in zip(near.clip.pictures, near.clip.devices, expected, strict=True):
        chooser.steering.set_devices(rows if has_headset else None)
        assert np.array_equal(chooser.detect(picture, 0.1), points)
    assert len(searches) == 2 * own_searches
    assert chooser.steering.is_sure == has_headset


def test_a_second_camera_leaves_a_stranger_for_the_person_whom_the_first_follows(far, near):
    first = Scene(user=near)
    second = Scene(stranger=Actor(far.clip, 650, 470), user=Actor(near.clip, 0, 400, start_s=0.5))
    tracker = Tracker()
    names = []
    for t in times(0, 8):
        tracker.track_image(first.picture(t), t, camera="first")
        names.append(second.who(tracker.track_image(second.picture(t), t, camera="second").keypoints, t))
    assert in_turn(names) == ["stranger", "user"]
