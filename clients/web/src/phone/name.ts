import { deviceKind } from "../common/device";

const STORAGE_KEY = "posewire-camera-name";
const SUFFIX_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"; // none that look alike
const SUFFIX_LENGTH = 4; // two phones then share a name once in a million

/**
 * Such as "iPhone 7KQ2". A phone keeps it, so that a new tab replaces the one that was left open.
 * The computer's own pages have one for each tab, since it may have several webcams.
 */
export function cameraName(): string {
  const storage = location.protocol === "https:" ? localStorage : sessionStorage;
  const name = storage.getItem(STORAGE_KEY) ?? `${deviceKind() ?? "Camera"} ${randomSuffix()}`;
  storage.setItem(STORAGE_KEY, name);
  return name;
}

function randomSuffix(): string {
  const numbers = crypto.getRandomValues(new Uint8Array(SUFFIX_LENGTH));
  return Array.from(numbers, (number) => SUFFIX_LETTERS[number % SUFFIX_LETTERS.length]).join("");
}
