"""The derivatives behind calibration and the fit of a body, against finite differences."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from posewire.tracking.views import body_model, bundle_model
from posewire.tracking.views.joint_rays import zoomed
from posewire.tracking.views.placement import Placement

seeds = st.integers(0, 2**32 - 1)


def differences(function, unknowns):
    return np.stack([(function(step) - function(-step)) / 2e-6 for step in 1e-6 * np.eye(unknowns)], -1)


@settings(max_examples=5)
@given(seeds)
def test_the_bodys_jacobian(seed):
    rng = np.random.default_rng(seed)
    body = body_model.Body(rng.normal(size=3), Rotation.random(22, rng).as_matrix(), rng.uniform(0.8, 1.2, 9))
    expected = differences(lambda change: body_model.predict(body.changed_by(change)), body_model.UNKNOWNS)
    assert_allclose(body_model.jacobian(body), expected, atol=1e-5)


@settings(max_examples=5)
@given(seeds)
def test_a_cameras_jacobian_where_the_rays_meet(seed):
    rng = np.random.default_rng(seed)
    placement = Placement(Rotation.random(None, rng).as_matrix(), rng.normal(size=3))
    joints = rng.normal((0.5, -0.3, -4), 0.4, (13, 3))
    velocities = rng.normal(size=(13, 3))
    measured = bundle_model.with_centre(joints)
    in_rig = placement.to_rig(measured)

    def residual(change):
        changed = bundle_model.changed(placement, change)
        moved = bundle_model.with_centre(
            zoomed(joints - velocities * changed.clock_s, np.exp(change[bundle_model.ZOOM]))
        )
        return bundle_model.residual(moved, changed.from_rig(in_rig))

    expected = -differences(residual, bundle_model.UNKNOWNS)
    got = bundle_model.by_camera(measured, bundle_model.with_centre(velocities), measured)
    assert_allclose(got[:-1], expected[:-1], atol=1e-5)
    assert_allclose(got[-1], expected[-1], atol=0.05)  # the centre is not quite on the mean of the rays


@settings(max_examples=5)
@given(seeds)
def test_a_points_jacobian(seed):
    rng = np.random.default_rng(seed)
    measured, points = rng.normal((0.5, -0.3, -4), 0.4, (2, 14, 3))
    first = np.eye(14)[:, :1]
    expected = -differences(lambda change: bundle_model.residual(measured, points + first * change)[0], 3)
    assert_allclose(bundle_model.by_point(measured, points)[0], expected, atol=1e-5)
