import { call, type Failure, roomPath } from "../common/api";
import { element, make, penFor, setList, setText } from "../common/dom";
import type { Invitation } from "../messages";

const QUIET_ZONE = 4; // squares
const RENEW_MS = 3000; // the server repeats a young invitation, and replaces one that is old or withdrawn
const NO_LAN = 409;

let shown: { room: string; renewAt: number } | undefined;

/** Show a way into this room. A page that nobody is looking at keeps no code open. */
export async function showInvitation(room: string): Promise<void> {
  if (document.hidden || (shown?.room === room && Date.now() < shown.renewAt)) return;
  shown = { room, renewAt: Date.now() + RENEW_MS };
  try {
    draw(await call<Invitation>("POST", `${roomPath(room)}/invitation`));
    setText("no-invitation", "");
  } catch (error) {
    const { status, message } = error as Failure;
    if (status === NO_LAN) shown = { room, renewAt: Infinity };
    setText("no-invitation", message);
  }
  setText("invited", `to room ${room}`);
  element("invitation").hidden = Boolean(element("no-invitation").textContent);
}

/** The server may come back with other addresses or options. */
export function forgetInvitation(): void {
  shown = undefined;
}

function draw({ qr_rows, headset_url, other_urls, code }: Invitation): void {
  const side = qr_rows.length + 2 * QUIET_ZONE;
  const pen = penFor(Object.assign(element<HTMLCanvasElement>("qr"), { width: side, height: side }));
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, side, side);
  pen.fillStyle = "#000";
  for (const [y, row] of qr_rows.entries()) {
    for (const [x, square] of [...row].entries())
      if (square === "1") pen.fillRect(x + QUIET_ZONE, y + QUIET_ZONE, 1, 1);
  }
  setText("address", headset_url);
  setText("code", `${code.slice(0, 3)} ${code.slice(3)}`);
  setList("addresses", other_urls, (url) => make("li", {}, url));
  element("elsewhere").hidden = !other_urls.length;
}
