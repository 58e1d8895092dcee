"""ONNX Runtime's telemetry stays off.

Each program runs in a network namespace of its own, so that nothing is sent even if a test fails.
"""

import os
import shutil
import subprocess
import sys

import pytest

from conftest import lacking

ISOLATED = ["unshare", "--map-root-user", "--net"]


@pytest.fixture
def run(tmp_path):
    """Runs Python with an empty home folder, and gives what it printed and the names of the files that it left."""
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        lacking("network namespaces")

    def run(*arguments, **variables):
        variables |= {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        command = [shutil.which("unshare"), *ISOLATED[1:], sys.executable, *arguments]
        printed = subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stdout
        return printed, {path.name for path in tmp_path.rglob("*") if path.is_file()}

    return run


def test_onnx_runtime_by_itself_makes_a_device_identifier(run):
    """If it stops doing so here, the next test proves nothing."""
    assert "deviceid" in run("-c", "import onnxruntime")[1]


@pytest.mark.parametrize(
    "program",
    [
        "import posewire; posewire.Tracker()",
        "import posewire.commands.main, onnxruntime",
        "import posewire_models.lifter",
    ],
)
def test_no_way_into_posewire_makes_a_device_identifier(run, program):
    assert run("-c", program, ORT_DISABLE_TELEMETRY="0") == ("", set())


def test_events_are_switched_off_in_a_program_that_imported_onnx_runtime_first(run):
    program = "import onnxruntime; onnxruntime.disable_telemetry_events = lambda: print('off'); import posewire"
    assert run("-c", program)[0] == "off\n"
