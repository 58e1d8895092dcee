import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from posewire.tracking.headset import alignment_model as model
from posewire.tracking.headset.alignment import Alignment, CameraMeasurement
from posewire.tracking.headset.history import DevicePoses

seeds = st.integers(0, 2**32 - 1)


def random_devices(rng):
    rotations = Rotation.random(3, rng).as_matrix()
    return DevicePoses(rng.normal(size=(3, 3)), rotations, rng.normal(size=(3, 3)), np.ones(3, bool))


@given(seeds)
def test_the_jacobian_agrees_with_finite_differences(seed):
    rng = np.random.default_rng(seed)
    devices = random_devices(rng)
    extrinsics = model.Extrinsics(Rotation.random(None, rng).as_matrix(), *rng.normal(size=(2, 3)))

    def predicted(change):
        changed = extrinsics.changed_by(change)
        later = devices._replace(positions=devices.positions + devices.velocities * changed.delay_s)
        return model.predict(changed, later)

    step = 1e-5
    numeric = np.stack([(predicted(step * axis) - predicted(-step * axis)) / (2 * step) for axis in np.eye(7)], -1)
    assert_allclose(model.jacobian(extrinsics, devices, model.predict(extrinsics, devices)), numeric, atol=1e-5)


@given(seeds, st.floats(-3, 3))
def test_the_best_yaw_is_the_one_that_turned_the_vectors(seed, yaw):
    vectors = np.random.default_rng(seed).normal(size=(4, 3))
    assert_allclose(model.best_yaw(vectors, Rotation.from_euler("Y", yaw).apply(vectors)), yaw, atol=1e-9)


def test_exact_measurements_give_the_cameras_place_and_the_delay():
    camera_position = np.array([2.0, 1.1, 2.5])
    headset_from_camera = Rotation.from_euler("YX", [0.7, -0.2]).as_matrix()
    delay_s = 0.08

    def devices_at(t):
        phases = t * np.array([[1.3, 2.0, 0.9], [2.9, 2.3, 1.7], [2.1, 3.1, 2.6]])
        rest = np.array([[0, 1.5, 0], [0.3, 1, 0], [-0.3, 1, 0]])
        velocities = 0.25 * np.cos(phases) * phases / t
        return DevicePoses(rest + 0.25 * np.sin(phases), np.tile(np.eye(3), (3, 1, 1)), velocities, np.ones(3, bool))

    alignment = Alignment()
    for t in np.arange(1, 7, 1 / 30):
        positions = (devices_at(t + delay_s).positions - camera_position) @ headset_from_camera
        up = headset_from_camera[1]
        measurement = CameraMeasurement(positions, headset_from_camera.T, up, False, np.ones(3, bool), True)
        alignment.step(measurement, devices_at(t + alignment.extrinsics.delay_s), 1 / 30)
    assert_allclose(alignment.extrinsics.camera_position, camera_position, atol=0.02)
    assert_allclose(alignment.extrinsics.delay_s, delay_s, atol=0.005)
