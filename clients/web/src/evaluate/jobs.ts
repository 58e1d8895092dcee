import { call, Failure, sleep, UNREACHABLE } from "../common/api";
import type { Chosen } from "./files";

const POLL_MS = 400;

export type Job = {
  id: string;
  state: "uploading" | "queued" | "running" | "done" | "failed" | "cancelled";
  stage: "reading" | "detecting" | "lifting" | null;
  done: number;
  total: number;
  error: string | null;
};

export const jobPath = (id: string) => `/evaluate/jobs/${encodeURIComponent(id)}`;

/** Start a job. Unlike fetch, XMLHttpRequest tells how much has been sent. Aborting gives no job. */
export function upload(files: Chosen[], signal: AbortSignal, sent: (share: number) => void): Promise<Job | undefined> {
  const form = new FormData();
  for (const { file, path } of files) form.append("file", file, path);
  const request = new XMLHttpRequest();
  request.open("POST", "/evaluate/jobs");
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => sent(loaded / total);
  const abort = () => request.abort();
  signal.addEventListener("abort", abort);
  request.upload.onload = () => signal.removeEventListener("abort", abort); // from now on there is a job to cancel
  return new Promise((resolve, reject) => {
    request.onabort = () => resolve(undefined);
    request.onerror = () => reject(new Failure(0, UNREACHABLE));
    request.onload = () =>
      request.status === 202
        ? resolve(request.response)
        : reject(new Failure(request.status, request.response?.detail ?? `The server answered ${request.status}.`));
    request.send(form);
  });
}

/** Follow a job to its end, through a server's restart too, and cancel it when `signal` says so. */
export async function follow(id: string, signal: AbortSignal, show: (job: Job) => void): Promise<Job> {
  for (;;) {
    const job = await call<Job>(signal.aborted ? "DELETE" : "GET", jobPath(id)).catch((error: Failure) => {
      if (error.status >= 400 && error.status < 500) throw error;
    });
    if (job && ["done", "failed", "cancelled"].includes(job.state)) return job;
    if (job) show(job);
    await sleep(POLL_MS);
  }
}
