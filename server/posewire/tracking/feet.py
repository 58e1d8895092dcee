"""Hold planted feet still."""

import numpy as np

from posewire_protocol.arrays import Array, at_most

# For each foot: whether it is planted, where its ankle was put, and how far that was from its sighting.
STATE = [("planted", float, (2, 1)), ("ankles", float, (2, 3)), ("held_off", float, (2, 3))]
PLANT, LIFT = 0.6, 0.4  # chances of contact at which a foot is caught and let go
SLACK_M = 0.06  # how far a foot is held from where it is seen, before it is dragged along
RELEASE_S = 0.08
# A held ankle still drifts to where it is seen; upwards quickly, as the heel lifts.
CREEP_S = np.array([2.0, 0.15, 2.0])


def let_go(state: Array, people: Array | slice) -> None:
    state["planted"][people] = state["held_off"][people] = 0


def hold(state: Array, seen: Array, chance: Array, elapsed_s: Array) -> Array:
    """Where to put the ankles (people, 2, 3), given where they are seen and each one's chance of being planted."""
    was_planted = state["planted"]
    planted = chance[..., None] > PLANT - (PLANT - LIFT) * was_planted
    stays = planted * was_planted > 0
    off = np.where(stays, state["ankles"] - seen, state["held_off"])
    off = at_most(off, SLACK_M) * np.exp(elapsed_s[:, None] / -np.where(stays, CREEP_S, RELEASE_S))
    state["planted"], state["held_off"] = planted, off
    state["ankles"] = ankles = seen + off
    return ankles
