"""Read the keypoint files that pose estimators write.

Each format's reader gives `Detections`, which hold what the file says and no more.
`settle` makes a `KeypointClip` of them.
"""

from posewire.files.keypoints.reader import is_keypoint_file, read_keypoints

__all__ = ["is_keypoint_file", "read_keypoints"]
