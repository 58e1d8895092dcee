import { element, reporting, setText } from "../common/dom";
import type { Watch } from "../common/watch";
import type { Outputs, VrchatOutput } from "../messages";

const input = (id: string) => element<HTMLInputElement>(id);
const sites = () => [...element("trackers").querySelectorAll("input")];
const address = (output: string) => input(`${output}-address`).value.trim() || undefined;

function read(): Outputs {
  const trackers = sites().flatMap(({ checked, value }) => (checked ? [value] : [])) as VrchatOutput["trackers"];
  if (input("vrchat").checked && !trackers?.length) throw new Error("Choose at least one tracker.");
  return {
    vrchat: input("vrchat").checked ? { address: address("vrchat"), trackers } : undefined,
    vmc: input("vmc").checked ? { address: address("vmc") } : undefined,
  };
}

/** An output that is off keeps what was typed for it. */
function fill(outputs: Outputs): void {
  for (const name of ["vrchat", "vmc"] as const) {
    input(name).checked = Boolean(outputs[name]);
    if (outputs[name]) input(`${name}-address`).value = outputs[name].address ?? "";
  }
  const chosen: string[] | undefined = outputs.vrchat?.trackers;
  if (chosen) for (const site of sites()) site.checked = chosen.includes(site.value);
}

/** The form for VRChat and VMC, which applies each change at once. Returns a function that brings it up to date. */
export function outputControls(watch: () => Watch): () => void {
  let filled = "";
  let queue = Promise.resolve();
  let pending = 0;
  element("outputs-form").onsubmit = (event) => event.preventDefault();
  element("outputs-form").onchange = () => {
    const room = watch();
    pending++;
    queue = queue.then(async () => {
      await reporting("outputs-problem", async () => room.update("PUT", "/outputs", read()));
      pending--;
    });
  };

  return () => {
    const { room, status } = watch();
    // The first status fills the form, which would undo whatever was ticked before it came.
    for (const group of element("outputs-form").querySelectorAll("fieldset")) group.disabled = !status;
    if (!status || pending) return;
    const key = JSON.stringify([room, status.outputs]);
    if (key !== filled) fill(status.outputs); // only when the server's have changed, or typing would be undone
    filled = key;
    for (const name of ["vrchat", "vmc"]) setText(`${name}-state`, status.sending_to[name] ?? "");
  };
}
