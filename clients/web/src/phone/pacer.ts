/** The picture's long side and its JPEG quality, from best to smallest. */
const LEVELS = [
  { side: 640, quality: 0.8 },
  { side: 640, quality: 0.6 },
  { side: 512, quality: 0.55 },
  { side: 384, quality: 0.5 },
  { side: 320, quality: 0.4 },
] as const;
export const FRAME_MS = 1000 / 30;
const WINDOW = { least: 2, most: 8 };
const ROUND = { ms: 400, answers: 3 };
const REMEMBERED_ROUNDS = 50;
const QUEUE_MS = 40;
const CALM_ROUNDS = 10;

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
  private readonly flying = new Map<number, number>(); // when each seq was sent
  private round = { began: 0, answers: 0, quickestMs: Infinity };
  private history: number[] = [];
  private queuedRounds = 0;
  private calmRounds = 0;

  get format(): { side: number; quality: number } {
    return LEVELS[this.level] ?? LEVELS[0];
  }

  get hasRoom(): boolean {
    return this.flying.size < this.window;
  }

  sent(seq: number, now: number): void {
    this.flying.set(seq, now);
  }

  /** An answer acknowledges every earlier frame too. `serverMs` is the part of its time that the link did not take. */
  answered(seq: number, now: number, serverMs?: number): void {
    const sent = this.flying.get(seq);
    for (const earlier of this.flying.keys()) if (earlier <= seq) this.flying.delete(earlier);
    if (sent === undefined || serverMs === undefined) return;
    this.roundTripMs = now - sent;
    this.round.quickestMs = Math.min(this.round.quickestMs, Math.max(0, this.roundTripMs - serverMs));
    if (++this.round.answers < ROUND.answers || now - this.round.began < ROUND.ms) return;
    this.adapt(this.round.quickestMs, serverMs);
    this.round = { began: now, answers: 0, quickestMs: Infinity };
  }

  reconnected(): void {
    this.flying.clear();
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
    if (this.queuedRounds >= 2) this.level = Math.min(this.level + 1, LEVELS.length - 1); // one may be an outage
    if (this.calmRounds >= CALM_ROUNDS) [this.level, this.calmRounds] = [Math.max(this.level - 1, 0), 0];
  }
}
