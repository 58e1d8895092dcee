"""What tracking remembers of each person, and the step that takes many people one frame on at once.

A person's numbers are one row of `STATE`, all zero at the start. Each stage names its own fields,
and changes them in place.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posewire.tracking import estimator, grounding, physique, steadier
from posewire.tracking.estimator import Estimate
from posewire.tracking.headset.fusion import Fusion
from posewire.tracking.observation import in_pixels
from posewire.tracking.pose import Pose, t_pose
from posewire_models import inputs
from posewire_models.lifter import Lifter
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import xyzw_from_matrix

STATE = np.dtype([*estimator.STATE, *steadier.STATE, *physique.STATE, *grounding.STATE])


class Person:
    def __init__(self, lifter: Lifter, height_m: float | None = None) -> None:
        self.lifter, self.past, self.height_m = lifter, lifter.new_past(), height_m
        self.numbers = np.zeros((1, STATE.itemsize // 8))
        self.state = self.numbers.view(STATE)[0]
        self.fusion: Fusion | None = None
        self.settle(None)

    def settle(self, proportions: Array | None) -> None:
        """Take these proportions, or the standard ones, and stand in a T-pose."""
        proportions = np.ones(len(skeleton.PROPORTIONS)) if proportions is None else proportions
        physique.set_height(self.state, self.height_m)
        physique.measure(self.state, proportions[None], np.ones((1, 1)), np.ones(1, bool))
        self.pose = t_pose(self.state["offsets"][0].copy())  # the last one by the camera alone


def step(people: Sequence[Person], seen: Array) -> list[Pose]:
    """Each person's pose in their own observation. They must all have the same lifter."""
    prepare(people, seen)
    rows = seen["found"].nonzero()[0]
    present, found = [people[row] for row in rows.tolist()], seen if len(rows) == len(people) else seen[rows]
    estimate = None
    if present:
        state = gather(present)
        estimate = estimator.estimate(present[0].lifter, [person.past for person in present], state, found)
        is_picture = found["context"][:, inputs.HAS_DEPTH]
        rotations = steadier.steady(state, estimate.body.rotations, estimate.elapsed_s, estimate.is_first, is_picture)
        estimate = estimate._replace(body=estimate.body._replace(rotations=rotations))
        changed = physique.measure(state, estimate.body.proportions, estimate.elapsed_s, estimate.is_first)
        place(present, state, found, estimate, changed)
        scatter(present, state)
    return finish(people, seen, rows, estimate)


def gather(people: Sequence[Person]) -> Array:
    if len(people) == 1:
        return people[0].state
    return np.concatenate([person.numbers for person in people]).view(STATE)[:, 0]


def scatter(people: Sequence[Person], state: Array) -> None:
    if len(people) > 1:
        for person, numbers in zip(people, state[:, None].view(float), strict=True):
            person.numbers[0] = numbers


def prepare(people: Sequence[Person], seen: Array) -> None:
    """Give each person their height, and each observation its devices."""
    for row, person in enumerate(people):
        if person.fusion:
            physique.set_height(person.state, person.height_m or person.fusion.stature.height_m)
            person.fusion.prepare(seen[row], person.state["scale"].item())


def place(people: Sequence[Person], state: Array, seen: Array, estimate: Estimate, changed: Array) -> None:
    """Ground everybody, and keep the poses. `offsets` is a new array only for those whose bones have `changed`."""
    root, world, contacts = grounding.ground(state, estimate)
    rotations, keypoints = xyzw_from_matrix(skeleton.local_from_world(world)), in_pixels(seen, estimate.points)
    for row, (person, t) in enumerate(zip(people, seen["t"].tolist(), strict=True)):
        offsets = state["offsets"][row].copy() if changed[row] else person.pose.offsets
        if estimate.is_body[row]:
            person.pose = Pose(t, True, root[row], rotations[row], offsets, contacts[row], keypoints[row], seen=True)


def finish(people: Sequence[Person], seen: Array, rows: Array, estimate: Estimate | None) -> list[Pose]:
    """Everybody's pose, given that the people at `rows` have just been placed by `estimate`."""
    placed = {row: index for index, row in enumerate(rows.tolist()) if estimate and estimate.is_body[index]}
    poses = []
    for row, person in enumerate(people):
        pose = person.pose
        if row not in placed:
            pose = replace(pose, t=seen["t"][row].item(), tracked=False, seen=False, keypoints=None)
        if person.fusion:
            if row not in placed and physique.fit(person.state)[0]:
                person.pose = pose = replace(pose, offsets=person.state["offsets"][0].copy())
            own = estimate.at(placed[row]) if estimate and row in placed else None
            pose = person.fusion.finish(seen[row], pose, own, person.state["scale"].item())
        poses.append(pose)
    return poses
