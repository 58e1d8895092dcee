import type { Body } from "../body/body";
import { element, reporting, setText } from "../common/dom";

const CACHE_KEY = "/avatar.vrm";

/** The file stays in this browser, and is never sent. Where storage is refused, it lasts until the page closes. */
async function withStore<T>(use: (store: Cache) => Promise<T>): Promise<T | undefined> {
  return globalThis.caches
    ?.open("posewire")
    .then(use)
    .catch(() => undefined);
}

/** The buttons that choose between the built-in figure and a VRM file. */
export function offerAvatars(body: Body): void {
  const input = element<HTMLInputElement>("avatar");

  async function load(file: Blob): Promise<void> {
    setText("choose", "Loading…");
    try {
      const { loadVrm } = await import("../body/vrm");
      body.setAvatar(await loadVrm(file));
      element("built-in").hidden = false;
    } finally {
      setText("choose", "Load VRM avatar");
    }
  }

  element("choose").onclick = () => input.click();
  input.onchange = () =>
    reporting("problem", async () => {
      const file = input.files?.[0];
      input.value = "";
      if (!file) return;
      await load(file);
      await withStore((store) => store.put(CACHE_KEY, new Response(file)));
    });
  element("built-in").onclick = () => {
    body.setAvatar();
    element("built-in").hidden = true;
    withStore((store) => store.delete(CACHE_KEY));
  };
  reporting("problem", async () => {
    const saved = await withStore((store) => store.match(CACHE_KEY));
    if (saved) await load(await saved.blob());
  });
}
