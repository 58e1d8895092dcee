/** Keeps the screen on until the signal aborts. A lock is lost whenever the page is hidden. */
export class Wake {
  refused = false;
  private lock: WakeLockSentinel | undefined;

  constructor(private readonly signal: AbortSignal) {
    document.addEventListener("visibilitychange", () => this.request(), { signal });
    signal.addEventListener("abort", () => this.lock?.release());
    this.request();
  }

  private async request(): Promise<void> {
    if (document.hidden) return;
    this.lock = await navigator.wakeLock?.request("screen").catch(() => undefined);
    this.refused = !this.lock;
    if (this.signal.aborted) this.lock?.release();
  }
}
