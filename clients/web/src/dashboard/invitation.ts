// The card with the QR code and the six digits.

import { call, Failure, roomPath } from "../common/api";
import { element, make, penFor, setList, setText } from "../common/dom";
import type { Invitation } from "../messages";

const QUIET_ZONE_SQUARES = 4;
const NO_LAN_STATUS = 409;

/** Shows a way into the room that `room` names. */
export class InvitationCard {
  private hasNoLan = false;

  constructor(private readonly room: () => string) {}

  get isShown(): boolean {
    return !element("invitation").hidden;
  }

  /** The server repeats an invitation until it is used, withdrawn or old. A hidden page keeps no code open. */
  async refresh(): Promise<void> {
    if (document.hidden || this.hasNoLan) return;
    const room = this.room();
    try {
      const invitation = await call<Invitation>("POST", `${roomPath(room)}/invitation`);
      if (room === this.room()) show(invitation);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.hasNoLan = error.status === NO_LAN_STATUS;
      hide(error.message);
    }
  }

  /** Start afresh: the room has changed, or the server has gone and may come back with other options. */
  async restart(): Promise<void> {
    if (this.isShown) hide("");
    this.hasNoLan = false;
    await this.refresh();
  }
}

function show({ room, qr_rows, headset_url, other_urls, code }: Invitation): void {
  drawQrCode(qr_rows);
  setText("invited", `to room ${room}`);
  setText("address", headset_url);
  setText("code", `${code.slice(0, 3)} ${code.slice(3)}`);
  setList("addresses", other_urls, (url) => make("li", {}, url));
  element("elsewhere").hidden = !other_urls.length;
  setText("no-invitation", "");
  element("invitation").hidden = false;
}

function hide(reason: string): void {
  setText("invited", "");
  setText("no-invitation", reason);
  element("invitation").hidden = true;
}

/** One pixel a square, which the style sheet enlarges. */
function drawQrCode(rows: string[]): void {
  const side = rows.length + 2 * QUIET_ZONE_SQUARES;
  const canvas = element<HTMLCanvasElement>("qr");
  canvas.width = side;
  canvas.height = side;
  const pen = penFor(canvas);
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, side, side);
  pen.fillStyle = "#000";
  for (const [y, row] of rows.entries()) {
    for (const [x, square] of [...row].entries()) {
      if (square === "1") pen.fillRect(x + QUIET_ZONE_SQUARES, y + QUIET_ZONE_SQUARES, 1, 1);
    }
  }
}
