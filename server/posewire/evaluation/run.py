"""One evaluation, from files to the answer."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from posewire.evaluation import dataset, h36m, scoring, skeletons
from posewire.evaluation.dataset import EvaluationTake, OnProgress
from posewire.evaluation.options import Options
from posewire.evaluation.parts import InputFile
from posewire.evaluation.predictors import Predictor, open_predictor
from posewire.evaluation.result import EvaluationResult, Published
from posewire.evaluation.scoring import ScoredTake
from posewire.evaluation.viewpoints import ASSUMED, SOLVED
from posewire_models.lifter import DEFAULT_MODEL

PUBLISHED = [
    Published(method=method, keypoints=keypoints, mpjpe_mm=mpjpe, p_mpjpe_mm=p_mpjpe)
    for method, keypoints, mpjpe, p_mpjpe in (
        ("VideoPose3D, 243 frames", "CPN", 46.8, 36.5),
        ("PoseFormer, 81 frames", "CPN", 44.3, 34.6),
        ("PoseFormer with the proportions penalty", "CPN", 44.2, 34.6),
        ("VideoPose3D, 243 frames", "exact", 37.2, 27.2),
        ("PoseFormer, 81 frames", "exact", 31.3, None),
    )
]
_BATCH_TAKES = 48
_BATCH_FRAMES = 100_000  # each frame under way takes about 4 KB
_THREADS = 2
_WORST_FRAMES = 6


def evaluate(
    sources: Sequence[InputFile],
    options: Options,
    model: str = DEFAULT_MODEL,
    progress: OnProgress = lambda *_: None,
    detector_dir: Path | None = None,
) -> EvaluationResult:
    """Score `model` on the files. `progress` is called from one thread at a time."""
    predictor = open_predictor(model, options)
    takes, notes = dataset.read(sources, options, progress, detector_dir)
    scored = _score_all(takes, predictor, progress)
    layout = takes[0].truth_layout
    total = scoring.overall(scored)
    subjects = list(dict.fromkeys(take.subject for take in takes if take.subject))
    cameras = sorted({take.camera_origin for take in takes})
    return EvaluationResult(
        **dict(scoring.figures(total, layout)),
        model=Path(model).name or model,
        saw_future_frames=predictor.sees_future,
        protocol=_protocol(layout, subjects),
        layout=layout,
        keypoint_layouts=sorted({take.layout for take in takes}),
        subjects=subjects,
        takes=len(takes),
        cameras=cameras,
        notes=[*map(_camera_note, cameras), *notes, *predictor.notes(takes)],
        by_action={name: scoring.figures(errors, layout) for name, errors in scoring.by_action(scored).items()},
        by_subject={
            name: scoring.figures(scoring.overall([one for one in scored if one.take.subject == name]), layout)
            for name in subjects
        },
        by_joint={name: scoring.figures(total, layout, joint) for joint, name in enumerate(skeletons.scored(layout))},
        pck_curve_percent=[scoring.mean_percent(fractions) for fractions in total.pck],
        worst_frames=sorted((one.worst for one in scored), key=lambda frame: -frame.mpjpe_mm)[:_WORST_FRAMES],
        published=PUBLISHED if layout == h36m.LAYOUT else [],
    )


def _camera_note(origin: str) -> str:
    return f"Cameras were {origin}." if origin in (SOLVED, ASSUMED) else f"Cameras were read from {origin}."


def _protocol(layout: str, subjects: list[str]) -> str:
    names = skeletons.scored(layout)
    return (
        f"Protocols 1, 2 and 3 as VideoPose3D scores them, on {', '.join(subjects) or 'every take'}: {len(names)} "
        f"joints of {layout} in the camera's frame, relative to the {'pelvis' if 'pelvis' in names else 'hips'}; "
        "every frame in the files; the mean of the actions' means."
    )


def _score_all(takes: list[EvaluationTake], predictor: Predictor, progress: OnProgress) -> list[ScoredTake]:
    """Batches go to threads, which run side by side because the network releases Python's lock."""
    total = sum(len(take.times) for take in takes)
    done = 0
    counting = threading.Lock()
    abandoned = threading.Event()  # once one batch has failed, so that the others stop

    def advance(frames: int) -> None:
        nonlocal done
        if abandoned.is_set():
            raise InterruptedError
        with counting:
            done += frames
            progress("lifting", min(done, total), total)

    progress("lifting", 0, total)
    with ThreadPoolExecutor(_THREADS) as threads:
        try:
            batches = threads.map(lambda batch: _score_batch(batch, predictor, advance), _batches(takes))
            return [scored for batch in batches for scored in batch]
        finally:
            abandoned.set()


def _score_batch(takes: list[EvaluationTake], predictor: Predictor, advance: Callable[[int], None]) -> list[ScoredTake]:
    advance(0)
    return [scoring.score(take, joints) for take, joints in zip(takes, predictor.predict(takes, advance), strict=True)]


def _batches(takes: list[EvaluationTake]) -> Iterator[list[EvaluationTake]]:
    """Takes of similar length, the longest first."""
    batch: list[EvaluationTake] = []
    for take in sorted(takes, key=lambda take: -len(take.times)):
        batch.append(take)
        if len(batch) == _BATCH_TAKES or sum(len(one.times) for one in batch) >= _BATCH_FRAMES:
            yield batch
            batch = []
    if batch:
        yield batch
