"""The detector, which finds keypoints in pictures, and the lifter, which turns keypoints into a 3D pose."""

import os

# Importing ONNX Runtime makes a lasting device identifier and starts reporting to Microsoft, unless this is set by then
# (see Privacy.md in its package). Here it comes before every module that uses it, and child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
