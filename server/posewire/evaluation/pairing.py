"""Find each take's 3D, keep the subjects that were asked for, and check that the two belong together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.parts import Film, Footage, Key, Truth
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

_RUN_ON_FRAMES, _RUN_ON_SHARE = 25, 0.25  # how far a video may outlast its motion capture: the greater of these
_FURTHEST = 1e7


class Match(NamedTuple):
    key: Key
    seen: Footage | Film
    truth: Truth


def match(views: list[Footage | Film], truths: list[Truth], notes: list[str]) -> list[Match]:
    if not views:
        raise InputError(
            "there is 3D without 2D; add the keypoints or the video, such as data_2d_h36m_gt.npz or D2_Positions"
            if truths
            else "there is nothing to score; give 2D keypoints or video, and their 3D truth"
        )
    complete = [Match(view.key, view, view.truth) for view in views if isinstance(view, Footage) and view.truth]
    views = [view for view in views if isinstance(view, Film) or not view.truth]
    if views and not truths:  # a file's own 2D gives way to one that came without 3D
        truths = [found.truth for found in complete]
    by_take = defaultdict(list)
    for truth in truths:
        by_take[truth.key.take.casefold()].append(truth)

    matches, alone = [], []
    for view in views:
        only = truths[0] if len(views) == len(truths) == 1 else None
        if partner := _truth_for(view, by_take[view.key.take.casefold()]) or only:
            ours, theirs = view.key, partner.key
            key = Key(ours.subject or theirs.subject, theirs.take if theirs.subject else ours.take, ours.camera)
            matches.append(Match(key._replace(camera=key.camera or theirs.camera), view, partner))
        else:
            alone.append(view)
    used = {id(found.truth) for found in matches}
    matches += [found for found in complete if id(found.truth) not in used]
    if not matches:
        raise InputError(
            f"{alone[0].origin} has 2D without 3D: no truth was given for {alone[0].key}. "
            + (
                f"The 3D is of {_some([truth.key for truth in truths])}; name the files of one take alike"
                if truths
                else "Add it, such as data_3d_h36m.npz, D3_Positions, or a clip's `truth` field"
            )
        )
    if alone:
        notes.append(f"Left out for lack of 3D: {_some([view.key for view in alone])}.")
    return _once_each(matches, notes)


def _truth_for(view: Footage | Film, candidates: list[Truth]) -> Truth | None:
    """Among those of the same take's name, the one that agrees in most: the camera's own 3D before the world's."""
    ranked = defaultdict(list)
    for truth in candidates:
        pairs = [(view.key.subject, truth.key.subject), (view.key.camera, truth.key.camera)]
        if all(ours == theirs or not ours or not theirs for ours, theirs in pairs):
            ranked[tuple(ours == theirs for ours, theirs in pairs)].append(truth)
    best = ranked[max(ranked)] if ranked else []
    if len(best) > 1:
        raise InputError(
            f"{view.origin} fits more than one 3D take: {_some([f'{t.key} in {t.origin}' for t in best])}. "
            "Give each once, with its subject in the name, as in S9/Directions 1.54138969.cdf; a zip keeps the folders"
        )
    return best[0] if best else None


def _once_each(matches: list[Match], notes: list[str]) -> list[Match]:
    has_keypoints = {found.key for found in matches if isinstance(found.seen, Footage)}
    kept = [found for found in matches if isinstance(found.seen, Footage) or found.key not in has_keypoints]
    if len(kept) < len(matches):
        notes.append("Videos were passed over where keypoints of the same take were given.")
    for key, count in Counter(found.key for found in kept if found.key.camera).items():
        if count > 1:
            origins = " and ".join(found.seen.origin for found in kept if found.key == key)
            raise InputError(f"the 2D of {key} is given twice, in {origins}; evaluate them one at a time")
    return kept


def select(matches: list[Match], subjects: Sequence[str]) -> list[Match]:
    """Those of `subjects` that are present."""
    wanted = {h36m.subject_name(subject) for subject in subjects}
    if not (chosen := [found for found in matches if found.key.subject in wanted]):
        present = _some(sorted({found.key.subject for found in matches} - {""}), 12) or "no named subject"
        raise InputError(f"none of the subjects {_some(subjects, 12)} is in these files, which have {present}")
    return chosen


def checked(key: Key, seen: Footage, truth: Truth) -> tuple[Footage, Truth]:
    """The two at one length, the 2D with confidences, and the 3D with its layout."""
    points, joints = seen.keypoints, truth.joints
    layout = truth.layout or (h36m.LAYOUT if joints.shape[1] == 17 else seen.layout)
    if joints.shape[1:] != (len(LAYOUTS[layout]), 3):
        raise InputError(
            f"{truth.origin}: the 3D of {key} has {joints.shape[1]} joints, but {layout} has {len(LAYOUTS[layout])}"
        )
    if not len(joints):
        raise InputError(f"{truth.origin}: the 3D of {key} has 0 frames")
    spare = max(_RUN_ON_FRAMES, _RUN_ON_SHARE * len(joints)) if seen.may_run_on else 0
    if not 0 <= len(points) - len(joints) <= spare:
        raise InputError(
            f"the lengths do not match: {key} has {len(points)} frames of 2D in {seen.origin}, "
            f"and {len(joints)} frames of 3D in {truth.origin}"
        )
    points = points[: len(joints)]
    for what, origin, array in (("2D", seen.origin, points), ("3D", truth.origin, joints)):
        if (wrong := ~(np.abs(array) < _FURTHEST).all((1, 2))).any():
            raise InputError(f"{origin}: the {what} of {key} holds NaN or infinity, first in frame {wrong.argmax()}")
    if not 0.2 < (extent := np.median(np.ptp(joints, axis=1).max(1))) < 4:
        raise InputError(f"{truth.origin}: the body of {key} would be {extent:.3g} m long; are its units right?")
    if points.shape[2] == 2:
        points = np.dstack([points, points.any(2)])  # without confidences, files write a missing point as (0, 0)
    seen = replace(seen, key=key, keypoints=points, times=seen.times[: len(joints)], truth=None)
    return seen, replace(truth, layout=layout)


def _some(things: Sequence[object], most: int = 4) -> str:
    return ", ".join(str(thing)[:160] for thing in things[:most]) + f" and {len(things) - most} more" * (
        len(things) > most
    )
