import { blend, type Posture } from "./posture";

const KEPT_SAMPLES = 60; // two seconds' worth, over which their usual lateness is taken
const LONGEST_DELAY_S = 0.12; // beyond the quickest arrival; waiting longer would show more as lag than as smoothness
const LONGEST_PREDICTION_S = 0.06; // two poses' worth, after which a limb would overshoot
const SETTLE_S = 0.25; // a prediction that no pose confirms is taken back over this long
const SHORTEST_STEP_S = 0.015; // a speed taken over less is mostly noise
const SMOOTHING_S = 0.012; // about one frame of the display, to round the corner where a prediction is corrected
const LAG_EASING_S = 0.25;
const CLOCK_JUMP_S = 1; // poses further apart than this have nothing to do with each other

interface Sample {
  at: number;
  lateness: number; // when it arrived on our clock, less `at` on the server's
  posture: Posture;
}

const median = (values: number[]) => values.sort((a, b) => a - b)[values.length >> 1] ?? 0;

/**
 * Turns poses that arrive unevenly into one for each frame of the display. It plays half a pose's interval behind
 * their usual arrival, so it interpolates for half the time and predicts for the rest. Times are in seconds.
 */
export class Playback {
  private samples: Sample[] = [];
  private lag = 0;
  private shown: { now: number; lag: number; posture: Posture } | undefined;

  add(at: number, posture: Posture, now: number): void {
    if (Math.abs(at - (this.samples.at(-1)?.at ?? at)) > CLOCK_JUMP_S) this.clear();
    this.samples = [
      ...this.samples.slice(-KEPT_SAMPLES).filter((old) => old.at < at),
      { at, lateness: now - at, posture },
    ];
    const lateness = this.samples.map((sample) => sample.lateness);
    const interval = median(this.samples.slice(1).map((sample, index) => sample.at - (this.samples[index]?.at ?? 0)));
    const limit = Math.min(...lateness) + LONGEST_DELAY_S; // later ones were held up by an outage
    this.lag = Math.min(median(lateness.filter((late) => late < limit)) + interval / 2, limit);
  }

  clear(): void {
    this.samples = [];
    this.shown = undefined;
  }

  get isEmpty(): boolean {
    return !this.samples.length;
  }

  /** Whether `sample` has nothing new to give. */
  get still(): boolean {
    const newest = this.samples.at(-1);
    return !newest || (this.shown !== undefined && this.shown.now - this.lag > newest.at + 2 * SETTLE_S);
  }

  sample(now: number): Posture | undefined {
    const elapsed = now - (this.shown?.now ?? -Infinity);
    const before = this.shown?.lag ?? this.lag;
    // Small changes of lag are eased in, so that time never visibly jumps.
    const isSmall = Math.abs(this.lag - before) <= LONGEST_DELAY_S;
    const lag = isSmall ? before + (this.lag - before) * Math.min(1, elapsed / LAG_EASING_S) : this.lag;
    const exact = this.at(now - lag);
    if (!exact) return undefined;
    const posture = blend(this.shown?.posture ?? exact, exact, 1 - Math.exp(-elapsed / SMOOTHING_S));
    this.shown = { now, lag, posture };
    return posture;
  }

  private at(time: number): Posture | undefined {
    const next = this.samples.find(({ at }) => at >= time);
    const to = next ?? this.samples.at(-1);
    if (!to) return undefined;
    const from = this.samples.findLast(({ at }) => at < to.at - (next ? 0 : SHORTEST_STEP_S));
    if (!from) return to.posture;
    let ahead = time - to.at;
    if (ahead > LONGEST_PREDICTION_S) {
      ahead = LONGEST_PREDICTION_S * Math.max(0, 1 - (ahead - LONGEST_PREDICTION_S) / SETTLE_S);
    }
    return blend(from.posture, to.posture, 1 + ahead / (to.at - from.at));
  }
}
