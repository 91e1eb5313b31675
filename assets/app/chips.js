// Turns a text input into a list of removable values. A comma or Enter ends each one.

import { fill, h, icon } from "./dom.js";

/**
 * The input must already have a parent.
 * @param {HTMLInputElement} input
 * @param {string[]} values
 * @param {{parse?: (typed: string) => string, show?: (value: string) => string}} [options]
 */
export function chips(input, values = [], { parse = (typed) => typed, show = (value) => value } = {}) {
  const list = h("span", { class: "values" });
  const box = h("div", { class: "chips" }, list);
  input.replaceWith(box);
  box.append(input);

  /** What is still being typed counts too. */
  const get = () => [
    ...new Set([
      ...values,
      ...input.value
        .split(",")
        .map((typed) => typed.trim())
        .filter(Boolean)
        .map(parse),
    ]),
  ];

  /** @param {string[]} next */
  function set(next) {
    [values, input.value] = [next, ""];
    fill(list, values.map(chip));
  }

  /** @param {string} value */
  function chip(value) {
    const click = () => {
      set(get().filter((other) => other !== value));
      input.focus();
    };
    return h(
      "span",
      { class: "chip" },
      show(value),
      h("button", { type: "button", "aria-label": `Remove ${show(value)}`, click }, icon("close")),
    );
  }

  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "," || (event.key === "Enter" && input.value)) {
      event.preventDefault();
      set(get());
    } else if (event.key === "Backspace" && !input.value) set(values.slice(0, -1));
  });
  // A value picked from the input's list of suggestions is whole.
  input.addEventListener(
    "input",
    (event) => "inputType" in event && event.inputType === "insertReplacementText" && set(get()),
  );
  set(values);
  return { get, set };
}
