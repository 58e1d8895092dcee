import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers import keypoint_files as files
from helpers.keypoint_files import SIZE, save
from helpers.scenes import DEMO, squats
from helpers.server import posewire, running_server
from posewire import InputError
from posewire.files.keypoints import read_keypoints
from posewire_protocol import bvh


def filmed(layout):
    rows = squats(np.arange(12) / 25).film(layout)[0]
    rows[..., 2] *= np.linspace(0.6, 0.9, rows.shape[1])
    return rows


COCO, BLAZEPOSE = filmed("coco17"), filmed("blazepose33")


def alone(rows):
    return {number: [person] for number, person in enumerate(rows)}


def read(path, **options):
    return read_keypoints(path, **{"size": SIZE, "fps": 25} | options)


@pytest.mark.parametrize("write", files.COCO_WRITERS + files.MEDIAPIPE_WRITERS)
def test_every_format_gives_the_same_person_despite_gaps_and_a_bystander(tmp_path, write):
    layout, rows = ("coco17", COCO) if write in files.COCO_WRITERS else ("blazepose33", BLAZEPOSE)
    bystander = rows[0] * (0.5, 0.5, 1)
    frames = {n: [person, bystander][:: 1 if n % 2 else -1] for n, person in enumerate(rows) if n not in (4, 5)}
    frames |= {7: [bystander], 9: []}
    clip = read(write(tmp_path, frames))
    expected = rows * ~np.isin(np.arange(12), (4, 5, 7, 9))[:, None, None]
    assert (clip.layout, clip.size) == (layout, SIZE)
    assert_allclose(clip.keypoints, expected, atol=1e-6)
    assert_allclose(clip.times, np.arange(12) / 25)


@pytest.mark.parametrize(
    ("title", "channels"),
    [
        ("{channel}{n}", "xyzv"),
        ("{channel}_{i}", "xyzv"),
        ("landmark_{i}_{channel}", ("x", "y", "z", "visibility")),
        ("lm{i}.{channel}", ("X", "Y", "Z", "vis")),
        ("PoseLandmark.{NAME}_{channel}", ("x", "y", "z", "conf")),
        ("{channel} {name}", ("x", "y", "z", "score")),
        ("{i}_{name}_{channel}", "xyzv"),
        ("", "xyzv"),
    ],
)
def test_the_usual_column_namings(tmp_path, title, channels):
    assert_allclose(read(files.wide_csv(tmp_path, alone(BLAZEPOSE), title, channels)).keypoints, BLAZEPOSE)


@pytest.mark.parametrize("write", [files.wide_csv, files.long_csv])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", ").upper(),
        lambda text: "\ufeffSquats, take 2\n\n" + text.replace("\n", "\r\n,,,\r\n"),
        lambda text: text + text[: text.index("\n")],
    ],
    ids=["semicolons", "tabs", "spaces and capitals", "title and empty rows", "header again"],
)
def test_a_table_as_spreadsheets_save_it_reads_the_same(tmp_path, write, change):
    path = write(tmp_path, alone(BLAZEPOSE))
    path.write_bytes(change(path.read_text()).encode())
    assert_allclose(read(path).keypoints, BLAZEPOSE)


def test_without_frame_numbers_a_row_of_empty_cells_is_a_frame_with_nobody(tmp_path):
    header = [f"{channel}{point}" for point in range(17) for channel in "xyc"]
    rows = [COCO[0].ravel().tolist(), [""] * 51, COCO[2].ravel().tolist(), [""] * 51]
    for own in (header, []):
        assert_allclose(read(files.table(tmp_path / "a.csv", own, rows)).keypoints, [COCO[0], 0 * COCO[1], COCO[2]])


@pytest.mark.parametrize("stamp", ["{}", "17000000{:05}000", "0:00:00.{:03}", "2024-05-01T12:00:00.{:03}Z"])
def test_time_stamps_in_any_unit_with_some_left_out(tmp_path, stamp):
    milliseconds = [0, 40, 80, 130, 160, 200]
    frames = [
        {"time": stamp.format(ms), "keypoints": rows.tolist()} for ms, rows in zip(milliseconds, COCO, strict=False)
    ]
    del frames[0]["time"]
    assert_allclose(1000 * read_keypoints(save(tmp_path / "a.json", frames)).times, milliseconds, atol=0.01)


def test_pixels_some_of_the_points_and_other_columns(tmp_path):
    points = [11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
    header = ["label", "left_hand_0_x", "left_hand_0_y", "world_11_x", "world_11_y"]
    header += [f"{channel}{point}" for point in points for channel in "xyz"]
    rows = (["squat", 1, 2, 3, 4, *(person[points] * (1, 1, -90)).ravel()] for person in BLAZEPOSE)
    keypoints = read(files.table(tmp_path / "a.csv", header, rows)).keypoints
    assert_allclose(keypoints[:, points, :2], BLAZEPOSE[:, points, :2])
    assert (keypoints[..., 2] == np.isin(np.arange(33), points)).all()


def test_a_files_own_size_and_clock_are_used_unless_overridden(tmp_path):
    path = files.mediapipe_tasks(tmp_path, alone(BLAZEPOSE))
    clip = read_keypoints(path)
    assert (clip.size, clip.fps, clip.times[0], clip.notes) == (SIZE, pytest.approx(25), 0, ())
    clip = read_keypoints(path, size=(640, 360), fps=50)
    assert_allclose(clip.keypoints, BLAZEPOSE * (0.5, 0.5, 1))
    assert clip.fps == pytest.approx(50)
    assert read(files.long_csv(tmp_path, alone(BLAZEPOSE)), fps=None).fps == pytest.approx(25)


def test_what_is_assumed_is_said_and_fractions_need_the_size(tmp_path):
    clip = read_keypoints(files.alphapose(tmp_path, {100 + 5 * n: [person] for n, person in enumerate(COCO)}))
    assert (len(clip.keypoints), clip.fps, clip.size) == (12, pytest.approx(6), SIZE)
    for assumption in ("1280x720 is assumed", "30 frames a second is assumed", "listed is 100", "layout is coco17"):
        assert assumption in " ".join(clip.notes)
    with pytest.raises(InputError, match=r"fractions of the picture.*pass --size"):
        read_keypoints(files.yolo(tmp_path, alone(COCO)))


def test_videopose3ds_archive_gives_its_size_and_any_one_of_its_videos(tmp_path):
    clip = read_keypoints(files.videopose3d(tmp_path, alone(COCO)))
    assert (clip.layout, clip.size) == ("coco17", SIZE)
    path = files.videopose3d(tmp_path, alone(COCO), ("a.mp4", "b.mp4"))
    with pytest.raises(InputError, match=r"holds the videos a\.mp4, b\.mp4; name one"):
        read_keypoints(path)
    assert_allclose(read_keypoints(path / "b.mp4").keypoints[..., :2], COCO[..., :2] + 1, atol=1e-3)


@pytest.mark.parametrize("shaped", [lambda a: a.reshape(12, -1), lambda a: a.transpose(1, 2, 0), lambda a: a[None]])
def test_an_array_in_other_shapes(tmp_path, shaped):
    np.save(tmp_path / "a.npy", shaped(COCO))
    assert_allclose(read(tmp_path / "a.npy").keypoints, COCO)


def test_our_own_clip_carries_its_truth(tmp_path):
    truth = np.random.default_rng(0).normal(size=(2, 33, 3))
    clip = DEMO | {"keypoints": [DEMO["keypoints"][0], None], "truth": truth.tolist(), "focal_px": 900}
    got = read_keypoints(save(tmp_path / "a.json", clip))
    assert_allclose(got.truth, truth)
    assert (got.focal_px, got.observations().found.tolist()) == (900, [True, False])
    with pytest.raises(InputError, match="2 frames of keypoints but 1 of truth"):
        read_keypoints(save(tmp_path / "a.json", clip | {"truth": truth[:1].tolist()}))


@pytest.mark.parametrize(
    ("name", "layout", "frames", "size"),
    [
        ("openpose_body25_workout", "body25", 120, (1280, 720)),
        ("openpose_body25b_balance_cam2", "body25b", 100, (1080, 1920)),
        ("openpose_coco18_hmr.json", "coco18", 1, (1280, 720)),
        ("alphapose_halpe26_video.json", "halpe26", 809, (360, 640)),
        ("blazepose_squats_2d.json", "blazepose33", 65, (720, 1280)),
        ("mmpose_2d_results.json", "wholebody133", 1, (640, 360)),
    ],
)
def test_real_files(data, name, layout, frames, size):
    clip = read_keypoints(data / "keypoint_files" / name)
    assert (clip.layout, len(clip.times), clip.size) == (layout, frames, size)
    assert clip.observations().found.all()


def test_real_3d_output_is_refused(data):
    with pytest.raises(InputError, match="are 3D"):
        read_keypoints(data / "keypoint_files/mmpose_3d_results.json")


def test_track_and_stream_take_a_folder_and_say_what_they_assumed(tmp_path):
    folder = files.openpose(tmp_path / "take", {n: [person] for n, person in enumerate(COCO) if n != 3})
    result = posewire("track", folder, "-o", tmp_path, "--fps", 25)
    assert "1280x720 is assumed" in result.stderr
    motion = bvh.read(tmp_path / "take.bvh")
    assert (len(motion.rotations), motion.frame_time) == (12, pytest.approx(1 / 25))
    with running_server(lan=True) as server:
        where = ["--url", server.lan_url, "--room", "den", "--certificate", server.state_dir / "certificate.crt"]
        assert "Sent 12 frames" in posewire("stream", folder, *where, env={"POSEWIRE_TOKEN": server.pair("den")}).stderr


WORLD = np.random.default_rng(0).normal(0, 0.4, (3, 33, 3))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"name": "package"}', "not a keypoint clip"),
        ("a.json", '{"people": []}', "nobody was found"),
        ("a.json", WORLD.tolist(), "lie around zero"),
        ("a.json", [{"pose_world_landmarks": WORLD[0].tolist()}], "are 3D"),
        ("a.json", (COCO * (1, 1, 5000)).tolist(), "third number is no confidence"),
        ("a.json", COCO[:, :16].tolist(), "16 points, but layouts have 17, 18"),
        ("a.json", [COCO[0].tolist(), BLAZEPOSE[0].tolist()], r"frame 1 has keypoints of shape \(33, 3\)"),
        ("a.json", [{"image_id": n, "keypoints": COCO[0].tolist()} for n in (139, 285, 581781)], "not frames of one"),
        ("a.json", json.dumps(COCO[:1].tolist()).replace("0.6", "1e999"), "infinite"),
        ("a.csv", "name,age\nAda,36\n", "no keypoint columns"),
        ("a.csv", "nose_x,nose_y\n1,2\n3,left\n", "line 3: 'left' is not a number"),
        ("a.csv", "nose_x,nose_y\n1,2,3\n", "line 2 has 3 columns"),
        ("a.csv", "frame,nose_x,nose_y\n0,1,2\n1,1,2\n0,1,2\n", "line 4 goes back to frame 0"),
        ("a.npy", "", "not a NumPy array"),
        ("a.npz", "PK", r"not a whole \.npz"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_file_names_its_fault(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / name, content))


def test_a_bad_folder_names_its_fault(tmp_path):
    with pytest.raises(InputError, match="holds no keypoint files"):
        read(tmp_path)
    files.openpose(tmp_path, alone(COCO))
    save(tmp_path / "take2_000000000003_keypoints.json", '{"people": [')
    with pytest.raises(InputError, match=r"take2_000000000003_keypoints\.json: not valid JSON"):
        read(tmp_path)
    files.mmpose_pictures(tmp_path, alone(COCO))
    with pytest.raises(InputError, match=r"mixes frame#\.json and take2_#_keypoints\.json"):
        read(tmp_path)
    for number in (1, 2):
        save(tmp_path / f"clips/{number}.json", DEMO)
    with pytest.raises(InputError, match="holds a whole clip"):
        read(tmp_path / "clips")
