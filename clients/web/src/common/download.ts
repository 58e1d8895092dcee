import { Failure, failureOf, UNREACHABLE } from "./api";
import { make } from "./dom";

const KEPT_MS = 60_000; // the browser reads the file from memory only after the user has said where to save it

/** Save a file from the server. A plain link would fail without a word, where this rejects with the cause. */
export async function download(path: string): Promise<void> {
  const unreachable = () => Promise.reject(new Failure(0, UNREACHABLE));
  const response = await fetch(path, { cache: "no-store" }).catch(unreachable);
  if (!response.ok) throw failureOf(response.status, await response.json().catch(() => undefined));
  const name = response.headers.get("Content-Disposition")?.match(/filename="(.+)"/)?.[1] ?? "";
  const href = URL.createObjectURL(await response.blob().catch(unreachable));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}
