import { decode, encode } from "@msgpack/msgpack";
import { type Hello, type Message, VERSION } from "../messages";
import { call, type Failure, sleep, UNREACHABLE } from "./api";

const TICK_MS = 250;
const SILENT_TICKS = 12; // a shorter outage is sat out, since TCP resumes sooner than a new socket opens
const RETRY_MS = 250;
const SLOW_RETRY_MS = 4000;
const PROBE_MS = 2000;
const FAILURES_WHEN_BLOCKED = 3;

export interface Trouble {
  kind: "connecting" | "offline" | "unpaired" | "blocked" | "replaced" | "refused";
  title: string;
  cure: string;
}

const TROUBLES = {
  connecting: ["Connecting", ""],
  offline: ["Not connected", `${UNREACHABLE} This page reconnects by itself.`],
  unpaired: ["Not paired", "This device's access has ended. Pair it again with a code from the computer."],
  blocked: [
    "Connection blocked",
    "This browser opens the page but refuses its socket. Trust the server's certificate.",
  ],
  replaced: ["Another camera took over", "A room has one camera at a time."],
  refused: ["Refused", ""],
} as const;

export interface Listener {
  /** A new socket has said hello. What was sent on the one before will never be answered. */
  opened(): void;
  received(message: Message): void;
}

/** A room's socket, which is opened again for as long as it takes. */
export class Link {
  trouble: Trouble | undefined;
  private socket: WebSocket | undefined;
  private silentTicks: number | undefined; // ticks, not time, so that a busy page does not blame the network
  private patienceTicks = SILENT_TICKS;
  private failures = 0;
  private closed = false;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);

  constructor(
    private readonly room: string,
    private readonly role: "camera" | "viewer",
    private readonly listener: Listener,
    private readonly hello: Partial<Hello> = {},
  ) {
    this.report("connecting");
    this.open();
  }

  /** Whether a message sent now would leave at once. */
  get clear(): boolean {
    return this.socket?.readyState === WebSocket.OPEN && this.socket.bufferedAmount < 1024;
  }

  /** Whether an answer is overdue, though not yet for long enough to give up the socket. */
  get stalled(): boolean {
    return (this.silentTicks ?? 0) > SILENT_TICKS / 3;
  }

  send(message: Message): void {
    this.socket?.send(encode(message, { ignoreUndefined: true }));
    this.expectMessage();
  }

  /** Take it that the socket is dead unless something arrives soon. */
  expectMessage(): void {
    if (this.socket) this.silentTicks ??= 0;
  }

  close(): void {
    this.closed = true;
    clearInterval(this.timer);
    this.drop();
  }

  private open(): void {
    const path = `/ws/${encodeURIComponent(this.room)}/${this.role}`;
    const socket = new WebSocket(location.origin.replace("http", "ws") + path);
    [this.socket, this.silentTicks] = [socket, 0];
    this.failures++;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      socket.send(encode({ ...this.hello, type: "hello", version: VERSION } satisfies Hello));
      [this.failures, this.silentTicks] = [0, undefined];
      if (this.trouble?.kind !== "refused") this.trouble = undefined;
      this.listener.opened();
    };
    socket.onmessage = (event) => this.receive(decode(event.data) as Message);
    socket.onclose = () => this.reopen();
  }

  private receive(message: Message): void {
    [this.silentTicks, this.patienceTicks, this.trouble] = [undefined, SILENT_TICKS, undefined];
    if (message.type === "error") {
      if (message.code === "replaced") {
        this.report("replaced");
        this.close();
      } else if (message.code === "revoked") this.report("unpaired");
      else if (!["restart", "idle"].includes(message.code)) this.report("refused", message.message);
    }
    this.listener.received(message);
  }

  private tick(): void {
    if (this.silentTicks === undefined || ++this.silentTicks < this.patienceTicks) return;
    this.patienceTicks = Math.min(2 * this.patienceTicks, 8 * SILENT_TICKS); // the server may only be slow
    this.reopen();
  }

  private async reopen(): Promise<void> {
    this.drop();
    if (!this.trouble) this.report("connecting");
    const refused = this.trouble?.kind === "refused";
    await sleep(refused || this.failures >= FAILURES_WHEN_BLOCKED ? SLOW_RETRY_MS : RETRY_MS);
    // Browsers hide why a socket failed, and delay a page whose sockets keep failing. A request does neither.
    while (this.failures && !this.closed && !(await this.serverAnswers())) await sleep(RETRY_MS);
    if (!this.closed) this.open();
  }

  private async serverAnswers(): Promise<boolean> {
    try {
      await call("GET", "/me", undefined, PROBE_MS);
      if (this.failures >= FAILURES_WHEN_BLOCKED) this.report("blocked");
      return true;
    } catch (error) {
      const unpaired = (error as Failure).status === 401;
      this.report(unpaired ? "unpaired" : "offline");
      this.failures = 1;
      if (unpaired) await sleep(SLOW_RETRY_MS);
      return false;
    }
  }

  private drop(): void {
    if (this.socket) Object.assign(this.socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.socket = this.silentTicks = undefined;
  }

  private report(kind: Trouble["kind"], cure: string = TROUBLES[kind][1]): void {
    this.trouble = { kind, title: TROUBLES[kind][0], cure };
  }
}

/** The copy is aligned to four bytes, which a slice of a message need not be. */
export const floats = (bytes: Uint8Array) => new Float32Array(bytes.slice().buffer);
