"""Training data for real rooms: cut-off pictures, furniture, rare postures and slow files."""

import numpy as np
import pytest

from helpers.scenes import perform
from posewire_models.inputs import LAYOUT_FLAG, POINTS, sided
from posewire_models.training.data import corpus, postures
from posewire_models.training.data.activities import Activity, classify
from posewire_models.training.data.clip import make_clip
from posewire_models.training.data.leg_augmentation import knee_flexion
from posewire_models.training.data.moments import Moments
from posewire_models.training.data.sampler import Sampler
from posewire_protocol import bvh, skeleton
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import JOINTS, pair

PARTS = {"nose": [POINTS.index("nose")]} | {part: sided(part) for part in ("shoulder", "hip", "knee", "ankle")}


def held(frames=120, **pitch_deg):
    """A clip of one pose, given by the pitch of some bones."""
    local = np.tile(np.eye(3), (frames, len(JOINTS), 1, 1))
    for bone, degrees in pitch_deg.items():
        local[:, [0] if bone == "Hips" else pair(bone)] = matrix_from_euler("X", np.radians([degrees]))
    world = skeleton.world_from_local(local)
    return make_clip(world, skeleton.positions(world, skeleton.OFFSETS), np.ones(9))


@pytest.fixture(scope="module")
def sampler():
    rng = np.random.default_rng(0)
    return Sampler([postures.synthesise(rng) for _ in range(40)], [])


def filmed(sampler, kind):
    from posewire_models.training.data.filming import film

    return film(np.random.default_rng(0), sampler, 300, 4, kind)


@pytest.mark.parametrize(
    ("kind", "shown", "hidden"),
    [
        ("whole", "nose shoulder hip knee ankle", ""),
        ("no_feet", "nose shoulder hip", "ankle"),
        ("no_head", "hip knee ankle", "nose"),
        ("table", "nose shoulder hip", "ankle"),
        ("waist_up", "nose shoulder", "knee ankle"),
        ("desk", "nose shoulder", "hip knee ankle"),
    ],
)
def test_each_framing_shows_and_hides_its_parts(torch, sampler, kind, shown, hidden):
    batch = filmed(sampler, kind)
    is_coco = batch.context[:, 0, LAYOUT_FLAG["blazepose33"]] == 0
    present = {part: (batch.points[is_coco][..., rows, 2] > 0).float().mean() for part, rows in PARTS.items()}
    assert all(present[part] > 0.75 for part in shown.split()), present
    assert all(present[part] < 0.35 for part in hidden.split()), present


def test_behind_a_table_blazepose_invents_ankles_that_it_doubts(torch, sampler):
    batch = filmed(sampler, "table")
    is_blazepose = batch.context[:, 0, LAYOUT_FLAG["blazepose33"]] == 1
    ankles = batch.points[is_blazepose][..., sided("ankle"), :].numpy()
    truth = (batch.joints + batch.root[:, :, None])[is_blazepose][:, :, pair("Foot")].numpy()
    is_present = ankles[..., 2] > 0
    error_m = np.linalg.norm(ankles[..., :2] * -truth[..., 2:] - truth[..., :2], axis=-1)
    assert 0.6 < is_present.mean() < 0.9
    assert np.median(ankles[is_present][:, 2]) < 0.25
    assert np.median(error_m[is_present]) > 0.12


def test_calm_legs_stand_straight_or_sit_and_never_crouch(sampler):
    motion = sampler.draw(np.random.default_rng(0), 400, 8, is_calm=np.ones(400, bool))
    hips = motion.joints[:, :, 0]
    feet_ahead = np.linalg.norm((motion.joints[:, :, pair("Foot")].mean(2) - hips)[..., ::2], axis=-1)
    is_standing = hips[..., 1] > 0.78
    assert is_standing.mean() == pytest.approx(0.72, abs=0.08)
    assert (is_standing | (feet_ahead > 0.2)).mean() > 0.97
    knees = knee_flexion(skeleton.local_from_world(motion.world)[:, :, pair("LowerLeg")])
    assert np.degrees(np.median(knees[is_standing].min(1))) < 8


@pytest.mark.parametrize(
    ("pose", "activity"),
    [
        ({}, Activity.STANDING),
        ({"UpperLeg": -90, "LowerLeg": 90}, Activity.SITTING),
        ({"UpperLeg": -65, "LowerLeg": 120}, Activity.MOVING),  # a squat
        ({"LowerLeg": 95, "Foot": 60}, Activity.ON_FLOOR),
        ({"Hips": -90}, Activity.LYING),
    ],
)
def test_postures_are_told_apart(pose, activity):
    assert (classify(held(**pose)) == activity).all()


def test_a_rare_posture_is_drawn_by_its_chance_and_not_by_its_length():
    moments = Moments([held(6000), held(60, Hips=-90)], [])
    drawn = moments.activity[moments.draw(np.random.default_rng(0), np.zeros(4000, bool))]
    assert (drawn == Activity.LYING).mean() == pytest.approx(0.06 / (0.06 + 0.08), abs=0.03)


def written(path, fps, head_pitch=0.0):
    times = np.arange(2 * fps) / fps
    scene = perform(times, squat=np.sin(np.pi * times) ** 2, yaw=4 * times)
    local = skeleton.local_from_world(scene.world)
    local[:, JOINTS.index("Head")] = matrix_from_euler("X", np.array([head_pitch]))
    path.parent.mkdir(exist_ok=True)
    path.write_text(bvh.to_text(skeleton.OFFSETS, scene.joints[:, 0], local, 1 / fps))
    return path


def test_a_slow_file_gives_the_velocities_of_a_fast_one(tmp_path):
    slow, fast = (corpus.load([written(tmp_path / f"{fps}.bvh", fps)])[0].posed()[1][5:100] for fps in (12, 60))
    error_m_s = 60 * np.linalg.norm(np.diff(slow - fast, axis=0), axis=-1)
    assert error_m_s.mean() < 0.03


def test_people_with_equal_bones_in_different_folders_each_lose_their_own_offset(tmp_path):
    files = [written(tmp_path / name / "a.bvh", 30, pitch) for name, pitch in (("ann", 0.3), ("bob", -0.3))]
    ann, bob = corpus.load(files)
    assert np.abs(ann.posed()[0] - bob.posed()[0]).max() < 0.01
