"""People who share a call get what each would get alone."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from helpers.scenes import positions, squats
from posewire import Tracker
from posewire.tracking.clips import ObservedClip, track_clips
from posewire.tracking.observation import observe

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
