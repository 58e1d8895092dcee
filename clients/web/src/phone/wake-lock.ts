/**
 * Keeps the screen on. A lock is lost whenever the page is hidden, so it is asked for again.
 *
 * Safari grants a page's first lock only just after a tap, and later ones freely. So `hold` must come before anything
 * that waits, such as the question about the camera.
 */
export class ScreenWakeLock {
  isRefused = false;
  private isWanted = false;
  private lock: Promise<WakeLockSentinel | undefined> | undefined;

  constructor() {
    document.addEventListener("visibilitychange", () => this.isWanted && this.hold());
    document.addEventListener("click", () => this.isWanted && this.isRefused && this.hold());
  }

  hold(): void {
    this.release();
    this.isWanted = true;
    if (!document.hidden) this.lock = this.request();
  }

  release(): void {
    this.isWanted = false;
    this.lock?.then((lock) => lock?.release());
    this.lock = undefined;
  }

  private async request(): Promise<WakeLockSentinel | undefined> {
    const lock = await navigator.wakeLock?.request("screen").catch(() => undefined);
    this.isRefused = !lock;
    return lock;
  }
}
