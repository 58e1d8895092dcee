import { DEFAULT_ROOM, type Identity, type Recording } from "../messages";

const TIMEOUT_MS = 10_000;
const SECOND_MS = 1000;
export const UNREACHABLE =
  "The server is not answering. Check that posewire serve is running, and that this device is on the same WiFi.";

/** A request that failed, with a sentence for the user. Its status is 0 if nothing answered. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** From a refusal's status and its JSON body. A proxy's refusal has none. */
export function failureOf(status: number, answer?: { detail?: unknown } | null): Failure {
  return new Failure(status, typeof answer?.detail === "string" ? answer.detail : `The server answered ${status}.`);
}

/** A request with JSON both ways. It rejects with a `Failure`. */
export async function call<T>(method: string, path: string, body?: object, timeoutMs = TIMEOUT_MS): Promise<T> {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const signal = AbortSignal.timeout(timeoutMs);
  const response = await fetch(path, { method, cache: "no-store", signal, ...json }).catch(() => undefined);
  if (!response) throw new Failure(0, UNREACHABLE);
  const answer = await response.json().catch(() => undefined);
  if (response.ok && (answer !== undefined || method === "DELETE")) return answer;
  throw failureOf(response.status, answer);
}

export const roomPath = (room: string) => `/rooms/${encodeURIComponent(room)}`;
export const recordingPath = ({ room, id }: Recording) => `${roomPath(room)}/recordings/${encodeURIComponent(id)}`;

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Run `job` now and then once a second, never two at a time. Failures wait for the next turn. */
export async function everySecond(job: () => Promise<unknown>, wanted = () => true): Promise<void> {
  while (wanted()) {
    await job().catch((error) => {
      if (!(error instanceof Failure)) reportError(error);
    });
    await sleep(SECOND_MS);
  }
}

/** The room that this browser is paired with. The owner names one in the address. */
export async function myRoom(): Promise<string> {
  for (;;) {
    try {
      const { room } = await call<Identity>("GET", "/me");
      return room ?? new URLSearchParams(location.search).get("room") ?? DEFAULT_ROOM;
    } catch (error) {
      if ((error as Failure).status === 401) location.replace(`/pair?to=${location.pathname.slice(1)}`);
      await sleep(SECOND_MS);
    }
  }
}
