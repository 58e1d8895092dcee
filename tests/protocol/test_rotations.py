import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from posewire_protocol import rotations as r

awkward = st.sampled_from([0, np.pi / 2, -np.pi / 2, np.pi, 1e-9])
triples = st.tuples(*[st.floats(-7, 7) | awkward] * 3).map(np.array)
rotations = triples.map(lambda angles: Rotation.from_euler("ZXY", angles))


@given(rotations)
def test_quaternions_agree_with_scipy(rotation):
    assert_allclose(r.matrix_from_xyzw(3 * rotation.as_quat()), rotation.as_matrix(), atol=1e-9)
    assert_allclose(abs(r.xyzw_from_matrix(rotation.as_matrix()) @ rotation.as_quat()), 1, atol=1e-9)


@given(rotations)
def test_rotation_vectors_round_trip(rotation):
    assert_allclose(r.matrix_from_rotvec(rotation.as_rotvec()), rotation.as_matrix(), atol=1e-9)
    rotvec = r.rotvec_from_matrix(rotation.as_matrix())
    assert_allclose(np.linalg.norm(rotvec), rotation.magnitude(), atol=1e-7)
    assert_allclose(r.matrix_from_rotvec(rotvec), rotation.as_matrix(), atol=1e-7)


@given(st.permutations("XYZ").map("".join), triples)
def test_euler_orders_agree_with_scipy(order, angles):
    assert_allclose(r.matrix_from_euler(order, angles), Rotation.from_euler(order, angles).as_matrix(), atol=1e-9)


@given(rotations, st.none() | triples)
def test_zxy_angles_give_the_rotation_back_even_in_gimbal_lock(rotation, near):
    assert_allclose(
        r.matrix_from_euler("ZXY", r.zxy_from_matrix(rotation.as_matrix(), near)), rotation.as_matrix(), atol=1e-5
    )


def test_the_documented_vector():
    xyzw = r.xyzw_from_matrix(r.matrix_from_euler("ZXY", np.radians([10, 20, 30])))
    assert_allclose(xyzw, (0.144878, 0.268536, 0.127679, 0.943714), atol=1e-6)


def test_angles_run_on_through_sitting_and_two_whole_turns():
    path = np.linspace((0.1, 0, 0), (0.1, -2.4, 4 * np.pi), 200)
    angles = [path[0]]
    for matrix in r.matrix_from_euler("ZXY", path[1:]):
        angles.append(r.zxy_from_matrix(matrix, angles[-1]))
    assert_allclose(angles, path, atol=1e-6)


@given(rotations, st.sampled_from([None, 1, -1]))
def test_matrix_between_turns_one_direction_into_the_other(rotation, sign):
    source = rotation.apply([1, 0, 0])
    target = np.array([0.6, 0, 0.8]) if sign is None else sign * source
    assert_allclose(r.matrix_between(2 * source, target) @ source, target, atol=1e-3)


def test_blending_takes_the_short_way():
    start, end = (Rotation.from_euler("Y", angle).as_quat() for angle in (0.2, 0.6))
    assert_allclose(r.blend_xyzw(start, -end, np.array([0.5])), Rotation.from_euler("Y", 0.4).as_quat(), atol=1e-9)
