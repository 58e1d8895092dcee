from pathlib import Path

from posewire_client import Camera, Viewer

with Viewer(room="main") as viewer, Camera(room="main") as camera:
    camera.send_image(Path("frame.jpg").read_bytes(), t=0.0)
    pose = viewer.receive(timeout=60)  # or: for pose in viewer
    print(pose.tracked, dict(zip(viewer.skeleton.names, pose.array(), strict=True)))
