import json
import os
import re
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cv2
import numpy as np
import pytest
from websockets.exceptions import InvalidStatus

from helpers.scenes import DEMO, DEMO_HELLO, DEMO_SIZE
from helpers.server import POSEWIRE, eventually, posewire, running_server
from posewire import InputError, SetupError
from posewire.service.access.addresses import checked_public_url
from posewire.service.access.invitations import Invitations
from posewire.service.access.tokens import EVERY_ROOM, Tokens
from posewire_client import Camera
from posewire_protocol.errors import ProtocolError

OWNERS = [("GET", p) for p in ("/rooms", "/devices", "/recordings", "/metrics", "/docs", "/openapi.json")]
OWNERS += [("POST", "/evaluate"), ("POST", "/rooms/mine/invitation"), ("PUT", "/rooms/mine/outputs")]
OWNERS += [("DELETE", "/rooms/mine/recordings/1"), ("DELETE", "/devices/1")]


@pytest.fixture(scope="module")
def lan():
    with running_server(lan=True) as running:
        yield running


def claim(server, secret, **options):
    return server.request("POST", "/pair", lan=True, json={"secret": secret}, **options)


def invite(server, room):
    """The digits and the QR code's secret."""
    invitation = server.request("POST", f"/rooms/{room}/invitation").json()
    return invitation["code"], invitation["phone_url"].partition("#")[2]


def devices_of(server, room):
    return [device for device in server.get("/devices").json() if device["room"] == room]


def as_cookie(token):
    return {"Cookie": f"posewire={token}"}


def is_refused(server, room, token, status, **options):
    for role in ("camera", "viewer"):
        with (
            pytest.raises(InvalidStatus, match=str(status)),
            server.socket(room, role, lan=True, token=token, **options),
        ):
            pass
    return True


def test_the_qr_code_scans_and_its_cookie_opens_the_room(lan):
    invitation = lan.request("POST", "/rooms/scan/invitation").json()
    squares = np.pad([[square == "1" for square in row] for row in invitation["qr_rows"]], 4)
    url = cv2.QRCodeDetector().detectAndDecode(np.kron(~squares, np.full((6, 6), 255)).astype(np.uint8))[0]
    assert url == invitation["phone_url"]
    assert url.startswith(f"{lan.lan_url}/pair#")
    cookie = claim(lan, url.partition("#")[2]).headers["set-cookie"]
    assert {"HttpOnly", "Secure"} <= set(cookie.split("; "))
    assert lan.get("/me", lan=True, headers={"Cookie": cookie.split(";")[0]}).json() == {"owner": False, "room": "scan"}


def test_the_python_client_needs_the_token_and_the_certificate(lan):
    token = posewire("pair", "--token", "--room", "py", "--state-dir", lan.state_dir).stdout
    options = {"layout": DEMO["layout"], "size": DEMO_SIZE, "certificate": lan.state_dir / "certificate.crt"}
    with Camera(lan.lan_url, "py", token=token, **options) as camera:
        camera.send_keypoints(DEMO["keypoints"][0], 0)
        assert camera.wait(60).tracked
    with pytest.raises(SetupError, match="token"):
        Camera(lan.lan_url, "py", **options)
    with pytest.raises(SetupError, match="certificate"):
        Camera(lan.lan_url, "py", token=token)


def test_a_stranger_gets_only_the_pairing_page(lan):
    assert is_refused(lan, "mine", None, 401)
    for method, path in [*OWNERS, ("GET", "/health"), ("GET", "/rooms/mine"), ("GET", "/assets/%2e%2e/index.html")]:
        assert lan.request(method, path, lan=True, headers={"X-Forwarded-For": "127.0.0.1"}).status_code == 401, path
    assert lan.get("/", lan=True).headers["location"] == "/pair"
    assert lan.get("/pair", lan=True).status_code == 200


def test_wrong_and_other_rooms_tokens_are_refused(lan):
    token, other = lan.pair("mine"), lan.pair("theirs")
    for wrong in ("nonsense", token[:-1], f"{token.split('.')[0]}.{other.split('.')[1]}", "../key."):
        assert is_refused(lan, "mine", wrong, 401)
    assert is_refused(lan, "mine", other, 403)
    assert lan.get("/rooms/mine", lan=True, token=other).status_code == 403
    assert lan.get("/rooms/mine", lan=True, token=token).status_code == 200
    for method, path in OWNERS:
        assert lan.request(method, path, lan=True, token=token).status_code == 403, path


def test_a_token_does_not_excuse_a_foreign_origin_or_host(lan):
    token = lan.pair("mine")
    for origin in ("https://example.test", lan.lan_url.replace("https", "http"), "null"):
        assert is_refused(lan, "mine", token, 403, options={"origin": origin})
    for host in ("example.test", "203.0.113.9:8443"):
        assert lan.get("/me", lan=True, token=token, headers={"Host": host}).status_code == 403


def test_revoking_closes_open_sockets_and_the_rooms_codes(lan):
    token = lan.pair("gone")
    _, secret = invite(lan, "gone")
    with lan.socket("gone", "camera", lan=True, token=token, **DEMO_HELLO) as camera:
        (device,) = (device for device in lan.get("/devices").json() if device["room"] == "gone")
        assert lan.request("DELETE", f"/devices/{device['id']}").status_code == 204
        assert camera.receive()["code"] == "revoked"
    assert is_refused(lan, "gone", token, 401)
    assert claim(lan, secret).status_code == 403


def test_the_qr_code_and_the_digits_each_work_once_and_neither_spoils_the_other(lan):
    code, secret = invite(lan, "once")
    assert [claim(lan, secret).status_code for _ in range(2)] == [200, 403]
    same_code, next_secret = invite(lan, "once")
    assert same_code == code
    assert [claim(lan, code).status_code for _ in range(2)] == [200, 403]
    next_code, same_secret = invite(lan, "once")
    assert same_secret == next_secret
    assert [claim(lan, entered).status_code for entered in (next_code, next_secret)] == [200, 200]
    assert len(devices_of(lan, "once")) == 4


def test_of_two_servers_claims_at_one_moment_only_one_succeeds(lan):
    """This process stands in for a second replica."""

    def claim_here(secret):
        try:
            return Invitations(lan.state_dir).claim(secret) == "race"
        except ProtocolError:
            return False

    with ThreadPoolExecutor(6) as threads:
        for _ in range(5):
            _, secret = invite(lan, "race")
            there = [threads.submit(claim, lan, secret) for _ in range(3)]
            here = [threads.submit(claim_here, secret) for _ in range(3)]
            assert sum(one.result().is_success for one in there) + sum(one.result() for one in here) == 1


def test_right_codes_do_not_count_as_guesses(lan):
    assert len({lan.pair("party") for _ in range(7)}) == 7


def test_pairing_again_keeps_one_device_and_another_room_ends_its_old_token(lan):
    token = lan.pair("first")
    (device,) = devices_of(lan, "first")
    assert claim(lan, invite(lan, "first")[1], headers=as_cookie(token)).json()["token"] == token
    assert devices_of(lan, "first") == [device]

    with lan.socket("first", "camera", lan=True, token=token, **DEMO_HELLO) as old_tab:
        moved = claim(lan, invite(lan, "second")[1], headers=as_cookie(token)).json()["token"]
        assert old_tab.receive()["code"] == "revoked"
    assert (len(devices_of(lan, "first")), len(devices_of(lan, "second"))) == (0, 1)
    assert lan.get("/me", lan=True, token=moved).json()["room"] == "second"


def test_the_owners_program_keeps_its_token_when_it_pairs_a_device(lan):
    owner = Tokens(lan.state_dir).issue(EVERY_ROOM, "The owner's token")
    assert claim(lan, invite(lan, "guest")[1], token=owner).json()["room"] == "guest"
    assert lan.get("/me", lan=True, token=owner).json() == {"owner": True}


def test_damaged_records_count_as_missing(lan):
    token = lan.pair("damaged")
    (lan.state_dir / "devices" / f"{token.partition('.')[0]}.json").write_text('{"room": 7}')
    (lan.state_dir / "invitations" / "0.json").write_text('{"expires_at": "soon"}')
    (lan.state_dir / "guesses.json").write_text('["many"]')
    assert lan.get("/me", lan=True, token=token).status_code == 401
    assert lan.pair("damaged")
    assert len(devices_of(lan, "damaged")) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_terminal_shows_the_next_code_once_one_is_used(tmp_path):
    screen, terminal = os.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def codes():
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 2**16))
        return re.findall(r"and enter (\d{6})", shown.decode(errors="replace"))

    options = ["--port", "0", "--lan-host", "127.0.0.1", "--lan-port", "0", "--state-dir", tmp_path]
    with subprocess.Popen([*POSEWIRE, "serve", *options], stderr=terminal) as process:
        try:
            (first,) = eventually(codes)
            assert Invitations(tmp_path).claim(first) == "main"
            (second,) = eventually(lambda: codes()[1:])
            assert Invitations(tmp_path).claim(second) == "main"
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)


def test_codes_expire(lan):
    code = lan.request("POST", "/rooms/late/invitation").json()["code"]
    for path in (lan.state_dir / "invitations").iterdir():
        record = json.loads(path.read_text())
        path.write_text(json.dumps(record | {"expires_at": record["expires_at"] - 601}))
    assert claim(lan, code).status_code == 403


def test_guessing_bars_even_the_right_code_until_the_owner_steps_in(lan):
    invitation = lan.request("POST", "/rooms/guessed/invitation").json()
    guesses = [claim(lan, f"{(int(invitation['code']) + 1 + n) % 10**6:06}").status_code for n in range(7)]
    assert guesses[:3] == [403] * 3
    assert guesses[-2:] == [429] * 2
    assert claim(lan, invitation["code"]).status_code == 429
    assert claim(lan, invitation["phone_url"].partition("#")[2]).status_code == 200
    assert invitation["code"] in posewire("pair", "--room", "guessed", "--state-dir", lan.state_dir).stderr
    assert claim(lan, invitation["code"]).status_code == 200


def test_a_large_body_is_refused_unread(lan):
    assert lan.request("POST", "/pair", lan=True, content=b" " * 70_000).status_code == 413


def test_tokens_heights_and_the_certificate_survive_a_restart_and_stay_private(tmp_path):
    with running_server("--state-dir", tmp_path / "s", lan=True) as first:
        code, _ = invite(first, "main")
        token = first.pair("main")
        first.request("PATCH", "/rooms/main", lan=True, token=token, json={"height_m": 1.9})
        certificate = (tmp_path / "s/server.pem").read_bytes()
        log = first.log.read_text()
    with running_server("--state-dir", tmp_path / "s", lan=True) as second:
        assert second.get("/rooms/main", lan=True, token=token).json()["height_m"] == 1.9
    assert (tmp_path / "s/server.pem").read_bytes() == certificate
    assert token not in log
    assert code not in log
    if sys.platform != "win32":
        private = [tmp_path / "s", *(p for p in (tmp_path / "s").rglob("*") if p.suffix in (".pem", ".json"))]
        assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("192.168.1.20", "https://192.168.1.20:8443"),
        (" HTTPS://Desk.Local:9000/ ", "https://desk.local:9000"),
        ("https://vr.example.test", "https://vr.example.test"),
        ("https://[fd00::1]:8443", "https://[fd00::1]:8443"),
    ],
)
def test_public_urls_as_people_type_them(typed, meant):
    assert checked_public_url(typed, 8443) == meant


@pytest.mark.parametrize("typed", ["http://desk:8443", "https://desk/path", "https://a b", "desk:port", ""])
def test_other_public_urls_are_refused(typed):
    with pytest.raises(InputError, match="public-url"):
        checked_public_url(typed, 8443)
