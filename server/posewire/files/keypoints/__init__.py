"""Read the keypoint files that pose estimators write.

`reader` sends a path to its format's reader. Each of those gives `Detections`, which hold what the file says and no
more. `assembly` then works out the layout, the times and whom to follow, and makes a `KeypointClip`.
"""

from posewire.files.keypoints.reader import is_keypoint_file, read_keypoints

__all__ = ["is_keypoint_file", "read_keypoints"]
