import pytest

from helpers.browser import filming
from helpers.server import running_server


@pytest.fixture(scope="package")
def lan():
    """A server with its HTTPS listener on."""
    with running_server(lan=True) as server:
        yield server


@pytest.fixture
def invitation(lan, room):
    return lan.request("POST", f"/rooms/{room}/invitation").json()


@pytest.fixture(scope="package")
def phone_browser(browser, data, detector, tmp_path_factory):
    """Its camera sees somebody squat, with a pause at the top and the bottom that a slow computer cannot miss."""
    numbers = [*[12] * 35, *range(12, 82, 4), *[82] * 35, *range(82, 150, 4)]
    with filming(browser, data / "video_truth/opencap_squat.mp4", numbers, tmp_path_factory.mktemp("camera")) as other:
        yield other
