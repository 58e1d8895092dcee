import numpy as np
import pytest
from playwright.sync_api import expect

from helpers.browser import Traffic, opened, pair_by_code, pair_by_qr, state_is, until
from helpers.relay import relay_to
from helpers.studio import give_camera, move_headset

PHONE = (320, 560)


def test_two_phones_and_a_headset_make_one_body_and_a_phone_may_leave_for_its_own_room(
    browser, lan, room, data, detector
):
    def invitation():
        return lan.request("POST", f"/rooms/{room}/invitation").json()

    def press(page, button):
        page.get_by_role("button", name=button).click()

    def places_in_headset_space():
        status = lan.status(room)
        places = [camera.get("position") for camera in status["cameras"] if camera["activity"] == "in_use"]
        return status["fusion"] == "aligned" and len(places) == 2 and all(places) and places

    with (
        relay_to(lan.lan_url, delay_s=0.15, jitter_s=0.04) as bad_wifi,
        opened(browser, PHONE) as quick,
        opened(browser, PHONE) as late,
    ):
        give_camera(quick, data / "video_truth/balance_cam3.mp4")
        give_camera(late, data / "video_truth/balance_cam4.mp4")
        late_traffic = Traffic(late)
        pair_by_qr(quick, lan.lan_url, invitation())
        press(quick, "Start camera")
        pair_by_qr(late, bad_wifi.url, invitation())
        names = [phone.locator("#name").text_content() for phone in (quick, late)]
        expect(late.locator("#company")).to_have_text(f"This room has a camera: {names[0]}.")
        press(late, "Add mine")
        expect(quick.locator("#notes")).to_contain_text(f"Filming with {names[1]}")

        with opened(browser, (200, 200), headset=True) as headset:
            viewer = Traffic(headset)
            pair_by_code(headset, lan.lan_url, invitation())
            headset.get_by_role("button", name="Enter VR").dispatch_event("click")
            move_headset(headset, data / "video_truth/balance_cam3.truth.npz")
            first, second = until(headset, places_in_headset_space)
            assert np.linalg.norm(np.subtract(first, second)) > 1
            assert min(first[1], second[1]) > 1.5  # both look down on him
            viewer.received.clear()
            until(headset, lambda: sum(pose["seen"] and pose["fused"] for pose in viewer.poses) >= 20)
            assert {pose["camera"] for pose in viewer.poses} <= set(names)

        with opened(browser, (320, 300)) as dashboard:
            dashboard.goto(f"{lan.url}/?room={room}")
            for row, name in enumerate(names):
                expect(dashboard.locator("#camera-list li").nth(row)).to_contain_text(name)
                expect(dashboard.locator("#camera-list li").nth(row)).to_contain_text("In use")
            expect(dashboard.locator("#camera-list")).to_contain_text("% agreement")

        box = late.locator("#picture").bounding_box()
        late.mouse.click(box["x"] + box["width"] / 2 - box["height"] / 8, box["y"] + box["height"] * 0.4)
        tap = until(late, lambda: next((sent for sent in late_traffic.sent if sent["type"] == "follow"), None))
        assert (tap["x"], tap["y"]) == pytest.approx((0.5 + 640 / 360 / 8, 0.4), abs=0.01)  # the preview is mirrored

        late_traffic.sent.clear()
        bad_wifi.cut()
        until(late, lambda: any(sent.get("resume") for sent in late_traffic.sent))
        late_traffic.received.clear()
        until(late, lambda: late_traffic.poses)
        assert sorted(camera["name"] for camera in lan.status(room)["cameras"]) == sorted(names)

        press(late, "Stop")
        press(late, "Replace it")
        state_is(quick, "Replaced")
        press(quick, "Use a room of my own")
        expect(quick.locator("#room")).not_to_have_text(f"Room {room}")
        own_room = quick.inner_text("#room").removeprefix("Room ")
        until(quick, lambda: lan.status(own_room)["tracked"])
        assert [[camera["name"] for camera in lan.status(one)["cameras"]] for one in (own_room, room)] == [
            [name] for name in names
        ]
