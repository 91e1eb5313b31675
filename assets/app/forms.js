// Submitting forms: an error appears beside its field, and what was typed stays.

import { Problem } from "./api.js";
import { h } from "./dom.js";

let errors = 0;

/** @param {ParentNode} part */
export function clearErrors(part) {
  for (const message of part.querySelectorAll(".error")) message.remove();
  for (const input of part.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-errormessage");
    const described = input.getAttribute("aria-describedby")?.replace(/ ?error-\d+/g, "");
    if (described) input.setAttribute("aria-describedby", described);
    else input.removeAttribute("aria-describedby");
  }
}

/** @param {Element} form @param {string} name as the API calls it */
const named = (form, name) => form.querySelector(`[data-field="${CSS.escape(name)}"], [name="${CSS.escape(name)}"]`);

/** Puts labels in place of the API's names, which start a message or are in camel case. @param {Element} form @param {string} text */
function inLabels(form, text) {
  return text.replace(/^[a-z][\w.[\]]*|(?<= )[a-z]+[A-Z]\w*/g, (name) => {
    const input = named(form, name);
    if (!(input instanceof HTMLInputElement || input instanceof HTMLSelectElement)) return name;
    const label = input.ariaLabel ?? input.labels?.[0]?.textContent?.trim();
    return label ? `“${label}”` : name;
  });
}

/** The control for `rules[0].url`, or else for `rules[0]`, or else for `rules`. @param {Element} form */
function blamed(form, field = "") {
  for (let name = field; name; name = name.replace(/(\.[^.[]*|\[[^[]*|^[^.[]*)$/, "")) {
    const found = named(form, name);
    if (found instanceof HTMLElement) return found;
  }
  return null;
}

/** @param {HTMLFormElement} form @param {string} text @param {HTMLElement | null} input */
function place(form, text, input, focus = true) {
  const message = h("p", { class: "error", role: "alert", id: `error-${++errors}` }, text);
  const field = input?.closest(".field");
  if (!input || !field) {
    const buttons = form.querySelector(":scope > .actions, :scope > button");
    form.insertBefore(message, buttons);
    return;
  }
  field.append(message);
  // Whatever has folded the field away unfolds it.
  input.dispatchEvent(new Event("reveal", { bubbles: true }));
  input.closest("details")?.setAttribute("open", "");
  if (input.matches("input, select")) {
    input.setAttribute("aria-invalid", "true");
    input.setAttribute("aria-errormessage", message.id);
    input.setAttribute("aria-describedby", `${input.getAttribute("aria-describedby") ?? ""} ${message.id}`.trim());
  }
  if (!focus) return;
  input.focus();
  message.scrollIntoView({ block: "nearest" });
}

/** Shows a refusal in its form, and throws anything else on. @param {HTMLFormElement} form @param {unknown} error */
export function showProblem(form, error, focus = true) {
  if (!(error instanceof Problem)) throw error;
  clearErrors(form);
  place(form, inLabels(form, error.message), blamed(form, error.field), focus);
}

/**
 * Runs `action` for each submission, one at a time.
 * @param {HTMLFormElement} form
 * @param {(event: SubmitEvent) => Promise<unknown>} action
 */
export function onSubmit(form, action) {
  form.addEventListener("input", ({ target }) => {
    const field = target instanceof Element && target.closest(".field");
    if (field) clearErrors(field);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    clearErrors(form);
    // The server judges addresses: browsers refuse some that are fine.
    const invalid = [...form.querySelectorAll("input")].find(
      ({ validity }) => !validity.valid && !validity.typeMismatch,
    );
    if (invalid) return place(form, invalid.validationMessage, invalid);
    form.ariaBusy = "true";
    try {
      await action(event);
    } catch (error) {
      showProblem(form, error);
    } finally {
      form.ariaBusy = null;
    }
  });
}
