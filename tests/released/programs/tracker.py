from pathlib import Path

from posewire import Tracker
from posewire.files.video import Video

tracker = Tracker(height_m=1.78)
for t, image in Video(Path("dance.mp4")):  # any uint8 BGR arrays, with their times in seconds
    pose = tracker.track_image(image, t)
    if pose.tracked:
        print(pose.root, pose.rotations.shape, pose.positions().shape)  # (22, 4) and (22, 3)
