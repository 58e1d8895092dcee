import { call } from "../common/api";
import { make } from "../common/dom";
import "./drop-zone.css";
import { type Chosen, dropped } from "./files";
import { follow, type Job, jobPath, upload } from "./jobs";

const LAST_JOB = "posewire-evaluation";
const MOST_LISTED = 6;
const FIGURES = {
  mpjpe_mm: "MPJPE, mm",
  p_mpjpe_mm: "P-MPJPE, mm",
  n_mpjpe_mm: "N-MPJPE, mm",
  pck_percent: "PCK, %",
  auc_percent: "AUC, %",
} as const;
const STAGES = { reading: "Reading files", detecting: "Finding the person", lifting: "Lifting to 3D" };

type Result = Record<keyof typeof FIGURES | "frames", number> & {
  model: string;
  saw_future_frames: boolean;
  protocol: string;
  notes: string[];
};

/** Drop 2D and 3D files, watch the job, and read its scores. A reloaded page finds its job again. */
class DropZone extends HTMLElement {
  private files: Chosen[] = [];
  private stop?: AbortController;
  private readonly picker = make("input", { type: "file", multiple: true });
  private readonly zone = make(
    "label",
    { className: "zone" },
    make("strong", {}, "Drop 2D and 3D files here, or choose them"),
    make(
      "span",
      { className: "dim" },
      "Human3.6M's .npz, .cdf, .h5 or .pkl, a video with its truth, a folder or a zip",
    ),
    this.picker,
  );
  private readonly chosen = make("p", { className: "dim" });
  private readonly start = make("button", { className: "primary", onclick: () => this.run() }, "Evaluate");
  private readonly clear = make("button", { onclick: () => this.choose([]) }, "Clear");
  private readonly actions = make("div", { className: "row" }, this.start, this.clear, this.chosen);
  private readonly bar = make("progress", { ariaLabel: "Progress" });
  private readonly status = make("p", { className: "dim", role: "status" });
  private readonly cancel = make("button", { onclick: () => this.stop?.abort() }, "Cancel");
  private readonly running = make("div", { className: "row", hidden: true }, this.bar, this.cancel);
  private readonly problem = make("p", { className: "problem", role: "alert" });
  private readonly result = make("div", { className: "result" });

  connectedCallback(): void {
    this.replaceChildren(this.zone, this.actions, this.running, this.status, this.problem, this.result);
    this.choose([]);
    this.picker.onchange = () => {
      this.add(Array.from(this.picker.files ?? [], (file) => ({ file, path: file.name })));
      this.picker.value = "";
    };
    this.ondragover = (event) => {
      event.preventDefault();
      this.zone.classList.add("over");
    };
    this.ondragleave = () => this.zone.classList.remove("over");
    this.ondrop = async (event) => {
      event.preventDefault();
      this.zone.classList.remove("over");
      if (event.dataTransfer && !this.stop) this.add(await dropped(event.dataTransfer));
    };
    const earlier = sessionStorage.getItem(LAST_JOB);
    if (earlier) this.run(earlier);
  }

  /** Files add up, since the 2D and the 3D are often in different folders. */
  private add(files: Chosen[]): void {
    const all = [...this.files, ...files].map((one) => [`${one.path} ${one.file.size}`, one] as const);
    this.choose([...new Map(all).values()]);
  }

  private choose(files: Chosen[]): void {
    this.files = files;
    const names = files.length > MOST_LISTED ? `${files.length} files` : files.map(({ path }) => path).join(", ");
    this.chosen.textContent = names;
    this.actions.hidden = !files.length;
  }

  private async run(earlier?: string): Promise<void> {
    this.stop = new AbortController();
    const { signal } = this.stop;
    this.problem.textContent = "";
    this.result.replaceChildren();
    this.setBusy(true);
    this.show("Starting");
    try {
      const id = earlier ?? (await upload(this.files, signal, (share) => this.show("Uploading", share)))?.id;
      if (id) sessionStorage.setItem(LAST_JOB, id);
      const job = id ? await follow(id, signal, (now) => this.showJob(now)) : undefined;
      if (job?.error) throw new Error(job.error);
      if (job?.state === "done" && !signal.aborted) {
        this.showResult(job.id, await call<Result>("GET", `${jobPath(job.id)}/result`));
        this.files = [];
      } else sessionStorage.removeItem(LAST_JOB);
      this.status.textContent = this.result.hasChildNodes() ? "" : "Cancelled.";
    } catch (error) {
      sessionStorage.removeItem(LAST_JOB);
      this.status.textContent = "";
      this.problem.textContent = (error as Error).message;
    }
    this.stop = undefined;
    this.setBusy(false);
  }

  private setBusy(busy: boolean): void {
    this.choose(this.files);
    this.actions.hidden ||= busy;
    this.zone.hidden = busy;
    this.running.hidden = !busy;
  }

  private show(text: string, share?: number): void {
    this.status.textContent = share === undefined ? text : `${text}: ${Math.floor(100 * share)}%`;
    if (share === undefined) this.bar.removeAttribute("value");
    else this.bar.value = share;
  }

  private showJob({ state, stage, done, total }: Job): void {
    if (stage && total) this.show(STAGES[stage], done / total);
    else this.show(state === "queued" ? "Waiting for its turn" : "Starting");
  }

  private showResult(id: string, result: Result): void {
    const figures = Object.entries(FIGURES).map(([name, title]) =>
      make("div", {}, make("dt", {}, title), make("dd", {}, result[name as keyof typeof FIGURES].toFixed(1))),
    );
    const link = (text: string, format: string, more: Partial<HTMLAnchorElement>) =>
      make("a", { className: "button", href: `${jobPath(id)}/result?format=${format}`, ...more }, text);
    const future = result.saw_future_frames ? "saw future frames" : "saw no future frames";
    const about = `${result.model} on ${result.frames.toLocaleString("en")} frames; it ${future}. ${result.protocol}`;
    this.result.append(
      make("dl", {}, ...figures),
      ...[about, ...result.notes].map((text) => make("p", { className: "dim" }, text)),
      make(
        "div",
        { className: "row" },
        link("Open the report", "html", { target: "_blank" }),
        link("CSV", "csv", { download: "evaluation.csv" }),
        link("JSON", "json", { download: "evaluation.json" }),
      ),
    );
  }
}

customElements.define("posewire-evaluate", DropZone);
