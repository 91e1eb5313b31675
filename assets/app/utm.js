// The UTM builder. It edits its own parameters in the target's text and leaves every other byte alone.

/** @param {string} url */
function split(url) {
  const [, path, query = "", fragment] = /** @type {string[]} */ (url.match(/^([^?#]*)(?:\?([^#]*))?(.*)$/s));
  return { path, query, fragment };
}

/** @param {string} url @param {string} key @param {string} value */
function withParameter(url, key, value) {
  const { path, query, fragment } = split(url);
  const pairs = query ? query.split("&") : [];
  const at = pairs.findIndex((pair) => pair.split("=")[0] === key);
  pairs.splice(at < 0 ? pairs.length : at, 1, ...(value ? [`${key}=${encodeURIComponent(value)}`] : []));
  return `${path}${pairs.length ? "?" : ""}${pairs.join("&")}${fragment}`;
}

/**
 * Keeps the two in step. Returns a function that gives the target with any values typed before it was.
 * @param {HTMLInputElement} target
 * @param {HTMLInputElement[]} inputs whose ids are the keys
 */
export function utmBuilder(target, inputs) {
  /** @type {Set<HTMLInputElement>} */
  const waiting = new Set();
  function show() {
    const given = new URLSearchParams(split(target.value).query);
    for (const input of inputs) if (!waiting.has(input)) input.value = given.get(input.id) ?? "";
  }
  for (const input of inputs) {
    input.addEventListener("input", () => {
      if (!target.value) return waiting.add(input);
      waiting.delete(input);
      target.value = withParameter(target.value.trim(), input.id, input.value);
    });
  }
  target.addEventListener("input", show);
  target.form?.addEventListener("reset", () => waiting.clear());
  show();
  return () => [...waiting].reduce((url, input) => withParameter(url, input.id, input.value), target.value.trim());
}
