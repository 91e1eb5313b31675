// Clicks over time, as SVG. The pointer or the arrow keys pick a point and show its value.

import { fill, h, svg } from "./dom.js";
import { counted } from "./format.js";

const MARGIN = { top: 18, right: 20, bottom: 32, left: 52 };
const LINES = 4;
/** The axis's format and the tip's. @type {Record<Interval, Intl.DateTimeFormatOptions[]>} */
const FORMATS = {
  hour: [{ hour: "numeric" }, { weekday: "short", hour: "numeric", minute: "2-digit" }],
  day: [
    { month: "short", day: "numeric" },
    { weekday: "short", month: "short", day: "numeric", year: "numeric" },
  ],
  month: [
    { month: "short", year: "numeric" },
    { month: "long", year: "numeric" },
  ],
};
const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });

/** The least round step at which the grid reaches `most`. @param {number} most */
function roundStep(most) {
  const least = Math.max(most / LINES, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  return (
    [1, 1.5, 2, 3, 4, 5, 6, 8, 10]
      .map((factor) => factor * power)
      .find((step) => step >= least && Number.isInteger(step)) ?? least
  );
}

/** Returns a function that draws a series. @param {HTMLElement} place */
export function chart(place) {
  /** @type {{series: Point[], interval: Interval}} */
  let data = { series: [], interval: "day" };
  let [step, picked] = [1, -1];
  const tip = h("div", { class: "tip", "aria-live": "polite" });
  const [rule, dot] = [svg("line", { class: "rule-line" }), svg("circle", { class: "dot", r: 4.5 })];

  const across = () => place.clientWidth - MARGIN.left - MARGIN.right;
  /** @param {number} at */
  const x = (at) => MARGIN.left + across() * (data.series.length > 1 ? at / (data.series.length - 1) : 0.5);
  /** @param {number} clicks */
  const y = (clicks) => MARGIN.top + (place.clientHeight - MARGIN.top - MARGIN.bottom) * (1 - clicks / (step * LINES));
  /** @param {Point} point @param {number} format */
  const date = (point, format) => new Date(point.at).toLocaleString(undefined, FORMATS[data.interval][format]);

  /** @param {number} at -1 picks none */
  function pick(at) {
    const point = data.series[(picked = at)];
    place.classList.toggle("picked", Boolean(point));
    if (!point) return;
    for (const [name, value] of Object.entries({ x1: x(at), x2: x(at), y1: MARGIN.top, y2: y(0) }))
      rule.setAttribute(name, String(value));
    dot.setAttribute("transform", `translate(${x(at)} ${y(point.clicks)})`);
    fill(tip, h("small", {}, date(point, 1)), h("strong", {}, counted(point.clicks, "click")));
    const left = x(at) + (x(at) > place.clientWidth / 2 ? -tip.offsetWidth - 12 : 12);
    tip.style.translate = `${left}px ${Math.max(y(point.clicks) - tip.offsetHeight, 4)}px`;
  }

  function draw() {
    const { series } = data;
    step = roundStep(series.reduce((most, point) => Math.max(most, point.clicks), 0));
    const grid = Array.from({ length: LINES + 1 }, (_, line) => line * step).flatMap((clicks) => [
      svg("line", { x1: MARGIN.left, x2: MARGIN.left + across(), y1: y(clicks), y2: y(clicks) }),
      svg("text", { x: MARGIN.left - 10, y: y(clicks) + 4, "text-anchor": "end" }, compact.format(clicks)),
    ]);
    const every = Math.ceil(series.length / Math.max(across() / 90, 2));
    const dates = series.map((point, at) => {
      const fits = at % every === 0 && x(at) < place.clientWidth - 28;
      return fits && svg("text", { x: x(at), y: y(0) + 21, "text-anchor": "middle" }, date(point, 0));
    });
    const line = series.map((point, at) => `${x(at).toFixed(1)},${y(point.clicks).toFixed(1)}`).join(" ");
    const fade = svg(
      "linearGradient",
      { id: "fade", x2: 0, y2: 1 },
      svg("stop", { "stop-opacity": 0.26 }),
      svg("stop", { offset: 1, "stop-opacity": 0.01 }),
    );
    const area = svg("polygon", {
      fill: "url(#fade)",
      points: `${x(0)},${y(0)} ${line} ${x(series.length - 1)},${y(0)}`,
    });
    const only = series.length === 1 && svg("circle", { class: "only", r: 4, cx: x(0), cy: y(series[0].clicks) });
    fill(
      place,
      svg(
        "svg",
        { "aria-hidden": "true" },
        fade,
        grid,
        dates,
        area,
        svg("polyline", { points: line }),
        only,
        rule,
        dot,
      ),
      tip,
    );
    pick(picked);
  }

  /** @param {number} at */
  const within = (at) => Math.min(Math.max(at, 0), data.series.length - 1);
  /** @param {PointerEvent} event */
  const follow = ({ clientX }) =>
    pick(
      within(
        Math.round(
          ((clientX - place.getBoundingClientRect().left - MARGIN.left) / across()) * (data.series.length - 1),
        ),
      ),
    );
  place.addEventListener("pointermove", follow);
  place.addEventListener("pointerdown", follow);
  place.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && pick(-1));
  place.addEventListener("focus", () => picked < 0 && pick(data.series.length - 1));
  place.addEventListener("blur", () => pick(-1));
  place.addEventListener("keydown", (event) => {
    const to = { ArrowLeft: picked - 1, ArrowRight: picked + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    pick(within(to));
  });
  new ResizeObserver(draw).observe(place);
  return (/** @type {typeof data} */ next) => {
    data = next;
    draw();
  };
}
