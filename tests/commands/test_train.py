import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from helpers import h36m
from helpers.scenes import track_demo
from helpers.server import POSEWIRE, eventually, posewire
from posewire import InputError, Tracker
from posewire.commands.main import app
from posewire_models import poseformer
from posewire_models.training.data import corpus, postures
from posewire_protocol import bvh, skeleton
from posewire_protocol.rotations import matrix_from_xyzw


def run(*arguments):
    """In this process, which has PyTorch loaded already."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def motion(tmp_path):
    rng, folder = np.random.default_rng(1), tmp_path / "motion"
    folder.mkdir()
    for name in ("a.bvh", "b.bvh", "c.BVH"):
        clip = postures.synthesise(rng)
        (folder / name).write_text(bvh.to_text(skeleton.OFFSETS, clip.root, matrix_from_xyzw(clip.xyzw), 1 / 60))
    (folder / "held.bvh").write_text((folder / "b.bvh").read_text())
    return folder


def test_training_survives_a_kill_learns_and_exports_a_usable_model(torch, motion, tmp_path):
    out = tmp_path / "run"
    command = ["train", motion, "-o", out, "--ensemble-steps", 120, "--refiner-steps", 3, "--hold-out", "held*"]
    command += ["--rate", 0.01]
    with subprocess.Popen([*POSEWIRE, *map(str, command)], stderr=subprocess.DEVNULL) as first:
        eventually((out / "checkpoint.pt").exists)
        first.kill()
    assert not (out / "refiner.onnx").exists()

    other = posewire(*command, "--seed", 5)
    assert other.returncode == 1
    assert "holds a run with other seed" in other.stderr

    resumed = posewire(*command)
    assert resumed.returncode == 0, resumed.stderr
    assert "Resuming after" in resumed.stderr
    scores = json.loads((out / "training.json").read_text())["validation_mm"]
    assert scores["ensemble"] < 0.8 * scores["refiner"]  # three steps leave the refiner as good as untrained
    for model in (out, out / "ensemble.onnx"):
        assert all(np.isfinite(pose.positions()).all() for pose in track_demo(Tracker(model=str(model))))
    assert str(tmp_path).encode() not in (out / "refiner.onnx").read_bytes()


def test_retargeting_keeps_the_limbs_where_they_were_in_any_unit(motion):
    source = bvh.read(motion / "a.bvh")
    text = bvh.to_text(skeleton.OFFSETS / 2.54, source.translations[:, 0] / 254, source.rotations, 1 / 60)
    (motion / "inches.bvh").write_text(text)
    (clip,) = corpus.load([motion / "inches.bvh"])
    joints = skeleton.positions(skeleton.world_from_local(matrix_from_xyzw(clip.xyzw)), skeleton.OFFSETS)
    ends = skeleton.pair("Hand") + skeleton.pair("Foot")
    expected = source.world()[1][: len(joints), ends] / 100
    assert np.abs(joints[:, ends] + clip.root[:, None] - expected).max() < 0.02


@pytest.mark.parametrize(("paper", "plots"), [("mocapnet", 2), ("proportions", 1)])
def test_a_study_runs_every_setting_and_resumes(torch, motion, tmp_path, monkeypatch, paper, plots):
    from posewire_models.training.studies import encoders, mocapnet

    monkeypatch.setattr(encoders, "width_for", lambda *_: 4)  # these keep it to seconds
    for method in ("FastICA", "factor analysis"):
        monkeypatch.setitem(mocapnet.METHODS, method, partial(mocapnet.METHODS[method], max_iter=2))
    (motion / "held.bvh").rename(tmp_path / "held.bvh")
    command = ["study", paper, motion, tmp_path / "held.bvh", "-o", tmp_path / "out", "--steps", 1]
    tables = run(*command).stdout
    saved = json.loads((tmp_path / f"out/{paper}.json").read_text())
    assert len(saved["results"]) == {"mocapnet": 26, "proportions": 60}[paper]
    assert "nan" not in tables
    assert len(list((tmp_path / "out").glob("*.png"))) == plots

    saved["results"].popitem()
    (tmp_path / f"out/{paper}.json").write_text(json.dumps(saved))
    assert run(*command).stdout == tables
    with pytest.raises(InputError, match="other steps"):
        run(*command[:-1], 2)
    with pytest.raises(InputError, match="both trained and scored on"):
        run("study", paper, motion, motion, "-o", tmp_path / "other")


def test_unusable_motion_is_named(motion, tmp_path):
    with pytest.raises(InputError, match=r"no \.bvh files"):
        corpus.find_files(tmp_path / "nothing")
    (motion / "a.bvh").write_text((motion / "a.bvh").read_text().replace("0.016666667", "60"))
    with pytest.raises(InputError, match=r"a\.bvh: its Frame Time is 60"):
        corpus.load(corpus.find_files(motion))


def test_our_model_trains_on_human36m_files_but_not_on_its_test_subjects(torch, tmp_path, monkeypatch):
    from posewire_models.training import export

    monkeypatch.setattr(export, "export", lambda *_: None)  # slow, and the first test covers it
    files = h36m.write_videopose3d(tmp_path / "all", h36m.sessions(("S1", "S5", "S9", "S11"), cameras=2))
    options = ["-o", tmp_path / "run", "--ensemble-steps", 2, "--refiner-steps", 1]
    result = run("train", *files, *options)
    assert "frames of S1, S5\n" in result.stderr
    assert torch.load(tmp_path / "run/checkpoint.pt")["done"] == {"ensemble": 2, "refiner": 1}
    with pytest.raises(InputError, match="only the test subjects"):
        run("train", *h36m.write_videopose3d(tmp_path / "test", h36m.sessions()), *options)


def test_poseformer_trains_as_published_and_only_evaluation_takes_it(torch, tmp_path):
    files, out = (
        h36m.write_videopose3d(tmp_path, h36m.sessions(("S1", "S5", "S9"), frames=20, cameras=1)),
        tmp_path / "run",
    )
    run("train", *files, "-o", out, "--poseformer", 9, "--steps", 25, "--batch", 8, "--hold-out", "S5/*")
    weights = torch.load(out / "checkpoint.pt")["weights"]
    assert sum(tensor.numel() for tensor in weights.values()) == pytest.approx(9.6e6, rel=0.005)
    assert str(Path(__file__).parents[2]).encode() not in (out / "poseformer.onnx").read_bytes()
    assert json.loads((out / "training.json").read_text())["validation_mm"]["mpjpe"] < 700  # over 900 untrained

    from posewire_models.training.published.network import PoseFormerNetwork, PoseFormerShape

    network = PoseFormerNetwork(PoseFormerShape(9)).eval()
    network.load_state_dict(weights)
    pixels = next(h36m.sessions(frames=20)[0].views())[2]
    window = poseformer.normalised(pixels[6:15], (1000, 1002))
    plain, flipped = network(torch.tensor(np.stack([window, poseformer.mirrored(window, "h36m17")]))).detach().numpy()
    expected = (plain + poseformer.mirrored(flipped, "h36m17")) / 2
    lifted = poseformer.PoseFormer(str(out)).lift(pixels, (1000, 1002))
    assert np.abs(lifted[10] - (expected - expected[0])).max() < 1e-4

    answer = json.loads(run("evaluate", *files, "--model", out).stdout)
    assert answer["saw_future_frames"]
    assert answer["mpjpe_mm"] < 700
    with pytest.raises(InputError, match="only evaluation"):
        Tracker(model=str(out))


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--poseformer", 10], "9, 27 or 81"), (["--steps", 5], "for --poseformer"), (["--subjects", "S1"], "for Human")],
)
def test_options_that_would_do_nothing_are_refused(torch, motion, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        run("train", motion, "-o", tmp_path / "run", *options)


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Folders that version 0.1.0 wrote for a very small lifter: `finished`, and `stopped`, which trains it further."""
    shutil.unpack_archive(Path(__file__).parents[1] / "models/released_model.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("model", ["finished", "finished/ensemble.onnx"])
def test_a_released_models_folder_still_tracks(released, model):
    poses = track_demo(Tracker(model=model))
    assert all(pose.tracked and np.isfinite(pose.positions()).all() for pose in poses)


def test_a_released_run_resumes_and_a_released_model_trains_further(torch, released, motion, monkeypatch):
    from posewire_models.training import export

    exported = []
    monkeypatch.setattr(export, "export", lambda network, _: exported.append(network.state_dict()))
    (motion / "held.bvh").unlink()
    stored = torch.load("stopped/checkpoint.pt")["weights"]
    options = ["--start-from", "finished", "--ensemble-steps", 2, "--refiner-steps", 1]
    assert "Resuming after 1 steps" in run("train", motion, "-o", "stopped", *options).stderr
    assert torch.load("stopped/checkpoint.pt")["done"] == {"ensemble": 2, "refiner": 1}

    run("train", motion, "-o", "finished", *options)  # the released files count as our own
    for weights in exported:
        assert weights.keys() == stored.keys()
        assert 0 < max((weights[name] - stored[name]).abs().max() for name in stored) < 1e-3


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((["train"], name) for name in ("checkpoint.pt", "ensemble.onnx", "refiner.onnx", "training.json")),
        *((["train", "--poseformer", 9], name) for name in ("poseformer.onnx", "training.json")),
        *((["study", "mocapnet"], f"mocapnet{end}") for end in (".json", ".md", "-scree.png", "-error.png")),
        *((["study", "proportions"], f"proportions{end}") for end in (".json", ".md", ".png")),
    ],
)
def test_somebody_elses_file_of_the_same_name_and_format_is_not_replaced(torch, motion, tmp_path, command, name):
    import onnx
    from matplotlib.figure import Figure

    writers = {
        ".pt": lambda path: torch.save({"weights": {"layer": torch.ones(3)}}, path),
        ".onnx": lambda path: onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "mine", [], [])), path),
        ".json": lambda path: path.write_text('{"results": [1, 2]}'),
        ".md": lambda path: path.write_text("| Ours | Paper |\n| --- | --- |\n\nMy notes on this table.\n"),
        ".png": lambda path: Figure().savefig(path),
    }
    mine = tmp_path / "out" / name
    mine.parent.mkdir()
    writers[mine.suffix](mine)
    content = mine.read_bytes()
    files = [motion / "a.bvh", motion / "b.bvh"]
    with pytest.raises(InputError, match=f"{name} exists and is not"):
        run(*command, *files, "-o", mine.parent)
    assert list(mine.parent.iterdir()) == [mine]
    assert mine.read_bytes() == content


def test_a_file_is_taken_neither_for_the_output_folder_nor_for_a_model(torch, motion, tmp_path):
    with pytest.raises(InputError, match="a file is in the way"):
        run("train", motion, "-o", motion / "a.bvh")
    with pytest.raises(InputError, match=r"a\.bvh is not an ensemble or a refiner"):
        run("train", motion, "-o", tmp_path / "run", "--start-from", motion / "a.bvh")
