import time

from helpers.browser import Traffic, opened, pair_by_code, pair_by_qr, state_is, until
from helpers.stack import running_stack


def test_both_pages_track_again_by_themselves_when_their_replica_is_killed(
    phone_browser, browser, haproxy, room, tmp_path
):
    with (
        running_stack(haproxy, tmp_path) as stack,
        opened(phone_browser, (200, 360), permissions=["camera"]) as phone,
        opened(browser, (320, 400), headset=True) as headset,
    ):
        invitation, viewer = stack.proxy.request("POST", f"/rooms/{room}/invitation").json(), Traffic(headset)
        pair_by_qr(phone, stack.proxy.lan_url, invitation)
        pair_by_code(headset, stack.proxy.lan_url, invitation)
        phone.get_by_role("button", name="Start camera").click()
        state_is(headset, "Tracking")
        for page in (phone, headset):
            page.evaluate("window.neverReloaded = true")

        home = stack.replicas[stack.home_of(room)].process
        home.kill()
        home.wait()
        killed = time.perf_counter()
        back = until(headset, lambda: next((p for p in viewer.poses if p["tracked"] and p["at"] > killed), None))
        print(f"tracking again after {back['at'] + back['latency_ms'] / 1000 - killed:.2f} s")
        for page in (phone, headset):
            state_is(page, "Tracking")
            assert page.evaluate("neverReloaded")
