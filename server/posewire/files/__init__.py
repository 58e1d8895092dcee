"""Reading videos, keypoint files and recordings, and writing motion files and previews."""
