"""People who share a call get what each would get alone."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from helpers.headset import exercise, wearer
from helpers.scenes import positions, squats
from posewire import Tracker
from posewire.tracker import track_together
from posewire.tracking.clips import ObservedClip, track_clips
from posewire.tracking.observation import Observations, observe

SCENE = squats(np.arange(20) / 30)
CLIPS = st.tuples(
    st.sampled_from(["coco17", "body25", "h36m17"]), st.integers(1, 20), st.integers(0, 20), st.booleans()
)


def clip(layout, frames, gap, is_sideways):
    rows = SCENE.film(layout, roll=1.5 * is_sideways, noise_px=2)[0]
    rows[gap : gap + 3] = 0
    return observe(SCENE.times, (1280, 720), layout, rows, 1000)[:frames]


@settings(max_examples=10)
@given(st.lists(CLIPS, min_size=2, max_size=4))
def test_a_batch_changes_nobodys_poses(choices):
    clips = [clip(*choice) for choice in choices]
    together = track_clips(
        [Tracker(height_m=1.5 + i / 10).person for i in range(len(clips))], [ObservedClip(c) for c in clips]
    )
    for i, (seen, poses) in enumerate(zip(clips, together, strict=True)):
        tracker = Tracker(height_m=1.5 + i / 10)
        alone = [tracker.track(frame) for frame in seen.split()]
        assert [pose.tracked for pose in poses] == [pose.tracked for pose in alone]
        assert_allclose(positions(poses), positions(alone), atol=0.01)


@settings(max_examples=4)
@given(st.integers(0, 2**32 - 1))
def test_rooms_with_and_without_headsets_in_ever_changing_batches_get_their_own_poses(seed):
    rng = np.random.default_rng(seed)
    scene = exercise(1)
    clips = [observe(scene.times, (1280, 720), "coco17", scene.film(eye=(x, 1.3, 3.6))[0], 1000) for x in range(4)]
    devices = {0: wearer(scene, yaw=1).rows, 2: wearer(scene, yaw=-2, scale=1.1).rows}
    together = [Tracker() for _ in clips]
    alone = [Tracker() for _ in clips]
    for frame, t in enumerate(scene.times):
        for room, rows in devices.items():
            together[room].add_devices(t, *rows[frame])
            alone[room].add_devices(t, *rows[frame])
        for rooms in np.split(np.roll(range(4), rng.integers(4)), [rng.integers(1, 4)]):
            observations = [clips[room][[frame]] for room in rooms]
            poses = track_together([together[room] for room in rooms], Observations.concatenate(observations))
            expected = [alone[room].track(row) for room, row in zip(rooms, observations, strict=True)]
            assert [pose.fused for pose in poses] == [room in devices for room in rooms]
            assert_allclose(positions(poses), positions(expected), atol=0.015)


def test_trackers_with_different_models_each_use_their_own():
    models = ["refiner", "ensemble", "refiner"]
    observation = clip("coco17", 1, 5, False)
    together = track_together([Tracker(model=model) for model in models], observation[[0, 0, 0]])
    alone = [Tracker(model=model).track(observation) for model in models]
    assert_allclose(positions(together), positions(alone), atol=0.005)
    assert np.abs(alone[0].positions() - alone[1].positions()).max() > 0.02
