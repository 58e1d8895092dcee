"""A header that exists decides what each column is, and a time column what its name says."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers.keypoint_files import SIZE, save, table
from helpers.scenes import squats
from posewire import InputError
from posewire.files.keypoints import read_keypoints
from posewire_protocol.layouts import LAYOUTS

FRAMES = 12
BLAZEPOSE = squats(np.arange(FRAMES) / 25).film("blazepose33")[0] * (1, 1, 0.8)
COCO = squats(np.arange(FRAMES) / 25).film("coco17")[0] * (1, 1, 0.8)


def numbered(prefix="L", points=BLAZEPOSE):
    """Each column by its title."""
    columns = {"frame": np.arange(len(points))}
    for point in range(points.shape[1]):
        for channel, name in enumerate(("x", "y", "visibility")):
            columns[f"{prefix}{point}_{name}"] = points[:, point, channel]
    return columns


@pytest.fixture
def read(tmp_path):
    def read(columns, **options):
        path = table(tmp_path / "a.csv", list(columns), zip(*columns.values(), strict=True))
        return read_keypoints(path, size=SIZE, **options)

    return read


@pytest.mark.parametrize("prefix", ["L", "R", "K_", "marker", "Punkt "])
def test_numbered_columns_are_placed_by_their_numbers_whatever_their_prefix_and_order(read, prefix):
    assert_allclose(read(dict(sorted(numbered(prefix).items()))).keypoints, BLAZEPOSE)


@pytest.mark.parametrize("name", ["sorted", "timed"])
def test_the_reported_files_read_as_the_plain_one(data, name):
    plain = read_keypoints(data / "faults/numbered_points.csv", size=(720, 1280), fps=5)
    other = read_keypoints(data / f"faults/numbered_points_{name}.csv", size=(720, 1280), fps=5)
    assert_allclose(other.keypoints, plain.keypoints)
    assert_allclose(plain.keypoints[0, 0, :2], (0.5001 * 720, 0.1860 * 1280))


def test_a_missing_column_or_point_costs_only_itself(read):
    columns = {title: cells for title, cells in numbered().items() if not title.startswith(("L5_", "L7_vis"))}
    expected = BLAZEPOSE.copy()
    expected[:, 5] = 0
    expected[:, 7, 2] = 1
    assert_allclose(read(columns).keypoints, expected)


def test_other_columns_do_no_harm_and_unknown_points_are_named(read):
    others = {title: np.ones(FRAMES) for title in ("reps", "mid_hip_x", "mid_hip_y", "ball_x", "ball_y")}
    others |= {f"face_{point}_{axis}": np.ones(FRAMES) for point in range(68) for axis in "xy"}
    clip = read(others | numbered())
    assert_allclose(clip.keypoints, BLAZEPOSE)
    assert "are not used (70, such as mid_hip_x, ball_x, face_0_x)" in clip.notes[0]


def test_a_face_mesh_does_not_outvote_the_body(read):
    face = {f"face_{point}_{axis}": np.ones(FRAMES) for point in range(468) for axis in "xy"}
    assert_allclose(read(numbered("pose_") | face).keypoints, BLAZEPOSE)


@pytest.mark.parametrize("title", ["{}", "V{}", "Column{}"])
@pytest.mark.parametrize("led", [False, True])
def test_a_header_that_only_counts_columns_gives_their_order(read, title, led):
    flat = COCO.reshape(FRAMES, -1)
    flat = np.column_stack([2 * np.arange(FRAMES), flat]) if led else flat
    clip = read(dict(sorted((title.format(number), cells) for number, cells in enumerate(flat.T.tolist(), 1))))
    assert_allclose(clip.keypoints, COCO)
    assert clip.fps == pytest.approx(15 if led else 30)


def test_counted_columns_may_have_named_ones_beside_them(read):
    counted = {str(number): cells for number, cells in enumerate(COCO.reshape(FRAMES, -1).T)}
    clip = read({"": np.arange(FRAMES), **counted, "label": ["squat"] * FRAMES, "time_ms": 20 * np.arange(FRAMES)})
    assert_allclose(clip.keypoints, COCO)
    assert clip.fps == pytest.approx(50)


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2]])
def test_a_header_that_repeats_its_channels_counts_the_points(tmp_path, order):
    header = ["xyc"[channel] for channel in order] * 17
    path = table(tmp_path / "a.csv", header, COCO[..., order].reshape(FRAMES, -1).tolist())
    assert_allclose(read_keypoints(path).keypoints, COCO)


def test_labels_in_rows_and_in_json_decide_too(tmp_path):
    order = sorted(range(33), key=str)
    rows = ([frame, f"L{point}", *BLAZEPOSE[frame, point]] for frame in range(FRAMES) for point in order)
    long = table(tmp_path / "a.csv", ["frame", "landmark", "x", "y", "visibility"], rows)
    keyed = save(tmp_path / "a.json", [{f"L{point}": own[point].tolist() for point in order} for own in BLAZEPOSE])
    for path in (long, keyed):
        assert_allclose(read_keypoints(path).keypoints, BLAZEPOSE)


@pytest.mark.parametrize(
    ("rename", "cause"),
    [
        (lambda title: title.replace("L5_y", "reps"), "'L5_x' has no y"),
        (lambda title: title.replace("L", "world_"), "'world_0_x' is no known point's"),
        (lambda title: title.replace("L1", "R1"), "'L0_x' is no known point's"),
        (lambda title: title.replace("_x", "_u").replace("_y", "_w"), "'L0_u' is no known point's"),
    ],
    ids=["half a point", "3D", "two series", "other axes"],
)
def test_a_header_that_is_not_understood_names_the_column(read, rename, cause):
    with pytest.raises(InputError, match=cause):
        read({rename(title): cells for title, cells in numbered().items()})


def test_rows_of_unknown_points_name_one(tmp_path):
    rows = ([0, f"Punkt {letter}", *point] for letter, point in zip("abcdefghiklmnoqst", COCO[0], strict=True))
    with pytest.raises(InputError, match="'Punkt a' is no known point"):
        read_keypoints(table(tmp_path / "a.csv", ["frame", "name", "x", "y", "c"], rows))


@pytest.mark.parametrize(
    ("title", "step", "step_s"),
    [
        ("time_s", 2, 2),
        ("Time (s)", 1, 1),
        ("time_ms", 2, 0.002),
        ("timestampMs", 1000, 1),
        ("t [µs]", 500, 0.0005),
        ("ts", 40, 0.04),
        ("timestamp", 0.04, 0.04),
    ],
)
def test_a_time_field_is_in_the_unit_that_it_names(read, tmp_path, title, step, step_s):
    stamps = step * np.arange(FRAMES)
    assert_allclose(read(numbered() | {title: stamps}).times, step_s * np.arange(FRAMES))
    frames = [{title: stamp, "keypoints": own} for stamp, own in zip(stamps.tolist(), COCO.tolist(), strict=True)]
    assert_allclose(read_keypoints(save(tmp_path / "a.json", frames)).times, step_s * np.arange(FRAMES))


def test_times_of_day_are_seconds_however_far_apart(read):
    stamps = [f"12:00:{2 * frame:02}" for frame in range(FRAMES)]
    assert_allclose(read(numbered() | {"time": stamps}).times, 2 * np.arange(FRAMES))


@pytest.mark.parametrize(
    "spelling",
    [
        "13/05/2024 12:59:59.{:03}",
        "May 13 2024 1:00:00.{:03} PM",
        "2024/05/13 9:00:00.{:03}",
        "59:59.{:03}",
        "12:00:00.{:03}+02:00",
        "{} ms",
    ],
)
def test_stamps_as_spreadsheets_write_them(read, spelling):
    stamps = [spelling.format(40 * frame) for frame in range(FRAMES)]
    assert_allclose(read(numbered() | {"time": stamps}).times, np.arange(FRAMES) / 25, atol=1e-9)


def test_a_row_of_units_is_no_frame(read):
    columns = {title: ["", *cells] for title, cells in numbered().items()}
    assert_allclose(read(columns | {"time": ["s", *np.arange(FRAMES) / 25]}).keypoints, BLAZEPOSE)


def test_rows_may_spell_a_point_differently_and_unknown_ones_are_named(tmp_path):
    rows = [
        [frame, name.upper() if frame else name, *point]
        for frame in range(FRAMES)
        for name, point in [*zip(LAYOUTS["coco17"], COCO[frame], strict=True), ("ball", (1, 2, 1))]
    ]
    clip = read_keypoints(table(tmp_path / "a.csv", ["frame", "name", "x", "y", "c"], rows))
    assert_allclose(clip.keypoints, COCO)
    assert "are not used (2, such as ball, BALL)" in clip.notes[0]


def test_a_step_that_fits_no_unit_is_not_guessed(read):
    columns = numbered() | {"time": 2 * np.arange(FRAMES)}
    with pytest.raises(InputError, match=r"step by 2.*time_s or time_ms, or pass --fps"):
        read(columns)
    assert read(columns, fps=50).fps == pytest.approx(50)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda times: np.where(np.arange(FRAMES) == 5, times[4], times),
        lambda times: np.where(np.arange(FRAMES) == 5, 0, times),
        lambda times: np.where(np.arange(FRAMES) == 5, 9999, times),
        lambda times: np.where(np.arange(FRAMES) >= 5, times - 100, times),
        lambda times: 100 + (np.arange(FRAMES) + 2) // 3 / 20,
    ],
    ids=["repeated", "zero", "huge", "set back", "coarse"],
)
def test_a_few_wrong_stamps_do_not_discard_the_clock(read, spoil):
    times = np.arange(FRAMES) / 60
    clip = read(numbered() | {"time_s": spoil(100 + times)})
    assert_allclose(clip.times, times, atol=1e-9)
    assert "repeat or go back" in " ".join(clip.notes)


def test_stamps_that_never_rise_are_no_clock(read):
    clip = read(numbered() | {"time_s": np.zeros(FRAMES)})
    assert clip.fps == pytest.approx(30)
    assert "The time stamps give no frame rate" in " ".join(clip.notes)
