import tempfile

import numpy as np
import pytest

from helpers import h36m
from posewire.evaluation.dataset import on_disk
from posewire.evaluation.options import Options
from posewire.evaluation.run import evaluate


@pytest.fixture(scope="session")
def takes():
    return h36m.sessions(frames=40, cameras=2)


@pytest.fixture(scope="session")
def standard_files(takes, tmp_path_factory):
    return h36m.write_videopose3d(tmp_path_factory.mktemp("videopose3d"), takes)


@pytest.fixture(scope="session")
def standard(standard_files):
    return evaluate(on_disk(standard_files), Options())


@pytest.fixture(scope="session")
def long_files(tmp_path_factory):
    """One take, so that nothing runs side by side and it lasts long enough to be interrupted."""
    take = h36m.Session("S9", "Walking", np.tile(h36m.exercise(500), (80, 1, 1)), cameras=1)
    return h36m.write_mmpose(tmp_path_factory.mktemp("long"), [take])


@pytest.fixture
def score(tmp_path_factory, monkeypatch):
    """Evaluate in this process, and check that no temporary file stays, however it ends."""
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield lambda paths, model="refiner", **options: evaluate(on_disk(paths), Options(**options), model)
    assert not list(scratch.iterdir())
