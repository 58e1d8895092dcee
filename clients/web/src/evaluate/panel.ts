import { call, everySecond, UNREACHABLE } from "../common/api";
import { element, reporting, setText } from "../common/dom";
import { type ChosenFile, droppedFiles } from "./files";
import { showHistory } from "./history";
import { follow, JOBS_PATH, type Job, jobPath, upload } from "./jobs";
import markup from "./panel.html?raw";
import "./panel.css";
import { clearResult, showResult } from "./result";

const SHOWN_JOB_KEY = "posewire-evaluation";
const MOST_NAMED_FILES = 6;
const STAGE_TITLES = { reading: "Reading files", detecting: "Finding the person", lifting: "Lifting to 3D" };

/** Drop 2D and 3D files, choose options, watch the job, and read its scores. A reloaded page finds its job again. */
class EvaluationPanel extends HTMLElement {
  private files: ChosenFile[] = [];
  /** Files that were scored stay for a run with other options, but new files do not add to them. */
  private areFilesScored = false;
  /** There while a job is being uploaded or followed. */
  private cancellation: AbortController | undefined;
  private hasChoices = false;

  connectedCallback(): void {
    this.innerHTML = markup;
    this.acceptFiles();
    element("evaluation-form").onsubmit = (event) => {
      event.preventDefault();
      this.evaluate();
    };
    element("evaluation-form").oninput = () => setText("evaluation-problem", ""); // it was about the options before
    element("clear-files").onclick = () => this.setFiles([]);
    element("cancel-evaluation").onclick = () => this.cancellation?.abort();

    const shownId = sessionStorage.getItem(SHOWN_JOB_KEY);
    if (shownId) this.open(shownId);
    everySecond(() => this.poll());
  }

  private acceptFiles(): void {
    const chooser = element<HTMLInputElement>("evaluation-files");
    chooser.onchange = () => {
      this.addFiles(Array.from(chooser.files ?? [], (file) => ({ file, path: file.name })));
      chooser.value = "";
    };

    const zone = element("drop-zone");
    this.ondragover = (event) => {
      event.preventDefault();
      zone.classList.add("over");
    };
    this.ondragleave = () => zone.classList.remove("over");
    this.ondrop = async (event) => {
      event.preventDefault();
      zone.classList.remove("over");
      if (event.dataTransfer && !this.cancellation) this.addFiles(await droppedFiles(event.dataTransfer));
    };
  }

  /** Files add up, since the 2D and the 3D are often in different folders. One that comes twice counts once. */
  private addFiles(added: ChosenFile[]): void {
    const all = this.areFilesScored ? added : [...this.files, ...added];
    const distinct = new Map(all.map((chosen) => [`${chosen.path} ${chosen.file.size}`, chosen]));
    this.setFiles([...distinct.values()]);
  }

  private setFiles(files: ChosenFile[]): void {
    this.files = files;
    this.areFilesScored = false;
    const names = files.map(({ path }) => path);
    setText("chosen-files", names.length > MOST_NAMED_FILES ? `${names.length} files` : names.join(", "));
    setText("evaluation-problem", ""); // it was about the files before
    this.showControls();
  }

  private evaluate(): Promise<void> {
    const options = new URLSearchParams();
    for (const [name, value] of new FormData(element<HTMLFormElement>("evaluation-form"))) {
      const text = String(value).trim();
      if (text) options.set(name, text);
    }
    return this.whileBusy(async (signal) => {
      const started = await upload(this.files, options, signal, (fraction) => showProgress("Uploading", fraction));
      this.areFilesScored = started !== undefined && (await this.showJob(started.id, signal));
    });
  }

  private open(id: string): Promise<void> {
    return this.whileBusy((signal) => this.showJob(id, signal));
  }

  /** Its progress and then its result. Returns whether it has one. */
  private async showJob(id: string, signal: AbortSignal): Promise<boolean> {
    sessionStorage.setItem(SHOWN_JOB_KEY, id);
    let isDone = false;
    try {
      const job = await follow(id, signal, showJobProgress);
      if (job.error) throw new Error(job.error);
      isDone = job.state === "done" && !signal.aborted;
      if (isDone) await showResult(job);
      return isDone;
    } finally {
      if (!isDone) sessionStorage.removeItem(SHOWN_JOB_KEY);
    }
  }

  private async whileBusy(work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    if (this.cancellation) return;
    this.cancellation = new AbortController();
    const { signal } = this.cancellation;
    clearResult();
    showProgress("Starting");
    this.showControls();

    await reporting("evaluation-problem", () => work(signal));

    setText("evaluation-status", signal.aborted ? "Cancelled." : "");
    this.cancellation = undefined;
    this.showControls();
  }

  private delete(id: string): void {
    if (!confirm("Delete this result for good?")) return;
    reporting("evaluation-problem", async () => {
      await call("DELETE", jobPath(id));
      if (id !== sessionStorage.getItem(SHOWN_JOB_KEY)) return;
      sessionStorage.removeItem(SHOWN_JOB_KEY);
      clearResult();
    });
  }

  private showControls(): void {
    const isBusy = this.cancellation !== undefined;
    element("drop-zone").hidden = isBusy;
    element("evaluation-form").hidden = isBusy || !this.files.length;
    element("evaluation-running").hidden = !isBusy;
  }

  private async poll(): Promise<void> {
    if (document.hidden) return;
    const jobs = await call<Job[]>("GET", JOBS_PATH).catch(() => []);
    showHistory(jobs, this.cancellation !== undefined, {
      show: (id) => this.open(id),
      delete: (id) => this.delete(id),
    });
    if (!this.hasChoices) await addChoices();
    this.hasChoices = true;
  }
}

async function addChoices(): Promise<void> {
  const { models, layouts } = await call<{ models: string[]; layouts: string[] }>("GET", "/evaluate/choices");
  element("evaluation-model").append(...models.map((name) => new Option(name)));
  element("evaluation-layout").append(...layouts.map((name) => new Option(name)));
}

/** Without a fraction, the bar shows only that something is going on. */
function showProgress(title: string, fraction?: number): void {
  const bar = element<HTMLProgressElement>("evaluation-progress");
  if (fraction === undefined) {
    setText("evaluation-status", title);
    bar.removeAttribute("value");
  } else {
    setText("evaluation-status", `${title}: ${Math.floor(100 * fraction)}%`);
    bar.value = fraction;
  }
}

function showJobProgress(job?: Job): void {
  if (!job) showProgress(UNREACHABLE);
  else if (job.stage && job.total) showProgress(STAGE_TITLES[job.stage], job.done / job.total);
  else showProgress(job.state === "queued" ? "Waiting for its turn" : "Starting");
}

customElements.define("posewire-evaluate", EvaluationPanel);
