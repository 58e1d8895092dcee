/** The picture's long side and its JPEG quality, from best to smallest. */
const LEVELS = [
  { side: 640, quality: 0.8 },
  { side: 640, quality: 0.6 },
  { side: 512, quality: 0.55 },
  { side: 384, quality: 0.5 },
  { side: 320, quality: 0.4 },
] as const;
export const FRAME_MS = 1000 / 30;
const WINDOW = { least: 2, most: 8 }; // frames in flight: 2 keep the server busy, and 8 cover a quarter of a second
const ROUND = { ms: 400, answers: 3 }; // a round has at least this much of both, so that its quickest answer is typical
const REMEMBERED_ROUNDS = 50; // about 20 s, after which a link that has become longer is no longer taken for a queue
const QUEUE_MS = 40; // more than this over the link's own delay means that frames are queueing
const QUEUED_ROUNDS = 2; // before pictures shrink, since one may be an outage
const CALM_ROUNDS = 10; // before they grow again

/**
 * Decides how many frames may be unanswered, and how large they are.
 *
 * A link that is merely long needs more frames in flight; one that is too narrow needs smaller ones. They are told
 * apart by each round's quickest answer: jitter leaves it alone, while a queue raises it above the quickest of late.
 */
export class Pacer {
  roundTripMs: number | undefined;
  window = WINDOW.least;
  private level = 0;
  private readonly inFlight = new Map<number, number>(); // when each seq was sent
  private round = { began: 0, answers: 0, quickestMs: Infinity };
  private history: number[] = [];
  private queuedRounds = 0;
  private calmRounds = 0;

  get format(): { side: number; quality: number } {
    return LEVELS[this.level] ?? LEVELS[0];
  }

  get hasRoom(): boolean {
    return this.inFlight.size < this.window;
  }

  sent(seq: number, now: number): void {
    this.inFlight.set(seq, now);
  }

  /** An answer acknowledges every earlier frame too. `serverMs` is the part of its time that the link did not take. */
  answered(seq: number, now: number, serverMs?: number): void {
    const sent = this.inFlight.get(seq);
    for (const earlier of this.inFlight.keys()) if (earlier <= seq) this.inFlight.delete(earlier);
    if (sent === undefined || serverMs === undefined) return;
    this.roundTripMs = now - sent;
    this.round.quickestMs = Math.min(this.round.quickestMs, Math.max(0, this.roundTripMs - serverMs));
    this.round.answers++;
    if (this.round.answers < ROUND.answers || now - this.round.began < ROUND.ms) return;
    this.adapt(this.round.quickestMs, serverMs);
    this.round = { began: now, answers: 0, quickestMs: Infinity };
  }

  reconnected(): void {
    this.inFlight.clear();
    this.roundTripMs = undefined;
  }

  private adapt(quickestMs: number, serverMs: number): void {
    this.history = [...this.history.slice(-REMEMBERED_ROUNDS), quickestMs];
    const baseMs = Math.min(...this.history);
    const queued = quickestMs > baseMs + QUEUE_MS;
    this.queuedRounds = queued ? this.queuedRounds + 1 : 0;
    this.calmRounds = queued ? 0 : this.calmRounds + 1;

    const enough = Math.ceil((baseMs + Math.min(serverMs, FRAME_MS)) / FRAME_MS) + 1;
    this.window = Math.max(WINDOW.least, Math.min(this.window + (queued ? -1 : 1), enough, WINDOW.most));
    if (this.queuedRounds >= QUEUED_ROUNDS) this.level = Math.min(this.level + 1, LEVELS.length - 1);
    if (this.calmRounds >= CALM_ROUNDS) {
      this.level = Math.max(this.level - 1, 0);
      this.calmRounds = 0;
    }
  }
}
