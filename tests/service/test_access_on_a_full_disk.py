"""The state folder is a small file system of the server's own, in a mount namespace, and it starts full."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

import helpers.server
from conftest import lacking
from helpers.scenes import DEMO_HELLO
from helpers.server import eventually, running_server
from posewire.service.access.invitations import Invitations
from posewire.service.access.tokens import Tokens

UNSHARE = ["unshare", "--map-root-user", "--mount"]
FILL_AND_RUN = """
mount -t tmpfs -o size=256k none "$STATE" && cp -a "$STORED/." "$STATE" || exit
cat /dev/zero > "$STATE/filler" 2> /dev/null
exec "$@"
"""


@pytest.fixture
def folders(tmp_path, monkeypatch):
    if sys.platform != "linux" or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        lacking("a mount namespace, on Linux")
    folders = {"STATE": tmp_path / "state", "STORED": tmp_path / "stored"}
    for name, folder in folders.items():
        folder.mkdir()
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setattr(
        helpers.server, "POSEWIRE", [*UNSHARE, "sh", "-c", FILL_AND_RUN, "sh", *helpers.server.POSEWIRE]
    )
    return folders.values()


def test_the_server_starts_explains_itself_revokes_and_recovers(folders):
    state_dir, stored = folders
    tokens = [Tokens(stored).issue("main", name) for name in ("Phone", "Headset")]
    invitation = Invitations(stored).invite("other", ["https://127.0.0.1"])
    wrong_code = f"{(int(invitation.code) + 1) % 10**6:06}"

    with running_server("--state-dir", state_dir, lan=True) as server:
        server.state_dir = Path(f"/proc/{server.process.pid}/root{state_dir}")
        filler = server.state_dir / "filler"
        assert "No space left on device" in server.log.read_text()
        refused = [
            server.request("POST", "/rooms/main/invitation"),
            server.request("POST", "/evaluate/jobs", files={"file": ("a.npz", b"x")}),
            # Guesses cannot be counted, so a right one must look like a wrong one.
            *(server.request("POST", "/pair", json={"secret": code}) for code in (wrong_code, invitation.code)),
        ]
        assert [(answer.status_code, "No space left" in answer.text) for answer in refused] == [(507, True)] * 4
        assert server.get("/evaluate/jobs").json() == []

        def answers_over_https():
            with suppress(httpx.ConnectError):
                return server.get("/me", lan=True, token=tokens[0]).is_success

        filler.unlink()
        eventually((server.state_dir / "certificate.crt").exists)
        eventually(answers_over_https)
        assert server.request("POST", "/pair", json={"secret": invitation.code}).json()["room"] == "other"

        with server.socket("main", "camera", lan=True, token=tokens[0], **DEMO_HELLO) as camera:
            with pytest.raises(OSError, match="No space"):
                filler.write_bytes(bytes(2**20))
            assert server.request("DELETE", f"/devices/{tokens[0].partition('.')[0]}").status_code == 204
            assert camera.receive()["code"] == "revoked"
        assert [server.get("/me", lan=True, token=token).status_code for token in tokens] == [401, 200]
