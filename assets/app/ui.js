// What every page shares: toasts, dialogs, copying, badges and empty states.

import { Problem } from "./api.js";
import { find, h, icon } from "./dom.js";
import { onSubmit } from "./forms.js";

/** @typedef {import("./dom.js").Child} Child */

const NEXT_TOAST = "linklet-toast";

/** @param {string} text */
export function toast(text, failed = false) {
  const note = h("p", { class: failed ? "toast failed" : "toast" }, icon(failed ? "warning" : "check"), text);
  find("#toasts").replaceChildren(note);
  setTimeout(() => note.remove(), failed ? 8000 : 3500);
}

/** Goes to another page, and says there what was done. @param {string} url @param {string} text */
export function leave(url, text) {
  sessionStorage.setItem(NEXT_TOAST, text);
  location.assign(url);
}

const left = sessionStorage.getItem(NEXT_TOAST);
sessionStorage.removeItem(NEXT_TOAST);
if (left) toast(left);

// A refusal that no form showed still reaches the person. An abort was our own doing.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Problem) toast(event.reason.message, true);
  if (event.reason instanceof Problem || event.reason?.name === "AbortError") event.preventDefault();
});

/** @param {string} text */
export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Over plain http there is only the old way.
    const [focused, holder] = [document.activeElement, h("textarea", { class: "unseen" }, text)];
    (document.querySelector("dialog[open]") ?? document.body).append(holder);
    holder.select();
    const copied = document.execCommand("copy");
    holder.remove();
    if (focused instanceof HTMLElement) focused.focus();
    if (!copied) throw new Problem("The browser did not allow copying: select the text and copy it");
  }
  toast("Copied");
}

/** @param {string} text */
export function copyButton(text, label = "Copy") {
  const button = h("button", { type: "button" }, icon("copy"), label);
  button.addEventListener("click", async () => {
    await copy(text);
    button.firstChild?.replaceWith(icon("check"));
  });
  return button;
}

/** @param {string} name @param {string} label @param {() => unknown} click */
export function iconButton(name, label, click) {
  return h("button", { type: "button", class: "quiet square", "aria-label": label, title: label, click }, icon(name));
}

/** @param {string} label @param {() => unknown} click */
export const smallButton = (label, click, kind = "") =>
  h("button", { type: "button", class: `small ${kind}`, click }, label);

/** @param {string} text @param {string} tone good, warn, bad, accent or none */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** A letter on a colour that follows from the name. @param {string} name */
export function avatar(name) {
  const letters = [...name];
  const mark = h("span", { class: "avatar", "aria-hidden": "true" }, letters[0]?.toUpperCase());
  mark.style.setProperty("--hue", String(letters.reduce((sum, one) => (sum * 37 + one.charCodeAt(0)) % 360, 0)));
  return mark;
}

/** @param {string} name an icon @param {string} title @param {Child[]} text */
export function emptyState(name, title, ...text) {
  return h("div", { class: "empty" }, h("span", {}, icon(name)), h("strong", {}, title), h("p", {}, text));
}

/**
 * Opens a modal form, which closes once `submit` has succeeded.
 * @param {{title: string, body: Child | Child[], action?: string, risky?: boolean,
 *   submit?: (form: HTMLFormElement) => Promise<unknown>}} options
 */
export function dialog({ title, body, action, risky, submit }) {
  const id = `dialog-${document.querySelectorAll("dialog").length}-${Date.now()}`;
  const close = h("button", { type: "button", autofocus: risky, click: () => box.close() }, submit ? "Cancel" : "Done");
  const go = submit && h("button", { class: risky ? "danger" : "primary" }, action);
  const form = h("form", { novalidate: true }, h("h2", { id }, title), body, h("div", { class: "actions" }, close, go));
  const box = h("dialog", { "aria-labelledby": id, close: () => box.remove() }, form);
  onSubmit(form, async () => {
    await submit?.(form);
    box.close();
  });
  document.body.append(box);
  box.showModal();
  return form;
}

/** @param {string} title @param {string} text @param {string} action @param {() => Promise<unknown>} submit */
export function confirmFirst(title, text, action, submit) {
  dialog({ title, body: h("p", { class: "lead" }, text), action, risky: true, submit });
}

/** @param {string} secret */
export const secretBox = (secret, label = "Copy") =>
  h("div", { class: "secret" }, h("code", {}, secret), copyButton(secret, label));

/** Shows what can't be shown again. @param {string} title @param {string} text @param {string} secret */
export function reveal(title, text, secret) {
  dialog({ title, body: [h("p", { class: "lead" }, text), secretBox(secret)] });
}
