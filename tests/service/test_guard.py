import socket

import httpx
import onnxruntime
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from websockets.exceptions import InvalidStatus

from helpers.server import posewire, run_to_end, running_server
from posewire.service.access.addresses import Addresses
from posewire.service.access.tokens import EVERY_ROOM, Tokens
from posewire.service.app import create_app
from posewire.service.listeners import Listeners
from posewire.service.settings import Settings

FOREIGN_ORIGINS = ["https://example.test", "http://localhost.example.test", "http://127.0.0.1:1", "null"]


@pytest.mark.parametrize("host", ["example.test", "127.0.0.1.example.test", "localhost@example.test", "0.0.0.0"])
def test_a_foreign_host_header_is_refused(server, host):
    answer = server.get("/rooms", headers={"Host": host})
    assert answer.status_code == 403
    assert "Host" in answer.text


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "[::1]:8000", "127.0.0.1"])
def test_this_computers_names_are_accepted(server, host):
    assert server.get("/health", headers={"Host": host}).json()["status"] == "ok"


@pytest.mark.parametrize("origin", FOREIGN_ORIGINS)
@pytest.mark.parametrize("role", ["camera", "viewer"])
def test_a_foreign_page_can_neither_send_nor_watch(server, role, origin):
    with pytest.raises(InvalidStatus, match="403"), server.socket("a", role, options={"origin": origin}):
        pass
    assert server.get("/rooms", headers={"Origin": origin}).status_code == 403


def test_our_own_page_may_watch(server):
    with server.socket("a", "viewer", options={"origin": server.url}) as viewer:
        assert viewer.receive()["type"] == "skeleton"


@pytest.mark.parametrize(("is_private", "status"), [(False, 401), (True, 200)])
def test_a_plain_listener_beyond_loopback_needs_the_owners_token_unless_its_network_is_private(
    tmp_path, is_private, status
):
    tokens, addresses = Tokens(tmp_path), Addresses("127.0.0.1", None, None)
    listeners = Listeners(create_app(Settings(tmp_path), tokens, addresses), tokens, addresses, tmp_path)
    with socket.socket() as unbound:  # its address reads as 0.0.0.0, and nothing can reach it
        guard = listeners.add_plain(unbound, is_private)

    async def ask(**headers):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(guard)) as client:
            return (await client.get("http://localhost/devices", headers=headers)).status_code

    assert run_to_end(ask()) == status
    assert run_to_end(ask(authorization=f"Bearer {tokens.issue(EVERY_ROOM, 'Me')}")) == 200


@pytest.fixture
def spare():
    with running_server() as running:
        yield running


def test_no_request_to_the_room_and_pairing_addresses_gets_a_server_error(spare):
    schema = schemathesis.openapi.from_dict(spare.get("/openapi.json").json())
    schema = schema.exclude(path_regex="^/evaluate|/outputs$")  # made-up outputs would send to made-up hosts
    for operation in schema.get_all_operations():

        @settings(max_examples=8, suppress_health_check=list(HealthCheck))
        @given(operation.ok().as_strategy())
        def check(case):
            assert case.call(spare.url, proxies={"http": ""}).status_code < 500

        check()


def test_a_busy_port_is_explained(server):
    result = posewire("serve", "--no-lan", "--state-dir", server.state_dir, "--port", server.url.rsplit(":", 1)[1])
    assert result.returncode == 1
    assert "another --port" in result.stderr


def test_the_server_names_its_provider_and_explains_one_that_is_missing(server):
    assert server.get("/health").json()["provider"].startswith("CPU")
    if "DmlExecutionProvider" not in onnxruntime.get_available_providers():
        options = ["--port", 0, "--no-lan", "--state-dir", server.state_dir, "--provider", "DirectML"]
        assert "onnxruntime-directml" in posewire("serve", *options).stderr
