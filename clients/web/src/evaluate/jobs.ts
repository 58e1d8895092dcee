// The server's evaluation jobs.

import { call, Failure, failureOf, sleep, UNREACHABLE } from "../common/api";
import { isOutage } from "../common/dom";
import type { ChosenFile } from "./files";

const POLL_MS = 400;
const ACCEPTED_STATUS = 202;
export const JOBS_PATH = "/evaluate/jobs";

export interface Job {
  id: string;
  state: "uploading" | "queued" | "running" | "done" | "failed" | "cancelled";
  created_at: number;
  file_names: string[];
  file_count: number | null;
  options: Record<string, string | number | boolean>;
  stage: "reading" | "detecting" | "lifting" | null;
  done: number;
  total: number;
  mpjpe_mm: number | null;
  error: string | null;
}

export const jobPath = (id: string) => `${JOBS_PATH}/${encodeURIComponent(id)}`;

export const hasEnded = ({ state }: Job) => ["done", "failed", "cancelled"].includes(state);

/** Start a job. Unlike fetch, XMLHttpRequest tells how much has been sent. Aborting gives no job. */
export function upload(
  files: ChosenFile[],
  options: URLSearchParams,
  signal: AbortSignal,
  onProgress: (fraction: number) => void,
): Promise<Job | undefined> {
  const form = new FormData();
  for (const { file, path } of files) form.append("file", file, path);
  const request = new XMLHttpRequest();
  request.open("POST", `${JOBS_PATH}?${options}`); // in the query, a wrong option is refused before a long upload
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);

  const abort = () => request.abort();
  signal.addEventListener("abort", abort);
  request.upload.onload = () => signal.removeEventListener("abort", abort); // from now on there is a job to cancel

  return new Promise((resolve, reject) => {
    request.onabort = () => resolve(undefined);
    request.onerror = () => reject(new Failure(0, UNREACHABLE));
    request.onload = () => {
      if (request.status === ACCEPTED_STATUS) resolve(request.response);
      else reject(failureOf(request.status, request.response));
    };
    request.send(form);
  });
}

/**
 * Follow a job to its end, through a server's restart too, and cancel it when `signal` says so.
 * `onProgress` gets no job while the server is not answering.
 */
export async function follow(id: string, signal: AbortSignal, onProgress: (job?: Job) => void): Promise<Job> {
  for (;;) {
    try {
      const job = await call<Job>(signal.aborted ? "DELETE" : "GET", jobPath(id));
      if (hasEnded(job)) return job;
      onProgress(job);
    } catch (error) {
      if (!isOutage(error)) throw error;
      onProgress();
    }
    await sleep(POLL_MS);
  }
}
