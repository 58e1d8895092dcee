"""MediaPipe Pose's landmarks in a video's pictures. `peer_tracking.py` runs this in MediaPipe's own environment.

Standard input has each picture's height and width as two int32, and then its BGR bytes. The .npy file that the argument
names gets (pictures, 33, 5): x and y in pixels from the centre, then x, y and z in metres from the hips; or NaN.
"""

import sys
from collections.abc import Iterator

import mediapipe
import numpy as np
from numpy.typing import NDArray

LANDMARKS = 33


def rgb_pictures() -> Iterator[NDArray[np.uint8]]:
    while header := sys.stdin.buffer.read(8):
        height, width = np.frombuffer(header, np.int32)
        bgr = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8).reshape(height, width, 3)
        yield np.ascontiguousarray(bgr[..., ::-1])


frames = []
with mediapipe.solutions.pose.Pose(model_complexity=1) as pose:
    for picture in rgb_pictures():
        found = pose.process(picture)
        rows = np.full((LANDMARKS, 5), np.nan)
        if found.pose_landmarks:
            fractions = np.array([(point.x, point.y) for point in found.pose_landmarks.landmark])
            rows[:, :2] = (fractions - 0.5) * (picture.shape[1], picture.shape[0])
            rows[:, 2:] = [(point.x, point.y, point.z) for point in found.pose_world_landmarks.landmark]
        frames.append(rows)
np.save(sys.argv[1], frames)
