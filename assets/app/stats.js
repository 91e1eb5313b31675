// The statistics of a link or of the workspace. The range and filters live in the page's address.

import { Problem, address, base, download, get, latestOnly, search, send } from "./api.js";
import { chart } from "./chart.js";
import { control, fill, find, h, icon, onClick, valuesOf } from "./dom.js";
import {
  DAY_MS,
  bare,
  capital,
  counted,
  country,
  language,
  letter,
  number,
  readable,
  toLocal,
  when,
  zone,
} from "./format.js";
import { ranking } from "./ranking.js";
import { restore } from "./scope.js";
import { table } from "./table.js";
import { badge, confirmFirst, emptyState, toast } from "./ui.js";

const POLL_MS = 2500;

/** @param {string} name */
const plain = (name) => (name === "unknown" || name === "direct" ? capital(name) : name);

/** `rules[0]` is "Rule 1", with its target if the link is known. @param {string} name @param {Link} [link] */
function served(name, link) {
  const [, kind, digits] = name.match(/^(rules|variants)\[(\d+)\]$/) ?? [];
  const at = Number(digits);
  if (kind === "rules") return { label: `Rule ${at + 1}`, url: link?.rules[at]?.url };
  return kind ? { label: `Variant ${letter(at)}`, url: link?.variants[at]?.url } : { label: "Target", url: link?.url };
}

/** One with `rare` is left out while it has nothing to say.
 * @type {{list: Breakdown, title: string, filter?: string, show: (name: string) => string, rare?: boolean}[]} */
const BREAKDOWNS = [
  { list: "served", title: "By rule or variant", filter: "served", show: (name) => served(name).label, rare: true },
  { list: "referrers", title: "Referrers", filter: "referrer", show: plain },
  { list: "countries", title: "Countries", filter: "country", show: country },
  { list: "languages", title: "Languages", filter: "language", show: language },
  { list: "devices", title: "Devices", filter: "device", show: capital },
  { list: "browsers", title: "Browsers", filter: "browser", show: plain },
  { list: "systems", title: "Systems", filter: "os", show: plain },
  { list: "utmSources", title: "UTM sources", filter: "utmSource", show: plain, rare: true },
  { list: "utmMediums", title: "UTM mediums", filter: "utmMedium", show: plain, rare: true },
  { list: "utmCampaigns", title: "UTM campaigns", filter: "utmCampaign", show: plain, rare: true },
  { list: "botNames", title: "Bots", show: plain, rare: true },
];

/** @param {Record<string, string>} chosen @returns {{from?: string, to?: string, interval?: Interval}} */
function period({ range, from, to }) {
  if (range === "custom") return { from, to, interval: from && from === to ? "hour" : undefined };
  const [days, start] = [Number(range), new Date()];
  if (!days) return {};
  if (days === 1) return { from: new Date(Date.now() - DAY_MS).toISOString(), interval: "hour" };
  if (days === 365) start.setMonth(start.getMonth() - 11, 1);
  else start.setDate(start.getDate() - days + 1);
  return { from: toLocal(start.getTime()).slice(0, 10), interval: days === 365 ? "month" : "day" };
}

/** @param {Click[]} clicks @param {boolean} ofOneLink */
function recentTable(clicks, ofOneLink) {
  if (!clicks.length)
    return emptyState("click", "No clicks in this range", "Visits by people appear here within seconds.");
  const rows = clicks.map((click) => [
    ...(ofOneLink
      ? []
      : [h("a", { href: `${base}/app/links/${click.linkId}`, "data-key": click.at }, readable(click.shortUrl))]),
    when(click.at),
    country(click.country),
    click.scan ? badge("QR scan", "accent") : plain(click.referrer),
    `${plain(click.browser)} on ${click.os}`,
  ]);
  return table([...(ofOneLink ? [] : ["Link"]), "When", "Country", "Referrer", "Browser"], rows);
}

/** Replaces an element's contents, and keeps the focus on the row that had it. @param {Element} place @param {import("./dom.js").Child[]} children */
function redraw(place, children) {
  const key = place.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  const again = fill(place, children).querySelector(`[data-key="${CSS.escape(key || "")}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {Link} [link] without one, the workspace's */
export function showStats(link) {
  const [form, draw, signal] = [find("#range", HTMLFormElement), chart(find("#chart")), latestOnly()];
  const [scope, opened] = [link ? `/links/${link.id}` : "", new URLSearchParams(location.search)];
  const filters = new Map([...opened].filter(([name]) => BREAKDOWNS.some(({ filter }) => filter === name)));
  /** The newest clicks as last drawn, and when. */
  let [seen, drawnAt, loading] = ["", 0, 0];
  /** By tag and domain. @type {Map<string, number>} */
  const undatedCounts = new Map();

  function selection() {
    const chosen = valuesOf(form);
    const { interval, ...range } = period(chosen);
    return {
      interval,
      query: { ...range, tz: zone, tag: chosen.tag, domain: chosen.domain, ...Object.fromEntries(filters) },
    };
  }

  /** @param {string} filter @param {string} value */
  function toggle(filter, value) {
    if (filters.get(filter) === value) filters.delete(filter);
    else filters.set(filter, value);
    refresh();
  }

  /** @param {Stats} stats @param {(typeof BREAKDOWNS)[0]} breakdown */
  function card(stats, { list, title, filter, show, rare }) {
    const isServed = list === "served";
    const silent = stats[list].every(({ name }) => name === "unknown" || (isServed && name === "url"));
    if ((rare && silent) || (isServed && !link)) return null;
    const entries = stats[list].map(({ name, clicks }) => ({
      label: show(name),
      clicks,
      note: isServed ? bare(served(name, link).url ?? "") : null,
      ...(filter && { choose: () => toggle(filter, name), chosen: filters.get(filter) === name }),
    }));
    return ranking(title, entries, filter ? stats.clicks - stats.undatedClicks : stats.bots, isServed);
  }

  /** The API counts undated clicks only where no range or filter applies. @param {Query} query @param {AbortSignal} latest */
  async function countUndated({ tag, domain }, latest) {
    const key = search({ tag, domain });
    if (!undatedCounts.has(key))
      undatedCounts.set(key, (await get(`${scope}/stats`, { tag, domain, limit: 1 }, latest)).undatedClicks);
    return undatedCounts.get(key) ?? 0;
  }

  /** @param {Stats} stats @param {Page<Link> | undefined} top @param {number} undated */
  function show(stats, top, undated) {
    for (const total of /** @type {const} */ (["clicks", "visitors", "scans", "bots"]))
      fill(find(`[data-total=${total}]`), number(stats[total]));
    draw(stats);
    const where = stats.undatedClicks
      ? "in the total, but not in the chart or the lists"
      : "counted only under All time, with no filter";
    const note = `${counted(stats.undatedClicks || undated, "imported click")} without a date: ${where}.`;
    fill(find("#undated"), note).hidden = !stats.undatedClicks && !undated;
    const links = top?.items.map(({ id, shortUrl, title, url, clicks }) => ({
      label: readable(shortUrl),
      note: title ?? bare(url),
      clicks,
      href: `${base}/app/links/${id}`,
    }));
    redraw(find("#rankings"), [
      links && ranking("Top links", links, stats.clicks, true),
      ...BREAKDOWNS.map((breakdown) => card(stats, breakdown)),
    ]);
  }

  /** Asks for the statistics again only if the newest clicks have changed. */
  async function load() {
    const [{ interval, query }, latest] = [selection(), signal()];
    const figures = () =>
      Promise.all([
        get(`${scope}/stats`, { ...query, interval, limit: 100 }, latest),
        link ? undefined : get("/stats/top-links", { ...query, limit: 50 }, latest),
        countUndated(query, latest),
      ]);
    loading++;
    try {
      const [recent, first] = await Promise.all([
        get(`${scope}/clicks`, { ...query, limit: 10 }, latest),
        seen ? null : figures(),
      ]);
      const now = JSON.stringify(recent.items);
      if (now === seen && Date.now() - drawnAt < 60_000) return;
      show(...(first ?? (await figures())));
      redraw(find("#recent"), [recentTable(recent.items, Boolean(link))]);
      [seen, drawnAt] = [now, Date.now()];
    } finally {
      loading--;
    }
  }

  function refresh() {
    const custom = control(form, "range").value === "custom";
    find("#dates").hidden = !custom;
    for (const name of ["from", "to"]) control(form, name).disabled = !custom;
    history.replaceState(null, "", location.pathname + search({ ...valuesOf(form), ...Object.fromEntries(filters) }));
    const chips = [...filters].map(([filter, value]) => {
      const label = BREAKDOWNS.find((breakdown) => breakdown.filter === filter)?.show(value);
      return h(
        "button",
        {
          type: "button",
          class: "narrowed",
          "aria-label": `Remove filter ${label}`,
          click: () => toggle(filter, value),
        },
        label,
        icon("close"),
      );
    });
    fill(find("#narrowing"), chips);
    seen = "";
    return load();
  }

  restore(form);
  form.addEventListener("change", refresh);
  form.addEventListener("submit", (event) => event.preventDefault());
  onClick("#csv", () => download(address(`${scope}/clicks`, { ...selection().query, format: "csv" })));
  onClick("#erase", () =>
    confirmFirst(
      "Erase all clicks of this link?",
      "Its statistics start again from nothing. This can't be undone.",
      "Erase",
      async () => {
        await send("DELETE", `${scope}/clicks`);
        undatedCounts.clear();
        toast("Clicks erased");
        await refresh();
      },
    ),
  );
  setInterval(async () => {
    if (document.hidden || loading) return;
    // A failed poll only dims the sign: the next one may well succeed.
    const failure = await load().catch((error) => (error instanceof Problem ? error : Promise.reject(error)));
    fill(find(".live"), failure ? "Paused" : "Live").classList.toggle("paused", Boolean(failure));
  }, POLL_MS);
  return refresh();
}
