import { decode, encode } from "@msgpack/msgpack";
import { type Hello, type Message, VERSION } from "../messages";
import { sleep } from "./api";
import { blocked, CONNECTING, obstacleTo, type Trouble, troubleFrom } from "./trouble";

/** Silence is counted in ticks, not in time, so that a busy page does not blame the network. */
const TICK_MS = 250;
const STALLED_TICKS = 4;
const SILENT_TICKS = 12; // a shorter outage is sat out, since TCP resumes sooner than a new socket opens
const MOST_SILENT_TICKS = 96; // patience doubles up to this, since the server may only be slow
const RETRY_MS = 250;
const SLOW_RETRY_MS = 4000;
const FAILURES_WHEN_BLOCKED = 3; // sockets in a row that fail to open, though the server answers requests
const CLEAR_BYTES = 1024; // a few small messages may wait in the socket, but not a picture

export interface Listener {
  /** What to say on a new socket, besides the protocol's version. */
  hello(): Partial<Hello>;
  /** A new socket has said hello. What was sent on the one before will never be answered. */
  opened(): void;
  received(message: Message): void;
}

/** A room's socket, which is opened again for as long as it takes. */
export class Link {
  trouble: Trouble | undefined = CONNECTING;
  private socket: WebSocket | undefined;
  /** How long a message has been expected. Undefined while none is. */
  private silentTicks: number | undefined;
  private patienceTicks = SILENT_TICKS;
  /** Sockets that have been tried since one last opened. */
  private failures = 0;
  private closed = false;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);

  constructor(
    private readonly room: string,
    private readonly role: "camera" | "viewer",
    private readonly listener: Listener,
  ) {
    this.open();
  }

  get isOpen(): boolean {
    return this.socket?.readyState === WebSocket.OPEN;
  }

  /** Whether a message sent now would leave at once. */
  get clear(): boolean {
    return this.isOpen && (this.socket?.bufferedAmount ?? 0) < CLEAR_BYTES;
  }

  /** Whether an answer is overdue, though not yet for long enough to give up the socket. */
  get stalled(): boolean {
    return (this.silentTicks ?? 0) > STALLED_TICKS;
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
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.greet(socket);
    socket.onmessage = (event) => this.receive(decode(event.data) as Message);
    socket.onclose = () => this.reopen();
    this.socket = socket;
    this.failures++;
    this.expectMessage();
  }

  private greet(socket: WebSocket): void {
    const hello: Hello = { ...this.listener.hello(), type: "hello", version: VERSION };
    socket.send(encode(hello, { ignoreUndefined: true }));
    this.failures = 0;
    this.silentTicks = undefined;
    if (this.trouble?.kind !== "refused") this.trouble = undefined; // a refusal stands until something else arrives
    this.listener.opened();
  }

  private receive(message: Message): void {
    this.silentTicks = undefined;
    this.patienceTicks = SILENT_TICKS;
    if (message.type === "error") this.trouble = troubleFrom(message);
    else if (message.type !== "status") this.trouble = undefined; // a status comes even while every frame is refused
    if (this.trouble?.kind === "replaced") this.close();
    this.listener.received(message);
  }

  private tick(): void {
    if (this.silentTicks === undefined) return;
    this.silentTicks++;
    if (this.silentTicks < this.patienceTicks) return;
    this.patienceTicks = Math.min(2 * this.patienceTicks, MOST_SILENT_TICKS);
    this.reopen();
  }

  private async reopen(): Promise<void> {
    this.drop();
    this.trouble ??= CONNECTING;
    const isHopeless = this.trouble.kind === "refused" || this.failures >= FAILURES_WHEN_BLOCKED;
    await sleep(isHopeless ? SLOW_RETRY_MS : RETRY_MS);
    // Browsers hide why a socket failed, and delay a page whose sockets keep failing. A request does neither.
    while (this.failures && !this.closed) {
      const obstacle = await obstacleTo(this.room);
      if (!obstacle) break;
      this.trouble = obstacle;
      this.failures = 1; // those so far are explained, and are no sign of a block
      await sleep(obstacle.kind === "offline" ? RETRY_MS : SLOW_RETRY_MS);
    }
    if (this.closed) return;
    if (this.failures >= FAILURES_WHEN_BLOCKED) this.trouble = blocked();
    this.open();
  }

  private drop(): void {
    if (this.socket) {
      this.socket.onopen = null;
      this.socket.onmessage = null;
      this.socket.onclose = null;
      this.socket.close();
    }
    this.socket = undefined;
    this.silentTicks = undefined;
  }
}

/** The copy is aligned to four bytes, which a slice of a message need not be. */
export const floats = (bytes: Uint8Array) => new Float32Array(bytes.slice().buffer);
