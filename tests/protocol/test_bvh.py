from contextlib import suppress

import numpy as np
import pybvh
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from posewire_protocol import bvh, skeleton
from posewire_protocol.errors import InputError

LOCAL = Rotation.random(3 * 22, 0).as_matrix().reshape(3, 22, 3, 3)
ROOT = np.array([(0, 0.9, 0), (0.1, 0.8, -0.2), (0.3, 1, -0.5)])
TEXT = bvh.to_text(skeleton.OFFSETS, ROOT, LOCAL, 1 / 30)


def test_what_we_write_reads_back_in_centimetres():
    motion = bvh.parse(TEXT)
    assert (tuple(motion.names), tuple(motion.parents)) == (skeleton.JOINTS, skeleton.PARENTS)
    assert motion.frame_time == pytest.approx(1 / 30)
    assert not motion.offsets[0].any()
    expected = ROOT[:, None] + skeleton.positions(skeleton.world_from_local(LOCAL), skeleton.OFFSETS)
    assert_allclose(motion.world()[1], 100 * expected, atol=0.01)


def test_a_tree_with_more_joints_is_written_in_the_hierarchys_order():
    end_sites = skeleton.END_SITES | {"Finger": (0.02, 0, 0)}
    parents = (*skeleton.PARENTS, skeleton.JOINTS.index("LeftHand"))
    tree = skeleton.JointTree((*skeleton.JOINTS, "Finger"), parents, end_sites)
    offsets = np.vstack([skeleton.OFFSETS, (0.09, 0, 0)])
    local = Rotation.random(3 * 23, 0).as_matrix().reshape(3, 23, 3, 3)
    motion = bvh.parse(bvh.to_text(offsets, ROOT, local, 1 / 30, tree))
    order = [tree.names.index(name) for name in motion.names]
    assert sorted(order) == list(range(23))
    assert_allclose(motion.rotations, local[:, order], atol=1e-4)
    expected = ROOT[:, None] + skeleton.positions(skeleton.world_from_local(local, parents), offsets, tree)
    assert_allclose(motion.world()[1], 100 * expected[:, order], atol=0.01)


def test_pybvh_sees_the_same_motion(tmp_path):
    (tmp_path / "a.bvh").write_text(TEXT)
    assert_allclose(pybvh.read_bvh_file(tmp_path / "a.bvh").joint_positions(), bvh.parse(TEXT).world()[1], atol=0.01)


@pytest.mark.parametrize("name", ["cmu_max_jumping_jacks", "pybvh_mixed_orders", "pybvh_yxz_crlf", "fair_dab"])
def test_other_programs_files_give_pybvhs_bone_directions(data, name):
    path = data / "bvh_samples" / f"{name}.bvh"
    ours, theirs = bvh.read(path).world()[1], pybvh.read_bvh_file(path).joint_positions()
    assert_allclose(ours - ours[:, :1], theirs - theirs[:, :1], atol=1e-4)


def test_position_channels_on_any_joint_replace_its_offset():
    motion = bvh.parse(
        "HIERARCHY ROOT a { OFFSET 9 9 9 CHANNELS 4 Zrotation Xposition Yposition Zposition "
        "JOINT rig:left arm { OFFSET 0 5 0 CHANNELS 1 Yposition End Site { OFFSET 0 1 0 } } } "
        "MOTION Frames:1 Frame Time:0.1 90 1 2 3 7"
    )
    assert motion.names == ["a", "rig:left arm"]
    assert_allclose(motion.world()[1][0], [(1, 2, 3), (-6, 2, 3)], atol=1e-9)


@pytest.mark.parametrize(
    "change",
    [str.lower, lambda t: t.replace("\n", "\r\n\r\n"), lambda t: "\ufeff" + t, lambda t: "My take\n" + t],
    ids=["lower case", "blank CRLF lines", "byte order mark", "title"],
)
def test_a_file_as_editors_save_it_reads_the_same(tmp_path, change):
    (tmp_path / "a.bvh").write_bytes(change(TEXT).encode())
    assert_allclose(bvh.read(tmp_path / "a.bvh").world()[1], bvh.parse(TEXT).world()[1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a BVH file"),
        (TEXT[:-40], "3 frames of 69 channels are declared"),
        (TEXT.replace("Frames: 3", "Frames: 1e15"), "are declared"),
        (TEXT.replace("0.033333333", "0"), "Frame Time"),
        (TEXT.replace("90.000", "nan"), "not finite"),
        (TEXT.replace("90.000", "90,0"), "90,0"),
        (TEXT.replace("Yrotation", "Wrotation"), "Hips must have up to six channels"),
        (TEXT.replace("}", "", 1), "never closed"),
        ("ROOT a {" + " JOINT b {" * 5000, "more than 1024 joints"),
    ],
    ids=lambda value: value[:20] if len(value) < 50 else "",
)
def test_a_broken_file_names_its_fault(text, cause):
    with pytest.raises(InputError, match=cause):
        bvh.parse(text)


@given(
    st.integers(0, 300), st.integers(0, 3), st.sampled_from(["", "{", "}", "-1", "ROOT", "JOINT", "MOTION", "1e999"])
)
def test_any_damage_is_an_input_error_or_still_a_motion(start, length, patch):
    words = TEXT.split()
    with suppress(InputError):
        assert np.isfinite(bvh.parse(" ".join([*words[:start], patch, *words[start + length :]])).world()[1]).all()
