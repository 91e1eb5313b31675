// The editors of a link's rules and of its split, and rules in words.

import { context } from "./api.js";
import { chips } from "./chips.js";
import { fill, find, h } from "./dom.js";
import { capital, countries, country, fromLocal, language, letter, moment, toLocal, withScheme } from "./format.js";
import { iconButton } from "./ui.js";

/** @typedef {{element: HTMLElement, get: () => unknown}} Editor */
/** @typedef {{label: string, edit: (label: string, value: any) => Editor, say: (value: any) => string}} Kind */

/** @param {string} name */
const system = (name) => (name === "unknown" ? "Unknown" : name);
/** @param {(value: string) => string} show @returns {(values: string[]) => string} */
const anyOf = (show) => (values) => values.map(show).join(" or ");
/** @param {Record<string, string>} query */
const pairs = (query) => Object.entries(query).map(([key, value]) => `${key}=${value}`);

/** @param {string[]} names @param {(name: string) => string} show @returns {Kind["edit"]} */
const choiceOf =
  (names, show) =>
  (label, chosen = []) => {
    const boxes = names.map((name) => h("input", { type: "checkbox", value: name, checked: chosen.includes(name) }));
    const pills = boxes.map((box) => h("label", { class: "pill" }, box, show(box.value)));
    const element = h("div", { class: "row wrap", role: "group", "aria-label": label }, pills);
    return { element, get: () => boxes.filter((box) => box.checked).map((box) => box.value) };
  };

/** @param {Record<string, string>} attributes @param {string[]} values @param {Parameters<typeof chips>[2]} [options] */
function listOf(attributes, values, options) {
  const input = h("input", { autocomplete: "off", ...attributes });
  return { element: h("div", {}, input), get: chips(input, values, options).get };
}

/** @type {Kind["edit"]} */
function countryList(label, codes = []) {
  const all = countries();
  if (!document.querySelector("#countries")) {
    document.body.append(
      h(
        "datalist",
        { id: "countries" },
        all.map(({ name }) => h("option", { value: name })),
      ),
    );
  }
  /** @param {string} typed */
  const parse = (typed) =>
    all.find(({ name }) => name.toLowerCase() === typed.toLowerCase())?.code ?? typed.toUpperCase();
  return listOf({ "aria-label": label, list: "countries", placeholder: "Germany, AT" }, codes, {
    parse,
    show: country,
  });
}

/** @type {Kind["edit"]} */
function queryList(label, query = {}) {
  const list = listOf({ "aria-label": label, placeholder: "ref=poster" }, pairs(query));
  const entries = () =>
    list
      .get()
      .map((pair) => pair.split("="))
      .map(([key, ...value]) => [key, value.join("=")]);
  return { element: list.element, get: () => Object.fromEntries(entries()) };
}

/** @type {Kind["edit"]} */
function time(label, stored) {
  const element = h("input", { type: "datetime-local", "aria-label": label, value: toLocal(stored), required: true });
  // The control has no seconds, so an untouched one keeps the stored time.
  return { element, get: () => (element.value === toLocal(stored) ? stored : fromLocal(element.value)) };
}

/** @type {Record<string, Kind>} */
const KINDS = {
  device: { label: "Device is", edit: choiceOf(context.devices, capital), say: anyOf(String) },
  os: { label: "System is", edit: choiceOf(context.systems, system), say: anyOf(String) },
  country: { label: "Country is", edit: countryList, say: anyOf(country) },
  language: {
    label: "Language is",
    edit: (label, tags = []) => listOf({ "aria-label": label, placeholder: "de, pt-BR" }, tags),
    say: anyOf(language),
  },
  query: { label: "Query has", edit: queryList, say: (query) => pairs(query).join(" and ") },
  after: { label: "Time is after", edit: time, say: moment },
  before: { label: "Time is before", edit: time, say: moment },
};

/** @param {Rule} rule */
export function inWords({ when }) {
  return Object.entries(when)
    .map(([kind, value]) => `${KINDS[kind].label.toLowerCase()} ${KINDS[kind].say(value)}`)
    .join(", and ");
}

/** @param {string} url */
const targetInput = (url) =>
  h("input", {
    value: url,
    inputmode: "url",
    autocomplete: "off",
    placeholder: "https://example.com/",
    required: true,
  });

/** @param {Rule} rule @param {HTMLElement[]} buttons */
function ruleCard(rule, buttons) {
  /** @type {Map<string, Editor>} */
  const editors = new Map();
  const options = Object.entries(KINDS).map(([kind, { label }]) =>
    h("option", { value: kind }, label.replace(/ (is|has)$/, "")),
  );
  const adder = h(
    "select",
    { class: "small", "aria-label": "Add condition" },
    h("option", { value: "" }, "Add condition"),
    options,
  );
  const [conditions, name, url] = [h("div", { class: "stack" }), h("strong"), targetInput(rule.url)];
  const offerRest = () => options.forEach((option) => (option.disabled = editors.has(option.value)));

  /** @param {string} kind @param {unknown} [value] */
  function add(kind, value) {
    const { label, edit } = KINDS[kind];
    const editor = edit(label, value);
    const remove = iconButton("close", "Remove condition", () => {
      editors.delete(kind);
      row.remove();
      offerRest();
      adder.focus();
    });
    const row = h("div", { class: "condition" }, h("span", {}, label), editor.element, remove);
    editors.set(kind, editor);
    conditions.append(row);
    offerRest();
    return row;
  }
  adder.addEventListener("change", () => {
    add(adder.value).querySelector("input")?.focus();
    adder.value = "";
  });
  for (const [kind, value] of Object.entries(rule.when)) add(kind, value);

  const goes = h("label", { class: "condition" }, h("span", {}, "Then go to"), url);
  const element = h("li", { class: "rule field" }, h("div", { class: "row" }, name, buttons), conditions, adder, goes);
  return {
    element,
    /** @param {number} at */
    number(at) {
      name.textContent = `Rule ${at + 1}`;
      element.dataset.field = `rules[${at}]`;
      url.dataset.field = `rules[${at}].url`;
    },
    get: () => ({
      when: Object.fromEntries([...editors].map(([kind, editor]) => [kind, editor.get()])),
      url: withScheme(url.value),
    }),
  };
}

export function rulesEditor() {
  /** @type {ReturnType<typeof ruleCard>[]} */
  let cards = [];
  const adder = find("#add-rule");

  function draw() {
    const focused = document.activeElement;
    fill(
      find("#rules"),
      cards.map((card) => card.element),
    );
    cards.forEach((card, at) => card.number(at));
    if (focused instanceof HTMLElement) (focused.isConnected ? focused : adder).focus();
  }

  /** @param {Rule} rule */
  function newCard(rule) {
    /** @param {number | null} step null removes it */
    const move = (step) => () => {
      const at = cards.indexOf(card);
      cards.splice(at, 1);
      if (step !== null) cards.splice(Math.max(at + step, 0), 0, card);
      draw();
    };
    const card = ruleCard(rule, [
      iconButton("up", "Move up", move(-1)),
      iconButton("down", "Move down", move(1)),
      iconButton("delete", "Remove rule", move(null)),
    ]);
    return card;
  }

  adder.addEventListener("click", () => {
    cards.push(newCard({ when: {}, url: "" }));
    draw();
    cards.at(-1)?.element.querySelector("select")?.focus();
  });
  return {
    get: () => cards.map((card) => card.get()),
    /** @param {Rule[]} rules */
    set(rules) {
      cards = rules.map(newCard);
      draw();
    },
  };
}

/** @param {() => string} target the first variant of a new split */
export function splitEditor(target) {
  const [list, adder] = [find("#variants"), find("#add-variant")];
  const rows = () => [...list.children].map((row) => [...row.querySelectorAll("input")]);
  const get = () => rows().map(([url, weight]) => ({ url: withScheme(url.value), weight: Number(weight.value) }));

  function showShares() {
    const variants = get();
    const total = variants.reduce((sum, variant) => sum + variant.weight, 0) || 1;
    list
      .querySelectorAll(".share")
      .forEach((share, at) => fill(share, `${Math.round((100 * variants[at].weight) / total)}%`));
  }

  /** @param {Variant} variant @param {number} at */
  function row({ url, weight }, at) {
    const [name, input] = [`Variant ${letter(at)}`, targetInput(url)];
    input.ariaLabel = name;
    input.dataset.field = `variants[${at}].url`;
    const part = h("input", {
      type: "number",
      min: 1,
      max: 1_000_000,
      value: weight,
      required: true,
      "aria-label": `Weight of ${letter(at)}`,
    });
    const remove = iconButton("delete", `Remove ${letter(at)}`, () => {
      set(get().filter((_, other) => other !== at));
      adder.focus();
    });
    return h(
      "li",
      { class: "field" },
      h("div", { class: "variant" }, h("strong", {}, letter(at)), input, part, h("span", { class: "share" }), remove),
    );
  }

  /** @param {Variant[]} variants */
  function set(variants) {
    fill(list, variants.map(row));
    const split = variants.length > 0;
    const note = "Visitors don't get this target while there is a split. Change its variants under Split test.";
    fill(find("#split-note"), split && note).hidden = !split;
    showShares();
  }

  list.addEventListener("input", showShares);
  adder.addEventListener("click", () => {
    const variants = rows().length ? get() : [{ url: target(), weight: 50 }];
    set([...variants, { url: "", weight: variants[0].weight }]);
    rows().at(-1)?.[0].focus();
  });
  return { get, set };
}
