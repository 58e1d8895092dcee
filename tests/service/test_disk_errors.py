"""A state folder that is full, or unusable for a moment."""

import asyncio
import errno
import itertools
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest

from conftest import lacking
from helpers.scenes import DEMO, DEMO_HELLO
from helpers.server import eventually, run_to_end, running_server
from posewire.service import state
from posewire.service.access.tokens import Tokens
from posewire.service.choices import RoomFiles
from posewire.service.housekeeping import Chore, Housekeeping
from posewire_protocol import bvh

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def small_disk(tmp_path):
    """Starts a server whose state folder is a file system of its own, of 256 KiB, and full from the start."""
    probe = [*OWN_MOUNTS, "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        lacking("mount namespaces")
    seed = tmp_path / "seed"
    folder = tmp_path / "disk"
    folder.mkdir()
    token = Tokens(state.open_state_dir(seed)).issue("a", "A phone")
    script = (
        'mount -t tmpfs -o size=256k none "$1" && cp -r "$0/." "$1" || exit; '
        'cat /dev/zero > "$1/filler" 2> /dev/null; shift; exec "$@"'
    )
    launcher = [*OWN_MOUNTS, "sh", "-c", script, seed, folder]
    with running_server("--state-dir", folder, "--replica", lan=True, launcher=launcher) as server:
        server.lan_url = server.lan_url.replace("https", "http")  # a replica leaves HTTPS to the proxy
        yield server, Path(f"/proc/{server.process.pid}/root{folder}/filler"), token


def fill(filler):
    with suppress(OSError):
        filler.write_bytes(bytes(2**20))


def test_a_full_disk_is_named_and_stops_neither_the_start_nor_revocation_nor_deleting(small_disk):
    server, filler, token = small_disk
    sequence = itertools.count()

    def track(count):
        for seq in itertools.islice(sequence, count):
            assert camera.ask(type="keypoints", seq=seq, t=seq / 30, points=DEMO["keypoints"][seq % 100])["tracked"]

    with (
        server.socket("a", "camera", **DEMO_HELLO) as camera,
        server.socket("a", "viewer", lan=True, token=token) as paired,
    ):
        paired.receive()
        assert "No space" in eventually(lambda: server.get("/health").json()["problems"])[0]
        assert server.get("/health").json()["status"] == "degraded"
        for change in ({"height_m": 1.8}, {"recording": True}):
            answer = server.request("PATCH", "/rooms/a", json=change)
            assert answer.status_code == 507
            assert "No space" in answer.json()["detail"]
        assert server.get("/recordings").json() == []
        assert server.status("a")["height_m"] == 1.8

        filler.unlink()
        eventually(lambda: server.get("/health").json()["status"] == "ok")
        address = f"/rooms/a/recordings/{server.change('a', recording=True)['recording']['id']}"
        fill(filler)
        track(30)
        assert "No space" in eventually(lambda: server.status("a").get("trouble"))
        filler.unlink()
        eventually(lambda: "trouble" not in server.status("a"))
        assert len(bvh.parse(server.get(f"{address}.bvh").text).rotations) == 30  # a brief shortage lost nothing

        fill(filler)
        track(60)
        assert server.request("DELETE", f"/devices/{token.partition('.')[0]}").status_code == 204
        fill(filler)
        paired.until(code="revoked")
        ended = eventually(lambda: server.status("a").get("last_recording"))
        assert 29 / 30 <= ended["seconds"] < 89 / 30
        assert "No space" in server.status("a")["trouble"]
        assert server.request("DELETE", address).status_code == 204
        assert "trouble" not in server.status("a")


def test_a_folder_that_is_unusable_for_a_moment_ends_no_later_recording(server, room):
    folder = server.state_dir / "recordings"
    with server.socket(room, "camera", **DEMO_HELLO) as camera:
        server.change(room, recording=True)
        aside = folder.rename(folder.with_name("aside"))
        folder.touch()
        try:
            assert "recording" not in server.change(room, recording=False)
            assert server.request("PATCH", f"/rooms/{room}", json={"recording": True}).status_code == 507
        finally:
            folder.unlink()
            aside.rename(folder)
        started = server.change(room, recording=True)["recording"]
        camera.ask(type="keypoints", seq=0, t=0, points=DEMO["keypoints"][0])
        eventually(lambda: started | {"has_poses": True} in server.get("/recordings").json())
        server.change(room, recording=False)


def test_a_chore_that_fails_is_logged_once_is_tried_again_and_holds_up_no_other(caplog):
    failures = [OSError(errno.EROFS, "Read-only file system")] * 3 + [KeyError("a fault")]
    problems_seen = []

    async def fail():
        problems_seen.append(housekeeping.problems)
        if failures:
            raise failures.pop(0)

    housekeeping = Housekeeping([Chore("wait", 0, lambda: asyncio.sleep(3600)), Chore("write", 0, fail)])

    async def run():
        running = asyncio.create_task(housekeeping.run())
        while len(problems_seen) < 6:
            await asyncio.sleep(0)
        running.cancel()

    run_to_end(run())
    read_only = ["Cannot write: Read-only file system."]
    assert problems_seen[:6] == [[], *[read_only] * 3, ["Cannot write: the server's log says why."], []]
    assert caplog.messages == [*read_only, "Cannot write: the server's log says why.", "Able to write again."]


def test_choices_that_cannot_be_read_for_a_moment_are_not_overwritten(tmp_path, monkeypatch):
    files = RoomFiles(tmp_path)
    files.update("a", height_m=1.9)
    with monkeypatch.context() as failing:
        failing.setattr(Path, "read_bytes", Mock(side_effect=OSError(errno.EIO, "Input/output error")))
        assert "Input/output error" in files.read("a").trouble
        with pytest.raises(OSError, match="Input/output error"):
            files.update("a")
    assert files.read("a").choices.height_m == 1.9


def test_a_file_is_read_though_windows_refuses_it_while_it_is_replaced(tmp_path, monkeypatch):
    state.write_json(tmp_path / "job.json", {"state": "done"})
    read_bytes = Path.read_bytes
    refusals = [PermissionError(errno.EACCES, "Permission denied")] * 2

    def read_as_windows(path):
        if refusals:
            raise refusals.pop()
        return read_bytes(path)

    monkeypatch.setattr("sys.platform", "win32")
    monkeypatch.setattr(Path, "read_bytes", read_as_windows)
    assert state.read_json(tmp_path / "job.json") == {"state": "done"}
