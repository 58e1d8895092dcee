"""From frames to poses on the floor. Nothing here knows of sockets or files.

Start at `pipeline.py`, which shows the whole way of a frame. `state.py` has what is remembered between frames.
Arrays lead with the person, so a shape such as (3,) in a comment is that of one person's row.
docs/conventions.md defines the coordinate frames and the words.
"""
