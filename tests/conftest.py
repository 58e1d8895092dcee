import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from helpers.server import running_server
from posewire import SetupError
from posewire_models.detector import blazepose

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def lacking(what):
    """Skip, except where everything is meant to be provided."""
    if os.environ.get("POSEWIRE_NO_SKIPS"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("POSEWIRE_DATA", "unset")).absolute()
    if not (folder / "video_behaviour").is_dir():
        lacking("the test media; set POSEWIRE_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def videos(data, detector):
    return data / "video_behaviour"


@pytest.fixture(scope="session")
def detector():
    try:
        return blazepose.shared(None)
    except SetupError as error:
        lacking(f"the detector: {error}")


def needs_module(name, extra):
    if importlib.util.find_spec(name) is None:
        lacking(f'{name}; pip install -e ".[{extra}]"')
    return importlib.import_module(name)


@pytest.fixture(scope="session")
def torch():
    return needs_module("torch", "train")


@pytest.fixture(autouse=True)
def subnormal_numbers():
    """Training flushes them to zero for the whole process, which Hypothesis refuses to run under."""
    yield
    if "torch" in sys.modules:
        sys.modules["torch"].set_flush_denormal(False)


@pytest.fixture(scope="session")
def litert():
    needs_module("ai_edge_litert", "dev")
    return importlib.import_module("ai_edge_litert.interpreter")


@pytest.fixture(scope="session")
def node():
    return shutil.which("node") or lacking("Node.js on the PATH")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    from helpers.browser import chromium

    path = chromium() or lacking("Chromium on the PATH, or in POSEWIRE_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])


@pytest.fixture(scope="session")
def server():
    with running_server() as running:
        yield running


@pytest.fixture
def room(request):
    """A room that no other test uses."""
    return f"room-{abs(hash(request.node.nodeid))}"


@pytest.fixture(scope="session")
def haproxy():
    found = shutil.which("haproxy", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return found if found and sys.platform == "linux" else lacking("HAProxy on the PATH, on Linux")
