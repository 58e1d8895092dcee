"""Each stage and each seam does something that would be missed."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

from helpers.scenes import LIMBS, positions, squats
from posewire import InputError, Tracker
from posewire.tracking import rotation_filter
from posewire.tracking.observation import Source
from posewire.tracking.offline import reverse_devices
from posewire.tracking.person import Stages
from posewire.tracking.timing import TimeStep
from posewire_models import inputs
from posewire_models.lifter import model_file
from posewire_protocol import skeleton
from posewire_protocol.rotations import matrix_from_euler, rotvec_from_matrix

FRAMES = np.arange(60)


def filtered(angles, source=Source.KEYPOINTS):
    """One joint's angle about Y at 30 Hz, through the rotation filter."""
    state = rotation_filter.FilterState.new(1, joints=1)
    results = []
    for frame, rotation in enumerate(matrix_from_euler("Y", angles[:, None])):
        is_first = np.array([frame == 0])
        step = TimeStep(np.array([[1 / 30]]), is_first, is_first)
        results.append(rotation_filter.smooth(state, rotation[None, None], np.array([source]), step)[0, 0])
    return rotvec_from_matrix(np.array(results))[:, 1]


def test_the_filter_damps_shake():
    shake = 0.01 * (-1.0) ** FRAMES
    assert np.abs(filtered(shake)[20:]).max() < 0.0085


def test_the_filter_does_not_delay_steady_movement():
    speed_rad_s = 1.2
    angles = speed_rad_s * FRAMES / 30
    delay_s = (angles - filtered(angles))[20:] / speed_rad_s
    assert np.abs(delay_s).max() < 0.005


def test_the_filter_discounts_one_frames_blunder_but_follows_a_change_that_lasts():
    assert np.abs(filtered(0.8 * (FRAMES == 30), Source.PICTURE)).max() < 0.05
    assert filtered(0.8 * (FRAMES >= 30), Source.PICTURE)[45:] == pytest.approx(0.8, abs=0.03)


def test_the_filter_takes_a_fifth_off_the_ensembles_jitter():
    def jitter(stages):
        poses = squats().track(noise_px=3, tracker=Tracker(model="ensemble", focal_px=1000, stages=stages))
        joints = positions(poses)
        return np.linalg.norm(np.diff((joints - joints[:, :1])[:, LIMBS], 2, axis=0), axis=-1).mean()

    assert jitter(Stages(grounding=False)) < 0.8 * jitter(Stages(grounding=False, rotation_filter=False))


def test_grounding_stops_planted_feet_sliding():
    def skate(stages):
        ankles = positions(squats().track(noise_px=3, tracker=Tracker(focal_px=1000, stages=stages)))[30:]
        return np.linalg.norm(np.diff(ankles[:, skeleton.pair("Foot")], axis=0), axis=-1).mean()

    assert skate(Stages()) < 0.25 * skate(Stages(grounding=False))


def test_devices_in_reverse_are_those_of_the_movement_played_backwards():
    rng = np.random.default_rng(0)
    places = rng.normal(0, 0.02, (9, 3, 3)).cumsum(0)
    rotations = matrix_from_euler("XYZ", rng.normal(size=(9, 3, 3)))

    def packed(places, rotations):
        velocity = np.gradient(places[:, 0], 1 / 30, axis=0)
        return inputs.pack_devices(places, rotations, velocity, 1.5 + places[:, 0, 1], np.ones((9, 3), bool))

    assert_allclose(reverse_devices(packed(places, rotations)), packed(places[::-1], rotations[::-1]))


def test_a_model_is_fed_by_the_names_that_it_declares(tmp_path):
    model = onnx.load(model_file("refiner"))
    model.graph.input.reverse()
    model.graph.output.reverse()
    onnx.save(model, tmp_path / "reversed.onnx")
    scene = squats(FRAMES[:10] / 30)
    reversed_poses = scene.track(tracker=Tracker(model=str(tmp_path / "reversed.onnx"), focal_px=1000))
    assert_allclose(positions(reversed_poses), positions(scene.track()), atol=0.005)

    model.graph.input.append(onnx.helper.make_tensor_value_info("mood", onnx.TensorProto.FLOAT, [1]))
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(InputError, match="unknown input, 'mood'"):
        Tracker(model=str(tmp_path / "other.onnx"))
