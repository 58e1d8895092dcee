import json
import pickle
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from helpers import h36m
from helpers.scenes import squats
from posewire.evaluation import dataset, predictors
from posewire.evaluation.placing import on_body
from posewire.evaluation.viewpoints import ASSUMED, SOLVED
from posewire.files.frame_rates import median_fps
from posewire.files.video import Video
from posewire.tracker import Tracker
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.skeleton import JOINTS

NAMES = LAYOUTS["h36m17"]
WRITERS = {
    "official": h36m.write_official,
    "official mono": lambda folder, takes: h36m.write_official(folder, takes, mono=True),
    "mmpose": h36m.write_mmpose,
    "annot.h5": h36m.write_annot,
    "MotionBERT": h36m.write_motionbert,
    "clips": h36m.write_clips,
}


def assert_same(got, want, within_mm=0.3):
    assert (got.frames, list(got.by_action), got.subjects) == (want.frames, list(want.by_action), want.subjects)
    for name in ("mpjpe_mm", "p_mpjpe_mm", "n_mpjpe_mm", "mpjve_mm", "bone_length_mm"):
        assert getattr(got, name) == pytest.approx(getattr(want, name), abs=within_mm), name


def test_the_standard_files_give_the_standard_tables(standard):
    assert standard.p_mpjpe_mm < standard.mpjpe_mm < 55
    assert standard.p_mpjpe_mm < 40
    assert (standard.model, standard.saw_future_frames, standard.cameras) == ("refiner", False, [SOLVED])
    assert "solved" in standard.notes[0]
    assert (list(standard.by_action), list(standard.by_subject)) == (["Directions", "Photo"], ["S9", "S11"])
    assert tuple(standard.by_joint) == NAMES
    assert standard.by_joint["pelvis"].mpjpe_mm == 0
    assert standard.frames == 2 * (40 + 50 + 60 + 70)
    assert standard.mpjpe_mm == pytest.approx(np.mean([s.mpjpe_mm for s in standard.by_action.values()]), abs=0.01)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_score(name, takes, standard, score, tmp_path):
    assert_same(score(WRITERS[name](tmp_path, takes)), standard)


@pytest.mark.parametrize("packing", ["zip", "gztar", None])
def test_archives_and_folders_are_read_without_their_clutter(packing, takes, standard, score, tmp_path):
    folder = tmp_path / "h36m"
    h36m.write_official(folder, takes)
    h36m.write_official(folder, takes, mono=True)
    shutil.copytree(folder / "S9/MyPoseFeatures/D3_Positions_mono", folder / "S9/D3_Positions_mono_universal")
    for name in ("README.txt", "._Directions.cdf"):
        (folder / name).write_text("clutter")
    whole = tmp_path / shutil.make_archive(tmp_path / "all", packing, folder) if packing else folder
    assert_same(score([whole]), standard)


@pytest.mark.parametrize("noise_px", [0, 5])
@pytest.mark.parametrize("write", [h36m.write_metadata, h36m.write_camera_json])
def test_a_camera_file_changes_little(write, noise_px, takes, score, tmp_path):
    files = h36m.write_videopose3d(tmp_path, [replace(take, noise_px=noise_px) for take in takes])
    given = score([*files, write(tmp_path)])
    assert given.cameras == [write(tmp_path).name]
    assert_same(given, score(files), 2 if noise_px else 0.3)


@pytest.mark.parametrize("write", [h36m.write_metadata, h36m.write_camera_json, None])
def test_the_truth_ends_up_in_the_cameras_frame(write, takes, standard_files, tmp_path):
    loaded = dataset.load([*standard_files, *([write(tmp_path)] if write else [])], ["S11", "S1"])
    lens, seen, pixels = list(takes[-1].views())[-1]
    take = loaded[-1]
    assert (len(loaded), take.subject, take.action, take.name, take.size) == (
        4,
        "S11",
        "Photo",
        "Photo 1",
        (1000, 1000),
    )
    assert (median_fps(take.times), take.focal_px) == pytest.approx((50, lens.focal.mean()), rel=0.01)
    np.testing.assert_allclose(take.truth - take.truth[:, :1], seen - seen[:, :1], atol=1e-5 if write else 0.01)
    np.testing.assert_allclose(take.lens.project(take.truth), pixels, atol=0.2)


def test_takes_that_do_not_share_a_camera_get_their_own(takes, standard, score, tmp_path):
    flat, _ = h36m.write_videopose3d(tmp_path / "2d", takes)
    moved = h36m.with_world(takes[0], lambda world: world[..., [1, 0, 2]] * (1, -1, 1))
    _, solid = h36m.write_videopose3d(tmp_path / "3d", [moved, *takes[1:]])
    assert_same(score([flat, solid]), standard)


def test_s9_and_s11_are_the_default_where_present(score, tmp_path):
    takes = h36m.sessions(("S1", "S5", "S9"), ["Walking"], frames=10, cameras=1)
    files = h36m.write_videopose3d(tmp_path, takes)
    assert score(files).subjects == ["S9"]
    assert "S1, S5" in " ".join(score(files).notes)
    assert score(files, subjects="ALL").subjects == ["S1", "S5", "S9"]
    assert score(files, subjects="s1; 5").subjects == ["S1", "S5"]
    assert score(h36m.write_videopose3d(tmp_path, takes[:2])).subjects == ["S1", "S5"]


def test_detections_may_outlast_the_motion_and_cover_takes_that_it_lacks(takes, standard, score, tmp_path):
    extra = h36m.Session("S11", "Directions 1", takes[0].world)
    flat, _ = h36m.write_videopose3d(tmp_path / "2d", [*takes, extra], lambda points: np.r_[points, points[:4]])
    got = score([flat, h36m.write_videopose3d(tmp_path, takes)[1]])
    assert_same(got, standard)
    assert "lack of 3D: S11 Directions 1" in " ".join(got.notes)
    assert "cut by 32 frames" in " ".join(got.notes)


def test_sparse_files_keep_their_time_steps(score, tmp_path):
    takes = h36m.sessions(["S9"], ["Walking"], frames=400, cameras=1)
    assert median_fps(dataset.load(h36m.write_mmpose(tmp_path, takes, step=5))[0].times) == pytest.approx(10)
    got = score(h36m.write_annot(tmp_path, takes, step=64))
    assert (got.frames, got.mpjve_mm) == (7, None)
    assert got.p_mpjpe_mm < 45


def test_mmposes_detections_and_cameras(takes, score, tmp_path):
    noisy = [replace(take, noise_px=4) for take in takes]
    (own,) = h36m.write_mmpose(tmp_path / "noisy", noisy)
    np.save(tmp_path / "cpn_ft_h36m_dbb_test.npy", np.load(own)["part"])
    lenses = [lens for lens, *_ in takes[0].views()]
    table = {("S9", c.name): {"f": c.focal[:, None], "c": c.centre, "k": c.radial, "p": c.tangential} for c in lenses}
    (tmp_path / "cameras.pkl").write_bytes(pickle.dumps(table))
    got = score([tmp_path / "cpn_ft_h36m_dbb_test.npy", *h36m.write_mmpose(tmp_path, takes), tmp_path / "cameras.pkl"])
    assert_same(got, score([own, h36m.write_metadata(tmp_path)]), 0.01)


def test_keypoints_of_another_layout_beside_3d_in_any_frame(takes, score, tmp_path):
    _, seen, pixels = next(takes[-1].views())
    coco = np.zeros((len(seen), 17, 3))
    for row, name in enumerate(LAYOUTS["coco17"]):
        coco[:, row] = np.c_[pixels[:, NAMES.index(name)], np.ones(len(seen))] if name in NAMES else 0
    np.save(tmp_path / "detections.npy", coco)
    options = {"layout": "coco17", "size": "1000x1002", "fps": 50, "focal_px": 1146}
    results = []
    for joints in (takes[-1].world, 1000 * seen, seen - seen[:, :1]):
        np.save(tmp_path / "truth.npy", joints)
        results.append(score([tmp_path / "detections.npy", tmp_path / "truth.npy"], **options))
    assert (results[0].layout, results[0].keypoint_layouts) == ("h36m17", ["coco17"])
    assert results[0].p_mpjpe_mm < 60
    assert [result.cameras for result in results] == [[SOLVED], [SOLVED], [ASSUMED]]
    for result in results[1:]:
        assert_same(result, results[0], 3)


def test_a_file_a_frame_is_one_take_however_it_comes(takes, score, tmp_path):
    _, seen, pixels = next(takes[0].views())
    np.save(tmp_path / "truth.npy", seen)
    (folder := tmp_path / "openpose").mkdir()
    known = {"mid_shoulder": 8} | {name: row for row, name in enumerate(NAMES)}
    for frame, points in enumerate(pixels):
        rows = [x for name in LAYOUTS["body25"] for x in ([*points[known[name]], 0.9] if name in known else [0] * 3)]
        (folder / f"a_{frame:012}_keypoints.json").write_text(json.dumps({"people": [{"pose_keypoints_2d": rows}]}))
    ways = [folder], sorted(folder.iterdir()), [tmp_path / shutil.make_archive(tmp_path / "a", "zip", folder)]
    first, *others = (score([*way, tmp_path / "truth.npy"], size="1000x1002", fps=50) for way in ways)
    assert (first.keypoint_layouts, first.frames) == (["body25"], 40)
    assert first.p_mpjpe_mm < 60
    assert [other.mpjpe_mm for other in others] == [first.mpjpe_mm] * 2


def test_a_clip_of_any_layout_is_scored_on_its_own_points(score, tmp_path):
    scene = squats()
    seen = (on_body(scene.world, scene.joints, "body25") - (0.3, 1.1, 3.5)) * (1, -1, -1)
    rows = [row for row, name in enumerate(LAYOUTS["body25"]) if "small_toe" not in name]
    truth = np.repeat(seen[:, :1], 25, 1)
    truth[:, rows] = seen
    keypoints = np.dstack([900 * truth[..., :2] / truth[..., 2:] + (640, 360), np.ones((len(seen), 25))])
    keypoints[30:33] = 0
    clip = {"layout": "body25", "width": 1280, "height": 720, "fps": 30}
    (tmp_path / "my squats.json").write_text(
        json.dumps(clip | {"keypoints": keypoints.tolist(), "truth": truth.tolist()})
    )
    got = score([tmp_path / "my squats.json"])
    assert (list(got.by_action), len(got.by_joint), got.published, got.frames) == (["my squats"], 23, [], 120)
    assert got.mpjpe_mm < 55
    assert "Nobody was seen in 3 frames" in " ".join(got.notes)


def test_a_video_with_its_truth(videos, score, tmp_path):
    """The truth is what the live tracker made of the video, seen from the camera that made it."""
    path, tracker, poses = tmp_path / "Sitting.mp4", Tracker(), []
    frames = [image for _, (_, image) in zip(range(14), Video(videos / "tfjs_squats.mp4"), strict=False)]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 5, frames[0].shape[1::-1])
    for index, image in enumerate(frames):
        writer.write(image)
        poses.append(tracker.track_image(image, index / 5).positions())
    writer.release()
    world = h36m.seventeen(np.tile(np.eye(3), (14, len(JOINTS), 1, 1)), np.array(poses))
    got = score([path, h36m.write_cdf(tmp_path / "Sitting.cdf", 1000 * h36m.all_32(world[:12]))])
    assert (got.frames, got.keypoint_layouts, got.layout) == (12, ["blazepose33"], "h36m17")
    assert got.p_mpjpe_mm < 60


def test_predictions_know_neither_the_truth_nor_the_future(standard_files):
    take = dataset.load(standard_files)[-1]

    def predict(take, offline=False, height_m=None):
        return next(predictors.LifterPredictor("refiner", offline, height_m).predict([take], lambda _: None))

    whole, start = predict(take), replace(take, keypoints=take.keypoints[:33], times=take.times[:33], truth=None)
    np.testing.assert_allclose(predict(start), whole[:33], atol=1e-5)
    assert np.abs(predict(start, offline=True) - whole[:33]).max() > 1e-3
    assert np.std(predict(take, height_m=2)[..., 1]) / np.std(predict(take, height_m=1.6)[..., 1]) == pytest.approx(
        1.25, 0.02
    )


def test_the_output_takes_on_the_skeleton_in_the_2d(score, tmp_path):
    for hip_m in (0.08, 0.14):
        bones = np.where(np.isin(np.arange(17), (1, 4)), hip_m, h36m.S9_BONES)
        take = h36m.Session("S9", "Walking", h36m.exercise(250, bones=bones), cameras=1)
        assert score(h36m.write_videopose3d(tmp_path, [take])).by_joint["left_hip"].mpjpe_mm < 22
