import { call } from "../common/api";
import { element, make, reporting, setText } from "../common/dom";
import type { PairingRequest } from "../messages";

const DIGITS = 6;
const DEVICES = ["Quest", "Pico", "iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];
const field = element<HTMLInputElement>("code");
let forPhone = new URLSearchParams(location.search).get("to") === "phone";

async function claim(secret: string): Promise<void> {
  const name = DEVICES.find((device) => navigator.userAgent.includes(device));
  field.readOnly = true;
  await reporting("problem", async () => {
    await call("POST", "/pair", { secret, name } satisfies PairingRequest);
    location.replace(forPhone ? "/phone" : "/headset");
  });
  field.readOnly = false;
  field.value = "";
}

function enter(text: string): void {
  if (field.readOnly) return;
  field.value = text.normalize("NFKC").replace(/\D/g, "").slice(0, DIGITS);
  if (field.value.length === DIGITS) claim(field.value);
}

/** A QR code's secret is in the fragment, which must not stay in the browser's history. */
function readAddress(): void {
  const secret = location.hash.slice(1);
  if (secret) {
    forPhone = true;
    history.replaceState(null, "", "/pair?to=phone");
    claim(secret);
  }
  setText("purpose", forPhone ? "This device will be the camera." : "This device will show your body.");
  setText("other", forPhone ? "Use it as the headset" : "Use it as the camera");
  element<HTMLAnchorElement>("other").href = forPhone ? "/pair" : "/pair?to=phone";
}

// Large keys, since a headset's own keyboard is slow to aim at.
const key = (label: string, text: () => string, className = "") =>
  make("button", { type: "button", className, onclick: () => enter(text()) }, label);
const digit = (label: string) => key(label, () => field.value + label);
element("keys").append(
  ...Array.from("123456789", digit),
  key("Clear", () => "", "word"),
  digit("0"),
  key("Delete", () => field.value.slice(0, -1), "word"),
);
field.oninput = () => enter(field.value);
element("form").onsubmit = (event) => event.preventDefault();
addEventListener("keydown", ({ key }) => /^\d$/.test(key) && field.focus());
addEventListener("hashchange", readAddress);
readAddress();
