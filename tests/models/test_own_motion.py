"""Other people's rigs and Human3.6M's joints become the same motion of our skeleton."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import h36m
from helpers.scenes import LIMBS, perform
from posewire import InputError
from posewire_models.training.data import corpus
from posewire_models.training.data.h36m_takes import H36mTake
from posewire_protocol import bvh, skeleton
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import JOINTS, PARENTS, pair

TIMES = np.arange(120) / 60
SCENE = perform(TIMES, squat=np.sin(np.pi * TIMES / 2) ** 2, yaw=TIMES)
PARTS = "Shoulder UpperArm LowerArm Hand UpperLeg LowerLeg Foot Toes".split()
RIGS = {  # how a side and a part are joined, and the parts' names
    "CMU": ("{Side}{part}", "Collar Shoulder Elbow Wrist Hip Knee Ankle Toe"),
    "CMU's ASF": ("{s}{part}", "clavicle humerus radius wrist femur tibia foot toes"),
    "Mixamo": ("mixamorig:{Side}{part}", "Shoulder Arm ForeArm Hand UpLeg Leg Foot ToeBase"),
    "Poser": ("{s}{part}", "Collar Shldr ForeArm Hand Thigh Shin Foot Toe"),
    "Daz Genesis": ("{s}{part}", "Collar ShldrBend ForearmBend Hand ThighBend Shin Foot Toe"),
    "Unreal": ("{part}_{s}", "clavicle upperarm lowerarm hand thigh calf foot ball"),
    "Biped": ("Bip01 {S} {part}", "Clavicle UpperArm Forearm Hand Thigh Calf Foot Toe0"),
    "SMPL": ("m_avg_{S}_{part}", "Collar Shoulder Elbow Wrist Hip Knee Ankle Foot"),
    "Rigify": ("DEF-{part}.{S}", "shoulder upper_arm forearm hand thigh shin foot toe"),
}


def rigged(path, rig="Mixamo", turn=None, scene=SCENE):
    """The scene under other names, with every joint's axes turned at random, so that zero rotation is no pose."""
    axes = Rotation.random(22, 0).as_matrix()
    turn = np.eye(3) if turn is None else turn
    offsets = (axes[np.maximum(PARENTS, 0)].swapaxes(1, 2) @ skeleton.OFFSETS[..., None])[..., 0]
    local = skeleton.local_from_world(turn @ scene.world @ axes)
    form, parts = RIGS[rig]
    theirs = dict(zip(PARTS, parts.split(), strict=True))

    def rename(found):
        return form.format(Side=found[1], S=found[1][0], s=found[1][0].lower(), part=theirs[found[2]])

    text = bvh.to_text(offsets / 2.54, scene.joints[:, 0] @ turn.T / 2.54, local, 1 / 60)
    path.write_text(re.sub(r"(Left|Right)(\w+)", rename, text))
    return path


@pytest.mark.parametrize("rig", RIGS)
def test_any_common_rig_in_any_rest_pose_gives_the_same_motion(tmp_path, rig):
    (clip,) = corpus.load([rigged(tmp_path / "a.bvh", rig)])
    world, joints = clip.posed()
    assert np.abs(joints - SCENE.joints[: len(joints)])[:, LIMBS].max() < 0.02
    assert np.abs(world - SCENE.world[: len(joints)])[:, pair("UpperArm") + pair("LowerLeg")].max() < 0.05
    assert clip.contacts.mean() > 0.9


@pytest.mark.parametrize(("name", "lift", "head_above"), [("standing with Z up", 0, 1), ("lying with Y up", 0.1, 0)])
def test_z_up_is_told_from_lying_down(tmp_path, name, lift, head_above):
    scene = perform(TIMES)
    scene.joints[..., 2] -= lift
    scene.joints[..., 1] += 20 * lift
    (clip,) = corpus.load([rigged(tmp_path / "a.bvh", turn=matrix_from_euler("X", np.array([np.pi / 2])), scene=scene)])
    assert clip.posed()[0][0, 0, 1, 1] == pytest.approx(head_above, abs=0.1)


def test_a_rig_without_a_limb_is_refused_by_name(tmp_path):
    path = rigged(tmp_path / "a.bvh")
    path.write_text(path.read_text().replace("LeftForeArm", "Bone7"))
    with pytest.raises(InputError, match=r"a\.bvh: no joint is named like a left lowerarm"):
        corpus.load([path])


def test_other_programs_files_stand_on_the_floor_with_human_proportions(data):
    clips = corpus.load(corpus.find_files(data / "bvh_samples"))
    assert len(clips) == 6  # the other two last a few frames
    for clip in clips:
        world, joints = clip.posed()
        assert np.abs(clip.proportions - 1).max() < 0.3
        assert 1.3 < np.median(joints[:, JOINTS.index("Head"), 1]) < 1.7
        knees = skeleton.local_from_world(world)[:, pair("LowerLeg")]
        assert np.median(knees[..., 2, 1]) > 0  # they bend backwards


def test_human36m_joints_from_four_tilted_cameras_become_one_level_motion():
    session = h36m.Session("S1", "Walking", h36m.exercise(300))
    times = np.arange(300) / h36m.FPS
    views = [H36mTake("S1/Walking", "h36m17", px, seen, times, (1000, 1000)) for _, seen, px in session.views()]
    (clip,) = corpus.load(views)
    heights = clip.posed()[1][:, pair("Hand") + pair("LowerLeg") + pair("Foot"), 1]
    expected = session.world[(np.arange(len(heights)) * h36m.FPS / 60).round().astype(int)][:, [13, 16, 5, 2, 6, 3], 2]
    assert np.abs(heights - expected * heights.mean() / expected.mean()).mean() < 0.03
    assert clip.proportions[skeleton.PROPORTIONS.index("hips")] == pytest.approx(1, abs=0.15)  # not its wide ones
