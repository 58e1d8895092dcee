import { call, recordingPath } from "../common/api";
import { clock, make, reporting, setList } from "../common/dom";
import type { PairedDevice, Recording, RoomStatus } from "../messages";

const FULL_BAR_MS = 20;

const dim = (text: string) => make("span", { className: "dim" }, text);
const named = (name: string, detail: string) => make("span", {}, `${name} `, dim(detail));
const when = (unixTime: number) =>
  new Date(1000 * unixTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function remover(label: string, path: string, problemId: string, question?: string): HTMLElement {
  const onclick = () => (!question || confirm(question)) && reporting(problemId, () => call("DELETE", path));
  return make("button", { type: "button", onclick }, label);
}

export function showRooms(rooms: RoomStatus[], choose: (room: string) => void): void {
  const activity = ({ camera, tracked }: RoomStatus) =>
    tracked ? "tracking" : camera ? "nobody in view" : "no camera";
  const rows = rooms.map((room) => ({
    name: room.name,
    detail: activity(room) + (room.recording ? ", recording" : ""),
  }));
  setList("rooms", rows, ({ name, detail }) =>
    make("li", {}, named(name, detail), make("button", { type: "button", onclick: () => choose(name) }, "Show")),
  );
}

export function showMembers(status: RoomStatus | undefined): void {
  const fusion = { none: "", aligning: ", finding the camera", aligned: ", aligned" }[status?.fusion ?? "none"];
  const rows = (status?.members ?? []).map(({ name, role }) => ({
    name,
    role: role + (role === "headset" ? fusion : ""),
  }));
  setList("members", rows, ({ name, role }) => make("li", {}, named(name, role)));
}

export function showStages(stages: [string, number][]): void {
  const longest = Math.max(FULL_BAR_MS, ...stages.map(([, ms]) => ms));
  setList("stages", stages, ([stage, ms]) => {
    const bar = make("span", { className: "bar" });
    bar.style.width = `${(100 * ms) / longest}%`;
    return make("li", {}, make("span", {}, stage), bar, dim(`${ms.toFixed(ms < 100 ? 1 : 0)} ms`));
  });
}

export async function showPaired(): Promise<void> {
  setList("paired", await call<PairedDevice[]>("GET", "/devices"), ({ id, name, room, paired_at }) =>
    make(
      "li",
      { title: `Paired ${when(paired_at)}` },
      named(name, `room ${room}`),
      remover("Revoke", `/devices/${encodeURIComponent(id)}`, "devices-problem"),
    ),
  );
}

export async function showRecordings(rooms: RoomStatus[]): Promise<void> {
  const all = (await call<Recording[]>("GET", "/recordings")).sort((a, b) => b.started_at - a.started_at);
  const finished = all.filter(
    ({ id, room }) => !rooms.some(({ name, recording }) => name === room && recording?.id === id),
  );
  setList("recordings", finished, (recording) =>
    make(
      "li",
      {},
      named(when(recording.started_at), `room ${recording.room}, ${clock(recording.seconds)}`),
      make("a", { className: "button", href: `${recordingPath(recording)}.bvh`, download: "" }, "Download BVH"),
      remover("Delete", recordingPath(recording), "recordings-problem", "Delete this recording for good?"),
    ),
  );
}
