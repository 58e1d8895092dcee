// The list of recordings, and the note that says how one ended.

import { call, recordingPath } from "../common/api";
import { clock, make, reporting, setList, setText } from "../common/dom";
import { download } from "../common/download";
import type { Recording, RoomStatus } from "../messages";
import { button, caption, dateAndTime } from "./rows";

const NOTE_LASTS_MS = 10_000;

/** Those that are still being made are left out. */
export function showRecordings(recordings: Recording[], rooms: RoomStatus[]): void {
  const runningIds = new Set(rooms.map(({ recording }) => recording?.id));
  const finished = recordings.filter(({ id }) => !runningIds.has(id));
  setList("recordings", finished, row);
}

function row(recording: Recording): HTMLElement {
  const path = recordingPath(recording);
  const save = () => reporting("recordings-problem", () => download(`${path}.bvh`));
  const remove = () => {
    if (confirm("Delete this recording for good?")) reporting("recordings-problem", () => call("DELETE", path));
  };
  const content = recording.has_poses ? clock(recording.seconds) : "nobody was tracked";
  return make(
    "li",
    {},
    caption(dateAndTime(recording.started_at), `room ${recording.room}, ${content}`),
    recording.has_poses ? button("Download BVH", save) : "",
    button("Delete", remove),
  );
}

/** The recording that this page last saw running, and when. */
let lastRunning: { id: string; seenAtMs: number } | undefined;

/** For a while after a recording ends, whoever or whatever ended it. */
export function showHowRecordingEnded(status: RoomStatus | undefined): void {
  if (status?.recording) lastRunning = { id: status.recording.id, seenAtMs: Date.now() };
  const ended = status?.last_recording;
  const hasJustEnded = ended && ended.id === lastRunning?.id && Date.now() - lastRunning.seenAtMs < NOTE_LASTS_MS;
  if (!hasJustEnded) setText("recording-note", "");
  else if (ended.has_poses) setText("recording-note", `Saved ${clock(ended.seconds)}. It is under Recordings.`);
  else setText("recording-note", "Nothing was recorded: nobody was tracked.");
}
