"""Fusion with a headset and its controllers. Start at `fusion.py`.

These stages take one person at a time, so their arrays do not lead with the person. Where an array has three rows,
they are the head, the left hand and the right.
"""
