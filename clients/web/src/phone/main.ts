import { myRoom } from "../common/api";
import { element, reporting, setState, setText } from "../common/dom";
import { Adviser } from "./advice";
import { listCameras, onFrames, openCamera } from "./camera";
import { Gravity } from "./gravity";
import { drawSighting } from "./overlay";
import { Sender } from "./sender";
import { Wake } from "./wake";

const video = element<HTMLVideoElement>("video");
const overlay = element<HTMLCanvasElement>("overlay");
const cameras = element<HTMLSelectElement>("cameras");
const gravity = new Gravity();
const room = myRoom();
let filming = new AbortController();

/** Film with one camera. Another gets a new socket, since to the tracker it is another lens in another place. */
async function film(id?: string): Promise<void> {
  stop();
  filming = new AbortController();
  const { signal } = filming;
  const [name, stream] = await Promise.all([room, openCamera(id)]);
  const track = stream.getVideoTracks()[0] as MediaStreamTrack;
  if (signal.aborted) return track.stop();
  const { facingMode, deviceId } = track.getSettings();

  const [adviser, wake] = [new Adviser(), new Wake(signal)];
  const sender = new Sender(name, (sighting) => {
    adviser.see(sighting, performance.now());
    drawSighting(overlay, video, sighting);
  });
  const timer = setInterval(() => show(sender, track.muted ? "The camera is paused" : adviser.advice, wake), 250);
  signal.onabort = () => {
    clearInterval(timer);
    sender.link.close();
    track.stop();
  };
  track.onended = () => {
    stop();
    setText(
      "problem",
      "The camera stopped. Check that it is plugged in and that no other app has it, and start again.",
    );
  };

  video.srcObject = stream;
  const play = () => video.play().catch(() => {}); // interrupted only by a stop
  document.addEventListener("visibilitychange", play, { signal });
  play();
  onFrames(video, signal, (t) => sender.offer(video, t, gravity.read(facingMode)));
  element("picture").classList.toggle("mirrored", facingMode !== "environment");
  setLive(true);
  show(sender, adviser.advice, wake);
  cameras.replaceChildren(
    ...(await listCameras()).map(({ id, label }) => new Option(label, id, false, id === deviceId)),
  );
}

function stop(): void {
  filming.abort();
  video.srcObject = null;
  setLive(false);
  setState("Camera off", "wait");
}

function setLive(live: boolean): void {
  element("welcome").hidden = live;
  element("live").hidden = element("picture").hidden = !live;
}

function show({ link, pacer, framesPerSecond }: Sender, advice: string, wake: Wake): void {
  const { trouble, stalled } = link;
  if (trouble) setState(trouble.kind === "connecting" ? "Connecting" : "Not sending", "bad");
  else if (stalled) setState("Weak connection", "wait");
  else setState(advice ? "Sending" : "Tracking", advice ? "wait" : "good");
  if (trouble || stalled) drawSighting(overlay, video);

  setText("advice", trouble?.title ?? (stalled ? "Waiting for the server" : advice));
  setText(
    "cure",
    trouble?.cure ?? (stalled ? "If this keeps happening, move nearer the router or use 5 GHz WiFi." : ""),
  );
  element("notice").hidden = !element("advice").textContent;
  element("pair").hidden = trouble?.kind !== "unpaired";
  element("retake").hidden = trouble?.kind !== "replaced";
  element("certificate").hidden = trouble?.kind !== "blocked";

  const figures = [`${framesPerSecond.toFixed(0)} fps`, `${pacer.roundTripMs?.toFixed(0) ?? "–"} ms`];
  const sleepy = wake.refused ? ["Switch off auto-lock"] : [];
  setText("figures", [...figures, `${pacer.format.side} px`, ...sleepy].join(" · "));
}

element("start").onclick = element("retake").onclick = () => {
  gravity.ask();
  reporting("problem", () => film());
};
cameras.onchange = () => reporting("problem", () => film(cameras.value));
element("stop").onclick = stop;
element<HTMLAnchorElement>("watch").search = location.search;
