// The form that creates or edits a link, with every option.

import { get, latestOnly } from "./api.js";
import { chips } from "./chips.js";
import { control, fill, find, settled } from "./dom.js";
import { fromLocal, readable, toLocal, withScheme, zone } from "./format.js";
import { rulesEditor, splitEditor } from "./routing.js";
import { utmBuilder } from "./utm.js";

const TEXTS = /** @type {const} */ ([
  "url",
  "code",
  "title",
  "fallbackUrl",
  "maxClicks",
  "redirectStatus",
  "cacheSeconds",
]);
const TIMES = /** @type {const} */ (["startsAt", "expiresAt"]);
const SWITCHES = /** @type {const} */ (["disabled", "confirm", "forwardQuery", "forwardPath"]);

/** @param {HTMLFormElement} form @param {Link} [link] */
function watchAvailability(form, link) {
  const [code, domain, hint] = [control(form, "code"), control(form, "domain"), find("#availability")];
  const [usual, signal] = [hint.textContent, latestOnly()];
  /** @param {string | null} text */
  const say = (text, tone = "") => Object.assign(hint, { textContent: text, className: `hint ${tone}` });

  async function check() {
    const [wanted, latest] = [code.value.trim(), signal()];
    if (!wanted || wanted === link?.code) return say(usual);
    const on = link ? (link.domain ?? new URL(link.shortUrl).hostname) : domain?.value;
    const { available, reason } = await get(
      "/links/availability",
      { code: wanted, domain: on, link: link?.id },
      latest,
    );
    return available ? say("Available", "good") : say(reason, "bad");
  }
  code.addEventListener("input", settled(check));
  domain?.addEventListener("change", check);
  form.addEventListener("reset", () => signal() && say(usual));
}

/** @param {HTMLFormElement} form @param {Link} link */
function show(form, link) {
  for (const name of TEXTS) control(form, name).value = String(link[name] ?? "");
  for (const name of TIMES) control(form, name).value = toLocal(link[name]);
  for (const name of SWITCHES) control(form, name).checked = link[name];
  if (link.hasPassword) control(form, "password").placeholder = "Unchanged";
  fill(find("#code-prefix"), readable(link.shortUrl).slice(0, -link.code.length));
  const inUse = {
    access: link.hasPassword || link.maxClicks || link.startsAt || link.fallbackUrl || link.disabled || link.confirm,
    "rule-fold": link.rules.length,
    "split-fold": link.variants.length,
    advanced: link.aliases.length || link.forwardPath || !link.forwardQuery || link.redirectStatus !== 302,
  };
  for (const [id, used] of Object.entries(inUse)) find(`#${id}`, HTMLDetailsElement).open = Boolean(used);
}

/** @param {HTMLFormElement} form @param {Link} [link] the one to edit */
export function linkForm(form, link) {
  if (link) show(form, link);
  /** @param {string} name */
  const text = (name) => control(form, name)?.value.trim() || null;
  /** @param {string} name */
  const amount = (name) => (text(name) ? Number(text(name)) : null);
  const isPermanent = () => ["301", "308"].includes(control(form, "redirectStatus").value);
  const offerCaching = () => (find("#caching").hidden = !isPermanent());

  const target = utmBuilder(control(form, "url"), [...find("#utm").querySelectorAll("input")]);
  const lists = {
    tags: chips(control(form, "tags")),
    aliases: chips(control(form, "aliases")),
    rules: rulesEditor(),
    variants: splitEditor(target),
  };
  function showLists() {
    lists.tags.set(link?.tags ?? []);
    lists.aliases.set(link?.aliases ?? []);
    lists.rules.set(link?.rules ?? []);
    lists.variants.set(link?.variants ?? []);
    offerCaching();
  }

  /** @returns {Record<string, unknown>} */
  const read = () => ({
    url: withScheme(target()),
    code: text("code"),
    title: text("title"),
    style: text("code") ? null : text("style"),
    fallbackUrl: withScheme(text("fallbackUrl") ?? "") || null,
    password: control(form, "removeProtection")?.checked ? null : control(form, "password").value || undefined,
    maxClicks: amount("maxClicks"),
    redirectStatus: amount("redirectStatus"),
    cacheSeconds: isPermanent() ? amount("cacheSeconds") : null,
    ...Object.fromEntries(TIMES.map((name) => [name, fromLocal(control(form, name).value)])),
    ...Object.fromEntries(SWITCHES.map((name) => [name, control(form, name).checked])),
    ...Object.fromEntries(Object.entries(lists).map(([name, list]) => [name, list.get()])),
  });

  showLists();
  const untouched = read();
  watchAvailability(form, link);
  fill(find("#zone"), `In your time zone, ${zone.replaceAll("_", " ")}.`);
  control(form, "redirectStatus").addEventListener("change", offerCaching);
  let confirmChosen = Boolean(link?.confirm);
  control(form, "confirm").addEventListener("change", () => (confirmChosen = true));
  control(form, "maxClicks").addEventListener("input", () => {
    if (!confirmChosen) control(form, "confirm").checked = amount("maxClicks") === 1;
  });

  return {
    /** Only what the person changed, so that saving never rewrites what the form can't show exactly. */
    changes() {
      const now = read();
      const changed = Object.entries(now).filter(
        ([name, value]) => JSON.stringify(value) !== JSON.stringify(untouched[name]),
      );
      const confirm = now.maxClicks === untouched.maxClicks ? undefined : now.confirm;
      return { confirm, domain: text("domain") ?? undefined, ...Object.fromEntries(changed) };
    },
    reset() {
      form.reset();
      confirmChosen = false;
      showLists();
    },
  };
}
