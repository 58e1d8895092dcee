"""The same keypoints, written as each program writes them.

A writer takes a folder and frames, which map each frame's number to its people's rows of x, y and confidence in
pixels. It returns the path to read.
"""

import json

import numpy as np

from posewire_protocol.layouts import LAYOUTS

SIZE = (1280, 720)
MEDIAPIPE_NAMES = [
    name.replace("big_toe", "foot_index").replace("left_mouth", "mouth_left").replace("right_mouth", "mouth_right")
    for name in LAYOUTS["blazepose33"]
]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def table(path, header, rows):
    return save(path, "".join(",".join(map(str, row)) + "\n" for row in [header, *rows] if row))


def every_frame(frames):
    return [(number, frames.get(number, [])) for number in range(max(frames) + 1)]


def every_person(frames):
    return [(number, rows) for number, people in frames.items() for rows in people]


def openpose(folder, frames):
    for number, people in frames.items():
        listed = [{"person_id": [-1], "pose_keypoints_2d": r.ravel().tolist(), "pose_keypoints_3d": []} for r in people]
        save(folder / f"take2_{number:012}_keypoints.json", {"version": 1.3, "people": listed})
    return folder


def alphapose(folder, frames):
    people = [{"image_id": f"{n}.jpg", "keypoints": r.ravel().tolist(), "score": 2.5} for n, r in every_person(frames)]
    return save(folder / "alphapose-results.json", sorted(people, key=lambda person: person["image_id"]))


def alphapose_as_cmu(folder, frames):
    pictures = {f"{n}.jpg": {"bodies": [{"joints": r.ravel().tolist()} for r in own]} for n, own in frames.items()}
    return save(folder / "alphapose-results.json", pictures)


def coco_results(folder, frames):
    people = [{"image_id": n + 1, "category_id": 1, "keypoints": r.ravel().tolist()} for n, r in every_person(frames)]
    return save(folder / "results.json", people)


def _instances(people):
    return [{"keypoints": r[:, :2].tolist(), "keypoint_scores": r[:, 2].tolist(), "bbox_score": 1.0} for r in people]


def mmpose_inferencer(folder, frames):
    return save(folder / "video.json", [{"frame_id": n, "instances": _instances(own)} for n, own in frames.items()])


def mmpose_demo(folder, frames):
    listed = [{"frame_id": n + 1, "instances": _instances(own)} for n, own in frames.items()]
    about = {"keypoint_id2name": dict(enumerate(LAYOUTS["coco17"]))}
    return save(folder / "results_video.json", {"meta_info": about, "instance_info": listed})


def mmpose_pictures(folder, frames):
    for number, people in frames.items():
        save(folder / f"frame{number}.json", _instances(people))
    return folder


def yolo(folder, frames, after=""):
    for number, people in frames.items():
        lines = (" ".join(map(str, [0, 0.5, 0.5, 0.2, 0.7, *(r / (*SIZE, 1)).ravel()])) + after + "\n" for r in people)
        save(folder / f"labels/video_{number + 1}.txt", "".join(lines))
    save(folder / "labels/classes.txt", "person\n")
    return folder


def yolo_tracked(folder, frames):
    return yolo(folder, frames, " 0.91 3")


def ultralytics_json(folder, frames):
    def person(rows):
        return {"name": "person", "keypoints": dict(zip(("x", "y", "visible"), rows.T.tolist(), strict=True))}

    return save(folder / "a.json", [list(map(person, people)) for _, people in every_frame(frames)])


def _padded(frames):
    """(frames, people, points, 3), with NaN for nobody."""
    shape = every_person(frames)[0][1].shape
    array = np.full((max(frames) + 1, max(map(len, frames.values())), *shape), np.nan)
    for number, people in frames.items():
        array[number, : len(people)] = np.reshape(people, (-1, *shape))
    return array


def npy(folder, frames):
    np.save(folder / "a.npy", _padded(frames).squeeze())
    return folder / "a.npy"


def npz(folder, frames):
    array = _padded(frames).swapaxes(0, 1)
    np.savez(folder / "a.npz", keypoint=array[..., :2], keypoint_score=array[..., 2])
    return folder / "a.npz"


def videopose3d(folder, frames, videos=("a.mp4",)):
    points = {name: {"custom": [_padded(frames)[:, 0, :, :2].astype(np.float32) + i]} for i, name in enumerate(videos)}
    about = {"layout_name": "coco", "video_metadata": {name: {"w": SIZE[0], "h": SIZE[1]} for name in videos}}
    np.savez_compressed(folder / "data_2d_custom_a.npz", positions_2d=points, metadata=about)
    return folder / "data_2d_custom_a.npz"


def _landmarks(rows):
    """Normalised x and y, depth and visibility."""
    return np.column_stack([rows[:, :2] / SIZE, np.linspace(-0.4, 0.3, len(rows)), rows[:, 2]]).tolist()


def _objects(rows):
    return [dict(zip(("x", "y", "z", "visibility"), row, strict=True)) for row in _landmarks(rows)]


def mediapipe_tasks(folder, frames):
    listed = [
        {"timestamp_ms": 500 + 40 * n, "poseLandmarks": list(map(_objects, own)), "poseWorldLandmarks": []}
        for n, own in every_frame(frames)
    ]
    return save(folder / "a.json", {"video": {"width": SIZE[0], "height": SIZE[1]}, "frames": listed})


def mediapipe_by_name(folder, frames):
    def person(rows):
        return dict(sorted(zip(map(str.upper, MEDIAPIPE_NAMES), _objects(rows), strict=True)))

    return save(folder / "a.json", {f"frame_{n}": list(map(person, own)) for n, own in frames.items()})


def mediapipe_lines(folder, frames):
    lines = (json.dumps({"frame": n, "landmarks": _landmarks(rows)}) + "\n" for n, rows in every_person(frames))
    return save(folder / "a.jsonl", "".join(lines))


def mediapipe_records(folder, frames):
    people = every_person(frames)
    return save(folder / "a.json", [{"frame": n, "id": i} | p for n, r in people for i, p in enumerate(_objects(r))])


def wide_csv(folder, frames, title="{name}_{channel}", channels=("x", "y", "z", "visibility")):
    names = [{"name": name, "NAME": name.upper(), "i": i, "n": i + 1} for i, name in enumerate(MEDIAPIPE_NAMES)]
    header = [title.format(channel=channel, **name) for name in names for channel in channels] if title else []
    rows = ([n, *np.ravel(_landmarks(r))] for n, r in every_person(frames))
    return table(folder / "a.csv", header and ["frame", *header], rows)


def long_csv(folder, frames):
    rows = (
        [n, n / 25, i, name.upper(), *point]
        for n, r in every_person(frames)
        for i, (name, point) in enumerate(zip(MEDIAPIPE_NAMES, _landmarks(r), strict=True))
    )
    return table(folder / "a.csv", ["Frame Number", "time", "landmark_id", "name", "x", "y", "z", "visibility"], rows)


def deeplabcut_csv(folder, frames):
    names = ["bodyparts", *np.repeat(LAYOUTS["coco17"], 3)]
    rows = [names, ["coords", *["x", "y", "likelihood"] * 17], *([n, *r.ravel()] for n, r in every_person(frames))]
    return table(folder / "a.csv", ["scorer", *["model"] * 51], rows)


COCO_WRITERS = [openpose, alphapose, alphapose_as_cmu, coco_results, mmpose_inferencer, mmpose_demo, mmpose_pictures]
COCO_WRITERS += [yolo, yolo_tracked, ultralytics_json, npy, npz, deeplabcut_csv]
MEDIAPIPE_WRITERS = [mediapipe_tasks, mediapipe_by_name, mediapipe_lines, mediapipe_records, wide_csv, long_csv]
