// The parts that the rows of the dashboard's lists are made of.

import { element, make } from "../common/dom";

export const dim = (text: string) => make("span", { className: "dim" }, text);

/** A name, with a line of detail below it. */
export const caption = (name: string, detail: string) =>
  make("span", {}, `${name} `, make("span", { className: "dim detail" }, detail));

export const badge = (text: string) => make("span", { className: "badge" }, text);

export const button = (label: string, onclick: () => unknown, more: Partial<HTMLButtonElement> = {}) =>
  make("button", { type: "button", onclick, ...more }, label);

/** What an empty list of the room's says. With no status, that it is empty is not known. */
export function sayIfEmpty(id: string, isKnown: boolean, text: string): void {
  element(id).dataset.empty = isKnown ? text : "Not known yet.";
}

/** With the year only if it is not this one. */
export function dateAndTime(unixTime: number): string {
  const date = new Date(1000 * unixTime);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString([], { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}
