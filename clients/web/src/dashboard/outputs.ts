// The form for VRChat and VMC. Each control sends only its own change, and otherwise shows what the server holds.

import { element, isOutage, make, setList, setText, type Tone } from "../common/dom";
import type { Watch } from "../common/watch";
import type { OutputStatus, RoomStatus } from "../messages";
import { readAvatarSkeleton } from "./outputs-avatar";
import markup from "./outputs-form.html?raw";
import "./outputs.css";

const OUTPUT_NAMES = ["vrchat", "vmc"] as const;
type OutputName = (typeof OUTPUT_NAMES)[number];
const TITLES = { vrchat: "VRChat", vmc: "VMC" };
const OFFLINE = "Outputs cannot be changed while the server is not answering.";
const NO_AVATAR = "Without it, a program that applies bone positions stretches the avatar to your proportions.";

/** Some of an output's fields, as PATCH takes them: null restores the default. */
type OutputChange = Record<string, unknown>;

interface OutputProblem {
  error: Error;
  /** The room's status when it happened. A newer one shows that the server answers again. */
  status: RoomStatus | undefined;
}

const switchOf = (name: OutputName) => element<HTMLInputElement>(name);
const addressOf = (name: OutputName) => element<HTMLInputElement>(`${name}-address`);
const typedAddress = (name: OutputName) => addressOf(name).value.trim() || null;
const trackerBoxes = () => [...element("trackers").querySelectorAll("input")];

/** The form for one room. Another room gets a new one, so nothing that was typed or shown can pass between rooms. */
class OutputsForm {
  private readonly problems = new Map<OutputName, OutputProblem>();
  /** The outputs whose address field holds text that the server has not accepted. */
  private readonly drafts = new Set<OutputName>();
  private requests = Promise.resolve();
  private pendingRequests = 0;
  /** What the controls go back to when a change fails, even if the server has gone. */
  private lastStatus: RoomStatus | undefined;

  constructor(readonly watch: Watch) {
    element("outputs-panel").innerHTML = markup;
    element("outputs-form").ariaLabel = `Outputs of the room ${watch.room}`;
    element("outputs-form").onsubmit = (event) => event.preventDefault();
    for (const name of OUTPUT_NAMES) {
      switchOf(name).onchange = () => this.toggle(name);
      addressOf(name).oninput = () => this.edit(name);
      addressOf(name).onchange = () => this.change(name, { address: typedAddress(name) });
    }
    element("trackers").onchange = () => this.chooseTrackers();
    element("choose-avatar").onclick = () => this.chooseAvatar();
    element("forget-avatar").onclick = () => this.change("vmc", { avatar: null });
  }

  show(): void {
    const { trouble } = this.watch.link;
    const status = trouble ? undefined : this.watch.status;
    for (const name of OUTPUT_NAMES) {
      element<HTMLFieldSetElement>(`${name}-fields`).disabled = !status;
      showActivity(`${name}-state`, status?.output_status[name]);
    }
    const returned = status?.output_status.vrchat_return;
    showLine("vrchat-return", returned?.message, returned?.receiving ? "good" : undefined);
    this.showVrchatsElsewhere(status);
    this.lastStatus = status ?? this.lastStatus;
    if (this.lastStatus && !this.pendingRequests) this.showSettings(this.lastStatus);

    const isOffline = trouble ? trouble.kind === "offline" : this.lastStatus && !status;
    if (isOffline) setText("outputs-problem", OFFLINE);
    else this.showProblems();
  }

  /** Switching off sends nothing else, so that no field can stand in its way. */
  private toggle(name: OutputName): void {
    if (!switchOf(name).checked) this.change(name, { on: false });
    else if (this.drafts.has(name)) this.change(name, { on: true, address: typedAddress(name) });
    else this.change(name, { on: true });
  }

  private edit(name: OutputName): void {
    this.drafts.add(name);
    this.problems.delete(name);
  }

  private chooseTrackers(): void {
    const ticked = trackerBoxes().filter((box) => box.checked);
    if (ticked.length) this.change("vrchat", { trackers: ticked.map((box) => box.value) });
    else this.report("vrchat", new Error("keep at least one tracker, or switch the output off."));
  }

  private chooseAvatar(): void {
    const chooser = make("input", { type: "file", accept: ".vrm" });
    chooser.onchange = () => {
      const file = chooser.files?.[0];
      if (!file) return;
      readAvatarSkeleton(file).then(
        (avatar) => this.change("vmc", { avatar }),
        (error) => this.report("vmc", error),
      );
    };
    chooser.click();
  }

  /** Requests go one at a time, in the order of the clicks. */
  private change(name: OutputName, change: OutputChange): void {
    const typed = addressOf(name).value;
    this.pendingRequests++;
    this.requests = this.requests.then(async () => {
      try {
        await this.watch.update("PATCH", "/outputs", { [name]: change });
        const settlesDraft = "address" in change || (change.on === false && this.problems.has(name));
        if (settlesDraft && addressOf(name).value === typed) this.drafts.delete(name);
        if (!this.drafts.has(name)) this.problems.delete(name);
      } catch (error) {
        this.report(name, error as Error);
      }
      this.pendingRequests--;
    });
  }

  private report(name: OutputName, error: Error): void {
    this.problems.set(name, { error, status: this.watch.status });
  }

  private showSettings({ outputs, output_status: { settings } }: RoomStatus): void {
    for (const name of OUTPUT_NAMES) {
      switchOf(name).checked = Boolean(outputs[name]);
      const address = settings[name]?.address ?? "";
      if (!this.drafts.has(name) && addressOf(name).value !== address) addressOf(name).value = address;
    }

    const trackers: string[] = settings.vrchat?.trackers ?? [];
    for (const box of trackerBoxes()) box.checked = trackers.includes(box.value);
    element("hip-note").hidden = !trackers.includes("feet") || trackers.includes("hip");

    const avatar = settings.vmc?.avatar;
    setText("vmc-avatar", avatar ? `Bones keep the proportions of ${avatar.name}.` : NO_AVATAR);
    element("forget-avatar").hidden = !avatar;
  }

  /** Another device's VRChat may be a housemate's, so it gets nothing until the owner picks it. */
  private showVrchatsElsewhere(status: RoomStatus | undefined): void {
    const chosen = [status?.outputs.vrchat?.address, status?.sending_to.vrchat];
    const others = status?.output_status.vrchats_elsewhere.filter((address) => !chosen.includes(address)) ?? [];
    setList(
      "vrchats-elsewhere",
      others.map((address) => ({ address, room: this.watch.room })),
      ({ address }) => {
        const onclick = () => this.change("vrchat", { address });
        const button = make("button", { type: "button", onclick }, "This is mine");
        return make("li", { className: "row" }, `VRChat at ${address}`, button);
      },
    );
  }

  private showProblems(): void {
    for (const [name, { error, status }] of this.problems) {
      if (isOutage(error) && this.watch.status && this.watch.status !== status) {
        this.problems.delete(name);
        this.drafts.delete(name);
      }
    }
    for (const name of OUTPUT_NAMES)
      addressOf(name).ariaInvalid = `${this.drafts.has(name) && this.problems.has(name)}`;
    const sentences = [...this.problems].map(([name, { error }]) => `${TITLES[name]}: ${error.message}`);
    setText("outputs-problem", sentences.join("\n"));
  }
}

function showLine(id: string, text = "", tone?: Tone): void {
  setText(id, text);
  element(id).dataset.tone = tone ?? "";
}

function showActivity(id: string, status: OutputStatus | undefined): void {
  if (status?.trouble) showLine(id, status.message, "wait");
  else showLine(id, status?.message, status?.sending ? "good" : undefined);
}

/** Builds the form, and returns a function that brings it up to date. */
export function outputControls(watch: () => Watch): () => void {
  let form = new OutputsForm(watch());
  return () => {
    if (form.watch !== watch()) form = new OutputsForm(watch());
    form.show();
  };
}
