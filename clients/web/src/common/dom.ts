import { Failure } from "./api";

/** How often a page brings its text and controls up to date. */
export const REFRESH_MS = 250;

export const element = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;

/** Leaves unchanged text alone, so that a selection in it survives. */
export function setText(id: string, text: string): void {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** A new element. Children that are strings stay text. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Each list's items, as JSON, by its id. */
const listed = new Map<string, string>();

/** Fill a list, unless its items are as before: rebuilding it would swallow a click in progress. */
export function setList<T>(id: string, items: T[], row: (item: T) => Node): void {
  const key = JSON.stringify(items);
  if (listed.get(id) !== key) element(id).replaceChildren(...items.map(row));
  listed.set(id, key);
}

export type Tone = "good" | "wait" | "bad";

/** For what is drawn rather than styled. They are those of base.css. */
export const TONE_COLOURS: Record<Tone, string> = { good: "#5fd68a", wait: "#ffb347", bad: "#ff7b7b" };

/** The page's one-line state, with its coloured dot. */
export function setState(text: string, tone: Tone): void {
  setText("state", text);
  element("state").dataset.tone = tone;
}

/** No answer at all, and a proxy's answers for a server that it cannot reach. */
const OUTAGE_STATUSES = [0, 502, 503, 504];

export const isOutage = (error: unknown) => error instanceof Failure && OUTAGE_STATUSES.includes(error.status);

/** The ids of the elements that say that the server is not answering. */
const outageReports = new Set<string>();

/** Run something that the user asked for, and put its failure, or nothing, in the element `id`. */
export async function reporting(id: string, action: () => Promise<unknown>): Promise<void> {
  setText(id, "");
  outageReports.delete(id);
  await action().catch((error: Error) => {
    setText(id, error.message);
    if (isOutage(error)) outageReports.add(id);
  });
}

/** Call this when the server has answered. */
export function clearOutageReports(): void {
  for (const id of outageReports) setText(id, "");
  outageReports.clear();
}

export const penFor = (canvas: HTMLCanvasElement) => canvas.getContext("2d") as CanvasRenderingContext2D;

/** Minutes and seconds. */
export const clock = (seconds: number) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export const SIDE_COLOURS = { Left: "#ffa03c", Right: "#46beff" };
