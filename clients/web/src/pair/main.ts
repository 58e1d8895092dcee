import { call, Failure } from "../common/api";
import { deviceKind } from "../common/device";
import { element, make, reporting, setText } from "../common/dom";
import type { PairingRequest } from "../messages";

const CODE_DIGITS = 6;
const WRONG_CODE_STATUS = 403;

const field = element<HTMLInputElement>("code");
let isCamera = new URLSearchParams(location.search).get("to") === "phone";

async function pair(secret: string): Promise<void> {
  await call("POST", "/pair", { secret, name: deviceKind() } satisfies PairingRequest);
}

/** A QR code works once, but its link lives on in scanner apps and bookmarks, which a paired phone may open. */
async function pairUnlessPaired(secret: string): Promise<void> {
  try {
    await pair(secret);
  } catch (error) {
    const isOldLink = error instanceof Failure && error.status === WRONG_CODE_STATUS;
    if (!isOldLink || !(await isPaired())) throw error;
  }
}

const isPaired = () =>
  call("GET", "/me").then(
    () => true,
    () => false,
  );

/** Go to this device's page once `pairing` succeeds, or else say why it failed. */
async function goOnAfter(pairing: Promise<void>): Promise<void> {
  field.readOnly = true;
  await reporting("problem", async () => {
    await pairing;
    location.replace(isCamera ? "/phone" : "/headset");
  });
  field.readOnly = false;
  field.value = "";
}

function setCode(text: string): void {
  if (field.readOnly) return;
  field.value = text.normalize("NFKC").replace(/\D/g, "").slice(0, CODE_DIGITS);
  setText("problem", ""); // it was about the code before
  if (field.value.length === CODE_DIGITS) goOnAfter(pair(field.value));
}

/** A QR code's secret is in the fragment, which must not stay in the browser's history. */
function readAddress(): void {
  const secret = location.hash.slice(1);
  if (secret) {
    isCamera = true;
    history.replaceState(null, "", "/pair?to=phone");
    goOnAfter(pairUnlessPaired(secret));
  }
  setText("purpose", isCamera ? "This device will be the camera." : "This device will show your body.");
  setText("other", isCamera ? "Use it as the headset" : "Use it as the camera");
  element<HTMLAnchorElement>("other").href = isCamera ? "/pair" : "/pair?to=phone";
}

/** Large keys, since a headset's own keyboard is slow to aim at. */
function addKeypad(): void {
  const key = (label: string, nextCode: () => string, className = "") =>
    make("button", { type: "button", className, onclick: () => setCode(nextCode()) }, label);
  const digitKey = (digit: string) => key(digit, () => field.value + digit);
  element("keys").append(
    ...Array.from("123456789", digitKey),
    key("Clear", () => "", "word"),
    digitKey("0"),
    key("Delete", () => field.value.slice(0, -1), "word"),
  );
}

addKeypad();
field.oninput = () => setCode(field.value);
element("form").onsubmit = (event) => event.preventDefault();
addEventListener("keydown", ({ key }) => {
  if (/^\d$/.test(key)) field.focus();
});
addEventListener("hashchange", readAddress);
readAddress();
