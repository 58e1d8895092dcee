import time

import numpy as np

from helpers.browser import Traffic, opened, pair_by_code, pair_by_qr, state_is, until
from helpers.relay import relay_to

MOST_IN_FLIGHT = 8


def test_delay_jitter_and_outages_leave_no_backlog_and_need_no_reload(phone_browser, browser, lan, invitation):
    with (
        relay_to(lan.lan_url, delay_s=0.1, jitter_s=0.03) as relay,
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

        usual_ms = np.percentile([frame.get("round_trip_ms", 0) for frame in camera.sent[-30:]], 90)
        assert usual_ms > 200

        def recover(trouble, lasting_s=0):
            """Wait until the lag is as usual. Gives the frames sent during the trouble, and the late answers."""
            sent, answered, over = len(camera.sent), len(camera.poses), time.perf_counter() + lasting_s
            trouble()
            phone.wait_for_timeout(1000 * max(lasting_s - 0.2, 0))
            held_up = camera.sent[sent:]
            # A pose's `at` is on this computer's steady clock, so no delay of the test's own is counted.
            fresh = until(phone, lambda: next((pose for pose in camera.poses if pose["at"] > over), None))

            def is_quick(frame):
                return frame.get("round_trip_ms", np.inf) <= usual_ms and frame["seq"] > fresh["seq"]

            quick = until(phone, lambda: next(filter(is_quick, camera.sent), None))
            until(phone, lambda: viewer.poses[-1]["at"] > over)
            print(f"lag back under {usual_ms:.0f} ms after {fresh['at'] + quick['t'] - fresh['t'] - over:.2f} s")
            return held_up, [pose for pose in camera.poses[answered:] if pose["seq"] < fresh["seq"]]

        held_up, late_answers = recover(lambda: relay.outage(2), 2)
        assert len(held_up) <= 2 * MOST_IN_FLIGHT  # half may have been on their way to the test before it began
        assert len(late_answers) <= 2 * MOST_IN_FLIGHT
        assert (camera.sockets, viewer.sockets) == (1, 1)

        for trouble in (relay.cut, relay.forget):
            before = (camera.sockets, viewer.sockets)
            recover(trouble, 0.2)
            until(phone, lambda before=before: camera.sockets > before[0] and viewer.sockets > before[1])
        state_is(phone, "Tracking")
        assert phone.evaluate("neverReloaded")
        assert headset.evaluate("neverReloaded && Boolean(headset.activeSession)")
