"""One body from several cameras, which are calibrated from the person's own movement.

Start at `rig.py`. Every camera lifts its own frames, which gives `joint_rays`. `matching` finds a new camera roughly,
`bundle` refines all of them, `agreement` says whether one still counts, and `body_fit` fits one body to all their rays.
"""
