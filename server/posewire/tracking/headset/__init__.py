"""Fusion of the camera with a headset and its controllers, for one person."""
