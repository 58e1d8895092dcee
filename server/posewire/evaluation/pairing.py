"""Find each take's 3D, keep the subjects that were asked for, and check that the two belong together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.parts import Take2D, Take3D, TakeKey, TakeVideo
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

# How far a video may outlast its motion capture: the greater of these.
_RUN_ON_FRAMES = 25
_RUN_ON_FRACTION = 0.25

_LARGEST_COORDINATE = 1e7  # anything larger stands for infinity
_SHORTEST_BODY_M = 0.2
_LONGEST_BODY_M = 4
_TAKES_LISTED = 4  # in a message
_SUBJECTS_LISTED = 12


class PairedTake(NamedTuple):
    key: TakeKey
    view: Take2D | TakeVideo
    truth: Take3D


def pair(views: list[Take2D | TakeVideo], truths: list[Take3D], notes: list[str]) -> list[PairedTake]:
    if not views and truths:
        raise InputError(
            "there is 3D without 2D; add the keypoints or the video, such as data_2d_h36m_gt.npz or D2_Positions"
        )
    if not views:
        raise InputError("there is nothing to score; give 2D keypoints or video, and their 3D truth")
    in_one_file = [PairedTake(view.key, view, view.truth) for view in views if isinstance(view, Take2D) and view.truth]
    views = [view for view in views if isinstance(view, TakeVideo) or not view.truth]
    if views and not truths:  # a file's own 2D gives way to one that came without 3D
        truths = [take.truth for take in in_one_file]
    truths_by_name = defaultdict(list)
    for truth in truths:
        truths_by_name[truth.key.take.casefold()].append(truth)
    only_truth = truths[0] if len(views) == len(truths) == 1 else None  # these two pair whatever their names

    paired: list[PairedTake] = []
    unpaired: list[Take2D | TakeVideo] = []
    for view in views:
        if partner := _truth_for(view, truths_by_name[view.key.take.casefold()]) or only_truth:
            paired.append(PairedTake(_joint_key(view.key, partner.key), view, partner))
        else:
            unpaired.append(view)
    used = {id(take.truth) for take in paired}
    paired += [take for take in in_one_file if id(take.truth) not in used]
    if not paired:
        raise _no_truth(unpaired[0], truths)
    if unpaired:
        notes.append(f"Left out for lack of 3D: {_some([view.key for view in unpaired])}.")
    return _once_each(paired, notes)


def _joint_key(of_2d: TakeKey, of_3d: TakeKey) -> TakeKey:
    """All that the two names tell. A 3D with a subject is from a data set, whose name for the take is the better."""
    return TakeKey(
        subject=of_2d.subject or of_3d.subject,
        take=of_3d.take if of_3d.subject else of_2d.take,
        camera=of_2d.camera or of_3d.camera,
    )


def _no_truth(view: Take2D | TakeVideo, truths: list[Take3D]) -> InputError:
    if truths:
        advice = f"The 3D is of {_some([truth.key for truth in truths])}; name the files of one take alike"
    else:
        advice = "Add it, such as data_3d_h36m.npz, D3_Positions, or a clip's `truth` field"
    return InputError(f"{view.origin} has 2D without 3D: no truth was given for {view.key}. {advice}")


def _truth_for(view: Take2D | TakeVideo, candidates: list[Take3D]) -> Take3D | None:
    """Among those of the same take's name, the one that agrees in most: the camera's own 3D before the world's."""
    by_agreement = defaultdict(list)
    for truth in candidates:
        names = [(view.key.subject, truth.key.subject), (view.key.camera, truth.key.camera)]
        if all(of_2d == of_3d or not of_2d or not of_3d for of_2d, of_3d in names):
            by_agreement[tuple(of_2d == of_3d for of_2d, of_3d in names)].append(truth)
    if not by_agreement:
        return None
    best = by_agreement[max(by_agreement)]
    if len(best) > 1:
        listed = _some([f"{truth.key} in {truth.origin}" for truth in best])
        raise InputError(
            f"{view.origin} fits more than one 3D take: {listed}. "
            "Give each once, with its subject in the name, as in S9/Directions 1.54138969.cdf; a zip keeps the folders"
        )
    return best[0]


def _once_each(takes: list[PairedTake], notes: list[str]) -> list[PairedTake]:
    has_keypoints = {take.key for take in takes if isinstance(take.view, Take2D)}
    kept = [take for take in takes if isinstance(take.view, Take2D) or take.key not in has_keypoints]
    if len(kept) < len(takes):
        notes.append("Videos were passed over where keypoints of the same take were given.")
    for key, count in Counter(take.key for take in kept if take.key.camera).items():
        if count > 1:
            origins = " and ".join(take.view.origin for take in kept if take.key == key)
            raise InputError(f"the 2D of {key} is given twice, in {origins}; evaluate them one at a time")
    return kept


def select(takes: list[PairedTake], subjects: Sequence[str]) -> list[PairedTake]:
    """The takes of those of `subjects` that are present."""
    wanted = {h36m.subject_name(subject) for subject in subjects}
    if chosen := [take for take in takes if take.key.subject in wanted]:
        return chosen
    asked = _some(subjects, _SUBJECTS_LISTED)
    present = _some(sorted({take.key.subject for take in takes} - {""}), _SUBJECTS_LISTED) or "no named subject"
    raise InputError(f"none of the subjects {asked} is in these files, which have {present}")


def checked(key: TakeKey, view: Take2D, truth: Take3D) -> tuple[Take2D, Take3D]:
    """The two at one length, the 2D with confidences, and the 3D with its layout."""
    joints = truth.joints
    layout = truth.layout or (h36m.LAYOUT if joints.shape[1] == h36m.JOINT_COUNT else view.layout)
    if joints.shape[1:] != (len(LAYOUTS[layout]), 3):
        raise InputError(
            f"{truth.origin}: the 3D of {key} has {joints.shape[1]} joints, but {layout} has {len(LAYOUTS[layout])}"
        )
    if not len(joints):
        raise InputError(f"{truth.origin}: the 3D of {key} has 0 frames")
    spare_frames = max(_RUN_ON_FRAMES, _RUN_ON_FRACTION * len(joints)) if view.may_run_on else 0
    if not 0 <= len(view.keypoints) - len(joints) <= spare_frames:
        raise InputError(
            f"the lengths do not match: {key} has {len(view.keypoints)} frames of 2D in {view.origin}, "
            f"and {len(joints)} frames of 3D in {truth.origin}"
        )

    keypoints = view.keypoints[: len(joints)]
    for what, origin, array in (("2D", view.origin, keypoints), ("3D", truth.origin, joints)):
        if (is_wrong := ~(np.abs(array) < _LARGEST_COORDINATE).all((1, 2))).any():
            raise InputError(f"{origin}: the {what} of {key} holds NaN or infinity, first in frame {is_wrong.argmax()}")
    if not _SHORTEST_BODY_M < (length_m := truth.body_length) < _LONGEST_BODY_M:
        raise InputError(f"{truth.origin}: the body of {key} would be {length_m:.3g} m long; are its units right?")
    if keypoints.shape[2] == 2:  # without confidences, files write a missing point as (0, 0)
        keypoints = np.dstack([keypoints, keypoints.any(2)])
    view = replace(view, key=key, keypoints=keypoints, times=view.times[: len(joints)], truth=None)
    return view, replace(truth, layout=layout)


def _some(things: Sequence[object], most: int = _TAKES_LISTED) -> str:
    listed = ", ".join(str(thing)[:160] for thing in things[:most])
    return f"{listed} and {len(things) - most} more" if len(things) > most else listed
