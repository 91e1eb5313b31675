// The read path under a constant rate of visits, a tenth of them to unknown codes. It makes 1,000 links and
// deletes them afterwards.
//
//   k6 run -e LINKLET_URL=http://localhost:3000 -e LINKLET_API_KEY=… deploy/k6/visits.js
//
// RATE (visits a second) and DURATION are optional.

import { check, fail } from "k6";
import http from "k6/http";

const base = (__ENV.LINKLET_URL || "http://localhost:3000").replace(/\/$/, "");
const asAdmin = { headers: { Authorization: `Bearer ${__ENV.LINKLET_API_KEY}` } };
const expecting = { 302: http.expectedStatuses(302), 404: http.expectedStatuses(404) };

/** @typedef {{code: string, url: string}} Link */
/** @typedef {{tag: string, links: Link[]}} Made */

/** @type {import("k6/options").Options} */
export const options = {
  maxRedirects: 0,
  summaryTrendStats: ["med", "p(95)", "p(99)", "max"],
  scenarios: {
    visits: {
      executor: "constant-arrival-rate",
      rate: Number(__ENV.RATE || 1000),
      timeUnit: "1s",
      duration: __ENV.DURATION || "30s",
      preAllocatedVUs: 50,
      maxVUs: 300,
    },
  },
  thresholds: {
    "http_req_failed{scenario:visits}": ["rate<0.01"],
    "http_req_duration{scenario:visits}": ["p(95)<100", "p(99)<250"],
    checks: ["rate>0.99"],
  },
};

/** @returns {Made} */
export function setup() {
  const tag = `k6-${Date.now()}`;
  const wanted = Array.from({ length: 1000 }, (_, at) => ({ url: `https://example.com/${at}`, tags: [tag], domain: null }));
  const reply = http.post(`${base}/api/v1/links/batch`, JSON.stringify({ links: wanted }), asAdmin);
  if (reply.status !== 200) fail(`The links could not be made: ${reply.status} ${reply.body}`);
  /** @type {{results: {link: Link}[]}} */
  const { results } = JSON.parse(String(reply.body));
  return { tag, links: results.map(({ link }) => ({ code: link.code, url: link.url })) };
}

/** @param {Made} made */
export default function visit({ links }) {
  const link = Math.random() < 0.1 ? undefined : links[Math.floor(Math.random() * links.length)];
  const status = link ? 302 : 404;
  const code = link ? link.code : `no-${Math.random().toString(36).slice(2)}`;
  const reply = http.get(`${base}/${code}`, { tags: { name: `visit ${status}` }, responseCallback: expecting[status] });
  check(reply, { "the answer is right": () => reply.status === status && reply.headers.Location === link?.url });
}

/** @param {Made} made */
export function teardown({ tag }) {
  http.del(`${base}/api/v1/links?tag=${tag}`, null, asAdmin);
}
