import re
import subprocess

from helpers.browser import WEB
from posewire_models.inputs import POINTS


def run(node, *arguments):
    result = subprocess.run([node, *arguments], cwd=WEB, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_pages_own_tests_pass(node):
    assert re.search(r"# pass [1-9]", run(node, "--test-reporter=tap", "tests/run.js"))


def test_the_phone_names_the_points_as_the_server_does(node):
    script = "import('vite').then((v) => v.runnerImport('./src/phone/keypoints.ts'))"
    assert run(node, "-e", script + ".then(({ module }) => console.log(...module.POINTS))").split() == list(POINTS)
