"""The dashboard's form for VRChat and VMC."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

from helpers.browser import opened, until
from helpers.evmc4u import Evmc4u
from helpers.namespace import OUR_WIFI_ADDRESS, QUEST
from helpers.osc import change_outputs, output_status, receiving
from helpers.scenes import LIMBS, perform
from helpers.server import running_server
from helpers.vrchat import running_vrchat
from helpers.vrm import REQUIRED, vrm
from posewire_client.vmc import VmcSender
from posewire_protocol import skeleton
from posewire_protocol.api.avatar import AvatarSkeleton
from posewire_protocol.rotations import xyzw_from_matrix


@pytest.fixture(scope="module")
def server():
    with running_server("--lan-host", OUR_WIFI_ADDRESS, lan=True) as running:
        yield running


@pytest.fixture(scope="module")
def page(browser, server):
    with opened(browser) as page:
        page.goto(f"{server.url}/?room=main")
        yield page


def visit(page, server, room):
    server.request("POST", "/rooms", json={"name": room})
    page.select_option("#room", room)
    expect(page.get_by_role("form", name=f"room {room}").get_by_label("VMC, for")).to_be_enabled()


def outputs(server, room):
    return server.get(f"/rooms/{room}").json()["outputs"]


def test_each_room_keeps_its_own_settings_while_its_outputs_are_off(page, server):
    address = page.get_by_label("VRChat's address")
    switch = page.get_by_label("VRChat trackers")
    visit(page, server, "anna")
    address.fill("9100")
    page.get_by_label("Knees").check()
    switch.check()
    annas = {"vrchat": {"address": "9100", "trackers": ["hip", "feet", "knees"]}}
    until(page, lambda: outputs(server, "anna") == annas)
    expect(page.locator("#vrchat-state")).to_have_text("Nobody is tracked, so no packets go to 127.0.0.1:9100")
    switch.uncheck()
    until(page, lambda: outputs(server, "anna") == {})

    visit(page, server, "ben")
    expect(address).to_have_value("")
    expect(page.get_by_label("Knees")).not_to_be_checked()
    switch.check()
    until(page, lambda: outputs(server, "ben") == {"vrchat": {"trackers": ["hip", "feet"]}})

    visit(page, server, "anna")
    expect(address).to_have_value("9100")
    switch.check()
    until(page, lambda: outputs(server, "anna") == annas)


def test_a_bad_field_keeps_its_own_output_from_starting_and_no_output_from_stopping(page, server):
    change_outputs(server, "carla", vrchat={"on": True})
    visit(page, server, "carla")
    page.get_by_label("VMC's address").fill("127.0.0.1:99999")
    page.get_by_label("VMC, for").click()
    expect(page.locator("#outputs-problem")).to_contain_text("VMC: an address must be like")
    expect(page.get_by_label("VMC, for")).not_to_be_checked()

    page.get_by_label("VRChat's address").fill("192.168.1")
    page.get_by_label("VRChat trackers").uncheck()
    until(page, lambda: outputs(server, "carla") == {})
    page.get_by_label("VMC's address").fill("39540")
    page.get_by_label("VMC, for").check()
    until(page, lambda: outputs(server, "carla") == {"vmc": {"address": "39540"}})
    expect(page.locator("#outputs-problem")).to_be_empty()


def test_a_switch_that_the_server_never_heard_of_goes_back_and_its_error_goes_with_the_outage(page, server):
    change_outputs(server, "dirk", vmc={"on": True})
    visit(page, server, "dirk")
    switch = page.get_by_label("VMC, for")
    expect(switch).to_be_checked()

    def begin_outage(route):
        page.route("**/rooms/dirk", lambda poll: poll.abort())
        route.abort()

    page.route("**/outputs", begin_outage)
    switch.click()
    expect(page.locator("#outputs-problem")).to_contain_text("not answering")
    expect(switch).to_be_checked()
    page.unroute_all()
    expect(page.locator("#outputs-problem")).to_be_empty()
    expect(switch).to_be_checked()


def test_the_owner_picks_a_vrchat_that_runs_on_another_device(page, server):
    with running_vrchat(QUEST) as quest:
        visit(page, server, "eva")
        page.get_by_label("VRChat trackers").check()
        row = page.locator("#vrchats-elsewhere li")
        expect(row).to_contain_text(quest.trackers.address)
        row.get_by_role("button").click()
        expect(page.get_by_label("VRChat's address")).to_have_value(quest.trackers.address)
        expect(row).to_have_count(0)
        expect(page.locator("#vrchat-return")).to_contain_text("No head or wrist poses come back")

        until(page, lambda: quest.subscriber)
        with quest.worn():
            expect(page.locator("#vrchat-return")).to_have_text("Head and wrist poses are coming back")
            expect(page.locator("#vrchat-state")).to_have_text(f"Packets are going to {quest.trackers.address}")


def choose_avatar(page, name, content):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose the avatar").click()
    chooser.value.set_files({"name": name, "mimeType": "model/gltf-binary", "buffer": content})


@pytest.mark.parametrize(("version", "bones"), [(0, skeleton.JOINTS), (1, skeleton.JOINTS), (1, REQUIRED)])
def test_with_its_file_chosen_an_avatar_takes_the_pose_in_evmc4u_and_keeps_its_shape(page, server, version, bones):
    name, content = f"{version}-{len(bones)}.vrm", vrm(version, bones, scale=0.7)
    visit(page, server, "fay")
    choose_avatar(page, name, content)
    expect(page.locator("#vmc-avatar")).to_contain_text(name)
    avatar = AvatarSkeleton(**output_status(server, "fay")["settings"]["vmc"]["avatar"])

    squat = perform(np.zeros(1), squat=0.8, yaw=0.6)
    rotations = xyzw_from_matrix(skeleton.local_from_world(squat.world[0]))
    evmc4u = Evmc4u(content)
    lengths = evmc4u.bone_lengths()
    with receiving() as program, VmcSender(program.address, avatar) as sender:
        sender.send(squat.joints[0, 0], rotations, skeleton.OFFSETS)
        for bundle in program.waiting():
            evmc4u.apply(message for message in bundle if "Bone" in message[0])
    assert_allclose(evmc4u.bone_lengths(), lengths, atol=1e-5)
    limbs = [evmc4u.position(skeleton.JOINTS[joint]) for joint in LIMBS]
    assert_allclose(limbs, 0.7 * squat.joints[0, LIMBS] * (-1, 1, 1), atol=1e-4)


def test_a_file_that_is_no_avatar_is_named_and_an_avatar_can_be_forgotten(page, server):
    visit(page, server, "gus")
    choose_avatar(page, "whole.vrm", vrm(0))
    expect(page.locator("#vmc-avatar")).to_contain_text("whole.vrm")
    choose_avatar(page, "<b>cut.vrm", vrm(0)[:100])
    expect(page.locator("#outputs-problem")).to_contain_text("<b>cut.vrm is not a whole VRM")
    page.get_by_role("button", name="Forget it").click()
    until(page, lambda: "avatar" not in output_status(server, "gus")["settings"]["vmc"])
    expect(page.locator("#outputs-problem")).to_be_empty()
