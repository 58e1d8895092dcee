"""The tests in this folder run in a network namespace, since VRChat's output uses mDNS on every interface.

A process with threads cannot move into one without privileges. So a second pytest runs them there, a file at a time,
and the first replays its reports as if they were its own.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import pytest

from conftest import lacking
from helpers import namespace

_FOLDER = Path(__file__).parent
_REPORTS_VARIABLE = "POSEWIRE_TESTS_REPORTS"
_RUNS = pytest.StashKey()


@pytest.fixture(autouse=True, scope="session")
def in_a_namespace():
    """Comes before any other fixture of these tests."""
    if not namespace.is_inside():
        lacking("a network namespace: Linux, with unshare and ip on the PATH, and the right to make one")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item):
    if not item.path.is_relative_to(_FOLDER) or namespace.is_inside() or not namespace.is_possible():
        return None
    runs = item.session.stash.setdefault(_RUNS, {})
    if item.path not in runs:
        runs[item.path] = _run_inside(item.session, item.path)
    reports, output = runs[item.path]
    own = [report for report in reports if report.nodeid == item.nodeid]
    if not any(report.when == "teardown" for report in own):
        own = [pytest.TestReport(item.nodeid, item.location, {}, "failed", f"it did not finish:\n{output}", "call")]
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in own:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if _REPORTS_VARIABLE in os.environ:
        plain = item.config.hook.pytest_report_to_serializable(config=item.config, report=report)
        with Path(os.environ[_REPORTS_VARIABLE]).open("a") as file:
            print(json.dumps(plain), file=file)
    return report


def _run_inside(session, path):
    config = session.config
    tests = [item.nodeid for item in session.items if item.path == path]
    with tempfile.NamedTemporaryFile("r") as file:
        variables = [f"{_REPORTS_VARIABLE}={file.name}", "PYTEST_ADDOPTS="]  # no workers of its own
        command = ["env", *variables, sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
        done = namespace.run_inside([*command, *tests], cwd=config.rootpath)
        reports = [config.hook.pytest_report_from_serializable(config=config, data=json.loads(line)) for line in file]
    for report in reports:
        if report.skipped:
            report.longrepr = tuple(report.longrepr)  # JSON made it a list
    return reports, done.stdout + done.stderr
