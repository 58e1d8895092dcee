import pytest
from playwright.sync_api import expect

from helpers.browser import opened, pair_by_code, pair_by_qr, state_is


def test_a_wrong_code_is_explained_and_the_right_one_may_be_pasted(browser, lan, invitation):
    code = invitation["code"]
    with opened(browser, (400, 640)) as page:
        page.goto(f"{lan.lan_url}/phone")
        page.wait_for_url("**/pair?to=phone")
        page.keyboard.type(f"{(int(code) + 1) % 10**6:06}")
        expect(page.get_by_role("alert")).to_contain_text("code")
        page.get_by_label("Six-digit code").fill(f" {code[:3]} {code[3:]}")
        page.wait_for_url("**/phone")


def test_a_qr_codes_secret_leaves_the_address_even_when_it_is_refused(browser, lan):
    with opened(browser) as page:
        page.goto(f"{lan.lan_url}/pair#stale-secret")
        expect(page.get_by_role("alert")).not_to_be_empty()
        assert page.url == f"{lan.lan_url}/pair?to=phone"


def test_a_device_that_the_dashboard_revokes_is_told_to_pair_again(browser, lan, room, invitation):
    with opened(browser, headset=True) as headset, opened(browser) as dashboard:
        pair_by_code(headset, lan.lan_url, invitation)
        state_is(headset, "Waiting for a camera")
        dashboard.goto(f"{lan.url}/?room={room}")
        expect(dashboard.locator("#members")).to_contain_text("Quest")
        dashboard.locator("#paired li", has_text=room).get_by_role("button", name="Revoke").click()
        state_is(headset, "Not paired")
        headset.get_by_role("link", name="Pair again").click()
        expect(headset.get_by_label("Six-digit code")).to_be_visible()


def test_a_paired_phone_goes_to_its_camera_from_an_old_link_or_a_new_one_and_stays_one_device(
    browser, lan, room, invitation
):
    with opened(browser) as phone:
        pair_by_qr(phone, lan.lan_url, invitation)
        pair_by_qr(phone, lan.lan_url, invitation)
        pair_by_qr(phone, lan.lan_url, lan.request("POST", f"/rooms/{room}/invitation").json())
    assert [device["room"] for device in lan.get("/devices").json()].count(room) == 1
    with opened(browser) as stranger:
        stranger.goto(invitation["phone_url"])
        expect(stranger.get_by_role("alert")).to_contain_text("used")


@pytest.mark.parametrize("size", [(568, 272), (667, 331)])
def test_the_keypad_fits_a_phone_on_its_side(browser, lan, size):
    with opened(browser, size) as page:
        page.goto(f"{lan.lan_url}/pair#stale-secret")
        expect(page.get_by_role("alert")).not_to_be_empty()
        for part in page.locator("#keys button, #code, #problem, #other").all():
            expect(part).to_be_in_viewport(ratio=1)
