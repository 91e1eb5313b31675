// Finding and building elements. Text only ever enters the page as text nodes, never as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * An attribute whose value is a function is a listener; one that is false or missing is left out.
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes
 * @param {(Child | Child[])[]} children
 */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, /** @type {EventListener} */ (value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's contents.
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().flatMap((child) => child || []));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, unknown>} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Record<string, unknown>} attributes @param {(Child | Child[])[]} children */
export function svg(tag, attributes = {}, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} name one of templates/app/icons.html */
export function icon(name) {
  return svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#i-${name}` }));
}

/**
 * An element that the page is known to have.
 * @template {Element} [E=HTMLElement]
 * @param {string} selector
 * @param {new () => E} [type]
 * @param {ParentNode} root
 * @returns {E}
 */
export function find(selector, type, root = document) {
  const found = root.querySelector(selector);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`The page has no ${selector}`);
  return /** @type {E} */ (found);
}

/** Selects have all that is used of inputs here. @param {HTMLFormElement} form @param {string} name */
export function control(form, name) {
  return /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
}

/** The named controls that are not empty. @param {HTMLFormElement} form @returns {Record<string, string>} */
export function valuesOf(form) {
  return Object.fromEntries(
    [...new FormData(form)].flatMap(([name, value]) => (typeof value === "string" && value ? [[name, value]] : [])),
  );
}

/** A copy of a `<template>`'s contents. @param {string} id */
export function stamp(id) {
  return document.importNode(find(`#${id}`, HTMLTemplateElement).content, true);
}

/** For a button that only some roles are shown. @param {string} selector @param {() => unknown} action */
export function onClick(selector, action) {
  document.querySelector(selector)?.addEventListener("click", action);
}

/**
 * If what had the focus is gone or hidden, gives it to `heir`. An open dialog is waited for.
 * @param {() => HTMLElement} heir
 */
export function keepFocus(heir) {
  const [dialog, focused] = [document.querySelector("dialog[open]"), document.activeElement];
  if (dialog) dialog.addEventListener("close", () => keepFocus(heir), { once: true });
  else if (focused === document.body || !focused?.checkVisibility()) heir().focus({ preventScroll: true });
}

/** Runs `action` once calls to the result pause. @param {() => unknown} action */
export function settled(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = window.setTimeout(action, 140);
  };
}
