"""A state folder that the first release wrote still opens whole.

`released/state` is that folder, less its secrets, which are written here in the same form. `released/answers.json` has
its tokens and what that release answered about it, and `released/recording.bvh` is how it converted its recording.
"""

import ipaddress
import json
import shutil
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from numpy.testing import assert_allclose

from helpers.scenes import DEMO, DEMO_HELLO
from helpers.server import running_server
from posewire_protocol import bvh

RELEASED = Path(__file__).parent / "released"
WRITTEN = json.loads((RELEASED / "answers.json").read_text())
TOKENS = WRITTEN["tokens"]


def write_certificate(folder):
    """`certificate.crt` is the authority. `server.pem` is the server's certificate, the authority, and the key."""
    authority_key = rsa.generate_private_key(65537, 2048)
    server_key = rsa.generate_private_key(65537, 2048)
    now = datetime.now(UTC)
    issuer = x509.Name.from_rfc4514_string("CN=Posewire 2026-01-01 00:00:00")

    def sign(subject, key, *extensions):
        lifetime = (now - timedelta(days=1), now + timedelta(days=396))
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *lifetime)
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        signed_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
        is_authority = key is authority_key
        usage = [not is_authority, False, not is_authority, False, False, is_authority, is_authority, False, False]
        for extension in (x509.BasicConstraints(is_authority, None), x509.KeyUsage(*usage)):
            builder = builder.add_extension(extension, critical=True)
        for extension in (own_id, signed_by, *extensions):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(Encoding.PEM)

    host = socket.gethostname().lower().partition(".")[0]
    names = [x509.IPAddress(ipaddress.ip_address(address)) for address in ("127.0.0.1", "::1")]
    names += [x509.DNSName(name) for name in (host, f"{host}.local", "localhost")]
    for_servers = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH])
    authority = sign(issuer, authority_key)
    own = sign(
        x509.Name.from_rfc4514_string("CN=Posewire"), server_key, for_servers, x509.SubjectAlternativeName(names)
    )
    key = server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / "certificate.crt").write_bytes(authority)
    (folder / "server.pem").write_bytes(own + authority + key)
    return authority


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = shutil.copytree(RELEASED / "state", tmp_path_factory.mktemp("released") / "state")
    (folder / "key.json").write_text(json.dumps("00" * 32))
    authority = write_certificate(folder)
    with running_server("--state-dir", folder, lan=True) as server:
        assert (folder / "certificate.crt").read_bytes() == authority  # phones have installed it
        yield server


def holds(answer, released):
    """Whether an answer has all that the released one had. It may have gained fields."""
    if isinstance(released, dict):
        return all(name in answer and holds(answer[name], value) for name, value in released.items())
    if isinstance(released, list):
        return len(answer) == len(released) and all(map(holds, answer, released))
    return answer == released


@pytest.mark.parametrize("address", WRITTEN["answers"])
def test_devices_rooms_recordings_and_jobs_are_all_there(upgraded, address):
    answer = upgraded.get(address, lan=True, token=TOKENS["owner"]).json()
    assert holds(answer, WRITTEN["answers"][address]), answer


def test_its_rooms_are_listed_without_trouble(upgraded):
    rooms = upgraded.get("/rooms").json()
    assert [(room["name"], room.get("trouble")) for room in rooms] == [("Stage.2", None), ("studio", None)]


def test_a_paired_phone_still_gets_into_its_own_room_and_a_revoked_one_does_not(upgraded):
    with upgraded.socket("studio", "camera", lan=True, token=TOKENS["phone"], **DEMO_HELLO) as camera:
        assert camera.ask(type="keypoints", seq=0, t=0, points=DEMO["keypoints"][0])["tracked"]
    assert upgraded.get("/rooms/main", lan=True, token=TOKENS["phone"]).status_code == 403
    assert upgraded.get("/rooms/studio", lan=True, token=TOKENS["revoked"]).status_code == 401


def test_its_recording_gives_the_same_motion(upgraded):
    (summary,) = upgraded.get("/recordings").json()
    assert summary["has_poses"]
    motion = bvh.parse(upgraded.get(f"/rooms/studio/recordings/{summary['id']}.bvh").text)
    released = bvh.parse((RELEASED / "recording.bvh").read_text())
    assert (motion.names, motion.frame_time) == (released.names, released.frame_time)
    assert_allclose(motion.rotations, released.rotations, atol=1e-4)
    assert_allclose(motion.translations, released.translations, atol=0.01)


def test_a_jobs_result_is_whole(upgraded):
    (path,) = RELEASED.glob("state/evaluations/*/result.json")
    assert holds(upgraded.get(f"/evaluate/jobs/{path.parent.name}/result").json(), json.loads(path.read_text()))
