import time

import numpy as np

from helpers.browser import Traffic, opened, pair_by_code, pair_by_qr, state_is, until
from helpers.relay import relay_to

MOST_IN_FLIGHT = 8


def test_delay_jitter_and_outages_leave_no_backlog_and_need_no_reload(phone_browser, browser, lan, invitation):
    with (
        relay_to(lan.lan_url, delay_s=0.05, jitter_s=0.03) as relay,
        opened(phone_browser, (200, 360), permissions=["camera"]) as phone,
        opened(browser, (320, 400), headset=True) as headset,
    ):
        camera, viewer = Traffic(phone), Traffic(headset)
        pair_by_qr(phone, relay.url, invitation)
        pair_by_code(headset, relay.url, invitation)
        for page in (phone, headset):
            page.evaluate("window.neverReloaded = true")
        headset.get_by_role("button", name="Enter VR").click()
        phone.get_by_role("button", name="Start camera").click()
        until(phone, lambda: len(camera.poses) > 45)

        def disturb(trouble, lasting_s=0):
            """Gives the frames sent and the answers received until both pages have the pose of a later picture."""
            sent, answered, over = len(camera.sent), len(camera.poses), time.monotonic() + lasting_s
            trouble()
            phone.wait_for_timeout(1000 * max(lasting_s, 0.1))
            stale = camera.sent[sent:]
            fresh = max(message.get("seq", 0) for message in camera.sent) + 1
            until(phone, lambda: camera.poses[-1]["seq"] >= fresh)
            first = next(pose for pose in camera.poses if pose["seq"] >= fresh)
            until(phone, lambda: viewer.poses[-1]["at"] >= first["at"])
            print(f"{len(stale)} frames held up; both pages fresh after {time.monotonic() - over:.2f} s")
            return stale, [pose for pose in camera.poses[answered:] if pose["seq"] < fresh]

        held_up, stale_answers = disturb(lambda: relay.outage(2), 2)
        assert len(held_up) <= MOST_IN_FLIGHT + 2  # two may be on their way to the test as the outage begins
        assert len(stale_answers) <= MOST_IN_FLIGHT + 2
        assert (camera.sockets, viewer.sockets) == (1, 1)
        trips = [message["round_trip_ms"] for message in camera.sent if "round_trip_ms" in message]
        assert np.median(trips) > 100

        disturb(relay.cut)
        phone.wait_for_timeout(300)
        relay.forget()
        sockets = (camera.sockets, viewer.sockets)
        until(phone, lambda: camera.sockets > sockets[0] and viewer.sockets > sockets[1])
        disturb(lambda: None)
        state_is(phone, "Tracking")
        assert phone.evaluate("neverReloaded")
        assert headset.evaluate("neverReloaded && Boolean(headset.activeSession)")
